"""PDF files. They store lines of glyphs, so paragraphs and headings are told by spacing and type."""

import ctypes
import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from ..data.files import read_bytes
from ..errors import CBQGError, first_line
from .blocks import Block, Document, Kind, laid_out

logger = logging.getLogger(__name__)

_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_BULLET = re.compile(r"(?:[-*\u2022\u2013\u25aa\u25cf\u25e6\uf0b7\uf0a7]|\d{1,2}[.)])\s")
_DOT_LEADER = re.compile(r"(?:\. ?){5}\s*\w+$")
_ENDS_SENTENCE = re.compile(r"""[.!?:]["'\u201d\u2019)]?$""")
_MONOSPACED = re.compile(r"mono|courier|consol|cmtt|sftt", re.IGNORECASE)
_BOLD = re.compile(r"bold|black|cmbx|sfbx|medi", re.IGNORECASE)
# PDFium's marks for a hyphen that only breaks a word at a line's end.
_SOFT_HYPHENS = dict.fromkeys(map(ord, "\x02\ufffe\xad"))
_LARGER, _WIDER_GAP, _SHORTER_LINE = 1.12, 1.2, 0.85
_MOST_HEADING_CHARACTERS = 150


class _Line(NamedTuple):
    text: str
    page: int
    first_baseline: float
    last_baseline: float
    right: float
    size: float
    bold: bool
    monospaced: bool


def read_pdf(path: Path) -> Document:
    try:
        with pypdfium2.PdfDocument(read_bytes(path)) as file:
            pages = [_lines(file, number) for number in range(len(file))]
    except pypdfium2.PdfiumError as error:
        raise CBQGError(f"{path} is not a PDF file that can be opened: {first_line(error)}.") from error
    if not any(pages):
        raise CBQGError(f"{path} has no text, only images; run OCR on it first.")
    if blank := sum(not lines for lines in pages):
        logger.warning("%s: %d of its %d pages have no text; if they are scans, run OCR.", path, blank, len(pages))
    paragraphs = list(_Layout(pages).paragraphs())
    document = laid_out(Block(kind, "\n".join(line.text for line in lines), level=2) for kind, lines in paragraphs)
    page_starts: list[int] = []
    for block, (_, lines) in zip(document.blocks, paragraphs, strict=True):
        starts = itertools.accumulate((len(line.text) + 1 for line in lines), initial=block.start)
        for line, start in zip(lines, starts, strict=False):
            page_starts += [start] * (line.page + 1 - len(page_starts))
    first = next((block for block in document.blocks if block.kind is not Kind.NAVIGATION), None)
    title = " ".join(first.text.split()) if first and first.kind is Kind.HEADING else None
    return document._replace(title=title, page_starts=page_starts)


def _lines(file: pypdfium2.PdfDocument, number: int) -> list[_Line]:
    page = file[number]
    glyphs = page.get_textpage()
    lines = []
    for line in _LINE.finditer(text := glyphs.get_text_range()):
        # PDFium counts in UTF-16 units.
        units = [len(text[:place].encode("utf-16-le")) // 2 for place in (line.start(), line.end() - 1)]
        first, last = (max(0, raw.FPDFText_GetCharIndexFromTextIndex(glyphs, place)) for place in units)
        fonts = [_font(glyphs, place) for place in (first, (first + last) // 2, last)]
        (_, start, _, top), (_, end, right, other_top) = (glyphs.get_charbox(at, loose=True) for at in (first, last))
        if shown := line[0].translate(_SOFT_HYPHENS).strip():
            size = round(min(top - start, other_top - end), 1)
            styles = (
                all(style.search(font) for font in fonts if font) and any(fonts) for style in (_BOLD, _MONOSPACED)
            )
            lines.append(_Line(shown, number, start, end, right, size, *styles))
    page.close()
    return lines


def _font(glyphs: pypdfium2.PdfTextPage, place: int) -> str:
    name = ctypes.create_string_buffer(256)
    raw.FPDFText_GetFontInfo(glyphs, place, name, len(name), None)
    return name.value.decode("latin-1")


class _Layout:
    """What is usual in one file: the size of its type, the step between its lines, and its running heads."""

    def __init__(self, pages: list[list[_Line]]) -> None:
        self._pages, lines = pages, [line for page in pages for line in page]
        sizes: Counter[tuple[float, bool, bool]] = Counter()
        for line in lines:
            sizes[line.size, line.bold, line.monospaced] += len(line.text)
        self._size, self._bold, self._monospaced = sizes.most_common(1)[0][0]
        # Only a line that stops in mid-sentence is sure to be followed at the step of a paragraph's own lines.
        steps = Counter(
            round(above.last_baseline - below.first_baseline)
            for above, below in itertools.pairwise(lines)
            if above.size == below.size == self._size and not _ENDS_SENTENCE.search(above.text)
        )
        self._step = next((step for step, _ in steps.most_common() if step > 0), self._size)
        self._edges = Counter(shape for page in pages for shape in set().union(*map(_shapes, _edge_lines(page))))

    def paragraphs(self) -> Iterator[tuple[Kind, list[_Line]]]:
        """Running heads and page numbers come after a paragraph that spans them."""
        kind, held, furniture = Kind.PROSE, list[_Line](), list[_Line]()
        for page in self._pages:
            edges = _edge_lines(page)
            for line in page:
                if line in edges and self._is_furniture(line):
                    furniture.append(line)
                elif held and self._continues(kind, held, line):
                    held.append(line)
                else:
                    yield from _finished(kind, held, furniture)
                    kind, held, furniture = self._kind(line), [line], []
        yield from _finished(kind, held, furniture)

    def _is_furniture(self, line: _Line) -> bool:
        repeats = max(self._edges[shape] for shape in _shapes(line)) >= max(2, min(3, len(self._pages)))
        return line.text.isdigit() or (repeats and not line.text.endswith(".") and line.size <= _LARGER * self._size)

    def _kind(self, line: _Line) -> Kind:
        if _DOT_LEADER.search(line.text):
            return Kind.NAVIGATION
        if line.monospaced and not self._monospaced:
            return Kind.CODE
        stands_out = line.size > _LARGER * self._size or (line.bold and not self._bold)
        if stands_out and not line.text.endswith("."):
            return Kind.HEADING
        return Kind.ITEM if _BULLET.match(line.text) else Kind.PROSE

    def _continues(self, kind: Kind, held: list[_Line], line: _Line) -> bool:
        above, own_kind = held[-1], self._kind(line)
        if own_kind is not (Kind.PROSE if kind is Kind.ITEM else kind):
            return False
        step, ended = above.last_baseline - line.first_baseline, _ENDS_SENTENCE.search(above.text)
        if line.page != above.page or step < -self._step:  # A new page or column.
            return kind is not Kind.HEADING and not ended
        if step > _WIDER_GAP * self._step * max(1, line.size / self._size):
            return False
        if kind is Kind.HEADING:
            return line.size == above.size
        return not (ended and above.right < _SHORTER_LINE * max(other.right for other in (*held[-3:], line)))


def _finished(kind: Kind, held: list[_Line], furniture: list[_Line]) -> Iterator[tuple[Kind, list[_Line]]]:
    if held:
        is_prose = kind is Kind.HEADING and sum(len(line.text) for line in held) > _MOST_HEADING_CHARACTERS
        yield Kind.PROSE if is_prose else kind, held
    yield from ((Kind.NAVIGATION, [line]) for line in furniture)


def _edge_lines(page: list[_Line]) -> list[_Line]:
    by_height = sorted(page, key=lambda line: line.first_baseline)
    return by_height[:1] + by_height[-1:]


def _shapes(line: _Line) -> set[str | int]:
    """What a running head shares with others: its words, or how its number relates to its page's."""
    numbers = re.findall(r"^\d{1,5}\b|\b\d{1,5}$", line.text)
    return {re.sub(r"\d+", "#", line.text), *(int(number) - line.page for number in numbers)}
