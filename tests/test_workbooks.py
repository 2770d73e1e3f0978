"""Workbooks in each format."""

import datetime
import itertools
import zipfile
from unittest import mock

import openpyxl
import pytest
import xlwt
from test_layouts import ANSWERS, BOTH

import hf_cbqg
from hf_cbqg import CBQGError


# In each writer, a number is its value, format code and shown text, and `merged` cells reach one row down.
def write_xlsx(path, rows, merged=()):
    book = openpyxl.Workbook()
    for top, row in enumerate(rows, 1):
        for left, cell in enumerate(row, 1):
            value, code, _ = cell if isinstance(cell, tuple) else (cell, "General", "")
            book.active.cell(top, left, value).number_format = code
    for top, left in merged:
        book.active.merge_cells(None, top + 1, left + 1, top + 2, left + 1)
    book.save(path)


def write_xls(path, rows, merged=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("FAQ", cell_overwrite_ok=True)
    for top, row in enumerate(rows):
        for left, cell in enumerate(row):
            value, code, _ = cell if isinstance(cell, tuple) else (cell, "General", "")
            sheet.write(top, left, value, xlwt.easyxf(num_format_str=code))
    for top, left in merged:
        sheet.merge(top, top + 1, left, left)
    book.save(path)


def write_ods(path, rows, merged=()):
    """As LibreOffice writes it: like neighbours stand once, with their number, and a comment is inside its cell."""

    def cell_xml(top, left, cell):
        if not cell:
            return "/>"
        span = f'table:number-rows-spanned="{1 + ((top, left) in merged)}"'
        if isinstance(cell, str):
            return f'{span} office:value-type="string"><text:p>{cell}</text:p></table:table-cell>'
        comment = "<office:annotation><text:p>Check.</text:p></office:annotation>"
        value = f'office:value-type="float" office:value="{cell[0]}"'
        return f"{span} {value}>{comment}<text:p>{cell[2]}</text:p></table:table-cell>"

    def runs(tag, counted, items):
        return "".join(
            f'<table:{tag} table:number-{counted}-repeated="{len(list(run))}" {item}'
            for item, run in itertools.groupby(items)
        )

    lines = [
        runs("table-cell", "columns", [cell_xml(top, *cell) for cell in enumerate([*row, ""])])
        for top, row in enumerate(rows)
    ]
    table = runs("table-row", "rows", [f">{line}</table:table-row>" for line in lines])
    names = (f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr(
            "content.xml",
            f"<office:document-content {' '.join(names)}><office:body><office:spreadsheet>"
            f'<table:table table:name="FAQ">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


WRITERS = {"a.xlsx": write_xlsx, "a.xls": write_xls, "a.ods": write_ods, "misnamed.xls": write_xlsx}


def test_a_workbook_with_a_title_numbers_and_several_sheets(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheets = {
        "FAQ": [["Our FAQ"], [], [None, "Q", "A"], *([None, *pair] for pair in BOTH)],
        "More": [
            ["Answer", "Question"],
            [7, "How many?"],
            [0.1 + 0.2, "How much?"],
            [datetime.date(2024, 5, 1), "When?"],
        ],
        "Old": [["Q", "A"], ["Hidden?", "Yes."]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert [pair["answer"] for pair in hf_cbqg.show(tmp_path / "a.xlsx")] == [*ANSWERS, "7", "0.3", "2024-05-01"]
    assert "left out the sheet 'Sheet'" in caplog.text
    assert "left out the sheet 'Old'" in caplog.text


@pytest.mark.parametrize("name", WRITERS)
def test_an_answer_merged_beside_several_questions_belongs_to_each(tmp_path, name):
    rows = (
        ["Q", "A", "Checked"],
        ["", "", "by"],
        ["Open?", "At nine."],
        ["When?"],
        ["Tall?", "Two rows."],
        [],
        ["Alone?"],
    )
    WRITERS[name](tmp_path / name, [["", *row] for row in rows], merged=[(0, 1), (0, 2), (2, 2), (4, 1), (4, 2)])
    found = [tuple(pair.values()) for pair in hf_cbqg.show(tmp_path / name)]
    assert found == [("Open?", "At nine."), ("When?", "At nine."), ("Tall?", "Two rows.")]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (0.15, "0%", "15%"),
        (-0.07125, "0.00%", "-7.13%"),
        (1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$1,234.50"),
        (20, "#,##0.00\\ [$€-407]", "20.00 €"),
        (12.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$12.50"),
        (7, "00000", "00007"),
        (3, '0" days"', "3 days"),
        (0.5, "# ?/?", "0.5"),
        (12000, "0.00E+00", "12000"),
    ],
)
def test_a_number_keeps_its_format(tmp_path, name, number, code, shown):
    WRITERS[name](tmp_path / name, [[], [], ["", "", "Q", "A"], [], ["", "", "How much?", (number, code, shown)]])
    assert hf_cbqg.show(tmp_path / name) == [{"question": "How much?", "answer": shown}]


@pytest.mark.parametrize("name", WRITERS)
def test_a_workbook_that_was_cut_short_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name, [["Q", "A"], ["How much?", (0.15, "0%", "15%")]])
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(CBQGError, match="not a workbook that can be opened"):
        hf_cbqg.show(path)


def test_each_sheet_has_its_own_formats_from_one_reading(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for code in "0%", '0.0" kg"', "0.000":
        sheet = book.create_sheet()
        sheet.append(["Q", "A"])
        sheet.append(["How much?", 0.5])
        sheet["B2"].number_format = code
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setattr(openpyxl, "load_workbook", load := mock.Mock(wraps=openpyxl.load_workbook))
    assert [pair["answer"] for pair in hf_cbqg.show(tmp_path / "a.xlsx")] == ["50%", "0.5 kg", "0.500"]
    assert load.call_count == 1
