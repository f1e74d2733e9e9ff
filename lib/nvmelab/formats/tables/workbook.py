"""The tables of results in an xlsx workbook."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

from nvmelab.formats.tables.layout import Line, Table, tables_in
from nvmelab.formats.tables.results import TypedTable, read_tables
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError

# A cell takes twenty times the memory of its XML.
MAX_UNPACKED_BYTES = 32 << 20
MAX_CELLS = 2_000_000


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK") and b"xl/workbook.xml" in data


def read_workbook(data: bytes, user_columns: Mapping[str, Column]) -> TypedTable | None:
    """Formulas give the values that were saved with them."""
    try:
        sheets = list(_sheets(data))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise InputError(f"the workbook is cut short or damaged ({error})") from None
    tables: list[Table] = []
    for name, lines in sheets:
        for table in tables_in(lines, user_columns):
            table.sheet = name
            table.short.clear()  # A row ends at its last cell.
            tables.append(table)
    return read_tables(tables, user_columns, ",") if tables else None


def _sheets(data: bytes) -> Iterator[tuple[str, list[Line]]]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = (each for each in archive.infolist() if each.filename.endswith((".xml", ".rels")))
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
    number = cells = 0
    with warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()
            lines = []
            for row in sheet.iter_rows():
                if (cells := cells + len(row) + 1) > MAX_CELLS:
                    raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells")
                texts = list(map(_text, row))
                while texts and not texts[-1]:
                    texts.pop()
                lines.append(Line(number := number + 1, texts))
            yield sheet.title, lines


def _text(cell: Any) -> str:
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return "" if cell.value is None else str(cell.value)
    if "%" in (cell.number_format or ""):
        return f"{cell.value * 100:.12g}%"
    return f"{cell.value:.15g}"
