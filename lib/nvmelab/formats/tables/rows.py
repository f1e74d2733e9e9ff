"""Turns the cells of one line into a row of values, once the titles are settled."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from nvmelab.formats.tables.cells import is_unknown, read_decimal, split_amount
from nvmelab.formats.tables.roles import NUMBERED
from nvmelab.formats.tables.scales import ONE, scale_of
from nvmelab.formats.tables.spreadsheet import unguard_cell
from nvmelab.formats.tables.table import Table
from nvmelab.formats.tables.titles import CORES, Title
from nvmelab.formats.tables.workloads import read_choice, read_workload
from nvmelab.formats.values import NUMERIC, column_name, stated_value
from nvmelab.model import columns
from nvmelab.model.columns import Column, Row
from nvmelab.model.errors import InputError
from nvmelab.stats.intervals import rounding_interval


def holds_numbers(title: Title, table: Table) -> bool:
    if title.is_result or title.name in NUMERIC or title.name in CORES:
        return True
    stem, _, end = title.name.rpartition("_")
    return end in ("low", "high") and table.place_of(stem) in table.result_places


class Unreadable(NamedTuple):
    """A result's cell that is no number, such as ">20000" or "failed"."""

    line: int
    name: str
    cell: str


class RowReader:
    """A result gets the interval of its printed digits, unless the table has columns for one."""

    def __init__(self, table: Table, mark: str, user_columns: Mapping[str, Column]) -> None:
        self._table, self._mark, self._user_columns = table, mark, user_columns
        self._is_export = table.is_export
        self._names = {title.name for title in table.titles}
        self._numeric = {title.name for title in table.titles if holds_numbers(title, table)}
        self._results = [title.name for title in table.titles if title.is_result]
        self.unreadable: list[Unreadable] = []

    def read_all(self) -> dict[int, Row]:
        rows = {}
        for line, cells in self._table.rows:
            try:
                rows[line] = self._read(line, cells)
            except InputError as error:
                where = self._table.where(line)
                raise InputError(f"{where}: {str(error).rstrip('.')}") from None
        return rows

    def has_result(self, row: Row) -> bool:
        """Bounds count, even with no value between them."""
        return any(name in row or f"{name}_low" in row for name in self._results)

    def _read(self, line: int, cells: list[str]) -> Row:
        row: Row = {}
        described: Row = {}
        for title, cell in zip(self._table.titles, cells, strict=True):
            name = title.name
            if title.is_result and name not in columns.STANDARD:
                row.setdefault(f"{name}_interval", None)  # This shows it to be a result.
            if not name or not cell:
                continue
            if name in self._numeric:
                row |= {} if is_unknown(cell) else self._amount(line, title, cell)
            elif name == "pattern" and not self._is_export and (workload := read_workload(cell)):
                described = workload
            else:
                row |= self._text(name, cell)
        for name, value in described.items():
            if row.setdefault(name, value) != value:
                raise InputError(f"its workload says that {name} is {value:g}, not {row[name]:g}")
        _check_intervals(row, self._results)
        return self._table.stated | row

    def _text(self, name: str, cell: str) -> Row:
        # "null" is a backing, and "none" may be a value of the user's own.
        if name in columns.TEXT and name != "backing" and not self._is_export and is_unknown(cell):
            return {}
        if self._mark == "," and name not in columns.TEXT and re.fullmatch(r"\d+,\d+", cell):
            cell = cell.replace(",", ".")
        return {name: stated_value(name, read_choice(name, unguard_cell(cell)))}

    def _amount(self, line: int, title: Title, cell: str) -> Row:
        name = title.name
        if name == "repeat" and (numbered := NUMBERED.fullmatch(cell)):
            return {name: stated_value(name, numbered[1])}
        amount = split_amount(cell)
        number, scale = read_decimal(amount.digits, self._mark), self._scale(title, amount.unit)
        margin = read_decimal(amount.margin or "0", self._mark)
        if number is None or scale is None or margin is None or (amount.sign and name in NUMERIC):
            if name in CORES:
                return {name: cell}
            if title.is_result and not self._is_export:
                self.unreadable.append(Unreadable(line, name, cell))
                return {}
            raise InputError(f"{name} is '{cell}', which is not a number")
        if name == "read_pct" and 0 < number < 1 and not amount.unit:
            raise InputError(f"read_pct is {cell}; write {number:.0%} or {cell}%, whichever it is")
        factor = -scale if amount.sign else scale
        row = {name: stated_value(name, float(number * factor))}
        if title.is_result and not {f"{name}_low", f"{name}_interval"} & self._names:
            if margin:
                ends = [number - margin, number + margin]
            else:
                ends = [Decimal(repr(end)) for end in rounding_interval(number)[1:]]
            row[f"{name}_low"], row[f"{name}_high"] = sorted(float(end * factor) for end in ends)
            row[f"{name}_interval"] = "bounds" if margin else "rounding"
        return row

    def _scale(self, title: Title, unit: str) -> Decimal | None:
        """A cell's own unit counts, and else its title's."""
        if not unit:
            return title.scale
        ours = columns.column(title.name, self._user_columns).unit
        repeats_title = column_name(unit).removesuffix("s") in title.name.removesuffix("s").split(
            "_"
        )
        is_own_share = unit == "%" and title.name not in columns.STANDARD
        if unit == ours or (not ours and (repeats_title or is_own_share)):  # As in "4 jobs".
            return ONE
        return scale_of(unit, ours, title.base)


def _check_intervals(row: Row, results: list[str]) -> None:
    for name in {*results, *columns.RESULTS}:
        low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
        if low is None and high is None:
            continue
        if low is None or high is None or not low <= row.get(name, low) <= high:
            raise InputError(f"{name} does not lie between {name}_low and {name}_high")
        row[f"{name}_interval"] = row.get(f"{name}_interval") or "bounds"
