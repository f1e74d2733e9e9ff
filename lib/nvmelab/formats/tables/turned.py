"""Turns a table that has a row for each result, as "Metric | old | new" has."""

from collections.abc import Mapping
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
    end = at + 1
    while end < len(lines) and _belongs(lines[end], lines[end - 1], header, layout):
        end += 1
    body = lines[at + 1 : end]
    if read_title(header.cells[layout.names], user_columns).name in columns.STANDARD:
        # In "QD,1,8,32" above "IOPS,...", the header is a row like the others.
        tables = [_turn(header, [header, *body], layout, place) for place in layout.values]
        for table, place in zip(tables, layout.values, strict=True):
            table.part = f"column {place + 1}"
        return tables, end
    texts = {place: header.cells[place] for place in layout.values}
    unused = [text for text in texts.values() if not is_case(text) and len(texts) > 1]
    tables = []
    for place, text in texts.items():
        if text not in unused:
            tables.append(table := _turn(header, body, layout, place))
            table.case, table.part, table.unused = text, f"column {place + 1}", unused
    return tables, end


def _layout(header: Line, body: list[Line], user_columns: Mapping[str, Column]) -> _Layout | None:
    titled = [place for place, text in enumerate(header.cells) if text]
    units = next((at for at in titled if column_name(header.cells[at]) in ("unit", "units")), None)
    for names in range(max(titled)):
        layout = _Layout(names, units, [at for at in titled if at > names and at != units])
        above = header
        for line in body:
            if not _belongs(line, above, header, layout):
                break
            above = line
            if not any(map(str.isalpha, line.cell(names))):
                continue
            name = read_title(line.cell(names), user_columns).name
            if columns.column(name, user_columns).role == "result":
                numbers = sum(is_number(line.cell(place)) for place in layout.values)
                return layout if 2 * numbers >= len(layout.values) > 0 else None
    return None


def _belongs(line: Line, above: Line, header: Line, layout: _Layout) -> bool:
    """After an empty line, only numbers continue the table."""
    if len(line.filled) < 2 or any(line.cells[len(header.cells) :]) or line.cells == header.cells:
        return False
    return line.number == above.number + 1 or any(is_number(line.cell(at)) for at in layout.values)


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
    return Table(header.cells[: layout.names] + texts, turned)
