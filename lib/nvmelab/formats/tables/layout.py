"""Finds the tables among rows of cells: their captions, titles and rows of data."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nvmelab.formats.tables.decimals import read_decimal
from nvmelab.formats.tables.titles import Title, read_title, scale_of
from nvmelab.formats.values import column_name
from nvmelab.model import columns
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError

_SUMMARY = re.compile(r"(?:grand |sub)?totals?:?|sum:?|average:?|avg\.?|mean:?", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"[-+]?[\d.,\s]+")
_MAX_TITLE = 80
_SIDES = {f"{side}_iops": Title(f"iops_{side}", True) for side in ("read", "write")}


class Line(NamedTuple):
    number: int
    cells: list[str]


@dataclass
class Table:
    texts: list[str]  # The titles as they were written.
    titles: list[Title]
    caption: str = ""
    sheet: str = ""
    rows: list[Line] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)

    @property
    def is_export(self) -> bool:
        """Whether nvmelab wrote it, so that every name and value is meant as it stands."""
        return set(columns.IDENTITY) <= set(self.texts)


def known_titles(cells: list[str], user_columns: Mapping[str, Column]) -> int:
    """How many cells name a column that we know. None do unless the row can be a header."""
    if any(len(cell) > _MAX_TITLE or _BARE_NUMBER.fullmatch(cell) for cell in cells if cell):
        return 0
    titles = [read_title(cell, user_columns) for cell in cells if cell.strip()]
    known = [columns.column(title.name, user_columns) for title in titles]
    results = sum(each.role == "result" or each.name in _SIDES for each in known)
    factors = sum(each.name in columns.STANDARD and each.role != "result" for each in known)
    if not results and factors:
        results = sum(title.is_result for title in titles)
    return results and results + factors


def tables_in(
    lines: Iterable[Line], user_columns: Mapping[str, Column], first: int = 0
) -> list[Table]:
    """`first` is the line of the first header, where that is known."""
    tables: list[Table] = []
    caption = ""
    for number, raw in lines:
        row = [cell.strip() for cell in raw]
        filled = list(filter(None, row))
        if not filled:
            continue
        if number == first or (
            number > first and len(filled) > 1 and known_titles(row, user_columns)
        ):
            # A row of units, such as ",,IOPS,µs", belongs to the titles above it.
            if not (
                tables
                and not tables[-1].rows
                and _take_units(tables[-1], number, row, user_columns)
            ):
                tables.append(_table(row, user_columns, caption))
                caption = ""
        elif tables and not tables[-1].rows and _take_units(tables[-1], number, row, user_columns):
            continue
        elif not tables or _is_remark(row, tables[-1]):
            caption = filled[0].strip("*# ") if len(filled) == 1 else caption
            if tables:
                tables[-1].skipped.append(number)
        else:
            _add_row(tables[-1], number, row)
            caption = ""
    return tables


def fill_down(table: Table) -> list[int]:
    """Merged cells are saved as empty ones. Fills them if only that tells all rows apart."""
    places = [
        place for place, title in enumerate(table.titles) if title.name and not title.is_result
    ]
    if table.is_export or not places or all(row[0] for _, row in table.rows):
        return []
    filled: list[Line] = []
    for number, row in table.rows:
        blank = next(place for place, cell in enumerate(row) if cell)
        if blank and (not filled or places[:blank] != list(range(blank))):
            return []
        filled.append(Line(number, (filled[-1].cells[:blank] if blank else []) + row[blank:]))

    def distinct(lines: list[Line]) -> int:
        return len({tuple(row[place] for place in places if place < len(row)) for _, row in lines})

    if not distinct(table.rows) < distinct(filled) == len(filled):
        return []
    changed = [new.number for old, new in zip(table.rows, filled, strict=True) if old != new]
    table.rows = filled
    return changed


def _table(texts: list[str], user_columns: Mapping[str, Column], caption: str) -> Table:
    table = Table(texts, [read_title(text, user_columns) for text in texts], caption)
    names = [column_name(text) for text in texts]
    results = columns.results_among(names, user_columns)
    plain = {f"{name}{part}" for name in results for part in columns.INTERVAL_PARTS}
    meant = [title.name for title in table.titles]
    for place, (name, title) in enumerate(zip(names, table.titles, strict=True)):
        # Beside "queue_depth", a column "qd" is something else.
        is_taken = title.name != name and not title.is_result and meant.count(title.name) > 1
        if table.is_export or is_taken or name in plain or f"{name}_interval" in names:
            table.titles[place] = Title(name, name in results)
    if not table.is_export and "iops" not in meant:
        # Nothing says whether the reads and the writes were one run, so they are not added.
        table.titles = [_SIDES.get(title.name, title) for title in table.titles]
    return table


def _add_row(table: Table, number: int, row: list[str]) -> None:
    width = max(place for place, title in enumerate(table.titles, start=1) if title.name)
    if any(row[width:]) or len(row) > len(table.titles) + 1:
        raise InputError(
            f"line {number} has more cells than the header; a decimal comma or a comma in "
            "text needs quotes"
        )
    if len(row) < width:
        table.short.append(number)
    table.rows.append(Line(number, row))


def _is_remark(row: list[str], table: Table) -> bool:
    if table.is_export and len(row) == len(table.titles):
        return False
    first, *others = filter(None, row)
    results = [cell for title, cell in zip(table.titles, row, strict=False) if title.is_result]
    if first.startswith("#") and first.lower() != "#n/a":
        # "#1" may name a drive. A row that was commented out has the mark before a number of ours.
        title = table.titles[min(row.index(first), len(table.titles) - 1)]
        is_label = not title.is_result and (
            title.name not in columns.STANDARD or title.name in ("label", "repeat", "experiment")
        )
        return not (is_label and any(cell[:1].isdigit() for cell in results))
    runs = [cell for title, cell in zip(table.titles, row, strict=False) if title.name == "repeat"]
    if any(map(_SUMMARY.fullmatch, (first, *runs))) or not "".join(row).strip("-–—=:"):
        return True
    words = len(first.split()) > 1 and read_decimal(first, ".") is None
    alone = len(table.titles) > 1 and not others and not first[0].isdigit()
    return alone and (words or not any(results))


def _take_units(
    table: Table, number: int, row: list[str], user_columns: Mapping[str, Column]
) -> bool:
    """A row of units completes the titles that have none, and must agree with the others."""
    if any(char.isdigit() for cell in row for char in cell):
        return False
    titles, given = table.titles.copy(), False
    for place, (title, cell) in enumerate(zip(table.titles, row, strict=False)):
        if title.is_result and (unit := cell.strip("()[]")):
            ours = columns.column(title.name, user_columns).unit
            scale, given = scale_of(unit, ours), True
            if title.name not in columns.STANDARD and not ours:
                continue
            if scale is None or (title.scale not in (None, scale) and (ours or title.unit)):
                return False
            titles[place] = title._replace(scale=scale, unit=unit if scale != title.scale else "")
    if given:
        table.titles = titles
        table.skipped.append(number)
    return given
