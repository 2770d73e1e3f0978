"""Which of a text's candidate questions to give, and their scores."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from ..data.text import FUNCTION_WORDS, normalise, stems, without_near_duplicates
from .beam_search import Hypothesis

# The score of a question that its text makes no likelier.
UNRELATED = 0.5
# Chosen on validation pairs: without it, the consensus is vaguer, and more often about something else.
_WORD_WEIGHT = 0.01

# "the the", "to reset to reset", "between cats and cats?"
_LOOP = re.compile(
    r"\b(?!(?:had|that|do) )([^\W\d]+(?: \w+){0,3}) \1\b|\b(\w+(?: \w+){0,3}) (?:and|or|vs) (?:an? |the )?\2$"
)
_MOST_REPEATS = 3


class Candidate(NamedTuple):
    text: str
    hypothesis: Hypothesis
    is_well_formed: bool


def is_well_formed(question: str) -> bool:
    """Whether it has words, no loop, and no bracket or quotation left open."""
    plain = normalise(question)
    repeats = Counter(word for word in plain.split() if len(word) > 3)
    return (
        any(map(str.isalpha, question))
        and not _LOOP.search(plain)
        and max(repeats.values(), default=0) <= _MOST_REPEATS
        and question.count("(") <= question.count(")")
        and len(re.findall(r'(?<!\d)"|"(?=\w)', question)) <= question.count('"') // 2 * 2
        and "\ufffd" not in question
    )


def specificity(hypothesis: Hypothesis, after_nothing: float) -> float:
    """From 0 to 1: how much likelier each token of a question is after its text than after an empty one."""
    gain = (hypothesis.log_probability - after_nothing) / len(hypothesis.tokens)
    return 1 / (1 + math.exp(-gain))


def distinct(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The first `count` that are well formed and no near-duplicate of an earlier one."""
    usable = [candidate for candidate in candidates if candidate.is_well_formed]
    places = without_near_duplicates(candidate.text for candidate in usable)
    return [usable[place] for _, place in zip(range(count), places, strict=False)]


def ranked(candidates: Sequence[Candidate], scores: Sequence[float]) -> list[tuple[str, float]]:
    """In the order given, but with unrelated questions last, and with no score above the one before it.

    Sorting by score instead would put odd, over-specific questions first.
    """
    places = sorted(range(len(scores)), key=lambda place: scores[place] < UNRELATED)
    capped = itertools.accumulate((scores[place] for place in places), min)
    return [(candidates[place].text, score) for place, score in zip(places, capped, strict=True)]


def by_consensus(candidates: Sequence[Candidate], source: str) -> list[Candidate]:
    """Best first, by mean ROUGE-L to the others. Each content word adds a little if `source` has it, or else costs."""
    if len(candidates) < 2:
        return list(candidates)
    words = [stems(candidate.text) for candidate in candidates]
    # On lists of words, this similarity is ROUGE-L's F1.
    agreement = (cdist(words, words, scorer=Indel.normalized_similarity).sum(1) - 1) / (len(words) - 1)
    known = set(stems(source))
    support = np.array([sum(1 if word in known else -1 for word in set(own) - FUNCTION_WORDS) for own in words])
    return [candidates[place] for place in np.argsort(-agreement - _WORD_WEIGHT * support, stable=True)]
