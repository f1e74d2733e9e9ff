"""Tells the user's own factors from the columns that no row needs in order to be told apart."""

import re
from collections.abc import Iterator, Mapping

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import is_label
from nvmelab.formats.tables.roles import KNOWN, unit_of
from nvmelab.formats.tables.table import Table
from nvmelab.formats.tables.titles import LEFT_OUT, Title, is_setting
from nvmelab.model import columns
from nvmelab.model.columns import Column
from nvmelab.model.finding import Finding

_DATES = ("date", "timestamp")
_BOOKKEEPING = frozenset(
    {"no", "nr", "id", "index", "row", "time", "file", "filename", "file_name", *_DATES}
)


def find_measured(tables: list[Table], user_columns: Mapping[str, Column]) -> Iterator[Finding]:
    """A column of numbers is a result, a date is context, and a row's number is left out.

    Where either of two columns would do, the one further left is the factor. So those behind the
    first result are tried first, then those such as "No.", and then the rest, each from the right.
    """
    names = dict.fromkeys(table.titles[at].name for table in tables for at in table.factor_places)
    factors = set(names)
    in_front = {title.name for table in tables for title in table.titles[: table.first_result]}
    candidates = [name for name in reversed(names) if name not in (*KNOWN, *user_columns)]
    bookkeeping = [name for name in candidates if name in _BOOKKEEPING]
    behind = [name for name in candidates if name not in in_front | _BOOKKEEPING]
    leading = [name for name in candidates if name in in_front - _BOOKKEEPING]
    # Runs that are numbered straight through may each have had another setting.
    runs_count_through = all(_is_serial(table, "repeat") for table in tables)

    for name in (*behind, *bookkeeping, *leading):
        places = [(table, at) for table in tables if (at := table.place_of(name)) is not None]
        cells = [cell for table, at in places for cell in table.values(at)]
        if name in bookkeeping:
            is_candidate = all(_is_serial(table, name) for table, _ in places)
        else:
            is_candidate = _may_be_measured(name, cells)
        telling = factors - {"repeat"} if name in leading and runs_count_through else factors
        if not is_candidate or len(set(cells)) < 2 or _is_needed(name, telling, tables):
            continue
        factors.remove(name)
        for table, at in places:
            if name in _DATES:
                table.titles[at] = Title(name, is_context=True)
            elif name not in bookkeeping:
                table.titles[at] = Title(name, True)
            else:
                table.titles[at] = LEFT_OUT
                text = table.texts[at] or name
                message = f"The column '{text}' is left out, since it would make each row a series."
                yield remark("note", "column-name", message)


def _is_serial(table: Table, name: str) -> bool:
    """Whether each row has a value of its own in this column."""
    place = table.place_of(name)
    return place is not None and len(set(table.values(place))) == len(table.rows)


def _may_be_measured(name: str, cells: list[str]) -> bool:
    """Sizes such as "16M" and codes such as "007" were set."""
    if name.endswith(columns.INTERVAL_PARTS) or is_setting(name) or unit_of(cells) is None:
        return False
    return not all(map(is_label, cells)) and not any(re.match(r"0\d", cell) for cell in cells)


def _is_needed(name: str, factors: set[str], tables: list[Table]) -> bool:
    """Whether two rows differ in this one of the factors alone."""
    return _count_settings(tables, factors - {name}) < _count_settings(tables, factors)


def _count_settings(tables: list[Table], factors: set[str]) -> int:
    settings = set()
    for table in tables:
        above = tuple(table.stated.items())
        places = [(at, each.name) for at, each in enumerate(table.titles) if each.name in factors]
        settings |= {(above, *((name, row.cells[at]) for at, name in places)) for row in table.rows}
    return len(settings)
