"""Fills the cells that are left empty because they are as those above, and finds repeats."""

from decimal import Decimal
from itertools import pairwise

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import DITTO, counts_up, is_number, readings
from nvmelab.formats.tables.table import Line, Table, on_lines
from nvmelab.formats.tables.titles import Title
from nvmelab.model.finding import Finding

# Rows that differ by more than this are more likely a sweep without its factor than repeats.
_MAX_SPREAD = Decimal("1.5")


def fill_merged(table: Table) -> list[int]:
    """Fills merged cells, and gives the lines on which they were."""
    merged = [row.number for row in table.rows if DITTO in row.cells]
    above = [""] * len(table.texts)
    for at, row in enumerate(table.rows if merged else ()):
        above = [old if new == DITTO else new for old, new in zip(above, row.cells, strict=True)]
        table.rows[at] = Line(row.number, above)
    return merged


def fill_down(table: Table) -> tuple[list[int], list[Finding]]:
    """CSV saves merged cells as empty ones. Fills those at the start, and gives their lines."""
    filled = _filled(table)
    changed = [new.number for old, new in zip(table.rows, filled, strict=True) if old != new]
    if not changed:
        return [], []
    places, distinct = table.factor_places, _distinct(table, filled)
    names = [row.cells[places[0]] for row in table.rows]
    # Whoever writes a name twice running does not leave it out to mean the same.
    is_written_once = not any(name and name == after for name, after in pairwise(names))
    are_names = is_written_once and not any(map(is_number, names))
    tells_apart = distinct == len(filled) and (are_names or _distinct(table, table.rows) < distinct)
    bare = sum(not any(row.cells[at] for at in places) for row in table.rows)
    are_repeats = bare > 1 and distinct + bare == len(filled)
    if not tells_apart and not are_repeats:
        return [], []
    table.rows = filled
    message = f"{on_lines(changed)}: empty cells at the start are taken as those above them."
    return changed, [remark("note", "merged-cells", message)]


def _filled(table: Table) -> list[Line]:
    places = table.factor_places
    filled: list[Line] = []
    for number, cells in table.rows:
        blank = next((place for place, cell in enumerate(cells) if cell), 0)
        start = places[0] if places else blank
        if blank > start and (not filled or places[: blank - start] != list(range(start, blank))):
            return table.rows
        filled.append(
            Line(number, filled[-1].cells[:blank] + cells[blank:] if blank > start else cells)
        )
    return filled


def _distinct(table: Table, rows: list[Line]) -> int:
    places = table.factor_places
    return len({tuple(row.cells[at] for at in places) for row in rows})


def number_repeats(table: Table, filled: set[int]) -> list[Finding]:
    """Rows under one title or name that state nothing of their own are its repeats.

    `filled` is the lines whose name was taken from the line above.
    """
    if "repeat" in table.stated or table.place_of("repeat") is not None:
        return []
    places = [at for at in table.factor_places if table.values(at)]
    counter = next(
        (at for at in places if not table.texts[at] and counts_up(table.values(at))), None
    )
    if places in ([], [counter]) and (table.headings or table.case):
        places, filled = [], {row.number for row in table.rows}
    groups: list[list[Line]] = []
    for row in table.rows:
        is_same = groups and all(row.cells[at] == groups[-1][0].cells[at] for at in places)
        if is_same and row.number in filled:
            groups[-1].append(row)
        else:
            groups.append([row])
    settings = {tuple(group[0].cells[at] for at in places) for group in groups}
    if not len(settings) == len(groups) < len(table.rows):
        return []
    if not all(_are_close(table, group) for group in groups):
        return []
    if counter is not None and not places:
        table.titles[counter] = Title("")
    table.texts, table.titles = [*table.texts, "repeat"], [*table.titles, Title("repeat")]
    table.rows = [
        Line(row.number, [*row.cells, str(repeat)])
        for group in groups
        for repeat, row in enumerate(group, start=1)
    ]
    return [remark("note", "merged-cells", "Rows under one name are taken as its repeats.")]


def _are_close(table: Table, rows: list[Line]) -> bool:
    first = next((at for at, title in enumerate(table.titles) if title.is_result), 0)
    values = [max(readings(row.cells[first])) for row in rows if is_number(row.cells[first])]
    return not values or max(values) <= _MAX_SPREAD * min(values)
