"""Recognises a header of one to three rows, and which result and case each column holds."""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

from nvmelab.formats.tables.cases import is_case, is_statistic, split_case
from nvmelab.formats.tables.cells import DITTO, RUN, is_label, is_number, is_unknown
from nvmelab.formats.tables.table import Line, is_export
from nvmelab.formats.tables.titles import (
    ONE,
    SIDES,
    is_ours,
    is_setting,
    is_unit,
    names_a_factor,
    read_title,
    scale_of,
)
from nvmelab.formats.tables.workloads import split_workload
from nvmelab.model import columns
from nvmelab.model.columns import Column

_BARE_NUMBER = re.compile(r"[-+]?[\d.,\s]+")
_PROSE = re.compile(r"^(?:and|or) |\d:\d\d:\d\d|[{}`]| = |.{81}")
_DIRECTION = re.compile(r"(?:reads?|writes?|rd|wr|r|w|trim)", re.IGNORECASE)
_MAX_ROWS_ABOVE = 2


class Header(NamedTuple):
    start: int  # Its rows, as places in the list of lines.
    end: int
    texts: list[str]  # Each column's title.
    cases: list[str]  # The system, load or run that each column is of. Empty if it is of all.


def known_titles(cells: list[str], user_columns: Mapping[str, Column]) -> int:
    """How many cells name a column that we know. None do unless the row can be a header."""
    if any(_BARE_NUMBER.fullmatch(cell) or _PROSE.search(cell) for cell in cells):
        return 0
    titles = [read_title(cell, user_columns) for cell in cells if cell]
    known = [columns.column(title.name, user_columns) for title in titles]
    results = sum(each.role == "result" or each.name in SIDES for each in known)
    factors = sum(each.name in columns.STANDARD and each.role != "result" for each in known)
    own = sum(title.is_result for title in titles)
    if own and not results and (factors or any(_split_titles(cells, user_columns)[1])):
        results = own
    return results and results + factors


def header_at(
    lines: list[Line], at: int, caption: str, user_columns: Mapping[str, Column]
) -> Header | None:
    """The header around this line, if the line or else the caption above it names a result."""
    line, below = lines[at], lines[at + 1] if at + 1 < len(lines) else Line(0, [])
    if is_export(line.cells):
        return Header(at, at + 1, line.cells, [""] * len(line.cells))
    if not known_titles(line.cells, user_columns):
        return _under_caption(at, line, below, caption, user_columns) if caption else None
    if header := _from_corner(at, line, below, user_columns):
        return header
    start, end = at, at + 1
    if _divides(below, line, user_columns):
        end += 1
    elif len(line.filled) == 1 and (len(below.filled) != 1 or not is_number(below.filled[0])):
        return None  # A caption such as "IOPS".
    while start > max(0, at - _MAX_ROWS_ABOVE) and _is_above(lines[start - 1], lines[start:end]):
        start -= 1
    if end - start == 1:
        texts, cases = _split_titles(line.cells, user_columns)
    else:
        texts, cases = _stacked(lines[start:end], user_columns)
    if end < len(lines) and (completed := _with_units(texts, lines[end], user_columns)):
        return Header(start, end + 1, completed, cases)
    return Header(start, end, texts, cases)


def _split_titles(
    texts: list[str], user_columns: Mapping[str, Column]
) -> tuple[list[str], list[str]]:
    """Titles such as "Kernel IOPS" and "SPDK IOPS" each name a case, if no result is of all."""
    results, cases = texts.copy(), [""] * len(texts)
    of_all = []
    for place, text in enumerate(texts):
        title = read_title(text, user_columns)
        if title.is_result and title.name in (*columns.RESULTS, *user_columns):
            of_all.append(place)
            continue
        result, case = split_case(text) or ("", "")
        is_result = title.is_result or read_title(result, {}).scale is not None
        if is_result and is_case(case) and not _DIRECTION.fullmatch(case):
            results[place], cases[place] = result, case
    are_runs = any(map(RUN.fullmatch, cases))
    for place in of_all:
        if not are_runs or is_case(texts[place]):
            return texts, [""] * len(texts)
        cases[place] = texts[place]  # The average of the runs, which is left out.
    return (results, cases) if _are_cases(results, cases) else (texts, [""] * len(texts))


def _are_cases(texts: list[str], cases: list[str]) -> bool:
    """They are if a title comes under two of them, or if they name workloads."""
    pairs = {(read_title(text, {}).name, case) for text, case in zip(texts, cases, strict=True)}
    names = [name for name, case in pairs if case]
    workloads = ["pattern" in split_workload(case)[0] for case in cases if case]
    return len(set(names)) < len(names) or (bool(workloads) and all(workloads))


def _from_corner(
    at: int, line: Line, below: Line, user_columns: Mapping[str, Column]
) -> Header | None:
    """As in "IOPS,ext4,xfs" above "random read,100,120"."""
    corner, first = line.cells[0], below.cell(0)
    is_name = not is_unknown(first) and (not is_number(first) or first.lower().startswith("qd"))
    if not is_name or not split_case(corner) or known_titles(line.cells[1:], user_columns):
        return None
    return _crossed(at, ["", *line.cells[1:]], below, corner, user_columns)


def _under_caption(
    at: int, line: Line, below: Line, caption: str, user_columns: Mapping[str, Column]
) -> Header | None:
    """As in "Random read IOPS" above "QD,ext4,xfs". Rows or columns must be of loads or runs."""
    parts = split_case(caption) if len(line.cells) > 1 else None
    if not parts or (parts[1] and not is_case(parts[1])):
        return None
    if not all(is_label(cell) and not _PROSE.search(cell) for cell in line.cells):
        return None
    has_loads = any(
        RUN.search(cell) or split_workload(cell)[0] or is_setting(read_title(cell, {}).name)
        for cell in (*line.cells, below.cell(0))
    )
    if not has_loads and parts[1]:
        return None
    return _crossed(at, line.cells, below, parts[0], user_columns)


def _crossed(
    at: int, cells: list[str], below: Line, result: str, user_columns: Mapping[str, Column]
) -> Header | None:
    """Each column of numbers holds the one result, for the case in its title."""
    texts, cases = cells.copy(), [""] * len(cells)
    for place, cell in enumerate(cells[1:], start=1):
        title, value = read_title(cell, user_columns), below.cell(place)
        is_shared = not cell or title.is_result or names_a_factor(title)
        if not is_shared and (is_number(value) or is_unknown(value)):
            texts[place], cases[place] = result, cell
    has_numbers = any(case and is_number(below.cell(place)) for place, case in enumerate(cases))
    return Header(at, at + 1, texts, cases) if has_numbers and _are_cases(texts, cases) else None


def _divides(below: Line, line: Line, user_columns: Mapping[str, Column]) -> bool:
    """Whether a result spans several columns, which the row below tells apart."""
    if len(line.filled) == 1 and line.cells[0]:
        return False
    if not all(map(is_label, below.filled)) or known_titles(below.cells, {}) > len(line.filled):
        return False
    return any(
        read_title(cell, user_columns).is_result
        and line.cell(place + 1) in ("", cell)
        and not is_unknown(below.cell(place))
        and not is_unknown(below.cell(place + 1))
        for place, cell in enumerate(line.cells)
    )


def _is_above(line: Line, header: list[Line]) -> bool:
    """Whether the header needs this line, to tell its columns apart or to name one of them."""
    if not line.filled or (len(line.filled) == 1 and line.cells[0]):
        return False
    stacks = [stack for stack in _stacks(header) if stack]
    if len(set(stacks)) < len(stacks):
        return True
    if line.number + 1 != header[0].number or not all(map(is_label, line.filled)):
        return False
    names_one = any(
        cell and header[0].cell(place) in ("", DITTO) for place, cell in enumerate(line.cells)
    )
    return names_one or all(
        "pattern" in split_workload(cell)[0] for cell in line.filled[1:] or [""]
    )


def _stacks(rows: list[Line]) -> list[tuple[str, ...]]:
    """Each column's texts from the top. A text of an upper row spans the empty cells after it."""
    stacks = []
    spanning = [""] * (len(rows) - 1)
    for column in zip_longest(*(row.cells for row in rows), fillvalue=""):
        *upper, last = ("" if cell == DITTO else cell for cell in column)
        if new := [level for level, cell in enumerate(upper) if cell]:
            spanning[new[0] :] = upper[new[0] :]
        stacks.append(tuple(dict.fromkeys(filter(None, (*spanning, last)))) if new or last else ())
    return stacks


def _stacked(rows: list[Line], user_columns: Mapping[str, Column]) -> tuple[list[str], list[str]]:
    pairs = [_title_and_case(list(stack), user_columns) for stack in _stacks(rows)]
    texts, cases = [text for text, _ in pairs], [case for _, case in pairs]
    for place, text in enumerate(texts):
        if not read_title(text, user_columns).is_result and texts.count(text) == 1:
            cases[place] = ""
    return texts, cases if _are_cases(texts, cases) else [""] * len(texts)


def _title_and_case(stack: list[str], user_columns: Mapping[str, Column]) -> tuple[str, str]:
    """The topmost result is the title, with any statistic or unit below it."""
    if not stack:
        return "", ""
    titles = [read_title(text, user_columns) for text in stack]
    top = next((at for at, title in enumerate(titles) if is_ours(title)), len(stack) - 1)
    if top < len(stack) - 1 and names_a_factor(titles[-1]):
        return stack[-1], ""
    text, cases = stack[top], stack[:top]
    for below in stack[top + 1 :]:
        if is_statistic(below):
            text = f"{below} {text}"
        elif is_unit(below):
            text = f"{text} ({below.strip('()[]')})"
        elif is_ours(read_title(below, {})):
            text = below  # As "IOPS" under "Throughput".
        else:
            cases.append(below)
    return text, " ".join(cases)


def _with_units(
    texts: list[str], line: Line, user_columns: Mapping[str, Column]
) -> list[str] | None:
    """A row of units completes the titles that have none, and must agree with the others."""
    if any(char.isdigit() for cell in line.cells for char in cell):
        return None
    completed, is_given = texts.copy(), False
    for place, text in enumerate(texts):
        title, unit = read_title(text, user_columns), line.cell(place).strip("()[]")
        if is_unknown(unit) or unit == DITTO or not (title.is_result or title.scale is None):
            continue
        ours = columns.column(title.name, user_columns).unit
        if title.name not in columns.STANDARD and not ours:
            is_given |= is_unit(unit) or unit.lower() in ("iops", "%")
            continue
        is_given |= title.is_result
        scale = scale_of(unit, ours)
        is_open = title.scale is None or (title.scale == ONE and not ours and not title.unit)
        if scale is None and not title.is_result:
            continue
        if scale is None or (scale != title.scale and not is_open):
            return None
        if scale != title.scale:
            completed[place] = f"{text} ({unit})"
    return completed if is_given else None
