"""What every format is read as: a text, and the blocks that it is made of."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

# Items up to this long mean little without the rest of their list.
_SHORT_ITEM_CHARACTERS = 160


class Kind(StrEnum):
    """The values of those that get no question are what the closing summary calls them."""

    PROSE = "prose"
    ITEM = "list items"
    HEADING = "headings"
    NAVIGATION = "navigation"
    CODE = "code blocks"
    TABLE = "table rows"
    SCRAP = "scraps with nothing to ask about"
    FOREIGN = "passages in another language"


class Block(NamedTuple):
    kind: Kind
    text: str
    start: int = 0
    level: int = 0  # Of a heading: 1 is the highest.

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Document(NamedTuple):
    text: str
    blocks: list[Block]
    title: str | None = None
    page_starts: Sequence[int] = ()


def laid_out(blocks: Iterable[Block]) -> Document:
    """A document whose text is that of the blocks, with blank lines between them."""
    placed, start = [], 0
    for block in blocks:
        if text := block.text.strip():
            placed.append(block._replace(text=text, start=start))
            start += len(text) + 2
    return Document("\n\n".join(block.text for block in placed), placed)


def with_lists_joined(document: Document) -> Iterator[Block]:
    """The blocks, with each run of short list items, and the line that introduces it, as one block of prose."""
    runs: list[list[Block]] = []
    for block in document.blocks:
        if block.kind is Kind.ITEM and runs and _leads_to(runs[-1][-1], block):
            runs[-1].append(block)
        else:
            runs.append([block])
    for first, *rest in runs:
        kind = Kind.PROSE if first.kind is Kind.ITEM else first.kind
        yield first._replace(kind=kind, text=document.text[first.start : rest[-1].end] if rest else first.text)


def _leads_to(block: Block, item: Block) -> bool:
    if block.kind in (Kind.PROSE, Kind.ITEM) and block.text.rstrip("*_ ").endswith(":"):
        return True
    return block.kind is Kind.ITEM and len(item.text) <= _SHORT_ITEM_CHARACTERS
