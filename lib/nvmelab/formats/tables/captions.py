"""Factors from what stands above a table or its columns: headings, captions and cases."""

import re

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cases import split_case
from nvmelab.formats.tables.cells import RUN
from nvmelab.formats.tables.layout import NUMBERED_CAPTION
from nvmelab.formats.tables.table import Table
from nvmelab.formats.tables.workloads import read_stacks, split_workload
from nvmelab.formats.values import stated_value
from nvmelab.model.columns import Row
from nvmelab.model.finding import Finding

_COUNTS = {
    "repeat": RUN,
    "jobs": re.compile(r"\b(?:(\d{1,6}) jobs?|(?:num)?jobs ?[=:] ?(\d{1,6}))\b", re.IGNORECASE),
    "iodepth": re.compile(r"\biodepth ?[=:]? ?(\d{1,6})\b", re.IGNORECASE),
}
_DIRECTION = re.compile(r"(?:(.*)[ _-])?(read|write)s?", re.IGNORECASE)


def state_factors(tables: list[Table]) -> list[Finding]:
    """Fills in each table's `stated`. Its own columns count for more."""
    has_sheets = len({table.sheet for table in tables}) > 1
    has_captions = len({(table.caption, table.headings) for table in tables}) > 1
    shared = [text for text in tables[0].headings if all(text in each.headings for each in tables)]
    headings = [[text for text in table.headings if text not in shared] for table in tables]
    by_heading = _read_names([list(map(_without_result, each)) for each in headings], "heading")
    by_case = _read_names([[table.case] if table.case else [] for table in tables], "case")
    findings = []
    for table, of_heading, of_case in zip(tables, by_heading, by_case, strict=True):
        if table.is_export:
            continue
        above: Row = {}
        for text in shared:
            above |= workload if "pattern" in (workload := split_workload(text)[0]) else {}
        context = {"sheet": table.sheet} if has_sheets else {}
        number = NUMBERED_CAPTION.match(table.caption)
        if table.caption and (number or has_captions):
            above |= split_workload(table.caption)[0] | read_stacks(table.caption)
            context["label"] = number[0] if number else table.caption
        above = _not_in_columns(above | of_heading, table)
        of_case = _not_in_columns(of_case, table)
        table.stated = context | above | of_case
        titles = " / ".join(dict.fromkeys(filter(None, (*table.headings, table.caption))))
        findings += _note(titles, above) + _note(table.case, of_case)
    return findings


def _without_result(heading: str) -> str:
    """ "Random read IOPS" and "Random read latency" are the same case."""
    parts = split_case(heading)
    return re.sub(r"(?:^| )by .*", "", parts[1]) if parts else heading


def _read_names(names: list[list[str]], factor: str) -> list[Row]:
    """Words that we do not know become the values of `factor`, if they differ between tables."""
    rows: list[Row] = []
    others, stacks = [], []
    for texts in names:
        row, rest = _read_name(texts)
        stacks.append(read_stacks(", ".join(texts)))
        others.append(rest)
        rows.append(row | stacks[-1])
    directions = [each for each in map(_DIRECTION.fullmatch, others) if each]
    if len(directions) == len(others) and len({each[2].lower() for each in directions}) > 1:
        others = [(each[1] or "").strip(" ,") for each in directions]
        for row, direction in zip(rows, directions, strict=True):
            row["operation"] = direction[2].lower()
    different = len({text.casefold() for text in others})
    if different > (len(set(map(str, stacks))) if all(stacks) else 1):
        for row, text in zip(rows, others, strict=True):
            row |= {factor: stated_value(factor, text)} if text else {}
    return rows


def _read_name(texts: list[str]) -> tuple[Row, str]:
    """What nested headings state, and their other words."""
    row: Row = {}
    others = []
    for text in texts:
        rest = text
        for name, words in _COUNTS.items():
            if count := words.search(rest):
                row[name] = float(count[count.lastindex or 0])
                rest = words.sub("", rest).strip(" ,:_-()")
        workload, rest = split_workload(rest)
        row |= workload
        others.append(rest)
    rest = ", ".join(filter(None, others))
    if "pattern" in row:
        return row, rest
    workload, rest = split_workload(rest)  # As "Read" below "Sequential".
    return workload | row, rest


def _not_in_columns(factors: Row, table: Table) -> Row:
    given = {title.name for title in table.titles}
    given |= {"read_pct"} if "pattern" in given else set()
    # A column of the user's own keeps its name.
    renamed = {name: f"{name}_2" for name in ("heading", "case", "operation") if name in given}
    factors = {renamed.get(name, name): value for name, value in factors.items()}
    return {name: value for name, value in factors.items() if name not in given}


def _note(text: str, factors: Row) -> list[Finding]:
    if not factors.keys() - {"heading", "case", "repeat"}:
        return []
    listed = ", ".join(f"{name} {value}".removesuffix(".0") for name, value in factors.items())
    return [remark("note", "column-name", f"'{text}' is read as {listed}.")]
