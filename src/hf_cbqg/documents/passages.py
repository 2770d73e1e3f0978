"""The passages that get questions, and cutting them into smaller ones."""

import bisect
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from ..data.language import language_of
from ..data.text import Span, normalise, sentence_spans
from .blocks import Kind
from .markdown import without_markup

UNITS = ("record", "paragraph", "sentence")
_LINE_THAT_STARTS_ANEW = re.compile(r"\n[^\S\n]*(?:\n|(?=(?:[-*+\u2022]|\d{1,3}[.)])\s))")
_ITEM_MARK = re.compile(r"^ *(?:[-*+\u2022\u25aa\u25cf\u25e6\uf0b7\uf0a7]|\d{1,3}[.)])\s+")
_WORD_START = re.compile(r"(?<=\s)\S")
_FEWEST_WORDS, _FEWEST_WORDS_WITHOUT_A_SENTENCE = 3, 6
_SENTENCE_END = re.compile(r"""[.!]["'\u201d\u2019)]*(?:\s|$)""")
_CROSS_REFERENCE = re.compile(
    r"(?:please )?(?:see|refer to|read more|learn more|redirecting to|for (?:more|further) (?:information|details))\b",
    re.IGNORECASE,
)
_LEAST_LETTER_SHARE = 0.4


@dataclasses.dataclass(frozen=True)
class Passage:
    """`text` stands at `start` in the source's text, under its `title` and the heading of its `section`."""

    source: str
    start: int
    text: str
    kind: Kind = Kind.PROSE
    title: str | None = None
    section: str | None = None
    is_markdown: bool = False
    is_record: bool = False
    page_starts: Sequence[int] = dataclasses.field(default=(), repr=False)

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def page(self) -> int | None:
        return bisect.bisect(self.page_starts, self.start) or None

    @property
    def prose(self) -> str:
        """The text without markup."""
        text = self.text if self.is_record else _ITEM_MARK.sub("", self.text)
        return without_markup(text) if self.is_markdown else text

    def part(self, start: int, end: int) -> Self:
        """`text[start:end]`, without the white space around it."""
        text = self.text[start:end]
        return dataclasses.replace(self, start=self.start + start + len(text) - len(text.lstrip()), text=text.strip())

    def sentences(self) -> list[Self]:
        return [part for span in _sentences(self.text) if (part := self.part(*span)).text]


def _sentences(text: str) -> Iterator[Span]:
    """A list item or a new paragraph starts a sentence, whatever comes before it."""
    starts = [0, *(gap.end() for gap in _LINE_THAT_STARTS_ANEW.finditer(text))]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        mark = _ITEM_MARK.match(text[start : start + 16])
        (_, first_end), *others = sentence_spans(text, start + (mark.end() if mark else 0), end)
        yield from [(start, first_end), *others]


def fit(passage: Passage, fits: Callable[[Passage], bool]) -> Iterator[Passage]:
    """The passage in parts that each fit: split between sentences, or else words, or else characters."""
    text = passage.text
    if len(text) <= 1 or fits(passage):
        yield passage
        return
    breaks = [part.start - passage.start for part in passage.sentences()[1:]]
    breaks = breaks or [word.start() for word in _WORD_START.finditer(text, 1)] or [len(text) // 2]
    middle = min(breaks, key=lambda place: abs(2 * place - len(text)))
    for half in (0, middle), (middle, len(text)):
        yield from fit(passage.part(*half), fits)


def screened(passage: Passage, language: str | None) -> Passage:
    """The passage, marked if it is a scrap, or if `language` is given and it is in another."""
    if passage.kind is not Kind.PROSE:
        return passage
    prose = passage.prose
    is_scrap = _is_scrap(prose, passage.is_record)
    # Scripts without spaces between words look like scraps.
    if language and not (is_scrap and prose.isascii()) and language_of(prose, language) != language:
        return dataclasses.replace(passage, kind=Kind.FOREIGN)
    return dataclasses.replace(passage, kind=Kind.SCRAP) if is_scrap else passage


def _is_scrap(prose: str, is_record: bool) -> bool:
    words = len(normalise(prose).split())
    if words < _FEWEST_WORDS or not any(map(str.isalpha, prose)):
        return True
    if is_record:  # Users chose these themselves.
        return False
    if sum(map(str.isalpha, prose)) < _LEAST_LETTER_SHARE * len("".join(prose.split())):
        return True
    if _CROSS_REFERENCE.match(prose) and len(sentence_spans(prose)) == 1:
        return True
    # A lone "Run this command:" or "Why is that?" only points at what follows.
    points_on = prose.rstrip().endswith((":", "?"))
    return not _SENTENCE_END.search(prose) and (points_on or words < _FEWEST_WORDS_WITHOUT_A_SENTENCE)
