"""Knows the lines among a table's rows that are no measurement: comments, totals and text."""

import math
import re

from nvmelab.formats.tables.cells import is_label, is_unknown, readings, split_amount
from nvmelab.formats.tables.scales import is_unit, scale_of
from nvmelab.formats.tables.table import Line, Table
from nvmelab.model import columns

_SUMMARY = r"(?:grand |sub)?totals?|sum|average|avg|(?:geo)?mean|std\.? ?dev|stdev"
_ONLY_SUMMARY = re.compile(rf"(?:{_SUMMARY})[.:]?", re.IGNORECASE)
_SUMMARY_OF = re.compile(rf"(?:{_SUMMARY})[.:]? ?(?:\(|(?:of|for|over|across) )", re.IGNORECASE)
_MAY_BE_SUMMARY = re.compile(rf"\b(?:{_SUMMARY}|all|overall|both|combined|aggregated?)\b", re.I)
_SUMMARY_OF_RUNS = re.compile(rf"(?:{_SUMMARY}|median|min|max|sd|cv)\b.*", re.IGNORECASE)
_TAKE_NAMES = ("label", "repeat", "experiment")
_ROUNDING = 0.005


def is_aside(line: Line, table: Table, is_at_foot: bool) -> bool:
    """`table` has the rows above the line. `is_at_foot` is whether few lines follow it."""
    if len(line.cells) == len(table.titles) and table.is_export:
        return False
    first = line.filled[0]
    if first.startswith("#") and not is_unknown(first):
        return not _is_numbered_row(line, table)
    return _is_text(line, table) or _is_total(line, table, is_at_foot)


def _is_numbered_row(line: Line, table: Table) -> bool:
    """Whether its "#" belongs to a name, as in the drive "#1", and does not comment the row out."""
    place = min(line.cells.index(line.filled[0]), len(table.titles) - 1)
    title = table.titles[place]
    takes_names = title.name not in columns.STANDARD or title.name in _TAKE_NAMES
    has_results = any(line.cell(place)[:1].isdigit() for place in table.result_places)
    return takes_names and not title.is_result and has_results


def _is_text(line: Line, table: Table) -> bool:
    """A lone "n/a" or "ms" under a result is none, since it bears on the numbers."""
    first, *others = line.filled
    if others or len(table.titles) == 1 or not is_label(first):
        return False
    is_under_result = any(map(line.cell, table.result_places))
    return not (is_under_result and (is_unknown(first) or is_unit(first)))


def _is_total(line: Line, table: Table, is_at_foot: bool) -> bool:
    """Its name says so. Where the name may be a system's, as "All drives" may, its numbers must."""
    first = line.filled[0]
    if _ONLY_SUMMARY.fullmatch(first) or _ONLY_SUMMARY.fullmatch(table.cell(line, "repeat")):
        return True
    if table.rows and _SUMMARY_OF_RUNS.fullmatch(table.cell(line, "repeat")):
        return True
    if len(table.rows) < 2:
        return False
    if _SUMMARY_OF.match(first):
        return True
    if not is_at_foot:
        return False
    names = _names(line, table)
    if any(map(_MAY_BE_SUMMARY.search, names)):
        return _is_sum(line, table) or _is_sum(line, table, divided_by=len(table.rows))
    # A row with no name that has the mean of those above may well be one more repeat.
    return not names and bool(_names(table.rows[-1], table)) and _is_sum(line, table)


def _names(line: Line, table: Table) -> list[str]:
    results = table.result_places
    return [cell for place, cell in enumerate(line.cells) if cell and place not in results]


def _is_sum(line: Line, table: Table, divided_by: int = 1) -> bool:
    """Whether its first result is the sum of all the rows above it."""
    if not table.result_places:
        return False
    *above, total = (_size(row.cell(table.result_places[0])) for row in (*table.rows, line))
    return total > 0 and math.isclose(total, sum(above) / divided_by, rel_tol=_ROUNDING)


def _size(cell: str) -> float:
    """The decimal mark is not settled yet, but the larger reading of "1,234" is as good a guide."""
    multiple = scale_of(split_amount(cell).unit, "") or 1
    return float(max(readings(cell), default=0) * multiple)
