"""Makes a table for each case of a wide table, such as one with columns for each system."""

from dataclasses import replace

from nvmelab.formats.tables.cases import is_case
from nvmelab.formats.tables.cells import is_unknown
from nvmelab.formats.tables.table import Line, Table
from nvmelab.model.errors import InputError


def split_cases(table: Table, cases: list[str]) -> list[Table]:
    """Each case gets its own columns and the shared ones. A ratio or a mean of them is no case."""
    _refuse_side_by_side(table, cases)
    if not any(cases):
        return [table]
    names = list(dict.fromkeys(filter(None, cases)))
    table.unused += [name for name in names if not is_case(name)]
    parts = []
    for name in filter(is_case, names):
        places = [place for place, case in enumerate(cases) if case in ("", name)]
        rows = [
            Line(row.number, [row.cell(place) for place in places])
            for row in table.rows
            if _was_measured(row, [place for place in places if cases[place]])
        ]
        texts = [table.texts[place] for place in places]
        parts.append(replace(table, texts=texts, rows=rows, case=name, part=name))
    return parts


def _was_measured(row: Line, places: list[int]) -> bool:
    return not all(is_unknown(row.cell(place)) for place in places)


def _refuse_side_by_side(table: Table, cases: list[str]) -> None:
    """Results, an empty column, and then other factors with their results, are two tables."""
    results = [
        place
        for place, title in enumerate(table.titles)
        if (cases[place] or title.is_result) and table.numbers(place)
    ]
    for place in range(results[0] + 1, results[-1]) if results else ():
        follows_gap = not table.texts[place - 1] and not table.values(place - 1)
        if follows_gap and place not in results and table.values(place):
            raise InputError(
                f"line {table.rows[0].number} has two tables side by side; put one below the other"
            )
