"""Markdown. Its text is the file's own, markup and all."""

import itertools
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from ..errors import CBQGError
from .blocks import Block, Document, Kind

_MAX_NESTING = 100
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=[\w-]+ *[:=]).*?\n\1(?= *(?:\n|$))", re.DOTALL)
_TITLE = re.compile(r"""^title *[:=] *["']?(.+?)["']?$""", re.MULTILINE)
_MARKUP = re.compile(r"[*_`\[<\\&]|^ *>", re.MULTILINE)
_QUOTE_MARKS = re.compile(r"^(?: *>)+", re.MULTILINE)
_LINK = re.compile(r"!?\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\])")
_REFERENCE_LINK = re.compile(r"\[([^\[\]]*)\]\[[^\[\]]*\]")
_KINDS = {"fence": Kind.CODE, "code_block": Kind.CODE, "tr_open": Kind.TABLE}


def read_markdown(text: str, source: str) -> Document:
    front = _FRONT_MATTER.match(text)
    title = front and _TITLE.search(front[0])
    start = front.end() if front else 0
    blocks = [Block(Kind.CODE, front[0])] if front else []
    return Document(text, [*blocks, *_blocks(text, start, source)], title[1] if title else None)


def _blocks(text: str, start: int, source: str) -> Iterator[Block]:
    line_starts = list(itertools.accumulate((len(line) + 1 for line in text[start:].split("\n")), initial=start))
    tokens, list_depth = _BLOCKS.parse(text[start:]), 0
    for place, token in enumerate(tokens):
        if token.level >= _MAX_NESTING - 2:  # The parser would drop what lies deeper.
            raise CBQGError(f"{source} is nested too deeply; the limit is {_MAX_NESTING // 2 - 2} levels.")
        list_depth += token.nesting * (token.tag == "li")
        if not token.map or token.type not in (*_KINDS, "heading_open", "paragraph_open", "html_block"):
            continue
        lines = text[line_starts[token.map[0]] : line_starts[token.map[1]]]
        block = Block(Kind.PROSE, lines.strip(), line_starts[token.map[0]] + len(lines) - len(lines.lstrip()))
        if token.type == "heading_open":
            yield block._replace(
                kind=Kind.HEADING, text=without_markup(tokens[place + 1].content), level=int(token.tag[1])
            )
        elif token.type in _KINDS or block.text.startswith(("<!--", "<script", "<style", "<pre")):
            yield block._replace(kind=_KINDS.get(token.type, Kind.CODE))
        elif _is_only_links(block.text):
            yield block._replace(kind=Kind.NAVIGATION)
        else:
            yield block._replace(kind=Kind.ITEM) if list_depth else block


def _is_only_links(text: str) -> bool:
    """Twice, for a badge is an image inside a link."""
    return bool(_LINK.search(text)) and len(re.findall(r"[^\W\d_]+", _LINK.sub("", _LINK.sub("", text)))) < 3


def without_markup(text: str) -> str:
    """What a reader of the rendered text sees."""
    if not _MARKUP.search(text):
        return text
    (line,) = _INLINE.parseInline(_REFERENCE_LINK.sub(r"\1", _QUOTE_MARKS.sub("", text)))
    shown = ("text", "code_inline")
    return "".join(
        token.content if token.type in shown else "\n" if token.type.endswith("break") else ""
        for token in line.children or []
    )
