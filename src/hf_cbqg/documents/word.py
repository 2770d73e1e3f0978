"""Word files."""

import re
from pathlib import Path
from typing import Any

import docx

from ..data.files import read_package
from ..errors import CBQGError, first_line
from .blocks import Block, Document, Kind, laid_out
from .plain import looks_like_heading

# The library's own lists of paragraphs and runs leave out content controls and tracked insertions.
_SHOWN = "[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]"
_HEADING_STYLE = re.compile(r"heading (\d)|title")
_STYLE_KINDS = {
    Kind.NAVIGATION: re.compile(r"toc|table of|index"),
    Kind.CODE: re.compile(r"\bcode\b|preformatted|macro"),
    Kind.ITEM: re.compile(r"list"),
}


def read_word(path: Path) -> Document:
    content = read_package(path)
    try:
        document = docx.Document(content)
        styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    except Exception as error:  # The library passes on whatever its zip and XML readers raise.
        raise CBQGError(f"{path} is not a Word file that can be opened: {first_line(error)}.") from error
    paragraphs = document.element.body.xpath(f".//w:p{_SHOWN}")
    return laid_out(_block(paragraph, styles.get(paragraph.style, "")) for paragraph in paragraphs)


def _block(paragraph: Any, style: str) -> Block:
    # A text box's paragraphs lie inside another paragraph, and are read by themselves.
    runs = [run for run in paragraph.xpath(f".//w:r{_SHOWN}") if next(run.iterancestors(paragraph.tag)) is paragraph]
    text = "".join(run.text for run in runs).strip()
    if heading := _HEADING_STYLE.fullmatch(style):
        return Block(Kind.HEADING, text, level=int(heading[1] or 1))
    kind = next((kind for kind, name in _STYLE_KINDS.items() if name.search(style)), Kind.PROSE)
    if kind is Kind.PROSE and paragraph.xpath("w:pPr/w:numPr"):
        kind = Kind.ITEM
    if kind is Kind.PROSE and text and all(run.xpath("w:rPr/w:b") for run in runs) and looks_like_heading(text):
        return Block(Kind.HEADING, text, level=2)
    return Block(kind, text)
