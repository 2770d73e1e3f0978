"""ROUGE F1 with stemming, from 0 to 100. It needs no network."""

import functools
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np
from nltk.stem.porter import PorterStemmer
from rouge_score import rouge_scorer, tokenize

from ..data.text import sentence_spans

ROUGE_NAMES = ("rouge1", "rouge2", "rougeL", "rougeLsum")

# Stemming takes most of the time, and words repeat.
_STEMMER = SimpleNamespace(stem=functools.lru_cache(maxsize=2**16)(PorterStemmer().stem))
_SCORER = rouge_scorer.RougeScorer(
    ROUGE_NAMES, tokenizer=SimpleNamespace(tokenize=lambda text: tokenize.tokenize(text, _STEMMER))
)


def rouge_by_pair(predictions: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """One row for each pair, one column for each of `ROUGE_NAMES`."""
    scores = (
        _SCORER.score(_sentence_per_line(reference), _sentence_per_line(prediction))
        for prediction, reference in zip(predictions, references, strict=True)
    )
    return 100 * np.array([[score[name].fmeasure for name in ROUGE_NAMES] for score in scores])


def mean_rouge(predictions: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    return dict(zip(ROUGE_NAMES, rouge_by_pair(predictions, references).mean(0).tolist(), strict=True))


def _sentence_per_line(text: str) -> str:
    """ROUGE-Lsum reads lines as sentences."""
    text = " ".join(text.split())
    return "\n".join(text[start:end] for start, end in sentence_spans(text))
