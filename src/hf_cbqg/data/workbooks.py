"""The wanted columns of a spreadsheet, as a reader sees them."""

import datetime
import decimal
import logging
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import CBQGError, first_line
from .columns import Column, find_header, pick_cells
from .files import file_type, read_package

logger = logging.getLogger(__name__)

_WITH_NUMBER_FORMATS = (".xlsx", ".xlsm")
WORKBOOK_TYPES = (*_WITH_NUMBER_FORMATS, ".xls", ".ods")

# The parts of a number format (ECMA-376, 18.8.31): text, a currency, an escaped mark; a colour or padding; the digits.
_FORMAT_PART = re.compile(
    r'"([^"]*)"|\[\$([^]-]*)[^]]*\]|\\(.)|([-+$£€¥%() ])|\[[A-Za-z]+\]|[_*].'
    r"|(?P<whole>[#,]*0+|#[#,]*#|#)(?:\.(?P<fraction>0+))?"
)

# The rows that hold anything, by their place in the sheet.
Rows = dict[int, list[Any]]
# The first and last cell of each merged block, as row and column.
Merges = list[tuple[tuple[int, int], tuple[int, int]]]


def workbook_cells(path: Path, columns: Sequence[Column]) -> list[list[str]]:
    """The rows of every visible sheet that has the columns."""
    sheets = _visible_sheets(path)
    headers = {name: find_header(map(_as_text, rows.values()), columns) for name, (rows, _) in sheets.items() if rows}
    most = max((named for named, _, _ in headers.values()), default=0)
    cells: list[list[str]] = []
    for name, (named, place, header) in headers.items():
        if named < most:
            logger.warning("%s: left out the sheet %r, which lacks the columns.", path, name)
            continue
        rows, merges = sheets[name]
        rows = dict(list(rows.items())[place + 1 :])
        if file_type(path) in _WITH_NUMBER_FORMATS:
            texts = [place for column in columns if column.required for place in column.matches(header)]
            _apply_number_formats(path, name, rows, texts)
        _fill_merged(rows, merges)
        cells += pick_cells(map(_as_text, rows.values()), header, columns, f"{path}, sheet {name!r},")
    return cells


def _visible_sheets(path: Path) -> dict[str, tuple[Rows, Merges]]:
    import python_calamine as calamine

    sheets, has_merges = {}, file_type(path) != ".ods"
    try:
        book = calamine.CalamineWorkbook.from_filelike(read_package(path))
        for about in book.sheets_metadata:
            if about.visible != calamine.SheetVisibleEnum.Visible:
                logger.warning("%s: left out the sheet %r, which is hidden.", path, about.name)
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            grid = enumerate(sheet.to_python(skip_empty_area=False))
            rows = {place: row for place, row in grid if row.count("") < len(row)}
            sheets[about.name] = rows, sheet.merged_cell_ranges if has_merges else []
    except calamine.CalamineError as error:
        raise CBQGError(f"{path} is not a workbook that can be opened: {first_line(error)}.") from error
    return sheets


def _fill_merged(rows: Rows, merges: Merges) -> None:
    """A cell that is merged down several rows, such as one answer beside three questions, belongs to each of them."""
    last = max(rows, default=0)
    for (top, left), (bottom, _) in merges:
        if top in rows and left < len(rows[top]):
            for place in rows.keys() & range(top + 1, min(bottom, last) + 1):
                rows[place][left] = rows[top][left]


def _apply_number_formats(path: Path, name: str, rows: Rows, places: list[int]) -> None:
    """A typed "15%" is stored as 0.15. Only the far slower openpyxl reads formats, so it waits for a number."""
    numbers = {row for row, cells in rows.items() if any(type(cells[place]) in (int, float) for place in places)}
    if not numbers:
        return
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            sheet = openpyxl.load_workbook(read_package(path), read_only=True, data_only=True)[name]
            for row, cells in enumerate(sheet.iter_rows(max_row=max(numbers) + 1, max_col=max(places) + 1)):
                for place in places if row in numbers else ():
                    if type(number := rows[row][place]) in (int, float):
                        rows[row][place] = _formatted(number, cells[place].number_format or "") or number
    except Exception as error:  # Its parsers raise errors of many kinds.
        raise CBQGError(
            f"The number formats of {path} cannot be read ({first_line(error)}); save it as CSV."
        ) from error


def _formatted(number: float, code: str) -> str | None:
    """With its percent sign, currency, unit, decimals and leading zeros; None if the format is of another kind."""
    code = code.partition(";")[0]
    parts = list(_FORMAT_PART.finditer(code))
    if "".join(part[0] for part in parts) != code or sum(bool(part["whole"]) for part in parts) != 1:
        return None
    size = abs(decimal.Decimal(f"{number:.15g}")) * 100 ** [part[0] for part in parts].count("%")
    shown = "-" if number < 0 else ""
    for part in parts:
        if whole := part["whole"]:
            decimals, zeros = len(part["fraction"] or ""), whole.count("0")
            width = zeros + (decimals and decimals + 1)
            with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
                shown += format(size, f"0{width or 1}{',' * (',' in whole)}.{decimals}f")
        else:
            shown += "".join(filter(None, part.groups()))
    return shown.strip()


def _as_text(row: list[Any]) -> list[str]:
    return list(map(_as_shown, row))


def _as_shown(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell).replace("\r\n", "\n")
