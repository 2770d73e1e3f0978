"""Keeping a spreadsheet from running a cell's text as a formula."""

import re

# Text that already starts with apostrophes gets one more, so that the change can be undone.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])")


def for_spreadsheet(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
