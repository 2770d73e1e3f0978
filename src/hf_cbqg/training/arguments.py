"""The settings of `CBQGTrainer`."""

import logging
import math
import os
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import TrainingArguments

from ..errors import CBQGError, require_choice, require_count
from ..hardware import has_fast_bfloat16

logger = logging.getLogger(__name__)

DIRECTIONS = ("question", "answer")
POSITIVES = ("question", "dropout")
POOLINGS = ("first", "mean")


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass
class CBQGTrainingArguments(TrainingArguments):
    """`TrainingArguments` with the weights of the three losses, and with the paper's recipe as its defaults."""

    direction: str = _option("question", "What the model learns to write: question or answer.")
    generation_weight: float = _option(1.0, "Weight of the target's cross-entropy, L_qg.")
    contrastive_weight: float = _option(0.1, "Weight of the contrastive loss, L_cl; 0 skips it.")
    reconstruction_weight: float = _option(0.1, "Weight of the reconstruction loss, L_ar; 0 skips it.")
    contrastive_positive: str = _option("question", "An answer's positive: its question, or itself under dropout.")
    contrastive_pooling: str = _option(
        "first", "A text's vector for L_cl: its first token's state, or the mean of all."
    )
    contrastive_temperature: float = _option(0.3, "Divides the cosine similarities of L_cl.")
    gumbel_temperature: float = _option(1.0, "Temperature of the Gumbel-softmax of L_ar.")
    max_answer_length: int = _option(256, "Answers are cut at this many tokens.")
    max_question_length: int = _option(128, "Questions are cut at this many tokens.")

    num_train_epochs: float = _option(5.0, "Passes over the training pairs.")
    per_device_train_batch_size: int = _option(16, "Pairs in a batch on each device.")
    per_device_eval_batch_size: int = _option(16, "Pairs in a batch when measuring the validation losses.")
    train_sampling_strategy: str = _option("group_by_length", "group_by_length, random or sequential.")
    bf16: bool | None = _option(None, "Compute in bfloat16. By default, wherever the hardware has it.")
    remove_unused_columns: bool = _option(False, "Not used: the trainer reads the question and answer columns.")
    logging_nan_inf_filter: bool = _option(False, "Hide non-finite losses from the log. Stalls a GPU at each step.")

    def __post_init__(self) -> None:
        self._check_method()
        if any(getattr(self, name) for name in ("torch_compile", "torch_compile_backend", "torch_compile_mode")):
            logger.warning("torch_compile is not used: the trainer's step has its own fast path.")
            self.torch_compile, self.torch_compile_backend, self.torch_compile_mode = False, None, None
        if not torch.accelerator.is_available():
            self.use_cpu = True  # Else transformers refuses bfloat16, and several processes train apart.
        if self.bf16 is None:
            device = torch.device("cpu") if self.use_cpu else torch.accelerator.current_accelerator()
            launched_with = os.environ.get("ACCELERATE_MIXED_PRECISION")
            self.bf16 = not self.fp16 and launched_with != "fp16" and device is not None and has_fast_bfloat16(device)
        super().__post_init__()

    @property
    def loss_weights(self) -> tuple[float, float, float]:
        return self.generation_weight, self.contrastive_weight, self.reconstruction_weight

    @property
    def length_limits(self) -> tuple[int, int]:
        """The most tokens of the text that the model reads, and of the text that it writes."""
        limits = self.max_answer_length, self.max_question_length
        return limits if self.direction == "question" else limits[::-1]

    def _check_method(self) -> None:
        require_choice("direction", self.direction, DIRECTIONS)
        require_choice("contrastive_positive", self.contrastive_positive, POSITIVES)
        require_choice("contrastive_pooling", self.contrastive_pooling, POOLINGS)
        require_choice(
            "train_sampling_strategy", self.train_sampling_strategy, ("group_by_length", "random", "sequential")
        )
        require_count("max_answer_length", self.max_answer_length, least=3)
        require_count("max_question_length", self.max_question_length, least=3)
        if not all(0 <= weight < math.inf for weight in self.loss_weights) or not any(self.loss_weights):
            raise CBQGError(f"The loss weights are {self.loss_weights}; none may be negative, and one must be above 0.")
        if not (self.contrastive_temperature > 0 and self.gumbel_temperature > 0):
            raise CBQGError("contrastive_temperature and gumbel_temperature must be above 0.")
        if self.fsdp or self.deepspeed:
            raise CBQGError(
                "FSDP and DeepSpeed are not supported; use `accelerate launch` with plain data parallelism."
            )
