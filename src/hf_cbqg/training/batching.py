"""Pairs of text to batches of tokens."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..data.language import language_of
from ..data.text import text_key
from ..errors import CBQGError
from ..losses.cross_entropy import IGNORED
from ..tokens import cut, padded, tokenize
from .arguments import CBQGTrainingArguments

_TOKENIZED_AT_ONCE = 4096
_STEPS_SORTED_TOGETHER = 50


class Example(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    keys: tuple[int, int]


class TokenizedPairs(torch.utils.data.Dataset[Example]):
    """A data set's `question` and `answer` columns as the tokens that the model reads and writes."""

    def __init__(self, pairs: Any, tokenizer: PreTrainedTokenizerBase, args: CBQGTrainingArguments) -> None:
        if not hasattr(pairs, "__len__") or not len(pairs):
            raise CBQGError("The trainer needs a data set with at least one pair and a known length, not a stream.")
        source, target = ("answer", "question") if args.direction == "question" else ("question", "answer")
        self.cut_counts = {source: 0, target: 0}
        sources, self.references = _column(pairs, source), _column(pairs, target)
        self.language = language_of(" ".join(text[:100] for text in sources[:: len(sources) // 20 + 1]))
        source_limit, target_limit = args.length_limits
        self.examples = [
            Example(*fields)
            for fields in zip(
                self._encode(tokenizer, source, sources, source_limit),
                self._encode(tokenizer, target, self.references, target_limit),
                zip(map(text_key, sources), map(text_key, self.references), strict=True),
                strict=True,
            )
        ]
        # Answers are the long side in either direction, so they decide the padding.
        self.lengths = np.array([len(e.source if source == "answer" else e.target) for e in self.examples])

    def _encode(self, tokenizer: PreTrainedTokenizerBase, name: str, texts: list[str], limit: int) -> list[np.ndarray]:
        encoded = []
        for start in range(0, len(texts), _TOKENIZED_AT_ONCE):
            for tokens in tokenize(tokenizer, texts[start : start + _TOKENIZED_AT_ONCE]):
                self.cut_counts[name] += len(tokens) > limit
                encoded.append(np.array(cut(tokens, limit), dtype=np.int32))
        return encoded

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> Example:
        return self.examples[index]


def _column(pairs: Any, name: str) -> list[str]:
    texts = pairs[name][:] if name in getattr(pairs, "column_names", ()) else [pair.get(name) for pair in pairs]
    for row, text in enumerate(texts):
        if not isinstance(text, str) or not text.strip():
            raise CBQGError(
                f"Pair {row} has no text in its {name!r} column. The trainer takes the columns 'question' and "
                "'answer' as text; hf_cbqg.load_pairs makes them from a file."
            )
    return texts


def collate(examples: Sequence[Example]) -> dict[str, Tensor]:
    """A batch. `IGNORED` pads both sides, and `keys` tells which pairs share a question or an answer."""
    return {
        "input_ids": padded([example.source for example in examples], IGNORED),
        "labels": padded([example.target for example in examples], IGNORED),
        "keys": torch.tensor([example.keys for example in examples]),
    }


class EpochSampler(torch.utils.data.Sampler[int]):
    """A shuffle that depends only on the seed and the epoch, so that a resumed run sees the same batches.

    With `step_size`, each run of that many pairs has answers of like length.
    """

    def __init__(self, lengths: np.ndarray, seed: int, epoch: Callable[[], int], step_size: int | None) -> None:
        self._lengths, self._seed, self._epoch, self._step_size = lengths, seed, epoch, step_size

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self._seed, self._epoch()])
        order = random.permutation(len(self))
        if size := self._step_size:
            whole = len(order) // size * size
            # At least four windows, so that a small set's batches still differ from epoch to epoch.
            window = size * max(1, min(_STEPS_SORTED_TOGETHER, whole // size // 4))
            by_window_then_length = np.lexsort((self._lengths[order[:whole]], np.arange(whole) // window))
            order[:whole] = random.permutation(order[by_window_then_length].reshape(-1, size)).ravel()
        return iter(order.tolist())
