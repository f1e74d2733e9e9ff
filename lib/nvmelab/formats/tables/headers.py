"""Finds the rows that make up a table's header.

One row names a result. Up to two rows above it may group its columns, one below it may divide
them, and a last row may give their units:

    Drive A,,,              a row above
    IOPS,,Latency,          the row that names a result
    old,new,old,new         a row that divides
    k,k,us,us               a row of units

In a grid no column names a result. The caption or the corner does, for all of them.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from nvmelab.formats.tables import heads
from nvmelab.formats.tables.cases import is_case, split_case
from nvmelab.formats.tables.cells import DITTO, RUN, is_label, is_number, is_unknown, split_amount
from nvmelab.formats.tables.heads import Head
from nvmelab.formats.tables.scales import ONE, is_unit, scale_of
from nvmelab.formats.tables.table import Line, is_export
from nvmelab.formats.tables.titles import SIDES, Title, is_setting, read_title
from nvmelab.formats.tables.workloads import names_a_workload, split_workload
from nvmelab.model import columns
from nvmelab.model.columns import Column

_BARE_NUMBER = re.compile(r"[-+]?[\d.,\s]+")
# The end of a list in a sentence, a log's clock time, code, or more text than a title has.
_PROSE = re.compile(r"^(?:and|or) |\d:\d\d:\d\d|[{}`]| = |.{81}")
_MAX_ROWS_ABOVE = 2


class Header(NamedTuple):
    start: int  # Its rows are `lines[start:end]`.
    end: int
    heads: list[Head]

    @property
    def texts(self) -> list[str]:
        return [head.text for head in self.heads]


def header_at(
    lines: list[Line], at: int, caption: str, user_columns: Mapping[str, Column]
) -> Header | None:
    """The header around this line, if the line or else the caption above it names a result."""
    line = lines[at]
    below = lines[at + 1] if at + 1 < len(lines) else Line(0, [])
    if is_export(line.cells):
        return Header(at, at + 1, heads.as_written(line.cells))
    if not known_titles(line.cells, user_columns):
        grid = _grid_under_caption(caption, line, below, user_columns)
        return Header(at, at + 1, grid) if grid else None
    if grid := _grid_beside_corner(line, below, user_columns):
        return Header(at, at + 1, grid)

    start, end = at, at + 1
    if _divides(below, line, user_columns):
        end += 1
    elif len(line.filled) == 1 and not _is_one_number(below):
        return None  # A caption such as "IOPS".
    while start > max(0, at - _MAX_ROWS_ABOVE) and _is_above(lines[start - 1], lines[start:end]):
        start -= 1
    titled = heads.of_rows(lines[start:end], user_columns)
    if end < len(lines) and (with_units := _with_units(titled, lines[end], user_columns)):
        return Header(start, end + 1, with_units)
    return Header(start, end, titled)


def known_titles(cells: list[str], user_columns: Mapping[str, Column]) -> int:
    """How many cells name a column that we know. 0 unless one of them is a result."""
    if any(_is_measurement(cell) or _PROSE.search(cell) for cell in cells):
        return 0
    titles = [read_title(cell, user_columns) for cell in cells if cell]
    known = [columns.column(title.name, user_columns) for title in titles]
    results = sum(each.role == "result" or each.name in SIDES for each in known)
    factors = sum(each.name in columns.STANDARD and each.role != "result" for each in known)
    # Any sentence may hold the word "latency", so such a title needs a second sign of a table.
    only_mentioned = sum(title.is_result for title in titles)
    if only_mentioned and not results:
        has_cases = any(head.case for head in heads.of_one_row(cells, user_columns))
        results = only_mentioned if factors or has_cases else 0
    return results + factors if results else 0


def _is_measurement(cell: str) -> bool:
    """As "52" and "52.1 us" are. "4k" and "50 us" may be titles."""
    amount = split_amount(cell)
    return bool(_BARE_NUMBER.fullmatch(cell)) or (
        "." in amount.digits and is_number(cell) and is_unit(amount.unit)
    )


def _is_one_number(line: Line) -> bool:
    return len(line.filled) == 1 and is_number(line.filled[0])


def _grid_beside_corner(line: Line, below: Line, user_columns: Mapping[str, Column]) -> list[Head]:
    """As in "IOPS,ext4,xfs" above "random read,100,120". The first column must name the rows."""
    corner, *others = line.cells
    row_name = below.cell(0)
    if is_unknown(row_name) or (is_number(row_name) and not row_name.lower().startswith("qd")):
        return []
    if not split_case(corner) or known_titles(others, user_columns):
        return []
    return heads.of_grid(corner, ["", *others], below, user_columns)


def _grid_under_caption(
    caption: str, line: Line, below: Line, user_columns: Mapping[str, Column]
) -> list[Head]:
    """As in "Random read IOPS" above "QD,ext4,xfs"."""
    if len(line.cells) < 2 or not (parts := split_case(caption)):
        return []
    result, other_words = parts
    cells = _with_axes_named(line.cells)
    if any(not is_label(cell) or _PROSE.search(cell) for cell in cells):
        return []
    # A caption with more words may only mention the result, as "Drives with low latency" does.
    if other_words and not (is_case(other_words) and any(map(_is_load, (*cells, below.cell(0))))):
        return []
    return heads.of_grid(result, cells, below, user_columns)


def _with_axes_named(cells: list[str]) -> list[str]:
    r"""The corner of "bs \ QD,1,8" names the rows and the columns. That is "bs,QD=1,QD=8"."""
    of_rows, _, of_columns = (text.strip() for text in cells[0].partition("\\"))
    if not of_columns:
        return cells
    return [of_rows, *(f"{of_columns}={cell}" if cell else "" for cell in cells[1:])]


def _is_load(cell: str) -> bool:
    """Whether it names a run, a workload or a setting, as only a table of measurements would."""
    return bool(
        RUN.search(cell) or split_workload(cell)[0] or is_setting(read_title(cell, {}).name)
    )


def _divides(below: Line, line: Line, user_columns: Mapping[str, Column]) -> bool:
    """Whether a result spans several columns, which the row below tells apart."""
    if line.is_lone_text or not all(map(is_label, below.filled)):
        return False
    if known_titles(below.cells, {}) > len(line.filled):
        return False  # The row below is the one that names the results.
    for place, cell in enumerate(line.cells):
        spans_next = line.cell(place + 1) in ("", cell)
        has_two_below = not is_unknown(below.cell(place)) and not is_unknown(below.cell(place + 1))
        if spans_next and has_two_below and read_title(cell, user_columns).is_result:
            return True
    return False


def _is_above(line: Line, header: list[Line]) -> bool:
    """Whether the header needs this line, to tell its columns apart or to say what they are of."""
    if not line.filled or line.is_lone_text:
        return False
    stacks = [tuple(stack) for stack in heads.stacks(header) if stack]
    if len(set(stacks)) < len(stacks):
        return True
    if line.number + 1 != header[0].number or not all(map(is_label, line.filled)):
        return False
    untitled = (place for place in range(len(line.cells)) if header[0].cell(place) in ("", DITTO))
    if any(line.cells[place] for place in untitled):
        return True
    return len(line.filled) > 1 and all(map(names_a_workload, line.filled[1:]))


def _with_units(titled: list[Head], line: Line, user_columns: Mapping[str, Column]) -> list[Head]:
    """If the line is a row of units: the titles, with those units that they lacked.

    It is one if it gives a result a unit, and contradicts none.
    """
    if any(char.isdigit() for cell in line.cells for char in cell):
        return []
    completed, has_unit = titled.copy(), False
    for place, head in enumerate(titled):
        title, unit = read_title(head.text, user_columns), line.cell(place).strip("()[]")
        if is_unknown(unit) or unit == DITTO or not (title.is_result or title.scale is None):
            continue
        our_unit = columns.column(title.name, user_columns).unit
        if title.name not in columns.STANDARD and not our_unit:
            has_unit |= is_unit(unit) or unit.lower() in ("iops", "%")
            continue
        has_unit |= title.is_result
        scale = scale_of(unit, our_unit)
        if scale is not None and scale != title.scale and _lacks_unit(title, our_unit):
            completed[place] = head._replace(text=f"{head.text} ({unit})")
        elif title.is_result and (scale is None or scale != title.scale):
            return []
    return completed if has_unit else []


def _lacks_unit(title: Title, our_unit: str) -> bool:
    """As "Latency" does, and a plain count such as "IOPS", which may yet be in thousands."""
    return title.scale is None or (title.scale == ONE and not our_unit and not title.unit)
