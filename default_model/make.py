"""Make the model that the package ships: python default_model/make.py LONGFORM_QA_FOLDER WORK_FOLDER"""

import argparse
import json
import logging
from pathlib import Path

import torch
from pairs import documentation_pairs, make_pairs
from peft import PeftModel
from safetensors.torch import load_file, save

import hf_cbqg
from hf_cbqg import packaged
from hf_cbqg.loading import load_model
from hf_cbqg.training.stage import fit, stage_arguments

_SETTINGS = {"lora": True, "epochs": 2, "learning_rate": 1e-3, "pooling": "mean", "data_license": "cc-by-sa-3.0"}
_RECONSTRUCTOR_PAIRS = 4000
# The reconstructor is used only for its loss, and writing whole answers to score it is slow.
_RECONSTRUCTOR_CHECKS = 50


def train_reconstructor(pairs, folder):
    few = {name: pairs[name].select(range(_RECONSTRUCTOR_CHECKS)) for name in ("validation", "test")}
    hf_cbqg.train({**pairs, **few}, folder, direction="answer", epochs=1, max_pairs=_RECONSTRUCTOR_PAIRS, lora=True)


def adapt_to_documentation(pairs, work):
    """Go on training the same adapter, so that there is still only one to ship."""
    model, tokenizer = load_model(packaged.BASE, "cpu")
    model.config.question_tokens = json.loads((work / "generator" / "config.json").read_text())["question_tokens"]
    model = PeftModel.from_pretrained(model, work / "generator" / "adapter", is_trainable=True)
    args = stage_arguments(
        work / "documentation-stage", "rougeL", num_train_epochs=1, learning_rate=7e-4, contrastive_pooling="mean"
    )
    reconstructor, _ = load_model(work / "reconstructor", "cpu", torch.bfloat16 if args.bf16 else torch.float32)
    fit("Documentation", model, tokenizer, pairs, args, False, reconstructor).save_model(work / "documentation")
    return work / "documentation"


def package(folder):
    """Put the adapter, in half precision, and the settings that training changed into the package."""
    adapter, config, generation = (
        json.loads((folder / name).read_text())
        for name in ("adapter/adapter_config.json", "config.json", "generation_config.json")
    )
    weights = load_file(folder / "adapter" / "adapter_model.safetensors")
    packaged.WEIGHTS.parent.mkdir(exist_ok=True)
    packaged.WEIGHTS.write_bytes(
        save({name.removeprefix("base_model.model."): weight.half() for name, weight in weights.items()})
    )
    settings = {
        "scale": adapter["lora_alpha"] / adapter["r"],
        "generation_config": {name: generation[name] for name in ("max_length", "early_stopping")},
        "config": {
            name: config[name] for name in ("direction", "max_source_length", "max_target_length", "question_tokens")
        },
    }
    settings["config"]["reads_headings"] = True
    packaged.SETTINGS.write_text(json.dumps(settings, indent=2) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of longform_qa.")
    parser.add_argument("work", type=Path, help="A folder for the runs; the same one again resumes them.")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_cbqg").setLevel(logging.INFO)
    pairs = make_pairs(options.data)
    train_reconstructor(pairs, options.work / "reconstructor")
    hf_cbqg.train(
        pairs, options.work / "generator", reconstructor=options.work / "reconstructor", recipe="paper", **_SETTINGS
    )
    package(adapt_to_documentation(documentation_pairs(pairs), options.work))


if __name__ == "__main__":
    main()
