"""Finds the tables among rows of cells: their titles, headers and rows of data."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from nvmelab.formats.tables.cells import clean, counts_up, is_label, is_unknown
from nvmelab.formats.tables.headers import Header, header_at
from nvmelab.formats.tables.table import Line, Table
from nvmelab.formats.tables.titles import Title, names_a_factor, read_title
from nvmelab.formats.tables.turned import turned_at
from nvmelab.formats.tables.wide import split_cases
from nvmelab.model import columns
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError

NUMBERED_CAPTION = re.compile(r"table \d+", re.IGNORECASE)

_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|average|avg|(?:geo)?mean|std\.? ?dev|stdev)[.:]?", re.IGNORECASE
)
_STATISTIC_OF_RUNS = re.compile(r"median|min|max|sd|cv", re.IGNORECASE)
_RULE = re.compile(r"[-–—=:+*_ ]*|(?:```|~~~)\w*")
_MAX_TITLE_WORDS = 8
_MAX_PREAMBLE = 5


class Block(NamedTuple):
    """Where a table begins."""

    header: Header
    turned: list[Table]  # All of it, if it has a row for each result.


def cleaned(lines: Iterable[Line]) -> list[Line]:
    """Without those that are empty, or only drawn."""
    lines = (Line(number, list(map(clean, cells))) for number, cells in lines)
    return [line for line in lines if not _RULE.fullmatch("".join(line.filled))]


def is_title(text: str) -> bool:
    """Whether a line of text names what follows it, and is no sentence or numbered caption."""
    is_short = 0 < len(text.split()) <= _MAX_TITLE_WORDS
    return is_short and not text.endswith(".") and not NUMBERED_CAPTION.match(text)


def blocks_in(
    lines: list[Line], user_columns: Mapping[str, Column], caption: str = ""
) -> Iterator[Block]:
    """Of cleaned lines. `caption` is what stands above them all."""
    at, latest = 0, None
    while at < len(lines):
        if at:
            caption = _title_in(lines[at - 1])
        header, turned = header_at(lines, at, caption, user_columns), list[Table]()
        if header and latest and len(lines[at].filled) == 1 and len(latest.header.texts) > 1:
            header = None  # A remark, above a row that has one cell.
        follows_gap = not at or lines[at - 1].number + 1 < lines[at].number
        can_begin = caption or (latest.turned if latest else follows_gap or at < _MAX_PREAMBLE)
        if not header and can_begin:
            turned, end = turned_at(lines, at, user_columns)
            header = Header(at, end, [], []) if turned else None
        if header:
            yield (latest := Block(header, turned))
        at = header.end if header else at + 1


def tables_in(
    raw: list[Line], user_columns: Mapping[str, Column], caption: str = "", first: int = 0
) -> list[Table]:
    """`first` is the number of the line before which no table begins."""
    lines = cleaned(raw)
    above = [line for line in lines if line.number < first][-1:]
    lines = [line for line in lines if line.number >= first]
    if above:
        caption = _title_in(above[0]) or caption
    blocks = list(blocks_in(lines, user_columns, caption))
    as_written = dict(raw)
    tables: list[Table] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        start, end, texts, cases = block.header
        body = lines[end : following.header.start if following else None]
        if start:
            caption = _title_in(lines[start - 1]) or caption
        table = Table(texts, caption=caption, headings=(caption,) if is_title(caption) else ())
        if block.turned:
            tables += (
                replace(each, caption=caption, headings=table.headings) for each in block.turned
            )
            tables[-1].skipped = [line.number for line in body if len(line.filled) > 1]
            continue
        if table.is_export:
            body = [Line(n, [cell.strip() for cell in as_written[n]]) for n, _ in body]
        elif following and body and len(texts) > 1 and _title_in(body[-1]):
            body.pop()  # The title of the next table.
        for section in _sections(table, body, user_columns):
            tables += split_cases(section, cases, user_columns)
    _lift_corner_titles(tables, user_columns)
    return tables


def _title_in(line: Line) -> str:
    """The text of a line that has one cell, and no number in it."""
    first, *others = line.filled
    return first.strip("*#=-[]: ") if not others and is_label(first) else ""


def _sections(table: Table, body: list[Line], user_columns: Mapping[str, Column]) -> list[Table]:
    """A table for each title that stands among the rows, if the first rows have a title too.

    Where that one is above the header, a later one must follow an empty line.
    """
    titles = [read_title(text, user_columns) for text in table.texts]
    sections = [table]
    numbers = {line.number for line in body}
    for line in body:
        if not _is_remark(line, table, titles):
            _add_row(sections[-1], line)
            continue
        text = _title_in(line)
        is_like_first = table.headings and line.number - 1 not in numbers
        if is_title(text) and line is not body[-1] and (not table.rows or is_like_first):
            outer = () if table.rows else table.headings
            sections.append(Table(table.texts, caption=text, headings=(*outer, text)))
        else:
            sections[-1].skipped.append(line.number)
    return sections


def _add_row(table: Table, line: Line) -> None:
    width = max(place for place, text in enumerate(table.texts, start=1) if text)
    if any(line.cells[width:]) or len(line.cells) > len(table.texts) + 1:
        raise InputError(
            f"line {line.number} has more cells than the header; a decimal comma or a comma in "
            "text needs quotes"
        )
    if len(line.cells) < width:
        table.short.append(line.number)
    table.rows.append(Line(line.number, [line.cell(at) for at in range(len(table.texts))]))


def _is_remark(line: Line, table: Table, titles: list[Title]) -> bool:
    """Whether it is a comment, a total or a line of text."""
    if len(line.cells) == len(titles) and table.is_export:
        return False
    first, *others = line.filled
    results = [line.cell(at) for at, title in enumerate(titles) if title.is_result]
    if first.startswith("#") and not is_unknown(first):
        # "#1" may name a drive. A row that was commented out has the mark before a number of ours.
        title = titles[min(line.cells.index(first), len(titles) - 1)]
        is_name = not title.is_result and (
            title.name not in columns.STANDARD or title.name in ("label", "repeat", "experiment")
        )
        return not (is_name and any(cell[:1].isdigit() for cell in results))
    runs = [line.cell(at) for at, title in enumerate(titles) if title.name == "repeat"]
    if any(map(_SUMMARY.fullmatch, (first, *runs))) or any(map(_STATISTIC_OF_RUNS.fullmatch, runs)):
        return True
    is_alone = len(titles) > 1 and not others and is_label(first)
    return is_alone and (" " in first or not any(results))


def _lift_corner_titles(tables: list[Table], user_columns: Mapping[str, Column]) -> None:
    """A header's cell is its table's title if its column is empty.

    So is the cell that differs from table to table, unless each has numbers of its own below it.
    """
    by_place = enumerate(zip(*(table.texts for table in tables), strict=False))
    differing = [at for at, texts in by_place if len(set(texts)) > 1]
    place = differing[0] if differing else 0
    is_same_below = len({tuple(table.values(place)) for table in tables}) == 1
    for table in tables:
        corner, values = table.texts[place], table.values(place)
        title = read_title(corner, user_columns)
        if not corner or title.is_result or title.name in user_columns or names_a_factor(title):
            continue
        labels_rows = is_same_below or counts_up(values) or all(map(is_label, values))
        if not values or (len(differing) == 1 and labels_rows):
            table.texts = ["" if at == place else text for at, text in enumerate(table.texts)]
            table.headings, table.caption = (*table.headings, corner), corner
