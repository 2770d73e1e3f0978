"""When two texts count as the same, and where sentences end."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

_WORD = re.compile(r"[^\W_]+")
_SENTENCE_GAP = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["'\u201d\u2019)]))\s+(?=["'\u201c\u2018(]?[^\Wa-z])""")
_ABBREVIATION = re.compile(r"(?<!\w)(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|No|Fig|vs|e\.g|i\.e)\.$")

_NEGATED = {f"{verb}n": verb for verb in ("is", "do", "are", "does", "should", "did", "would", "could", "has")}

Span = tuple[int, int]


def normalise(text: str) -> str:
    """The text's words in lower case, without punctuation. A text that has no words stands for itself."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", text).casefold())) or text.strip()


def text_key(text: str) -> int:
    """A signed 64-bit hash of the normalised text, the same in every process."""
    return int.from_bytes(hashlib.blake2b(normalise(text).encode(), digest_size=8).digest(), signed=True)


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """The offsets of the sentences of `text[start:end]`."""
    end = len(text) if end is None else end
    spans = []
    for gap in _SENTENCE_GAP.finditer(text, start, end):
        if not _ABBREVIATION.search(text, max(start, gap.start() - 5), gap.start()):
            spans.append((start, gap.start()))
            start = gap.end()
    return [*spans, (start, end)]


def first_word(text: str) -> str:
    """In lower case, and without any contraction: "what" for "What's"."""
    word = normalise(text).partition(" ")[0]
    return _NEGATED.get(word, word)


def under_headings(text: str, headings: Sequence[str]) -> str:
    """The text as a model reads it together with its title and headings, outermost first."""
    return f"{' > '.join(headings)}: {text}" if headings else text
