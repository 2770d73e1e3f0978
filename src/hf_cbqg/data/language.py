"""Which language a text is in."""

import functools
from typing import Any

from .text import normalise

ENGLISH = "en"
# Common in English, and not in the languages that are written like it.
_ENGLISH_WORDS = frozenset(
    """the and that this with you your from are be been it its not or which when what can have has they their
    if at by there these than but should would were into how""".split()
)
_ENGLISH_SHARE = 0.08
# The classifier's lead, in log-probability. Technical English often looks a little like some other language.
_CLEAR_LEAD, _CLEAR_LEAD_PER_BYTE = 12, 0.5
_SAMPLE_CHARACTERS = 2000


def language_of(text: str, expected: str = ENGLISH) -> str:
    """The ISO 639 code of the text's language: `expected`, unless it is clearly another."""
    sample = text[:_SAMPLE_CHARACTERS]
    words = normalise(sample).split()
    if expected == ENGLISH and sum(word in _ENGLISH_WORDS for word in words) >= _ENGLISH_SHARE * len(words):
        return ENGLISH
    scores = dict(_classifier().rank(sample))
    best = max(scores, key=scores.__getitem__)
    is_clear = scores[best] - scores[expected] > max(_CLEAR_LEAD, _CLEAR_LEAD_PER_BYTE * len(sample.encode()))
    return best if is_clear else expected


def is_language(code: str) -> bool:
    return code == ENGLISH or code in _classifier().labels


@functools.cache
def _classifier() -> Any:
    from py3langid import langid

    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE)
