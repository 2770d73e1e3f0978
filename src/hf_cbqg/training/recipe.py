"""The whole recipe: the reconstructor, then the generator, then its test scores and card."""

import hashlib
import json
import logging
import math
import os
import shutil
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from datasets import DatasetDict

from .. import packaged
from ..data.pairs import load_pairs
from ..errors import CBQGError, require_choice, require_count
from ..evaluation.report import score_pairs
from ..folders import FileName
from ..generation.writer import Writer
from ..hardware import release_freed_memory
from ..hub.card import write_card
from ..hub.push import create_repository, push
from ..loading import ModelName, load_model
from ..modeling import CBQGModel
from ..processes import join_processes
from .arguments import DIRECTIONS, POOLINGS, POSITIVES, CBQGTrainingArguments
from .run_folder import RunFolder
from .stage import fit, stage_arguments

logger = logging.getLogger(__name__)

_LORA_LEARNING_RATE = 5e-4
_FEW_TEST_PAIRS = 50
# Our one change to the paper's recipe; docs/results.md has the trials.
_QUESTION_LABEL_SMOOTHING = 0.1
_PAPER: dict[str, Any] = {
    "learning_rate": 5e-5,
    "generation_weight": 1.0,
    "contrastive_weight": 0.1,
    "reconstruction_weight": 0.1,
    "contrastive_positive": "question",
    "contrastive_pooling": "first",
    "contrastive_temperature": 0.3,
    "gumbel_temperature": 1.0,
    "max_answer_length": 256,
    "max_question_length": 128,
}


def train(
    data: Any,
    output: FileName,
    *,
    base: ModelName = packaged.BASE,
    epochs: float = 5,
    max_steps: int | None = None,
    max_pairs: int | None = None,
    batch_size: int = 16,
    learning_rate: float | None = None,
    seed: int = 42,
    lora: bool = False,
    contrastive: str | None = None,
    pooling: str | None = None,
    reconstruction: bool | None = None,
    reconstructor: ModelName | None = None,
    direction: str = "question",
    recipe: str | None = None,
    data_license: str | None = None,
    push_to: str | None = None,
    public: bool = False,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Train a model on `data` and save it in `output`. Calling it again after a kill resumes the run.

    Args:
        data: The pairs, as `load_pairs` takes them with `question_column`, `answer_column` and `encoding`.
        output: A new or empty folder, or that of this same run.
        base: The BART to start from; "default" is the packaged model.
        epochs: Passes over the training pairs in each stage, unless `max_steps` is given.
        max_pairs: Use only the first so many training pairs.
        learning_rate: By default 5e-5, or 5e-4 with `lora`.
        lora: Train adapters instead of all the weights.
        contrastive: The positives: "question", "dropout" or "none". By default "question" for a question generator.
        pooling: What is contrasted: the "first" token's state (the default), or the "mean" of all states.
        reconstruction: Whether to use the reconstruction loss; by default for a question generator.
        reconstructor: A model trained with `direction="answer"`, to use instead of training one.
        direction: What the model learns to write: "question" or "answer".
        recipe: "paper" keeps to the paper's settings wherever no option says otherwise: it has no label smoothing.
        data_license: The data's licence, for the card, if the data has no card that gives it.
        push_to: A Hub repository to upload the finished model to. A new one is private unless `public`.

    Returns:
        The run's record, as saved in `training.json`, and a few test `samples` if the run ended in this call.
    """
    if recipe is not None:
        require_choice("recipe", recipe, ("paper",))
    if learning_rate is None:
        learning_rate = _LORA_LEARNING_RATE if lora else _PAPER["learning_rate"]
    settings: dict[str, Any] = {
        "direction": direction,
        "recipe": recipe,
        "epochs": epochs,
        "max_steps": max_steps,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
        "lora": lora,
        "contrastive": contrastive or ("question" if direction == "question" else "none"),
        "pooling": pooling,
        "reconstruction": direction == "question" if reconstruction is None else reconstruction,
    }
    _check(settings, max_pairs, reconstructor)
    pairs = load_pairs(data, question_column=question_column, answer_column=answer_column, encoding=encoding)
    if max_pairs and max_pairs < len(pairs["train"]):
        pairs["train"] = pairs["train"].select(range(max_pairs))
    pairs["train"].info.license = data_license or pairs["train"].info.license
    ranks = join_processes()
    settings |= {
        "base": _model_identity(base),
        "reconstructor": reconstructor and _model_identity(reconstructor),
        "data": _data_identity(pairs),
        "processes": ranks.num_processes,
    }
    smoothing = _QUESTION_LABEL_SMOOTHING if recipe is None and direction == "question" else 0.0
    run = RunFolder(Path(output), settings, defaults={"label_smoothing": smoothing})
    if record := run.finished_record():
        logger.info("%s already holds this run, finished.", output)
    else:
        # Fail now, not hours later, if a model or the Hub cannot be used.
        _check_models(base, reconstructor)
        if push_to and ranks.is_main_process:
            create_repository(push_to, "model", public)
        record = _run(run, base, reconstructor, pairs, run.settings)
    if push_to and ranks.is_main_process:
        logger.info("Pushed to %s", push(output, push_to, public=public))
    return record


def _run(
    run: RunFolder, base: ModelName, reconstructor: ModelName | None, pairs: DatasetDict, settings: dict[str, Any]
) -> dict[str, Any]:
    ranks, record = PartialState(), None
    counts = {name: len(split) for name, split in pairs.items()}
    logger.info("Pairs: %s.", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    if counts["test"] < _FEW_TEST_PAIRS:
        logger.warning("With only %d test pairs, the scores mean little.", counts["test"])
    with run.claimed():
        if settings["reconstruction"] and reconstructor is None:
            reconstructor = _train_reconstructor(run.work, base, pairs, settings)
        validation, facts = _train_model(run, base, reconstructor, pairs, settings)
        if ranks.is_main_process:
            test = score_pairs(pairs["test"].to_list(), Writer(*load_model(run.path, str(ranks.device))))
            samples, results = test.pop("samples"), {"pairs": counts, "validation": validation, "test": test}
            write_card(run.path, facts | {"scores": test, "split": "test"})
            record = run.finish(results) | {"samples": samples}
        return broadcast_object_list([record])[0]


def _check(settings: dict[str, Any], max_pairs: int | None, reconstructor: ModelName | None) -> None:
    require_choice("direction", settings["direction"], DIRECTIONS)
    require_choice("contrastive", settings["contrastive"], (*POSITIVES, "none"))
    if settings["pooling"] is not None:
        require_choice("pooling", settings["pooling"], POOLINGS)
    require_count("batch_size", settings["batch_size"])
    require_count("seed", settings["seed"], least=0, most=2**32 - 1)
    for name, count in ("max_steps", settings["max_steps"]), ("max_pairs", max_pairs):
        if count is not None:
            require_count(name, count)
    for name in "epochs", "learning_rate":
        if not 0 < settings[name] < math.inf:
            raise CBQGError(f"{name} is {settings[name]}; it must be above 0.")
    if settings["reconstruction"] and settings["direction"] == "answer":
        raise CBQGError("The reconstruction loss is for question generators; leave it out with --direction answer.")
    if reconstructor is not None and not settings["reconstruction"]:
        raise CBQGError("A reconstructor was named, but the reconstruction loss is off.")


def _check_models(base: ModelName, reconstructor: ModelName | None) -> None:
    _, tokenizer = load_model(base, "cpu")
    if reconstructor is not None:
        answerer, its_tokenizer = load_model(reconstructor, "cpu")
        if answerer.config.direction == "question":
            raise CBQGError(f"{reconstructor} writes questions; train a reconstructor with --direction answer.")
        if its_tokenizer.get_vocab() != tokenizer.get_vocab():
            raise CBQGError(f"{reconstructor} and {base} have different vocabularies.")


def _model_identity(name: ModelName) -> str:
    """A Hub id; or a folder's name and a hash of its weights, so that the record holds no path."""
    folder = Path(name)
    if not folder.is_dir():
        return os.fspath(name)
    digest = hashlib.sha256()
    for weights in sorted(folder.glob("*.safetensors")):
        with weights.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{folder.resolve().name} ({digest.hexdigest()[:16]})"


def _data_identity(pairs: DatasetDict) -> str:
    return hashlib.sha256(json.dumps([split.to_dict() for split in pairs.values()]).encode()).hexdigest()[:16]


def _arguments(folder: Path, best_by: str, model: CBQGModel, settings: dict[str, Any]) -> CBQGTrainingArguments:
    method = _PAPER | {
        "learning_rate": settings["learning_rate"],
        "label_smoothing_factor": settings["label_smoothing"],
    }
    method["contrastive_pooling"] = settings["pooling"] or method["contrastive_pooling"]
    if settings["contrastive"] == "none":
        method["contrastive_weight"] = 0.0
    else:
        method["contrastive_positive"] = settings["contrastive"]
    if not settings["reconstruction"]:
        method["reconstruction_weight"] = 0.0
    for limit in "max_answer_length", "max_question_length":
        method[limit] = min(method[limit], model.config.max_position_embeddings)
    return stage_arguments(
        folder,
        best_by,
        direction=settings["direction"],
        num_train_epochs=settings["epochs"],
        max_steps=settings["max_steps"] or -1,
        per_device_train_batch_size=settings["batch_size"],
        seed=settings["seed"],
        **method,
    )


def _train_reconstructor(work: Path, base: ModelName, pairs: DatasetDict, settings: dict[str, Any]) -> Path:
    """Its folder. It is used only for its loss, so that is what its best epoch is chosen by."""
    finished, stage = work / "reconstructor", work / "reconstructor-stage"
    if not finished.exists():
        # The packaged model has learnt the other direction.
        model, tokenizer = load_model(packaged.BASE if packaged.is_named_by(base) else base, "cpu")
        plain = settings | {
            "direction": "answer",
            "contrastive": "none",
            "reconstruction": False,
            "label_smoothing": 0.0,
        }
        trainer = fit(
            "Reconstructor", model, tokenizer, pairs, _arguments(stage, "loss", model, plain), settings["lora"]
        )
        trainer.save_model(str(stage / "best"))
        PartialState().wait_for_everyone()
        if trainer.is_world_process_zero():
            (stage / "best").rename(finished)
            shutil.rmtree(stage)
        PartialState().wait_for_everyone()
        del model, trainer
        release_freed_memory()
    return finished


def _train_model(
    run: RunFolder, base: ModelName, reconstructor: ModelName | None, pairs: DatasetDict, settings: dict[str, Any]
) -> tuple[list[dict[str, float]], dict[str, Any]]:
    """Train and save the model itself. Returns its validation scores at each epoch, and the facts for its card."""
    model, tokenizer = load_model(base, "cpu")
    args = _arguments(run.work / "model-stage", "rougeL", model, settings)
    answerer = None
    if reconstructor is not None:
        answerer, _ = load_model(reconstructor, "cpu", torch.bfloat16 if args.bf16 else torch.float32)
    title = "Generator" if args.direction == "question" else "Answerer"
    trainer = fit(title, model, tokenizer, pairs, args, settings["lora"], answerer)
    trainer.save_model(str(run.path))
    evaluations = [entry for entry in trainer.state.log_history if "eval_loss" in entry]
    facts = trainer.card_facts()
    del model, answerer, trainer
    release_freed_memory()
    kept = ("epoch", "eval_loss", "eval_rouge")
    return [
        {name.removeprefix("eval_"): entry[name] for name in entry if name.startswith(kept)} for entry in evaluations
    ], facts
