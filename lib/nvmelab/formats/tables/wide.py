"""Makes a table for each case of a wide table, such as one with columns for each system."""

from collections.abc import Mapping
from dataclasses import replace

from nvmelab.formats.tables.cases import is_case
from nvmelab.formats.tables.cells import is_unknown
from nvmelab.formats.tables.table import Line, Table
from nvmelab.formats.tables.titles import read_title
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError


def split_cases(table: Table, cases: list[str], user_columns: Mapping[str, Column]) -> list[Table]:
    """Each case gets its own columns and the shared ones. A ratio or a mean of them is no case."""
    _refuse_side_by_side(table, cases, user_columns)
    if not any(cases):
        return [table]
    names = list(dict.fromkeys(filter(None, cases)))
    table.unused += [name for name in names if not is_case(name)]
    parts = []
    for name in filter(is_case, names):
        places = [place for place, case in enumerate(cases) if case in ("", name)]
        own = [place for place in places if cases[place]]
        rows = [
            Line(row.number, [row.cell(place) for place in places])
            for row in table.rows
            if not all(is_unknown(row.cell(place)) for place in own)
        ]
        texts = [table.texts[place] for place in places]
        parts.append(replace(table, texts=texts, rows=rows, case=name, part=name))
    return parts


def _refuse_side_by_side(
    table: Table, cases: list[str], user_columns: Mapping[str, Column]
) -> None:
    """Results, an empty column, and then other factors with their results, are two tables."""
    kinds = "".join(
        "r" if case or read_title(text, user_columns).is_result else "f" if text else " "
        for text, case in zip(table.texts, cases, strict=True)
    )
    before, gap, after = kinds.partition(" f") if "r" in kinds else ("", "", "")
    if gap and "r" in before and "r" in after and table.rows:
        raise InputError(
            f"line {table.rows[0].number} has two tables side by side; put one below the other"
        )
