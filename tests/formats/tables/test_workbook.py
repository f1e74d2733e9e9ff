"""A workbook is read as its owner sees it."""

import io
from datetime import datetime

import openpyxl
import pytest

from nvmelab.formats.detect import read_content
from nvmelab.formats.tables.number_formats import shown_number
from nvmelab.model.errors import InputError


def sheet_of(*rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def read(sheet, *names):
    sheet.parent.save(saved := io.BytesIO())
    table = read_content(saved.getvalue())
    rows = [tuple(map(row.get, names)) for row in table.rows.values()]
    return rows, {each.check: each.message for each in table.findings}


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (612.5, '0.0"k"', "612.5k"),
        (612_540, r"0.0,\k", "612.54k"),
        (612_500, "#,##0,", "612.5"),
        (1_200_000, '[>=1000000]0.0,,"M";[>=1000]0.0,"k";0', "1.2M"),
        (1200, '[>=1000000]0.0,,"M";[>=1000]0.0,"k";0', "1.2k"),
        (12, '[>=1000000]0.0,,"M";[>=1000]0.0,"k";0', "12"),
        (1.5, 'General" ms"', "1.5 ms"),
        (32, '"QD"0', "QD32"),
        (0.7, "0%", "70%"),
        (70, '0"%"', "70%"),
        (612_500, "0.00E+00", "612500"),
        (-1234.5, r'_("$"* #,##0.00_);[Red]_(* \(#,##0.00\);_(* "-"??_);_(@_)', "-1234.5"),
    ],
)
def test_number_formats(value, number_format, shown):
    assert shown_number(value, number_format) == shown


def test_a_format_gives_its_unit_to_numbers_but_not_to_text():
    sheet = sheet_of(["QD", "IOPS"], [1, "12.5"], [32, 612.5])
    sheet["B2"].number_format = sheet["B3"].number_format = '0.0"k"'
    rows, findings = read(sheet, "iops")
    assert rows == [(12.5,), (612_500,)]
    assert "B2" in findings["number-as-text"]


def test_a_point_is_in_doubt_only_in_text():
    assert read(sheet_of(["QD", "IOPS"], [1, 12.125]), "iops")[0] == [(12.125,)]
    with pytest.raises(InputError, match=r"may be 12\.125 or 12125"):
        read(sheet_of(["QD", "IOPS"], [1, "12.125"]))


def test_what_is_hidden_is_left_out_and_named():
    sheet = sheet_of(["QD", "old", "older", "IOPS"], [1, "a", "b", 10], [2, "a", "b", 3])
    sheet.row_dimensions[3].hidden = True
    sheet.column_dimensions.group("B", "C", hidden=True)
    other = sheet.parent.copy_worksheet(sheet)
    other.title, other.sheet_state = "draft", "hidden"
    sheet.parent.save(saved := io.BytesIO())
    table = read_content(saved.getvalue())
    assert list(table.rows.values()) == list(read_content(b"QD,IOPS\n1,10\n").rows.values())
    assert [each.message.partition(":")[0] for each in table.findings[:4]] == [
        "Column B of 'Sheet'",
        "Column C of 'Sheet'",
        "Row 3 of 'Sheet'",
        "The sheet 'draft'",
    ]


def test_a_row_that_is_struck_out_still_names_the_rows_below():
    sheet = sheet_of(["Drive", "Run", "IOPS"], ["a", 1, 10], ["b", 1, 3], [None, 2, 20])
    for cell in sheet[3]:
        cell.font = openpyxl.styles.Font(strike=True)
    rows, findings = read(sheet, "drive", "iops")
    assert rows == [("a", 10), ("b", 20)]
    assert findings["skipped-row"] == "Line 3: what is struck out is left out."


def test_a_workbook_whose_only_results_were_never_worked_out_says_so():
    with pytest.raises(InputError, match="no saved value in B2"):
        read(sheet_of(["QD", "IOPS"], [1, "=2*3"]))


def test_merged_cells_hold_for_all_that_they_cover():
    sheet = sheet_of(
        ["Results"],
        ["QD", "Drive", "Kernel", None, "SPDK"],
        [None, None, "IOPS", "lat_us", "IOPS", "lat_us"],
        [1, "a", 1, 2, 3, 4],
        [2, None, 5, 6, 7, 8],
        [4, None, 9, 10, 11, 12],
    )
    for cells in ("A1:F1", "A2:A3", "B2:B3", "C2:D2", "E2:F2", "B4:B6"):
        sheet.merge_cells(cells)
    sheet.row_dimensions[4].hidden = True
    assert read(sheet, "case", "drive", "queue_depth", "iops")[0] == [
        ("Kernel", "a", 2, 5),
        ("Kernel", "a", 4, 9),
        ("SPDK", "a", 2, 7),
        ("SPDK", "a", 4, 11),
    ]


def test_dates_errors_and_formulas_with_no_saved_value():
    sheet = sheet_of(
        ["Date", "IOPS", "Latency (us)"],
        [datetime(2026, 7, 1), 100, "=1000000/B2"],
        [datetime(2026, 7, 2), 0, "#DIV/0!"],
    )
    rows, findings = read(sheet, "date", "iops", "lat_mean_us")
    assert rows == [("2026-07-01", 100, None), ("2026-07-02", 0, None)]
    assert "no saved value in C2 " in findings["unsaved-formulas"]
    assert findings["error-cell"].startswith("Line 3:")
