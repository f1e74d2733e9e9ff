"""Fills the cells that are left empty because they are as those above, and finds repeats."""

from decimal import Decimal
from itertools import pairwise

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import DITTO, counts_up, is_number, readings
from nvmelab.formats.tables.table import Line, Table, on_lines
from nvmelab.formats.tables.titles import LEFT_OUT, Title
from nvmelab.model.finding import Finding

# Rows that differ by more than this are more likely a sweep without its factor than repeats.
_MAX_SPREAD = Decimal("1.5")


def fill_merged(table: Table) -> None:
    """Gives each merged cell the text of the one above it."""
    above = [""] * len(table.texts)
    for at, (number, cells) in enumerate(table.rows):
        if DITTO in cells:
            cells = [old if new == DITTO else new for old, new in zip(above, cells, strict=True)]
            table.rows[at] = Line(number, cells)
            table.continued = table.continued | {number}
        above = cells


def fill_down(table: Table) -> list[Finding]:
    """CSV saves merged cells as empty ones. Fills those at the start of rows."""
    filled = _filled_down(table)
    changed = [new.number for old, new in zip(table.rows, filled, strict=True) if old != new]
    if not changed or not (_names_each_row(table, filled) or _are_repeats(table, filled)):
        return []
    table.rows, table.continued = filled, table.continued | set(changed)
    message = f"{on_lines(changed)}: empty cells at the start are taken as those above them."
    return [remark("note", "merged-cells", message)]


def _filled_down(table: Table) -> list[Line]:
    """Unchanged if the first row begins with an empty factor, or any with an empty result."""
    factors = table.factor_places
    if not factors:
        return table.rows
    filled: list[Line] = []
    for number, cells in table.rows:
        first_filled = next((place for place, cell in enumerate(cells) if cell), 0)
        if empty := range(factors[0], first_filled):
            if not filled or not set(empty) <= set(factors):
                return table.rows
            cells = filled[-1].cells[:first_filled] + cells[first_filled:]
        filled.append(Line(number, cells))
    return filled


def _names_each_row(table: Table, filled: list[Line]) -> bool:
    """Whether no two filled rows are alike, and the empty cells are no value of their own."""
    if _count_settings(table, filled) < len(filled):
        return False
    if _count_settings(table, table.rows) < len(filled):
        return True  # Only the filling tells them apart.
    names = [row.cells[table.factor_places[0]] for row in table.rows]
    # Whoever writes a name twice running does not leave it out to mean the same.
    is_written_twice = any(name and name == after for name, after in pairwise(names))
    return not is_written_twice and not any(map(is_number, names))


def _are_repeats(table: Table, filled: list[Line]) -> bool:
    """Whether several rows have only results, and the others all differ."""
    factors = table.factor_places
    bare = sum(not any(_setting(row, factors)) for row in table.rows)
    return bare > 1 and _count_settings(table, filled) + bare == len(filled)


def _setting(row: Line, places: list[int]) -> tuple[str, ...]:
    return tuple(row.cells[place] for place in places)


def _count_settings(table: Table, rows: list[Line]) -> int:
    factors = table.factor_places
    return len({_setting(row, factors) for row in rows})


def number_repeats(table: Table) -> list[Finding]:
    """Rows under one title or name that state nothing of their own are its repeats."""
    if "repeat" in table.stated or table.place_of("repeat") is not None:
        return []
    factors = [place for place in table.factor_places if _states_something(table, place)]
    only_numbers_rows = all(_is_counter(table, place) for place in factors)
    is_one_point = only_numbers_rows and bool(table.headings or table.case)
    groups = [table.rows] if is_one_point else _under_one_name(table, factors)
    are_distinct = len({_setting(group[0], factors) for group in groups}) == len(groups)
    if len(groups) == len(table.rows) or not are_distinct:
        return []
    if not all(_are_close(table, group) for group in groups):
        return []
    for counter in factors if is_one_point else ():
        table.titles[counter] = LEFT_OUT
    table.texts, table.titles = [*table.texts, "repeat"], [*table.titles, Title("repeat")]
    table.rows = [
        Line(row.number, [*row.cells, str(repeat)])
        for group in groups
        for repeat, row in enumerate(group, start=1)
    ]
    return [remark("note", "merged-cells", "Rows under one name are taken as its repeats.")]


def _states_something(table: Table, place: int) -> bool:
    """An empty column does not, nor does a word behind the results that all rows share."""
    values = set(table.values(place))
    return len(values) > 1 or (len(values) == 1 and place < table.first_result)


def _is_counter(table: Table, place: int) -> bool:
    return not table.texts[place] and counts_up(table.values(place))


def _under_one_name(table: Table, factors: list[int]) -> list[list[Line]]:
    """Each row that has a name written in it, with those below that only continue it."""
    groups: list[list[Line]] = []
    for row in table.rows:
        is_same = groups and _setting(row, factors) == _setting(groups[-1][0], factors)
        if is_same and row.number in table.continued:
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def _are_close(table: Table, rows: list[Line]) -> bool:
    cells = [row.cells[table.first_result] for row in rows]
    values = [max(readings(cell)) for cell in cells if is_number(cell)]
    return not values or max(values) <= _MAX_SPREAD * min(values)
