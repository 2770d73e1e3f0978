"""What calamine leaves out of an .ods file: its merged cells, and its numbers as they are shown."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from .number_formats import Cell

_TABLE, _OFFICE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text")
)
# A sheet has no more rows, whatever a damaged file says.
_MOST_ROWS = 2**20


@dataclass
class Looks:
    """`merges` has the first and last cell of each merged block."""

    merges: list[tuple[Cell, Cell]] = field(default_factory=list)
    # By row, the columns and text of each run of one number.
    numbers: dict[int, list[tuple[range, str]]] = field(default_factory=dict)

    def shown(self, cells: Iterable[Cell]) -> dict[Cell, str]:
        return {
            (row, column): text for row, column in cells for run, text in self.numbers.get(row, []) if column in run
        }


def looks_by_sheet(package: IO[bytes]) -> dict[str, Looks]:
    sheets, looks, top = defaultdict[str, Looks](Looks), Looks(), 0
    with ZipFile(package) as archive, archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag == _TABLE + "table-row":
                rows = range(top, min(top + _count(element, "rows-repeated"), _MOST_ROWS))
                _note_row(element, rows, looks)
                top = rows.stop
                element.clear()
            elif element.tag == _TABLE + "table":
                sheets[element.get(_TABLE + "name", "")], looks, top = looks, Looks(), 0
    return sheets


def _note_row(row: ElementTree.Element, rows: range, looks: Looks) -> None:
    left, numbers = 0, []
    for cell in row:
        columns = range(left, left + _count(cell, "columns-repeated"))
        left = columns.stop
        if (height := _count(cell, "rows-spanned")) > 1:
            looks.merges.append(((rows.start, columns.start), (rows.start + height - 1, columns.start)))
        if _OFFICE + "value" in cell.attrib:
            shown = "".join(text for line in cell.findall(_TEXT + "p") for text in line.itertext())
            numbers.append((columns, shown.strip()))
    if numbers:
        looks.numbers |= dict.fromkeys(rows, numbers)


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
