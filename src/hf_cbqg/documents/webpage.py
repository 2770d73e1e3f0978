"""HTML."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ..errors import CBQGError
from .blocks import Block, Document, Kind, laid_out

_UNSEEN = "script, style, template, noscript, svg, iframe, select, button, [hidden], .headerlink"
_NAVIGATION = (
    "nav, aside, footer, body > header, [role=navigation], [role=banner], [role=contentinfo], [role=search], "
    ".sidebar, .breadcrumb, .breadcrumbs, .navbar, .toc, .footer, #sidebar, #footer"
)
_MAIN = "main, [role=main]"
_INLINE = frozenset(
    """a abbr b bdi bdo big cite code data del dfn em font i img ins kbd label mark q s samp small span strike strong
    sub sup time tt u var wbr""".split()
)
_KINDS = {"pre": Kind.CODE, "li": Kind.ITEM, "th": Kind.TABLE, "dt": Kind.ITEM}
_KINDS |= {f"h{level}": Kind.HEADING for level in range(1, 7)}
_TAG = re.compile(r"<(/?)([a-z][\w:-]*+)(?![^<>]{0,2000}/>)")
# They are empty, or end where the next one starts.
_NEVER_NESTED = frozenset("a area br col dd dt hr img input li link meta option p source td th tr wbr".split())
_LINKED_SHARE = 0.8
_MAX_NESTING = 5000


class _Place(NamedTuple):
    """What an element passes on to its content."""

    kind: Kind
    level: int = 0
    in_link: bool = False


def read_webpage(html: str, source: str) -> Document:
    _check_nesting(html, source)
    page = LexborHTMLParser(html)
    document, title = laid_out(_blocks(page)), page.css_first("head > title")
    has_own_title = next((block.level == 1 for block in document.blocks if block.kind is Kind.HEADING), False)
    return document._replace(title=" ".join(title.text().split())) if title and not has_own_title else document


def _check_nesting(html: str, source: str) -> None:
    """Before parsing, which takes time in proportion to the square of the depth."""
    open_tags, counts = list[str](), Counter[str]()
    for closes, name in (tag.groups() for tag in _TAG.finditer(html.lower())):
        if closes and counts[name]:
            still_open = counts[name] - 1
            while counts[name] > still_open:
                counts[open_tags.pop()] -= 1
        elif not closes and name not in _NEVER_NESTED:
            open_tags.append(name)
            counts[name] += 1
            if len(open_tags) > _MAX_NESTING:
                raise CBQGError(f"{source} is nested too deeply; the limit is {_MAX_NESTING:,} levels.")


def _blocks(page: LexborHTMLParser) -> Iterator[Block]:
    unseen, navigation, main = ({node.mem_id for node in page.css(css)} for css in (_UNSEEN, _NAVIGATION, _MAIN))
    outermost = _Place(Kind.NAVIGATION if main else Kind.PROSE)
    # None marks the end of an element that is not inline.
    pending: list[tuple[LexborNode | None, _Place]] = [(None, outermost), (page.body, outermost)]
    run: list[tuple[str, _Place]] = []
    while pending:
        node, place = pending.pop()
        if node and (node.is_text_node or node.tag == "br"):
            run.append((node.text_content or "\n", place))
        elif node is None or (node.is_element_node and node.mem_id not in unseen):
            if run and (node is None or node.tag not in _INLINE):
                yield _block(run)
                run = []
            if node:
                inner = _inside(node, place, node.mem_id in navigation, node.mem_id in main)
                pending += [] if node.tag in _INLINE else [(None, place)]
                pending += [(child, inner) for child in reversed(list(node.iter(include_text=True)))]


def _inside(node: LexborNode, outer: _Place, is_navigation: bool, is_main: bool) -> _Place:
    tag = node.tag or ""
    if is_main:
        return _Place(Kind.PROSE)
    if is_navigation or outer.kind is Kind.NAVIGATION:
        return _Place(Kind.NAVIGATION)
    kind = _KINDS.get(tag, outer.kind)
    level = int(tag[1]) if _KINDS.get(tag) is Kind.HEADING else outer.level
    return _Place(kind, level, outer.in_link or (tag == "a" and "href" in node.attrs))


def _block(run: list[tuple[str, _Place]]) -> Block:
    text, (kind, level, _) = "".join(part for part, _ in run), run[0][1]
    if kind is Kind.CODE:
        return Block(kind, text)
    linked = sum(sum(map(str.isalpha, part)) for part, place in run if place.in_link)
    if kind is not Kind.HEADING and linked > _LINKED_SHARE * sum(map(str.isalpha, text)):
        kind = Kind.NAVIGATION
    return Block(kind, " ".join(text.split()), level=level)
