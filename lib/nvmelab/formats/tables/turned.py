"""Turns a table that has a row for each result, as "Metric | old | new" has."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from nvmelab.formats.tables.cases import is_case
from nvmelab.formats.tables.cells import DITTO, is_number, is_unknown
from nvmelab.formats.tables.table import Line, Table
from nvmelab.formats.tables.titles import read_title
from nvmelab.formats.values import column_name
from nvmelab.model import columns
from nvmelab.model.columns import Column

_TRIAL_ROWS = 20


class _Layout(NamedTuple):
    names: int  # The column that names the results. Those before it are factors.
    units: int | None
    values: list[int]  # A column for each case.


def turned_at(
    lines: list[Line], at: int, user_columns: Mapping[str, Column]
) -> tuple[list[Table], int]:
    """If this line is the header of such a table: one for each case, and where the lines end."""
    header = lines[at]
    if not (layout := _layout(header, lines[at + 1 : at + _TRIAL_ROWS], user_columns)):
        return [], at
    body = list(_body(header, lines[at + 1 :], layout))
    end = at + 1 + len(body)
    if read_title(header.cells[layout.names], user_columns).name in columns.STANDARD:
        # In "QD,1,8,32" above "IOPS,...", the header is a row like the others.
        return [_turn(header, [header, *body], layout, place) for place in layout.values], end
    texts = {place: header.cells[place] for place in layout.values}
    unused = [text for text in texts.values() if not is_case(text) and len(texts) > 1]
    tables = []
    for place, text in texts.items():
        if text not in unused:
            tables.append(table := _turn(header, body, layout, place))
            table.case, table.unused = text, unused
    return tables, end


def _layout(header: Line, body: list[Line], user_columns: Mapping[str, Column]) -> _Layout | None:
    """By the first column that names a result, if that has numbers to its right."""
    titled = [place for place, text in enumerate(header.cells) if text]
    units = next((at for at in titled if column_name(header.cells[at]) in ("unit", "units")), None)
    for names in range(max(titled)):
        layout = _Layout(names, units, [at for at in titled if at > names and at != units])
        for line in _body(header, body, layout):
            if _is_result(line.cell(names), user_columns):
                numbers = sum(is_number(line.cell(place)) for place in layout.values)
                return layout if 2 * numbers >= len(layout.values) > 0 else None
    return None


def _is_result(text: str, user_columns: Mapping[str, Column]) -> bool:
    if not any(map(str.isalpha, text)):
        return False
    return columns.column(read_title(text, user_columns).name, user_columns).role == "result"


def _body(header: Line, lines: Iterable[Line], layout: _Layout) -> Iterator[Line]:
    """Those of the lines that continue the table. After an empty line, only numbers do."""
    above = header
    for line in lines:
        is_too_wide = any(line.cells[len(header.cells) :])
        if len(line.filled) < 2 or is_too_wide or line.cells == header.cells:
            return
        follows_gap = line.number > above.number + 1
        if follows_gap and not any(is_number(line.cell(at)) for at in layout.values):
            return
        yield line
        above = line


def _turn(header: Line, body: list[Line], layout: _Layout, place: int) -> Table:
    """One column of values, with a row for each setting of the factors."""
    rows: list[tuple[Line, dict[str, str]]] = []
    latest: dict[tuple[str, ...], dict[str, str]] = {}
    factors = [""] * layout.names
    for line in body:
        factors = [
            old if line.cell(at) in ("", DITTO) else line.cell(at) for at, old in enumerate(factors)
        ]
        unit = "" if layout.units is None or line is header else line.cell(layout.units)
        text = line.cell(layout.names) + ("" if is_unknown(unit) else f" ({unit})")
        values = latest.get(tuple(factors))
        if values is None or text in values:
            values = latest[tuple(factors)] = {}
            rows.append((Line(line.number, factors), values))
        values[text] = line.cell(place)
    texts = list(dict.fromkeys(text for _, values in rows for text in values))
    turned = [
        Line(line.number, line.cells + [values.get(text, "") for text in texts])
        for line, values in rows
    ]
    return Table(header.cells[: layout.names] + texts, turned, part=f"column {place + 1}")
