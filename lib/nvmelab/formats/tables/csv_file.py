"""Tables that someone typed or exported as text, with commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Mapping
from typing import NamedTuple

from nvmelab.formats.tables.layout import Line, known_titles, tables_in
from nvmelab.formats.tables.results import TypedTable, read_tables
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
# Markdown has a reader of its own, and a script may list the names of results too.
_NO_HEADER = re.compile(r"^\||[`{}]| = |\w\(\w+,|\w', *'|\bdef |\breturn ")
_PLAIN_HEADER = re.compile(r'(?:[\w ".()%/#-]{0,40}[,;\t|])*[\w ".()%/#-]{0,40}')


class Header(NamedTuple):
    line: int
    delimiter: str


def find_header(text: str, user_columns: Mapping[str, Column] | None = None) -> Header | None:
    """The first line that names a result beside another of our columns, or else alone."""
    lines = text[:100_000].split("\n")[:_HEADER_WITHIN_LINES]
    alone = None
    for number, line in enumerate(lines, start=1):
        if _NO_HEADER.search(line):
            continue
        rows = {
            delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            for delimiter in _DELIMITERS
        }
        known = {
            delimiter: known_titles(row, user_columns or {}) for delimiter, row in rows.items()
        }
        best = max(rows, key=lambda delimiter: (known[delimiter], len(rows[delimiter])))
        # A sentence may hold the word "IOPS" too, and a title may be that one word.
        if known[best] > 1 or (known[best] and _PLAIN_HEADER.fullmatch(line)):
            if len(list(filter(None, rows[best]))) > 1:
                return Header(number, best)
            if re.match(r'"?\d', "".join(lines[number:]).lstrip()):
                alone = alone or Header(number, best)
    return alone


def read_typed_csv(
    text: str, header: Header, user_columns: Mapping[str, Column] | None = None
) -> TypedTable:
    above, body = text.split("\n")[: header.line - 1], text.split("\n")[header.line - 1 :]
    reader = csv.reader(
        io.StringIO("\n".join(body)), delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    lines = [Line(number, [line.strip(_DELIMITERS)]) for number, line in enumerate(above, start=1)]
    try:
        lines += (Line(len(above) + reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise InputError(f"line {len(above) + reader.line_num}: {error}") from None
    tables = tables_in(lines, user_columns or {}, header.line)
    short = [line for table in tables for line in table.short]
    if not text.endswith("\n") and short == [text.count("\n") + 1]:
        raise InputError(f"it is cut short in line {short[0]}")
    return read_tables(tables, user_columns or {}, header.delimiter)
