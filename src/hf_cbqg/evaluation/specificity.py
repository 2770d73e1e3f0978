"""Measures that a vague or repeated question fails, each from 0 to 100 for a pair."""

import logging
from collections import Counter
from collections.abc import Sequence

import bm25s
import numpy as np

from ..data.text import FUNCTION_WORDS, normalise, stems

# On import the library sets its logger to DEBUG, whatever the application has chosen.
logging.getLogger("bm25s").setLevel(logging.NOTSET)


def retrieves_own(queries: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """Whether BM25 puts each query's own text above all the other distinct texts. A tie is a miss."""
    place_of = {text: place for place, text in enumerate(dict.fromkeys(map(normalise, texts)))}
    index = bm25s.BM25()
    index.index([_terms(text) or [""] for text in place_of], show_progress=False)
    hits = np.zeros(len(queries))
    for row, (query, text) in enumerate(zip(queries, texts, strict=True)):
        if terms := _terms(query):
            scores = index.get_scores(terms)
            own = scores[place_of[normalise(text)]]
            hits[row] = 100 * (own > 0 and (scores >= own).sum() == 1)
    return hits


def is_distinct(texts: Sequence[str]) -> np.ndarray:
    """Repeats share one text's credit, so the mean is the share of distinct texts."""
    counts = Counter(map(normalise, texts))
    return np.array([100 / counts[normalise(text)] for text in texts])


def _terms(text: str) -> list[str]:
    return [stem for stem in stems(text) if stem not in FUNCTION_WORDS]
