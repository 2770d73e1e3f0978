"""Turn text into questions. Importing the package registers its model type and pipeline task with transformers."""

import importlib
from typing import TYPE_CHECKING, Any

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration import CBQGConfig
from .documents.reading import extract_text
from .errors import CBQGError
from .generation.answering import answer
from .generation.pipeline import TASK, QuestionGenerationPipeline, load_generator
from .jobs.job import generate
from .jobs.records import Question
from .modeling import CBQGModel

if TYPE_CHECKING:
    from .data.pairs import load_pairs, show
    from .data.statistics import stats
    from .data.wikicqa.builder import build_wikicqa
    from .evaluation.metric import Rouge
    from .evaluation.report import evaluate
    from .evaluation.studies import ratings, study
    from .hub.export import export
    from .hub.push import push
    from .syntactic.learning import domain
    from .syntactic.resources import setup
    from .training.arguments import CBQGTrainingArguments
    from .training.recipe import train
    from .training.trainer import CBQGTrainer
    from .ui.page import review

__all__ = [
    "CBQGConfig",
    "CBQGError",
    "CBQGModel",
    "CBQGTrainer",
    "CBQGTrainingArguments",
    "Question",
    "QuestionGenerationPipeline",
    "Rouge",
    "answer",
    "build_wikicqa",
    "domain",
    "evaluate",
    "export",
    "extract_text",
    "generate",
    "load_generator",
    "load_pairs",
    "push",
    "ratings",
    "review",
    "setup",
    "show",
    "stats",
    "study",
    "train",
]

# Imported on first use: generating needs none of datasets, peft and evaluate, which take seconds to load.
_LAZY = {
    "CBQGTrainer": ".training.trainer",
    "CBQGTrainingArguments": ".training.arguments",
    "Rouge": ".evaluation.metric",
    "build_wikicqa": ".data.wikicqa.builder",
    "domain": ".syntactic.learning",
    "evaluate": ".evaluation.report",
    "export": ".hub.export",
    "load_pairs": ".data.pairs",
    "push": ".hub.push",
    "ratings": ".evaluation.studies",
    "review": ".ui.page",
    "study": ".evaluation.studies",
    "setup": ".syntactic.resources",
    "show": ".data.pairs",
    "stats": ".data.statistics",
    "train": ".training.recipe",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)


AutoConfig.register(CBQGConfig.model_type, CBQGConfig)
AutoModel.register(CBQGConfig, CBQGModel)
AutoModelForSeq2SeqLM.register(CBQGConfig, CBQGModel)
PIPELINE_REGISTRY.register_pipeline(TASK, QuestionGenerationPipeline, pt_model=AutoModelForSeq2SeqLM, type="text")
# Saving then copies their source files, for loading where the package is not installed.
CBQGConfig.register_for_auto_class()
CBQGModel.register_for_auto_class("AutoModel")
