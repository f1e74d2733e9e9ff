"""Fills the cells that people leave empty because they are the same as those above."""

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import DITTO, is_number, readings
from nvmelab.formats.tables.table import Line, Table, on_lines
from nvmelab.formats.tables.titles import Title
from nvmelab.model.finding import Finding

# Rows that differ by more than this are more likely a sweep without its factor than repeats.
_MAX_SPREAD = 2


def fill_merged(table: Table) -> list[int]:
    """Fills merged cells, and gives the lines on which they were."""
    merged = [row.number for row in table.rows if DITTO in row.cells]
    above = [""] * len(table.texts)
    for at, row in enumerate(table.rows if merged else ()):
        above = [old if new == DITTO else new for old, new in zip(above, row.cells, strict=True)]
        table.rows[at] = Line(row.number, above)
    return merged


def fill_down(table: Table, merged: list[int]) -> list[Finding]:
    """CSV saves merged cells as empty ones. They are filled if only that tells the rows apart.

    Rows under one name that state nothing of their own are repeats.
    """
    filled = _filled(table)
    written, distinct = _distinct(table, table.rows), _distinct(table, filled)
    places = [at for at in table.factor_places if table.values(at)]
    bare = [row.number for row in table.rows if not any(row.cells[at] for at in places)]
    changed = [new.number for old, new in zip(table.rows, filled, strict=True) if old != new]
    findings = []
    is_under_names = len(bare) > 1 and distinct + len(bare) == len(filled)
    if changed and (written < distinct == len(filled) or is_under_names):
        message = f"{on_lines(changed)}: empty cells at the start are taken as those above them."
        findings.append(remark("note", "merged-cells", message))
        table.rows, merged = filled, merged + changed
    is_titled = table.stated.keys() - {"label", "sheet"} or table.headings
    return findings + _number_repeats(table, set(bare if is_titled and not places else merged))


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


def _number_repeats(table: Table, continuing: set[int]) -> list[Finding]:
    """`continuing` is the lines that may repeat the one above."""
    places = table.factor_places
    if not continuing or "repeat" in table.stated or table.place_of("repeat") is not None:
        return []
    groups: list[list[Line]] = []
    for row in table.rows:
        is_same = groups and all(row.cells[at] == groups[-1][0].cells[at] for at in places)
        if is_same and row.number in continuing:
            groups[-1].append(row)
        else:
            groups.append([row])
    if not _distinct(table, table.rows) == len(groups) < len(table.rows):
        return []
    if not all(_are_close(table, group) for group in groups):
        return []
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
