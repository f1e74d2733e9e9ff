"""Tables that someone typed or exported as text, with commas, semicolons or tabs."""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from nvmelab.formats.tables.cells import is_number, is_outcome
from nvmelab.formats.tables.headers import known_titles
from nvmelab.formats.tables.layout import Block, blocks_in, cleaned, tables_in
from nvmelab.formats.tables.results import TypedTable, read_tables
from nvmelab.formats.tables.table import Line, is_export
from nvmelab.formats.tables.titles import read_title
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_TRIAL_ROWS = 5


class Start(NamedTuple):
    line: int
    delimiter: str


def find_header(text: str, user_columns: Mapping[str, Column] | None = None) -> Start | None:
    """The first header that has numbers below its results, by the delimiter that parts it best."""
    ranks = {}
    for delimiter in [each for each in _DELIMITERS if each in text] or [","]:
        lines = cleaned(_start_of(text, delimiter))
        for block in blocks_in(lines, user_columns or {}):
            first = lines[block.header.start]
            # Markdown has a reader of its own.
            is_drawn = delimiter == "|" and not first.cells[0] and not first.cells[-1]
            if first.number > _HEADER_WITHIN_LINES or is_drawn:
                break
            if _is_table(block, lines, user_columns or {}):
                width = len(lines[block.header.end - 1].filled)
                # Several columns beat one, then the earlier line wins, and then the wider.
                ranks[Start(first.number, delimiter)] = width > 1, -first.number, width
                break
    return max(ranks, key=ranks.__getitem__, default=None)


def _start_of(text: str, delimiter: str) -> list[Line]:
    """Cut to less than a cell may hold, so that `csv` finds no fault."""
    lines = _lines(text[:100_000], delimiter)
    return list(islice(lines, _HEADER_WITHIN_LINES + 2 * _TRIAL_ROWS))


def _lines(text: str, delimiter: str, first: int = 1, strict: bool = False) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = first
    try:
        for cells in reader:
            yield Line(number, cells)
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from None


def _is_table(block: Block, lines: list[Line], user_columns: Mapping[str, Column]) -> bool:
    """Prose, a log and a script may list the names of results too, but have no numbers below."""
    start, end, texts = block.header.start, block.header.end, block.header.texts
    if block.turned or is_export(texts):
        return True
    below = [line for line in lines[end:] if len(line.filled) > 1 or is_number(line.filled[0])]
    if start == 0 and known_titles(texts, user_columns) > 1:
        # It is meant as a table, so a fault in it gets an error of its own.
        cells = below[0].cells if below else []
        if end == len(lines) or any(is_outcome(cell) for cell in cells if cell):
            return True
    results = [at for at, text in enumerate(texts) if read_title(text, user_columns).is_result]
    fitting = [_has_numbers(line, results) for line in below[:_TRIAL_ROWS]]
    return any(fitting[:2]) and 2 * sum(fitting) >= len(fitting)


def _has_numbers(line: Line, places: list[int]) -> bool:
    cells = [line.cells[at] for at in places if at < len(line.cells)]
    return 2 * sum(map(is_outcome, cells)) > len(cells)


def read_typed_csv(
    text: str, start: Start, user_columns: Mapping[str, Column] | None = None
) -> TypedTable:
    *above, body = text.split("\n", start.line - 1)
    lines = _start_of("\n".join(above), start.delimiter)
    lines += _lines(body, start.delimiter, start.line, strict=True)
    tables = tables_in(lines, user_columns or {}, first=start.line)
    short = {line for table in tables for line in table.short}
    if not text.endswith("\n") and short == {last := text.count("\n") + 1}:
        raise InputError(f"it is cut short in line {last}")
    return read_tables(tables, user_columns or {}, points_may_group=start.delimiter != ",")
