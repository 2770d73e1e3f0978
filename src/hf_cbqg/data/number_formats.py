"""Numbers as Excel shows them: a typed "15%" is stored as 0.15, beside a format."""

import decimal
import functools
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Mapping
from typing import Any

# The parts of a number format (ECMA-376, 18.8.31): text, a currency, an escaped mark; a colour or padding; the digits.
_FORMAT_PART = re.compile(
    r'"([^"]*)"|\[\$([^]-]*)[^]]*\]|\\(.)|([-+$£€¥%() ])|\[[A-Za-z]+\]|[_*].'
    r"|(?P<whole>[#,]*0+|#[#,]*#|#)(?:\.(?P<fraction>0+))?"
)

# A row and a column, from 0.
Cell = tuple[int, int]


class ExcelFormats:
    """These readers are far slower than calamine, so the workbook is opened at the first number, and only once."""

    def __init__(self, package: io.BytesIO) -> None:
        self._package = package

    def shown(self, sheet: str, numbers: Mapping[Cell, float]) -> dict[Cell, str]:
        with warnings.catch_warnings(action="ignore"):
            codes = (self._xlsx_codes if zipfile.is_zipfile(self._package) else self._xls_codes)(sheet, numbers)
        return {cell: _formatted(numbers[cell], code or "") for cell, code in codes.items()}

    @functools.cached_property
    def _xlsx(self) -> Any:
        import openpyxl

        return openpyxl.load_workbook(self._package, read_only=True, data_only=True)

    @functools.cached_property
    def _xls(self) -> Any:
        import xlrd

        # Its remarks on a file would go to standard output.
        return xlrd.open_workbook(
            file_contents=self._package.getvalue(), formatting_info=True, on_demand=True, logfile=io.StringIO()
        )

    def _xlsx_codes(self, name: str, wanted: Collection[Cell]) -> dict[Cell, str | None]:
        last_row, last_column = map(max, zip(*wanted, strict=True))
        return {
            (row, column): cell.number_format
            for row, cells in enumerate(self._xlsx[name].iter_rows(max_row=last_row + 1, max_col=last_column + 1))
            for column, cell in enumerate(cells)
            if (row, column) in wanted
        }

    def _xls_codes(self, name: str, wanted: Collection[Cell]) -> dict[Cell, str | None]:
        book, sheet = self._xls, self._xls.sheet_by_name(name)
        return {
            cell: book.format_map[book.xf_list[sheet.cell_xf_index(*cell)].format_key].format_str for cell in wanted
        }


def _formatted(number: float, code: str) -> str:
    """With its percent sign, currency, unit, decimals and leading zeros; empty if the format is of another kind."""
    code = code.partition(";")[0]
    parts = list(_FORMAT_PART.finditer(code))
    if "".join(part[0] for part in parts) != code or sum(bool(part["whole"]) for part in parts) != 1:
        return ""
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
