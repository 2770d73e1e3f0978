import json
import shutil

import filelock
import pytest
import tiny
import torch
from safetensors.torch import load_file
from test_trainer import launcher
from transformers import AutoModel

import hf_cbqg
from hf_cbqg import CBQGError, CBQGModel, CBQGTrainer
from hf_cbqg.evaluation.rouge import ROUGE_NAMES
from hf_cbqg.training import callbacks, recipe, trainer

QUICK = {"epochs": 2, "batch_size": 8, "learning_rate": 1e-3}

KILLED_RUN = """
import os, signal, sys, hf_cbqg
from hf_cbqg.evaluation.rouge import ROUGE_NAMES
from hf_cbqg.training import callbacks
callbacks.SECONDS_BETWEEN_SAVES = 0
def kill(self, args, state, control, **kwargs):
    if (args.direction, state.global_step) == (sys.argv[4], 6):
        os.kill(os.getpid(), signal.SIGKILL)
callbacks.Progress.on_step_end = kill
hf_cbqg.train(sys.argv[1], sys.argv[2], base=sys.argv[3], epochs=2, batch_size=8, learning_rate=1e-3)
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory, base):
    folder = tmp_path_factory.mktemp("run") / "model"
    return folder, hf_cbqg.train(tiny.FAQ, folder, base=base, **QUICK)


def assert_same_model(first, second):
    torch.testing.assert_close(*(load_file(folder / "model.safetensors") for folder in (first, second)), rtol=0, atol=0)
    assert (first / "config.json").read_text() == (second / "config.json").read_text()


def test_the_output_is_a_clean_checkpoint_with_its_record(finished, base):
    folder, record = finished
    assert {path.name for path in folder.iterdir()} == {
        *("README.md", "training.json", "config.json", "generation_config.json", "model.safetensors"),
        *("configuration.py", "modeling.py", "tokenizer.json", "tokenizer_config.json"),
    }
    assert type(AutoModel.from_pretrained(folder)) is CBQGModel
    assert record["pairs"] == {"train": 32, "validation": 4, "test": 4}
    assert [epoch["epoch"] for epoch in record["validation"] if epoch["loss_ar"]] == [1, 2]
    assert record["test"]["rougeL"] == hf_cbqg.evaluate(tiny.FAQ, folder)["rougeL"]
    for name in "README.md", "training.json", "config.json", "tokenizer_config.json":
        text = (folder / name).read_text()
        assert str(base.parent) not in text
        assert record["samples"][0]["reference"] not in text


def test_a_run_killed_in_each_stage_equals_an_unbroken_one(tmp_path, finished, base, python, caplog):
    folder = tmp_path / "model"
    for stage in "answer", "question":
        assert python("-c", KILLED_RUN, tiny.FAQ, folder, base, stage, check=False).returncode == -9
    half_written = folder / "unfinished" / "model-stage" / "checkpoint-7"
    half_written.mkdir()
    (half_written / "trainer_state.json").write_text('{"global_st')
    caplog.set_level("INFO")
    record = hf_cbqg.train(tiny.FAQ, folder, base=base, **QUICK)
    assert "Generator: resuming at step 5 of 8" in caplog.text
    assert "Reconstructor" not in caplog.text
    assert "scores mean little" in caplog.text
    assert record == finished[1]
    assert_same_model(folder, finished[0])


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize(
    "stop", [(CBQGTrainer, "save_model"), (callbacks.Progress, "on_epoch_begin")], ids=["end", "epoch"]
)
def test_resuming_at_a_boundary(tmp_path, base, monkeypatch, lora, stop):
    options = QUICK | {"base": base, "max_steps": 6, "reconstruction": False, "lora": lora}
    hf_cbqg.train(tiny.FAQ, tmp_path / "unbroken", **options)
    original = getattr(*stop)

    def interrupt(self, *args, **kwargs):
        if args[1].global_step if len(args) == 3 else not kwargs.get("_internal_call"):
            raise KeyboardInterrupt
        return original(self, *args, **kwargs)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*stop, interrupt)
        hf_cbqg.train(tiny.FAQ, tmp_path / "resumed", **options)
    hf_cbqg.train(tiny.FAQ, tmp_path / "resumed", **options)
    assert_same_model(tmp_path / "resumed", tmp_path / "unbroken")


def test_only_our_own_recipe_smooths_and_only_the_questions(tmp_path, base, monkeypatch):
    used, fit = [], recipe.fit
    monkeypatch.setattr(recipe, "fit", lambda *given: used.append(given[4].label_smoothing_factor) or fit(*given))
    for number, options in enumerate([{}, {"recipe": "paper"}, {"direction": "answer"}]):
        hf_cbqg.train(tiny.FAQ, tmp_path / str(number), base=base, max_steps=1, **options)
    assert used == [0, 0.1, 0, 0, 0]


def test_a_run_from_before_label_smoothing_goes_on_without_it(tmp_path, base, monkeypatch):
    options = QUICK | {"base": base, "reconstruction": False}
    hf_cbqg.train(tiny.FAQ, tmp_path / "paper", recipe="paper", **options)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(recipe, "fit", lambda *_: 1 / 0)
        hf_cbqg.train(tiny.FAQ, tmp_path / "old", **options)
    record = json.loads((path := tmp_path / "old" / "unfinished" / "training.json").read_text())
    del record["settings"]["label_smoothing"]
    path.write_text(json.dumps(record))
    assert hf_cbqg.train(tiny.FAQ, tmp_path / "old", **options)["settings"]["label_smoothing"] == 0
    assert_same_model(tmp_path / "old", tmp_path / "paper")


def test_the_best_epoch_is_kept(tmp_path, base, monkeypatch):
    scores, snapshots = iter([10, 30, 20]), []
    monkeypatch.setattr(trainer, "mean_rouge", lambda *_: dict.fromkeys(ROUGE_NAMES, next(scores)))
    monkeypatch.setattr(callbacks, "SECONDS_BETWEEN_SAVES", 0)

    def snapshot(*_, model, **kwargs):
        snapshots.append(model.model.shared.weight.detach().cpu().clone())

    monkeypatch.setattr(callbacks.Progress, "on_evaluate", snapshot)
    hf_cbqg.train(tiny.FAQ, tmp_path, base=base, reconstruction=False, **QUICK | {"epochs": 3})
    saved = load_file(tmp_path / "model.safetensors")["model.shared.weight"]
    assert [torch.equal(saved, weights) for weights in snapshots] == [False, True, False]


def test_a_finished_run_is_reported_and_no_other_may_replace_it(tmp_path, finished, base, monkeypatch):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    monkeypatch.setattr(recipe, "fit", None)
    assert hf_cbqg.train(tiny.FAQ, folder, base=base, **QUICK)["test"] == finished[1]["test"]
    with pytest.raises(CBQGError, match=r"different run \(seed was 42\)"):
        hf_cbqg.train(tiny.FAQ, folder, base=base, seed=1, **QUICK)
    with pytest.raises(CBQGError, match=r"different run \(data was"):
        hf_cbqg.train(tiny.PAIRS[1:], folder, base=base, **QUICK)
    (folder / "training.json").unlink()
    with pytest.raises(CBQGError, match="already holds other files"):
        hf_cbqg.train(tiny.FAQ, folder, base=base, **QUICK)
    assert_same_model(folder, finished[0])


def test_two_commands_cannot_share_a_folder(tmp_path, base):
    with filelock.FileLock(tmp_path / "unfinished" / "lock"), pytest.raises(CBQGError, match="Another process"):
        hf_cbqg.train(tiny.FAQ, tmp_path, base=base)


def test_an_answer_model_answers_and_reconstructs(tmp_path, base, finished):
    pairs = dict.fromkeys(["train", "validation", "test"], tiny.PAIRS[1:2] * 16)
    hf_cbqg.train(pairs, tmp_path / "qa", base=base, direction="answer", epochs=6, batch_size=1, learning_rate=0.02)
    assert hf_cbqg.answer(tiny.PAIRS[1]["question"], tmp_path / "qa")[0]["answer"] == tiny.PAIRS[1]["answer"]
    record = hf_cbqg.train(tiny.FAQ, tmp_path / "qg", base=base, reconstructor=tmp_path / "qa", max_steps=1)
    assert record["validation"][0]["loss_ar"] > 0
    with pytest.raises(CBQGError, match="writes answers"):
        hf_cbqg.load_generator(tmp_path / "qa")
    with pytest.raises(CBQGError, match="not trained to answer"):
        hf_cbqg.answer("Why?", finished[0])
    with pytest.raises(CBQGError, match="writes questions"):
        hf_cbqg.train(tiny.FAQ, tmp_path / "other", base=base, reconstructor=finished[0])


@pytest.mark.skipif(torch.cuda.is_available(), reason="uses CPU processes")
def test_the_command_on_two_ranks(tmp_path, base, python):
    options = "--output", tmp_path / "out", "--base", base, "--epochs=1", "--batch-size=5", "--lora"
    printed = python(*launcher(), "-m", "cbqg_cli", "train", tiny.FAQ, *options)
    assert json.loads(printed.stdout)["settings"]["processes"] == 2
    assert (tmp_path / "out" / "adapter" / "adapter_model.safetensors").is_file()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs is 0"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"contrastive": "both"}, "choose one of"),
        ({"direction": "answer", "reconstruction": True}, "for question generators"),
        ({"reconstruction": False, "reconstructor": "x"}, "loss is off"),
        ({"base": tiny.ROOT / "examples"}, "is not a model"),
    ],
)
def test_bad_options_leave_nothing_behind(tmp_path, base, options, message):
    with pytest.raises(CBQGError, match=message):
        hf_cbqg.train(tiny.FAQ, tmp_path / "out", **{"base": base} | options)
    assert not (tmp_path / "out").exists()


def test_the_papers_recipe_follows_an_option_but_not_the_trainers_defaults(tmp_path, base, monkeypatch):
    monkeypatch.setattr(hf_cbqg.CBQGTrainingArguments, "contrastive_pooling", "mean")
    options = {"base": base, "max_steps": 1, "reconstruction": False, "recipe": "paper"}
    for given, pooling in ("mean", "mean"), (None, "first"):
        hf_cbqg.train(tiny.FAQ, tmp_path / pooling, pooling=given, **options)
        assert f"| contrastive_pooling | {pooling} |" in (tmp_path / pooling / "README.md").read_text()
