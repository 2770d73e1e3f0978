"""The paragraphs and headings of plain text, found as it streams past."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator

from ..data.files import check_text
from ..data.text import FUNCTION_WORDS
from .blocks import Block, Kind

# A file with no blank lines has a paragraph or a sentence on each line.
_LONGEST_RUN_OF_LINES = 100_000
_MARKED_HEADING = re.compile(r"#{1,6} +(.+)|(?:[-=~*]{3,}\n)?(.+)\n[-=~*^]{3,}")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)+\.? ")
_MOST_HEADING_WORDS = 10


def paragraphs(pieces: Iterable[str], source: str) -> Iterator[Block]:
    """The runs of lines between blank lines. Each of `pieces` holds whole lines."""
    lines: list[str] = []
    start = end = 0
    for line in itertools.chain(itertools.chain.from_iterable(map(io.StringIO, pieces)), [""]):
        end += len(line)
        lines.append(line)
        overlong = (end - start) / _LONGEST_RUN_OF_LINES
        if not line.strip() or overlong > 2 or (overlong > 1 and line.rstrip().endswith((".", "?", "!"))):
            text = "".join(lines)
            if body := check_text(text.strip(), source):
                yield Block(Kind.PROSE, body, start + len(text) - len(text.lstrip()))
            lines, start = [], end


def plain_blocks(pieces: Iterable[str], source: str) -> Iterator[Block]:
    for block, following in itertools.pairwise(itertools.chain(paragraphs(pieces, source), [None])):
        assert block is not None
        if marked := _MARKED_HEADING.fullmatch(block.text):
            group = marked.lastindex or 0
            yield Block(Kind.HEADING, marked[group].strip(), block.start + marked.start(group), level=1)
        elif following and looks_like_heading(block.text):
            yield block._replace(kind=Kind.HEADING, level=1)
        else:
            yield block._replace(kind=Kind.CODE) if block.text.startswith((">>> ", "$ ", "```")) else block


def looks_like_heading(text: str) -> bool:
    """Whether it is one short line with no closing mark: a few words, or in title case, or numbered."""
    words = text.split(maxsplit=_MOST_HEADING_WORDS)
    if "\n" in text or len(words) > _MOST_HEADING_WORDS or not text[-1].isalnum():
        return False
    in_title_case = not any(word[0].islower() and word not in FUNCTION_WORDS for word in words)
    return len(words) <= 4 or in_title_case or bool(_SECTION_NUMBER.match(text))
