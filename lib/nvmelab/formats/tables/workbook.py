"""The tables of results in an xlsx workbook, as its owner sees them."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import iterparse

from nvmelab.formats.foreign import refuse_other_tools
from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import DITTO, clean, readings, split_amount
from nvmelab.formats.tables.layout import tables_in
from nvmelab.formats.tables.number_formats import shown_number
from nvmelab.formats.tables.results import TypedTable, read_tables
from nvmelab.formats.tables.table import Line, Table, on_lines
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding

# A cell takes twenty times the memory of its XML.
MAX_UNPACKED_BYTES = 32 << 20
MAX_CELLS = 2_000_000


@dataclass
class _Sheet:
    """Rows and columns are counted from 1, as the workbook counts them."""

    name: str
    is_hidden: bool
    rows: list[list[str]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)  # Ranges such as "A2:A4".
    as_text: list[str] = field(default_factory=list)  # The cells of `_is_doubtful_text`.
    formulas: dict[str, str | None] = field(default_factory=dict)  # The saved value of each.


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK") and b"xl/workbook.xml" in data


def read_workbook(data: bytes, user_columns: Mapping[str, Column]) -> TypedTable | None:
    """Formulas give the values that were saved with them."""
    findings: list[Finding] = []
    try:
        sheets = [(sheet.name, _visible_rows(sheet, findings)) for sheet in _sheets(data)]
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise InputError(f"the workbook is cut short or damaged ({error})") from None
    tables: list[Table] = []
    before = 0
    for name, rows in sheets:
        lines = [Line(number, cells) for number, cells in enumerate(rows, start=before + 1)]
        before += len(rows)
        for table in tables_in(lines, user_columns):
            refuse_other_tools(",".join(table.texts))
            table.sheet = name
            table.short.clear()  # A row ends at its last cell.
            tables.append(table)
    if not tables:
        refuse_other_tools("\n".join(",".join(row) for _, rows in sheets for row in rows[:50]))
        return None
    has_text = any(finding.check == "number-as-text" for finding in findings)
    try:
        typed = read_tables(tables, user_columns, points_may_group=has_text)
    except InputError as error:
        # They may be why it has no result.
        unsaved = [each for each in findings if each.check == "unsaved-formulas"]
        hint = f". {unsaved[0].message} {unsaved[0].advice}" if unsaved else ""
        raise InputError(f"{error}{hint}") from None
    return typed._replace(findings=findings + typed.findings)


def _sheets(data: bytes) -> Iterator[_Sheet]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = (each for each in archive.infolist() if each.filename.endswith((".xml", ".rels")))
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
        is_uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    cells = 0
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for source in book:
            sheet = _Sheet(source.title, source.sheet_state != "visible")
            source.reset_dimensions()
            for row in () if sheet.is_hidden else source.iter_rows():
                if (cells := cells + len(row) + 1) > MAX_CELLS:
                    raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells")
                sheet.rows.append(list(map(_text, row)))
                sheet.as_text += (cell.coordinate for cell in row if _is_doubtful_text(cell))
            if sheet.rows:
                _read_structure(source, sheet)
            # Programs that write workbooks save 0 for each formula, and leave it to be worked out.
            if is_uncalculated and set(sheet.formulas.values()) == {"0"}:
                sheet.formulas = dict.fromkeys(sheet.formulas)
            yield sheet


def _text(cell: Any) -> str:
    text = _shown(cell)
    return f"~~{text}~~" if text.strip() and cell.font.strike else text


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    return shown_number(value, cell.number_format or "General")


def _is_doubtful_text(cell: Any) -> bool:
    """Whether it is a number stored as text, which misses its format's unit or may be "12.000"."""
    if not isinstance(cell.value, str) or split_amount(text := clean(cell.value)).unit:
        return False
    numbers = set(readings(text))
    return len(numbers) > 1 or (bool(numbers) and shown_number(1, cell.number_format or "") != "1")


def _read_structure(source: Any, sheet: _Sheet) -> None:
    """openpyxl gives these only with the whole sheet in memory, merged ranges and all."""
    row = 0
    with source._get_source() as xml:
        for _, element in iterparse(xml):
            tag = element.tag.rpartition("}")[2]
            is_hidden = element.get("hidden") in ("1", "true")
            if tag == "c" and element.find("{*}f") is not None:
                is_text = element.get("t") == "str"
                saved = element.findtext("{*}v")
                sheet.formulas[element.get("r", "A1")] = saved if is_text else saved or None
            elif tag == "row":
                row = int(element.get("r", row + 1))
                if is_hidden:
                    sheet.hidden_rows.add(row)
                element.clear()
            elif tag == "col" and is_hidden:
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                sheet.hidden_columns.append(range(first, last + 1))
            elif tag == "mergeCell":
                sheet.merged.append(element.attrib["ref"])


def _visible_rows(sheet: _Sheet, findings: list[Finding]) -> list[list[str]]:
    """A hidden row is left empty, so that the others keep their numbers."""
    from openpyxl.utils import get_column_letter

    def leave_out(what: str) -> None:
        findings.append(remark("note", "hidden-cells", f"{what}: hidden, and left out."))

    if sheet.is_hidden:
        leave_out(f"The sheet '{sheet.name}'")
    if sheet.as_text:
        message = f"Numbers are stored as text in {_listed(sheet.as_text, sheet)}."
        advice = "No number format applies to text. Store them as numbers."
        findings.append(remark("warning", "number-as-text", message, advice))
    findings += _clear_unsaved(sheet)
    _mark_merged(sheet)
    used = {place for row in sheet.rows for place, text in enumerate(row, start=1) if text}
    hidden = {place for place in used if any(place in each for each in sheet.hidden_columns)}
    for place in sorted(hidden):
        leave_out(f"Column {get_column_letter(place)} of '{sheet.name}'")
    rows, left_out = [], []
    for number, row in enumerate(sheet.rows, start=1):
        cells = [text for place, text in enumerate(row, start=1) if place not in hidden]
        if number in sheet.hidden_rows and any(cells):
            left_out.append(number)
            cells = []
        while cells and not cells[-1]:
            cells.pop()
        rows.append(cells)
    if left_out:
        leave_out(f"{on_lines(left_out, 'Row')} of '{sheet.name}'")
    return rows


def _listed(cells: list[str], sheet: _Sheet) -> str:
    return f"{', '.join(cells[:5])}{' and more' if len(cells) > 5 else ''} of '{sheet.name}'"


def _clear_unsaved(sheet: _Sheet) -> list[Finding]:
    from openpyxl.utils import coordinate_to_tuple

    if not (unsaved := [name for name, value in sheet.formulas.items() if value is None]):
        return []
    for row, column in map(coordinate_to_tuple, unsaved):
        sheet.rows[row - 1][column - 1] = "?"
    message = f"Formulas have no saved value in {_listed(unsaved, sheet)}, so those are unknown."
    advice = "Open the workbook in a spreadsheet program, and save it."
    return [remark("warning", "unsaved-formulas", message, advice)]


def _mark_merged(sheet: _Sheet) -> None:
    """A merged cell's text goes into its first visible row, and a ditto mark into the others."""
    from openpyxl.utils import range_boundaries

    marked = 0
    for merged in sheet.merged:
        column, top, _, bottom = (each or 1 for each in range_boundaries(merged))
        rows = sheet.rows[top - 1 : bottom]
        if (marked := marked + len(rows) * column) > MAX_CELLS:
            raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells")
        text = rows[0][column - 1] if rows and len(rows[0]) >= column else ""
        for number, row in enumerate(rows if text else (), start=top):
            if number not in sheet.hidden_rows:
                row += [""] * (column - len(row))
                row[column - 1], text = text, DITTO
