"""Tells the user's own factors from the columns that no row needs in order to be told apart."""

import re
from collections.abc import Iterator, Mapping

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import is_label
from nvmelab.formats.tables.roles import KNOWN, unit_of
from nvmelab.formats.tables.table import Table
from nvmelab.formats.tables.titles import Title, is_setting
from nvmelab.model import columns
from nvmelab.model.columns import Column
from nvmelab.model.finding import Finding

_BOOKKEEPING = frozenset(
    {"no", "nr", "id", "index", "row", "date", "time", "timestamp", "file", "filename", "file_name"}
)


def find_measured(tables: list[Table], user_columns: Mapping[str, Column]) -> Iterator[Finding]:
    """Such a column of numbers is a result, and one that numbers or dates the rows is left out.

    Where either of two columns would do, the one further left is the factor.
    """
    names = dict.fromkeys(table.titles[at].name for table in tables for at in table.factor_places)
    factors = set(names)
    leading = {title.name for table in tables for title in _before_results(table)}
    own = [name for name in reversed(names) if name not in (*KNOWN, *user_columns)]
    for name in sorted(own, key=lambda name: 1 if name in _BOOKKEEPING else 2 * (name in leading)):
        found = [(table, at) for table in tables if (at := table.place_of(name)) is not None]
        cells = [cell for table, at in found for cell in table.values(at)]
        marks_rows = name in _BOOKKEEPING and all(_is_serial(table, name) for table, _ in found)
        if len(set(cells)) < 2 or not (marks_rows or _may_be_measured(name, cells)):
            continue
        # Runs that are numbered straight through may each have had another setting.
        is_numbered = name in leading and all(_is_serial(table, "repeat") for table in tables)
        telling = factors - {"repeat"} if is_numbered and not marks_rows else factors
        if _count_settings(tables, telling - {name}) < _count_settings(tables, telling):
            continue
        factors.remove(name)
        for table, at in found:
            table.titles[at] = Title("") if marks_rows else Title(name, True)
            if marks_rows:
                text = table.texts[at] or name
                message = f"The column '{text}' is left out, since it would make each row a series."
                yield remark("note", "column-name", message)


def _before_results(table: Table) -> list[Title]:
    first = next((at for at, title in enumerate(table.titles) if title.is_result), 0)
    return table.titles[:first]


def _is_serial(table: Table, name: str) -> bool:
    place = table.place_of(name)
    return place is not None and len(set(table.values(place))) == len(table.rows)


def _may_be_measured(name: str, cells: list[str]) -> bool:
    """Sizes such as "16M" and codes such as "007" were set."""
    is_bound = name.endswith(columns.INTERVAL_PARTS)
    if is_bound or is_setting(name) or name in _BOOKKEEPING or unit_of(cells) is None:
        return False
    return not all(map(is_label, cells)) and not any(re.match(r"0\d", cell) for cell in cells)


def _count_settings(tables: list[Table], factors: set[str]) -> int:
    settings = set()
    for table in tables:
        above = tuple(table.stated.items())
        places = [(at, each.name) for at, each in enumerate(table.titles) if each.name in factors]
        settings |= {(above, *((name, row.cells[at]) for at, name in places)) for row in table.rows}
    return len(settings)
