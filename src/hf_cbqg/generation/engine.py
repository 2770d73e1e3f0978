"""Decodes many texts: chooses the precision, batches by tokens and spreads the batches over the cores."""

import copy
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import BartForConditionalGeneration, PreTrainedTokenizerBase

from ..errors import CBQGError, require_choice
from ..hardware import has_fast_bfloat16, has_onednn, keep_freed_memory
from .beam_search import Hypothesis, SearchSettings, beam_search
from .layers import Layers
from .likelihood import log_likelihoods
from .network import Network
from .sampling import Sampling, sample
from .shortlist import Shortlist

PRECISIONS = ("auto", "int8", "bfloat16", "float32")
# The most source tokens, and the most beams, in one batch.
_CPU_BATCH = 6144, 256
_GPU_BATCH_PER_GIB = 2048, 96
# More threads than this would queue for the interpreter.
_MOST_WORKERS = 8
_BEAMS_WORTH_SHARING = 32
_TARGETS_AT_ONCE = 32

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")
_Search = Callable[[Sequence[Sequence[int]]], list[list[Hypothesis]]]


class Engine:
    """Searches, samples and scores with a snapshot of `model`, taken now.

    Args:
        precision: One of `PRECISIONS`; "auto" takes the fastest that the model's device has.
        shortlist: Score only the likely tokens. By default with int8, if the model has recorded its own.
    """

    def __init__(
        self,
        model: BartForConditionalGeneration,
        tokenizer: PreTrainedTokenizerBase,
        precision: str = "auto",
        shortlist: bool | None = None,
    ) -> None:
        require_choice("precision", precision, PRECISIONS)
        model = _with_adapters_merged(model)
        self.device = model.device
        has_int8 = self.device.type == "cpu" and has_onednn()
        if precision == "auto":
            precision = "int8" if has_int8 else "bfloat16" if has_fast_bfloat16(self.device) else "float32"
        if precision == "int8" and not has_int8:
            raise CBQGError("precision 'int8' needs an x86 CPU with AVX2; use 'auto'.")
        self.precision = precision
        recorded = getattr(model.config, "question_tokens", None)
        if shortlist and recorded is None:
            raise CBQGError("shortlist=True needs a question generator that CBQGTrainer trained.")
        if shortlist is None:
            shortlist = precision == "int8"
        tokens = Shortlist(recorded, tokenizer, model.config.vocab_size) if shortlist and recorded is not None else None
        self._network = Network(model, _layers(precision), tokens)
        self._batch_limits = _CPU_BATCH
        if self.device.type == "cpu":
            keep_freed_memory()
        elif self.device.type == "cuda":
            gibibytes = max(1, torch.cuda.get_device_properties(self.device).total_memory >> 30)
            self._batch_limits = _GPU_BATCH_PER_GIB[0] * gibibytes, _GPU_BATCH_PER_GIB[1] * gibibytes

    def __call__(
        self, sources: Sequence[Sequence[int]], settings: SearchSettings, batch_size: int | None = None
    ) -> list[list[Hypothesis]]:
        """The hypotheses of each source, in the order given."""
        return self._decode(
            lambda part: beam_search(self._network, part, settings), sources, settings.beams, batch_size
        )

    def sample(
        self,
        sources: Sequence[Sequence[int]],
        settings: SearchSettings,
        sampling: Sampling,
        batch_size: int | None = None,
    ) -> list[list[Hypothesis]]:
        draw = functools.partial(sample, self._network, settings=settings, sampling=sampling)
        return self._decode(draw, sources, sampling.size, batch_size)

    def log_likelihoods(
        self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], settings: SearchSettings
    ) -> list[float]:
        """Of each target after its source. Those of one source are read together."""
        pairs = [(tuple(source), tuple(target)) for source, target in zip(sources, targets, strict=True)]
        size = _TARGETS_AT_ONCE * (1 if self.device.type == "cpu" else 4)
        batches = []
        for _, group in itertools.groupby(sorted(set(pairs)), key=lambda pair: pair[0]):
            of_source = list(group)
            batches += [of_source[first : first + size] for first in range(0, len(of_source), size)]
        found = self._run(
            lambda batch: log_likelihoods(self._network, batch[0][0], [target for _, target in batch], settings),
            batches,
        )
        return [found[pair] for pair in pairs]

    def _decode(
        self, search: _Search, sources: Sequence[Sequence[int]], beams: int, batch_size: int | None
    ) -> list[list[Hypothesis]]:
        batches = self._batches(sources, beams, batch_size)
        found = self._run(lambda batch: search([sources[index] for index in batch]), batches)
        return [found[index] for index in range(len(sources))]

    def _run(self, work: Callable[[list[_Key]], list[_Result]], batches: list[list[_Key]]) -> dict[_Key, _Result]:
        threads, work = torch.get_num_threads(), torch.inference_mode()(work)
        workers = min(threads, _MOST_WORKERS, len(batches)) if self.device.type == "cpu" else 1
        if workers > 1:
            # Threads that each take a batch do not wait for one another after every small operation.
            try:
                with ThreadPoolExecutor(workers, initializer=_use_threads, initargs=(threads // workers,)) as pool:
                    results = list(pool.map(work, batches))
            finally:
                torch.set_num_threads(threads)
        else:
            # cuDNN's attention would build a new plan for the shape of every step.
            with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
                results = list(map(work, batches))
        return dict(zip(itertools.chain(*batches), itertools.chain(*results), strict=True))

    def _batches(self, sources: Sequence[Sequence[int]], beams: int, size: int | None) -> list[list[int]]:
        """They do not depend on the number of threads, so neither does the rounding."""
        most_tokens, most_beams = self._batch_limits
        most_texts = size or max(1, most_beams // beams)
        if self.device.type == "cpu" and len(sources) * beams >= _BEAMS_WORTH_SHARING:
            most_texts = min(most_texts, math.ceil(len(sources) / 2))
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        batches: list[list[int]] = []
        first = 0
        while first < len(order):
            count = max(1, min(most_texts, most_tokens // len(sources[order[first]])))
            batches.append(order[first : first + count])
            first += count
        return batches


def _layers(precision: str) -> Layers:
    if precision != "int8":
        return Layers(getattr(torch, precision))
    from .int8_layers import Int8Layers  # Numba is slow to import.

    return Int8Layers()


def _with_adapters_merged(model: Any) -> BartForConditionalGeneration:
    if getattr(model, "peft_config", None):
        model = copy.deepcopy(model)
        for module in model.modules():
            if hasattr(module, "base_layer") and not (module.merged or module.disable_adapters):
                module.merge()
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # Runs this thread's lazy set-up now; later it would undo the setting.
    torch.set_num_threads(count)
