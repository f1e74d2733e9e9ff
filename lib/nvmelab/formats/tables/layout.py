"""Finds the tables among rows of cells: their titles, headers and rows of data."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from nvmelab.formats.tables.asides import is_aside
from nvmelab.formats.tables.cells import clean, counts_up, is_label, is_outcome
from nvmelab.formats.tables.headers import Header, header_at
from nvmelab.formats.tables.scales import is_unit
from nvmelab.formats.tables.table import Line, Table
from nvmelab.formats.tables.titles import names_a_factor, read_title
from nvmelab.formats.tables.turned import turned_at
from nvmelab.formats.tables.wide import split_cases
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError

NUMBERED_CAPTION = re.compile(r"table \d+", re.IGNORECASE)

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
        block = None
        if header := header_at(lines, at, caption, user_columns):
            # Among the rows of a wider table, a lone "IOPS" is a remark.
            is_remark = latest and len(lines[at].filled) == 1 and len(latest.header.heads) > 1
            block = None if is_remark else Block(header, [])
        elif caption or _may_begin_turned(lines, at, latest):
            turned, end = turned_at(lines, at, user_columns)
            block = Block(Header(at, end, []), turned) if turned else None
        if block:
            yield block
            latest = block
        at = block.header.end if block else at + 1


def _may_begin_turned(lines: list[Line], at: int, latest: Block | None) -> bool:
    """Without a caption, a table with a row for each result never begins among another's rows."""
    if latest:
        return bool(latest.turned)
    return at < _MAX_PREAMBLE or _follows_gap(lines, at)


def _follows_gap(lines: list[Line], at: int) -> bool:
    return at > 0 and lines[at - 1].number + 1 < lines[at].number


def tables_in(
    raw: list[Line], user_columns: Mapping[str, Column], caption: str = "", first: int = 0
) -> list[Table]:
    """`first` is the number of the line before which no table begins."""
    lines = cleaned(raw)
    if above := [line for line in lines if line.number < first]:
        caption = _title_in(above[-1]) or caption
    lines = lines[len(above) :]
    blocks = list(blocks_in(lines, user_columns, caption))
    tables: list[Table] = []
    for (header, turned), following in zip(blocks, [*blocks[1:], None], strict=False):
        body = lines[header.end : following.header.start if following else None]
        if header.start:
            caption = _title_in(lines[header.start - 1]) or caption
        headings = (caption,) if is_title(caption) else ()
        if turned:
            tables += (replace(each, caption=caption, headings=headings) for each in turned)
            tables[-1].skipped = [line.number for line in body if len(line.filled) > 1]
            continue
        titles = [read_title(text, user_columns) for text in header.texts]
        table = Table(header.texts, titles=titles, caption=caption, headings=headings)
        if table.is_export:
            body = _as_written(body, raw)
        elif following and body and len(titles) > 1 and _title_in(body[-1]):
            body.pop()  # The title of the next table.
        for section in _sections(table, body):
            tables += split_cases(section, [head.case for head in header.heads])
    _lift_corner_titles(tables, user_columns)
    return tables


def _as_written(lines: list[Line], raw: list[Line]) -> list[Line]:
    cells = dict(raw)
    return [Line(number, [cell.strip() for cell in cells[number]]) for number, _ in lines]


def _title_in(line: Line) -> str:
    """The text of a line that has one cell, and no number in it."""
    first, *others = line.filled
    return first.strip("*#=-[]: ") if not others and is_label(first) else ""


def _sections(table: Table, body: list[Line]) -> list[Table]:
    """A table for each title that stands among the rows, if the first rows have a title too.

    Where that one is above the header, a later one must follow an empty line.
    """
    sections = [table]
    for at, line in enumerate(body):
        section = sections[-1]
        if not is_aside(line, section):
            _refuse_stray_header(line, section, _follows_gap(body, at))
            _add_row(section, line)
            continue
        text = _title_in(line)
        is_titled_alike = not table.rows or (table.headings and _follows_gap(body, at))
        if is_title(text) and line is not body[-1] and is_titled_alike:
            outer = () if table.rows else table.headings
            sections.append(
                Table(table.texts, titles=table.titles, caption=text, headings=(*outer, text))
            )
        else:
            section.skipped.append(line.number)
    return sections


def _refuse_stray_header(line: Line, table: Table, follows_gap: bool) -> None:
    """Taken for a row, it would leave the numbers below it under the wrong titles or units."""
    if not all(map(is_label, line.filled)):
        return
    words = [cell for cell in map(line.cell, table.result_places) if not is_outcome(cell)]
    repeats_a_title = any(cell in table.texts for cell in line.filled)
    if words and (follows_gap or repeats_a_title or any(map(is_unit, words))):
        raise InputError(
            f"line {line.number} looks like a header, and its '{words[0]}' does not fit the one "
            "above; name each result with its unit, as in 'Latency (us)'"
        )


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


def _lift_corner_titles(tables: list[Table], user_columns: Mapping[str, Column]) -> None:
    """In "local,IOPS" and then "remote,IOPS", the header's corner is the title of its table.

    It is if its column is empty. It is also if the headers differ in nothing else, unless each
    has numbers of its own below it, as "threads" and "stripes" would.
    """
    by_place = zip(*(table.texts for table in tables), strict=False)
    differing = [place for place, texts in enumerate(by_place) if len(set(texts)) > 1]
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
