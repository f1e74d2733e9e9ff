"""Rows of results from the tables that people keep, whatever file they came in."""

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from nvmelab.formats.tables import blanks, captions, counting, measured, remarks, roles
from nvmelab.formats.tables.cells import split_amount
from nvmelab.formats.tables.decimals import decimal_mark
from nvmelab.formats.tables.rows import RowReader, holds_numbers
from nvmelab.formats.tables.table import Table
from nvmelab.model import columns
from nvmelab.model.columns import Column, Row
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding

# A line, counted on through a workbook's sheets. In a wide table the case follows: "3 SPDK".
Place = int | str


class TypedTable(NamedTuple):
    rows: dict[Place, Row]
    findings: list[Finding]
    declared: tuple[Column, ...] = ()  # The results that it shows to be the user's own.
    in_prose: bool = False


def read_tables(
    tables: list[Table], user_columns: Mapping[str, Column], *, points_may_group: bool = False
) -> TypedTable:
    """All the tables of one file, which share a decimal mark and are told apart by their titles."""
    tables = [table for table in tables if table.rows]
    if not tables:
        raise InputError("the table has no rows below its header")
    typed = [table for table in tables if not table.is_export]
    merged = [blanks.fill_merged(table) for table in typed]
    findings = [each for table in tables for each in roles.read_titles(table, user_columns)]
    findings += captions.state_factors(tables)
    roles.unify_spellings(typed)
    for table, lines in zip(typed, merged, strict=True):
        filled, notes = blanks.fill_down(table)
        findings += notes + blanks.number_repeats(table, {*lines, *filled})
    findings += measured.find_measured(typed, user_columns)
    mark = decimal_mark(_numbers(tables), points_may_group, partial(counting.adds_up, typed))
    for table in typed:
        findings += counting.settle_units(table, mark)
        findings += roles.keep_unitless_apart(table)
        findings += remarks.remarks_on_titles(table)
    for table in tables:
        findings += remarks.remarks_on_lines(table)
    declared = roles.own_results(typed, user_columns)
    rows = _rows(tables, mark, {**user_columns, **declared})
    return TypedTable(rows, list(dict.fromkeys(findings)), tuple(declared.values()))


def _numbers(tables: list[Table]) -> Iterator[tuple[int, str]]:
    for table in tables:
        places = [at for at, title in enumerate(table.titles) if holds_numbers(title, table)]
        for line, cells in table.rows:
            yield from ((line, split_amount(cells[at]).digits) for at in places)


def _rows(tables: list[Table], mark: str, user_columns: Mapping[str, Column]) -> dict[Place, Row]:
    """Where one table gives a point's IOPS and another its latency, they make one row."""
    rows: dict[Place, Row] = {}
    earlier: dict[Hashable, tuple[set[str], Row]] = {}
    for table in tables:
        reader = RowReader(table, mark, user_columns)
        results = {title.name for title in table.titles if title.is_result}
        for line, cells in table.rows:
            try:
                row = reader.read(cells)
            except InputError as error:
                where = (
                    f"row {line} of the workbook ({table.sheet})" if table.sheet else f"line {line}"
                )
                raise InputError(f"{where}: {str(error).rstrip('.')}") from None
            factors = _factors(row, user_columns) if len(tables) > 1 else None
            given, twin = earlier.get(factors, (results, row))
            if factors and not given & results:
                twin |= row | twin
                earlier[factors] = given | results, twin
            else:
                rows[f"{line} {table.part}" if table.part else line] = row
                earlier[factors] = results, row
    return rows


def _factors(row: Row, user_columns: Mapping[str, Column]) -> frozenset[tuple[str, object]]:
    names = [*columns.factors_among(row, user_columns), "repeat", "experiment", "point"]
    return frozenset((name, row[name]) for name in names if name in row)
