"""Knows the lines among a table's rows that are no measurement: comments, totals and text."""

import math
import re
from itertools import takewhile

from nvmelab.formats.tables.cells import (
    is_label,
    is_number,
    is_outcome,
    is_unknown,
    readings,
    split_amount,
)
from nvmelab.formats.tables.scales import is_unit, scale_of
from nvmelab.formats.tables.table import Line, Table
from nvmelab.model import columns

_SUMMARY = r"(?:grand |sub)?totals?|sum|average|avg|(?:geo)?mean|std\.? ?dev|stdev"
_ONLY_SUMMARY = re.compile(rf"(?:{_SUMMARY})[.:]?", re.IGNORECASE)
_SUMMARY_OF = re.compile(rf"(?:{_SUMMARY})[.:]? ?(?:\(|(?:of|for|over|across) )", re.IGNORECASE)
_MAY_BE_SUM = re.compile(r"\b(?:(?:sub)?totals?|sum|all|overall|combined|aggregated?)\b", re.I)
_MAY_BE_MEAN = re.compile(r"\b(?:average|avg|mean)\b", re.IGNORECASE)
_SUMMARY_OF_RUNS = re.compile(rf"(?:{_SUMMARY}|median|min|max|sd|cv)[.:]?", re.IGNORECASE)
_TAKE_NAMES = ("label", "repeat", "experiment")
_ROUNDING = 0.005
_MAX_SUMMED_ROWS = 100


def is_aside(line: Line, table: Table) -> bool:
    """`table` has the rows above the line."""
    if len(line.cells) == len(table.titles) and table.is_export:
        return False
    first = line.filled[0]
    if first.startswith("#") and not is_unknown(first):
        return not _is_numbered_row(line, table)
    return _is_text(line, table) or _is_total(line, table)


def _is_numbered_row(line: Line, table: Table) -> bool:
    """Whether its "#" belongs to a name, as in the drive "#1", and does not comment the row out."""
    place = min(line.cells.index(line.filled[0]), len(table.titles) - 1)
    title = table.titles[place]
    takes_names = title.name not in columns.STANDARD or title.name in _TAKE_NAMES
    has_results = any(line.cell(place)[:1].isdigit() for place in table.result_places)
    return takes_names and not title.is_result and has_results


def _is_text(line: Line, table: Table) -> bool:
    """A lone "610k", "n/a" or "ms" under a result is no mere text."""
    first, *others = line.filled
    if others or len(table.titles) == 1 or not is_label(first):
        return False
    is_under_result = any(map(line.cell, table.result_places))
    return not (is_under_result and (is_outcome(first) or is_unit(first)))


def _is_total(line: Line, table: Table) -> bool:
    """Its name says so. Where the name may be a system's, as "All drives" may, its numbers must."""
    first, run = line.filled[0], table.cell(line, "repeat")
    if _ONLY_SUMMARY.fullmatch(first) or _SUMMARY_OF_RUNS.fullmatch(run):
        return True
    if len(table.rows) < 2:
        return False
    is_run_numbered = is_number(table.cell(table.rows[-1], "repeat"))
    if _SUMMARY_OF.match(first) or (is_run_numbered and _SUMMARY_OF.match(run)):
        return True
    return _sums_up_rows_above(line, table)


def _sums_up_rows_above(line: Line, table: Table) -> bool:
    """Whether its first result is the sum or mean of its group, and its last name allows that.

    The group is the rows just above that share its other names, as a host's drives do.
    """
    result = table.first_result
    *group_names, name = [cell for cell in line.cells[:result] if cell] or [""]
    # A row with no name that has the mean of those above may well be one more repeat.
    may_be_sum = _MAY_BE_SUM.search(name) if name else any(table.rows[-1].cells[:result])
    if not may_be_sum and not _MAY_BE_MEAN.search(name):
        return False
    rows = reversed(table.rows[-_MAX_SUMMED_ROWS - 1 :])
    group = list(takewhile(lambda row: set(group_names) <= set(row.cells[:result]), rows))
    if not 2 <= len(group) <= _MAX_SUMMED_ROWS or (name and name in group[0].cells):
        return False
    total = sum(_size(row.cells[result]) for row in group)
    expected = total if may_be_sum else total / len(group)
    return total > 0 and math.isclose(_size(line.cell(result)), expected, rel_tol=_ROUNDING)


def _size(cell: str) -> float:
    """The decimal mark is not settled yet, but the larger reading of "1,234" is as good a guide."""
    multiple = scale_of(split_amount(cell).unit, "") or 1
    return float(max(readings(cell), default=0) * multiple)
