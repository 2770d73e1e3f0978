"""The wanted columns of a spreadsheet, as a reader sees them."""

import contextlib
import datetime
import io
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import CBQGError, first_line
from .columns import Column, find_header, pick_cells
from .files import file_type, read_package
from .number_formats import Cell, ExcelFormats
from .open_document import Looks, looks_by_sheet

logger = logging.getLogger(__name__)

WORKBOOK_TYPES = (".xlsx", ".xlsm", ".xls", ".ods")

# The rows that hold anything, by their place in the sheet.
Rows = dict[int, list[Any]]


def workbook_cells(path: Path, columns: Sequence[Column]) -> list[list[str]]:
    """The rows of every visible sheet that has the columns."""
    package = read_package(path)
    sheets, formats = _visible_sheets(path, package), ExcelFormats(package)
    headers = {name: find_header(map(_as_text, rows.values()), columns) for name, (rows, _) in sheets.items() if rows}
    most = max((named for named, _, _ in headers.values()), default=0)
    cells: list[list[str]] = []
    for name, (named, place, header) in headers.items():
        if named < most:
            logger.warning("%s: left out the sheet %r, which lacks the columns.", path, name)
            continue
        rows, looks = sheets[name]
        rows = dict(list(rows.items())[place + 1 :])
        texts = [place for column in columns if column.required for place in column.matches(header)]
        _show_numbers(path, name, rows, texts, looks, formats)
        _fill_merged(rows, looks.merges)
        cells += pick_cells(map(_as_text, rows.values()), header, columns, f"{path}, sheet {name!r},")
    return cells


def _visible_sheets(path: Path, package: io.BytesIO) -> dict[str, tuple[Rows, Looks]]:
    import python_calamine as calamine

    sheets, is_excel = {}, file_type(path) != ".ods"
    with _reading(path):
        book = calamine.CalamineWorkbook.from_filelike(package)
        looks = {} if is_excel else looks_by_sheet(package)
        for about in book.sheets_metadata:
            if about.visible != calamine.SheetVisibleEnum.Visible:
                logger.warning("%s: left out the sheet %r, which is hidden.", path, about.name)
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=is_excel)
            grid = enumerate(sheet.to_python(skip_empty_area=False))
            rows = {place: row for place, row in grid if row.count("") < len(row)}
            sheets[about.name] = rows, Looks(sheet.merged_cell_ranges or []) if is_excel else looks[about.name]
    return sheets


def _fill_merged(rows: Rows, merges: list[tuple[Cell, Cell]]) -> None:
    """A cell that is merged down several rows, such as one answer beside three questions, belongs to each of them."""
    last = max(rows, default=0)
    for (top, left), (bottom, _) in merges:
        if top in rows and left < len(rows[top]):
            for place in rows.keys() & range(top + 1, min(bottom, last) + 1):
                rows[place][left] = rows[top][left]


def _show_numbers(path: Path, name: str, rows: Rows, places: list[int], looks: Looks, formats: ExcelFormats) -> None:
    numbers = {
        (row, place): cells[place]
        for row, cells in rows.items()
        for place in places
        if type(cells[place]) in (int, float)
    }
    if not numbers:
        return
    with _reading(path):
        shown = looks.shown(numbers) if file_type(path) == ".ods" else formats.shown(name, numbers)
    for (row, place), number in numbers.items():
        rows[row][place] = shown.get((row, place)) or number


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except CBQGError:
        raise
    except Exception as error:  # The parsers raise errors of many kinds.
        raise CBQGError(f"{path} is not a workbook that can be opened: {first_line(error)}.") from error


def _as_text(row: list[Any]) -> list[str]:
    return list(map(_as_shown, row))


def _as_shown(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell).replace("\r\n", "\n")
