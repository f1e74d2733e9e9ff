"""Which result each column of a header holds, and of which case.

A case is the system, load or run that only some columns are of, as "SPDK" is in "SPDK IOPS".
"""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

from nvmelab.formats.tables.cases import is_case, is_statistic, split_case
from nvmelab.formats.tables.cells import DITTO, RUN, is_number, is_unknown
from nvmelab.formats.tables.scales import is_unit
from nvmelab.formats.tables.table import Line
from nvmelab.formats.tables.titles import is_ours, names_a_factor, read_title
from nvmelab.formats.tables.workloads import names_a_workload
from nvmelab.model import columns
from nvmelab.model.columns import Column
from nvmelab.model.flushes import is_of_flush

_DIRECTION = re.compile(r"reads?|writes?|rd|wr|r|w|trim", re.IGNORECASE)


class Head(NamedTuple):
    """What a header says of one column."""

    text: str  # Its title.
    case: str = ""  # Empty if the column holds for all cases.


def as_written(texts: list[str]) -> list[Head]:
    return [Head(text) for text in texts]


def of_rows(rows: list[Line], user_columns: Mapping[str, Column]) -> list[Head]:
    """Of a header of any height."""
    if len(rows) == 1:
        return of_one_row(rows[0].cells, user_columns)
    heads = [_of_stack(stack, user_columns) for stack in stacks(rows)]
    texts = [head.text for head in heads]
    for place, text in enumerate(texts):
        # A factor that is written once holds for all cases, whatever stands above it.
        if texts.count(text) == 1 and not read_title(text, user_columns).is_result:
            heads[place] = Head(text)
    return heads if _has_cases(heads) else as_written(texts)


def of_one_row(texts: list[str], user_columns: Mapping[str, Column]) -> list[Head]:
    """Titles such as "Kernel IOPS" and "SPDK IOPS" each name a case, unless one is just "IOPS"."""
    heads = [_split_title(text, user_columns) for text in texts]
    has_runs = any(RUN.fullmatch(head.case) for head in heads)
    for place, text in enumerate(texts):
        if _is_whole_result(text, user_columns):
            if not has_runs or is_case(text):
                return as_written(texts)
            heads[place] = Head(text, text)  # "Mean IOPS" of the runs, which is left out later.
    return heads if _has_cases(heads) else as_written(texts)


def of_grid(
    result: str, texts: list[str], first_row: Line, user_columns: Mapping[str, Column]
) -> list[Head]:
    """Each column of numbers holds `result`, for the case in its title. Empty if it is no grid."""
    heads, has_numbers = as_written(texts), False
    for place, text in enumerate(texts[1:], start=1):
        title, cell = read_title(text, user_columns), first_row.cell(place)
        is_for_all = not text or title.is_result or names_a_factor(title)
        if not is_for_all and (is_number(cell) or is_unknown(cell)):
            heads[place] = Head(result, text)
            has_numbers |= is_number(cell)
    return heads if has_numbers and _has_cases(heads) else []


def stacks(rows: list[Line]) -> list[list[str]]:
    """Each column's texts from the top. A text of an upper row spans the empty cells after it."""
    all_stacks = []
    spanning = [""] * (len(rows) - 1)
    for column in zip_longest(*(row.cells for row in rows), fillvalue=""):
        texts = ["" if cell == DITTO else cell for cell in column]
        *upper, lowest = texts
        for level, text in enumerate(upper):
            if text:
                spanning[level:] = upper[level:]  # It also ends the spans below it.
                break
        stack = [text for text in (*spanning, lowest) if text] if any(texts) else []
        all_stacks.append(list(dict.fromkeys(stack)))
    return all_stacks


def _has_cases(heads: list[Head]) -> bool:
    """Other words in titles are cases if one result comes under two, or if all are workloads."""
    pairs = {(read_title(head.text, {}).name, head.case) for head in heads if head.case}
    is_under_two = len({name for name, _ in pairs}) < len(pairs)
    return is_under_two or (bool(pairs) and all(names_a_workload(case) for _, case in pairs))


def _is_whole_result(text: str, user_columns: Mapping[str, Column]) -> bool:
    """Whether all its words are a declared result. "fsync p99" may be a case beside "async p99"."""
    title = read_title(text, user_columns)
    is_ours_of_io = title.name in columns.RESULTS and not is_of_flush(title.name)
    return title.is_result and (is_ours_of_io or title.name in user_columns)


def _split_title(text: str, user_columns: Mapping[str, Column]) -> Head:
    if _is_whole_result(text, user_columns) or not (parts := split_case(text)):
        return Head(text)
    result, case = parts
    has_unit = read_title(result, {}).scale is not None
    is_result = has_unit or read_title(text, user_columns).is_result
    # Reads and writes may have been one run, so they are no cases.
    if is_result and is_case(case) and not _DIRECTION.fullmatch(case):
        return Head(result, case)
    return Head(text)


def _of_stack(stack: list[str], user_columns: Mapping[str, Column]) -> Head:
    """The topmost result is the title, with any statistic or unit below it. The rest is a case."""
    if not stack:
        return Head("")
    titles = [read_title(text, user_columns) for text in stack]
    lowest = len(stack) - 1
    top = next((level for level, title in enumerate(titles) if is_ours(title)), lowest)
    if top < lowest and names_a_factor(titles[lowest]):
        return Head(stack[lowest])  # "QD", which "IOPS" only seems to span.
    text, case_words = stack[top], stack[:top]
    for below in stack[top + 1 :]:
        if is_statistic(below):
            text = f"{below} {text}"
        elif is_unit(below):
            text = f"{text} ({below.strip('()[]')})"
        elif is_ours(read_title(below, {})):
            text = below  # As "IOPS" under "Throughput".
        else:
            case_words.append(below)
    return Head(text, " ".join(case_words))
