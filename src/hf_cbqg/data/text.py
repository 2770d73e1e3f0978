"""When two texts count as the same, and where sentences end."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$")
_SENTENCE_GAP = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["'\u201d\u2019)]))\s+(?=["'\u201c\u2018(]?[^\Wa-z])""")
_ABBREVIATION = re.compile(r"(?<!\w)(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|No|Fig|vs|e\.g|i\.e)\.$")

_NEGATED = {f"{verb}n": verb for verb in ("is", "do", "are", "does", "should", "did", "would", "could", "has")}

FUNCTION_WORDS = frozenset(
    """a an the this that these those some any i me my we our you your he his she her it its they them their one s
    am is are was were be been being do does did have has had can could may might must shall should will would
    of in on at to for from by with about into as and or but if than then so there also""".split()
)
_NEAR_DUPLICATE_OVERLAP = 0.85

Span = tuple[int, int]


def normalise(text: str) -> str:
    """The text's words in lower case, without punctuation. A text that has no words stands for itself."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", text).casefold())) or text.strip()


def stems(text: str) -> list[str]:
    """The text's words, cut so that most forms of a word are the same."""
    return [word if word in FUNCTION_WORDS else _ENDING.sub("", word) for word in normalise(text).split()]


def without_near_duplicates(texts: Iterable[str]) -> Iterator[int]:
    """The places of the texts that differ from all earlier ones by more than their small words, forms and order."""
    kept: list[set[str]] = []
    for place, text in enumerate(texts):
        words = set(stems(text.lower().replace("which", "what"))) - FUNCTION_WORDS or {normalise(text)}
        if all(len(words & other) < _NEAR_DUPLICATE_OVERLAP * len(words | other) for other in kept):
            kept.append(words)
            yield place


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
