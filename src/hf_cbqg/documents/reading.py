"""A document file in any of the formats that can be read."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..data.files import file_type, read_text, text_blocks
from ..errors import CBQGError
from ..folders import FileName
from .blocks import Block, Document, with_lists_joined
from .markdown import read_markdown
from .plain import plain_blocks
from .webpage import read_webpage

_PLAIN = (".txt", ".text")
_MARKDOWN = (".md", ".markdown")
_HTML = (".html", ".htm", ".xhtml")
DOCUMENT_TYPES = (*_PLAIN, *_MARKDOWN, *_HTML, ".pdf", ".docx")


class Outline(NamedTuple):
    blocks: Iterable[Block]
    title: str | None = None
    page_starts: Sequence[int] = ()


def extract_text(path: FileName, *, encoding: str | None = None) -> str:
    """The text that the `start` and `end` of a document's questions refer to.

    For text and Markdown that is the file's own, with every line end as "\\n". For HTML, PDF and Word it is what a
    reader sees, with a blank line between paragraphs.
    """
    path = Path(path)
    return read_text(path, encoding) if is_plain(path) or is_markdown(path) else _document(path, encoding).text


def read_outline(path: Path, encoding: str | None) -> Outline:
    if is_plain(path):
        return Outline(plain_blocks(text_blocks(path, encoding, any_size=True), str(path)))
    document = _document(path, encoding)
    return Outline(with_lists_joined(document), document.title, document.page_starts)


def is_plain(path: Path) -> bool:
    return file_type(path) in (*_PLAIN, "")


def is_markdown(path: Path) -> bool:
    return file_type(path) in _MARKDOWN


def _document(path: Path, encoding: str | None) -> Document:
    kind = file_type(path)
    if kind in _MARKDOWN:
        return read_markdown(read_text(path, encoding), str(path))
    if kind in _HTML:
        return read_webpage(read_text(path, encoding), str(path))
    # These two libraries are slow to import.
    if kind == ".pdf":
        from .pdf import read_pdf

        return read_pdf(path)
    if kind == ".docx":
        from .word import read_word

        return read_word(path)
    raise CBQGError(f"{path} is not a document; the kinds that can be read are: {', '.join(DOCUMENT_TYPES)}.")
