"""Rows of results from the tables that people keep, whatever file they came in."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from nvmelab.formats.records import remark
from nvmelab.formats.tables import blanks, captions, counting, measured, remarks, roles
from nvmelab.formats.tables.decimals import decimal_mark
from nvmelab.formats.tables.rows import RowReader
from nvmelab.formats.tables.struck import find_struck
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
    declared: tuple[Column, ...] = ()  # The columns that it shows to be results or context.
    in_prose: bool = False


def read_tables(
    tables: list[Table], user_columns: Mapping[str, Column], *, points_may_group: bool = False
) -> TypedTable:
    """All the tables of one file, which share a decimal mark and are told apart by their titles."""
    tables = [table for table in tables if table.rows]
    if not tables:
        raise InputError("the table has no rows below its header")
    findings = _settle_columns(tables, user_columns)
    typed = [table for table in tables if not table.is_export]
    mark, notes = decimal_mark(tables, points_may_group)
    findings += notes
    for table in typed:
        findings += counting.settle_units(table, mark)
        findings += roles.keep_unitless_apart(table)
        findings += remarks.remarks_on_titles(table)

    context = (title.name for table in typed for title in table.titles if title.is_context)
    declared = {name: Column(name, "context", text=True) for name in context}
    declared |= roles.own_results(typed, user_columns)
    all_columns = {**user_columns, **declared}
    read, causes = [], []
    for table in tables:
        reader = RowReader(table, mark, all_columns)
        rows = reader.read_all()
        if table.is_export or any(map(reader.has_result, rows.values())):
            read.append((table, rows))
            findings += remarks.remarks_on_lines(table, reader.unreadable)
        else:
            causes.append(remarks.why_no_result(table, reader.unreadable))
    if not read:
        raise InputError(causes[0])
    for cause in causes:
        findings.append(remark("warning", "column-name", f"A table is left out: {cause}."))
    return TypedTable(
        _join(read, all_columns), list(dict.fromkeys(findings)), tuple(declared.values())
    )


def _settle_columns(tables: list[Table], user_columns: Mapping[str, Column]) -> list[Finding]:
    """Decides which columns are factors and results, and completes each row's factors."""
    typed = [table for table in tables if not table.is_export]
    for table in typed:
        blanks.fill_merged(table)
    findings = [each for table in tables for each in roles.read_titles(table, user_columns)]
    findings += captions.state_factors(tables)
    roles.unify_spellings(typed)
    for table in typed:
        struck, notes = find_struck(table)
        findings += notes + blanks.fill_down(table) + blanks.number_repeats(table)
        table.rows = [row for row in table.rows if row.number not in struck]
    return findings + list(measured.find_measured(typed, user_columns))


def _join(
    read: list[tuple[Table, dict[int, Row]]], user_columns: Mapping[str, Column]
) -> dict[Place, Row]:
    """Where one table gives a point's IOPS and another its latency, they make one row."""
    joined: dict[Place, Row] = {}
    # By its factors: the latest row, and the results that its tables have columns for.
    latest: dict[Hashable, tuple[Row, set[str]]] = {}
    for table, rows in read:
        results = {title.name for title in table.titles if title.is_result}
        for line, row in rows.items():
            factors = _factors(row, user_columns) if len(read) > 1 else None
            if factors and factors in latest and not latest[factors][1] & results:
                earlier, given = latest[factors]
                earlier |= {name: value for name, value in row.items() if name not in earlier}
                latest[factors] = earlier, given | results
            else:
                joined[f"{line} {table.part}" if table.part else line] = row
                latest[factors] = row, results
    return joined


def _factors(row: Row, user_columns: Mapping[str, Column]) -> frozenset[tuple[str, object]]:
    names = [*columns.factors_among(row, user_columns), "repeat", "experiment", "point"]
    return frozenset((name, row[name]) for name in names if name in row)
