"""Finding a table's header and the wanted columns in it."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import CBQGError
from .files import check_text
from .layouts import flatten
from .text import normalise

HEADER_WITHIN_ROWS = 100
_NAMED_WITHIN_ROWS = 2000

# A record's number, counted from 1 without empty rows, and its cell in each wanted column.
Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Column:
    """A wanted column: the option that can name it, and its names from the most to the least likely."""

    option: str
    names: Sequence[str]
    required: bool = True

    def named(self, name: str | None) -> "Column":
        return self if name is None else Column(self.option, [name])

    def matches(self, header: Sequence[str]) -> list[int]:
        """The places in `header` of the likeliest name that it has."""
        found = [normalise(cell) for cell in header]
        name = next((name for name in map(normalise, self.names) if name in found), None)
        return [place for place, cell in enumerate(found) if cell == name]


def find_header(rows: Iterable[Sequence[str]], columns: Sequence[Column]) -> tuple[int, int, Sequence[str]]:
    """The first of the top rows that names the most required columns: how many it names, its place and its cells."""
    candidates = [
        (sum(bool(column.matches(row)) for column in columns if column.required), place, row)
        for place, row in zip(range(HEADER_WITHIN_ROWS), rows, strict=False)
        if "".join(row).strip()
    ]
    return max(candidates, key=lambda candidate: candidate[0], default=(0, 0, []))


def pick_cells(
    rows: Iterable[Sequence[str]], header: Sequence[str], columns: Sequence[Column], source: str
) -> Iterator[list[str]]:
    """The wanted cells of the rows under `header`, without empty rows and repeats of the header."""
    places = _places(header, columns, source)
    return (
        [check_text(row[place], source) if place is not None and place < len(row) else "" for place in places]
        for row in rows
        if "".join(row).strip() and row != header
    )


def pick_columns(rows: Iterable[Mapping[str, Any]], columns: Sequence[Column], source: str) -> Iterator[Record]:
    """The wanted cells of rows that name their own columns, after `flatten` has undone any nested layout."""
    rows = flatten(rows, source)
    # Rows may spell a name differently, or leave it out.
    spelled = functools.lru_cache(maxsize=1024)(normalise)
    top = list(itertools.islice(rows, _NAMED_WITHIN_ROWS))
    header = list({spelled(key): key for row in top for key in row}.values())
    places = zip(columns, _places(header, columns, source), strict=True)
    wanted = [spelled(column.names[0] if place is None else header[place]) for column, place in places]
    for number, row in enumerate(itertools.chain(top, rows), 1):
        found = [[value for key, value in row.items() if spelled(key) == name] for name in wanted]
        yield number, [_cell(values, f"{source}, row {number},") for values in found]


def _cell(values: list[Any], where: str) -> str:
    if len(values) > 1:
        raise CBQGError(f"{where} has the same column twice.")
    if not values or values[0] is None or values[0] != values[0]:  # pandas marks an empty cell with NaN.
        return ""
    if not isinstance(values[0], str | int | float):
        raise CBQGError(f"{where} holds a {type(values[0]).__name__} where text is expected.")
    return check_text(str(values[0]), where)


def _places(header: Sequence[str], columns: Sequence[Column], source: str) -> list[int | None]:
    places = []
    for column in columns:
        matches = column.matches(header)
        if len(matches) > 1:
            raise CBQGError(f"{source} has {len(matches)} columns named {header[matches[0]]!r}; rename all but one.")
        if column.required and not matches:
            seen = ", ".join(repr(name[:40]) for name in header[:12])
            raise CBQGError(
                f"{source} has no column named {column.names[0]!r}; it has {seen or 'none'}. "
                f"Add a header row, or name the column with {column.option}."
            )
        places.append(matches[0] if matches else None)
    return places
