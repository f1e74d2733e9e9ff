"""Leaves out the rows that were struck out."""

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import is_struck, is_unknown
from nvmelab.formats.tables.table import Line, Table, on_lines
from nvmelab.model.finding import Finding


def find_struck(table: Table) -> tuple[set[int], list[Finding]]:
    """The lines whose name, or all of whose results, are struck out. Other such cells are unknown.

    The names get their text back, since the rows below may take it over.
    """
    marked = [row for row in table.rows if any(map(is_struck, row.cells))]
    if not marked:
        return set(), []
    whole = {row.number for row in marked if _is_struck_whole(row, table)}
    for row in marked:
        for place in range(table.first_result):
            if is_struck(row.cells[place]):
                row.cells[place] = row.cells[place].strip("~")
    message = f"{on_lines([row.number for row in marked])}: what is struck out is left out."
    return whole, [remark("note", "skipped-row", message)]


def _is_struck_whole(row: Line, table: Table) -> bool:
    names, results = row.cells[: table.first_result], map(row.cell, table.result_places)
    return any(map(is_struck, names)) or all(map(is_unknown, results))
