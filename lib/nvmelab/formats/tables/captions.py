"""Factors from what stands above a table or its columns: headings, captions and cases."""

import re

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cases import split_case
from nvmelab.formats.tables.cells import RUN
from nvmelab.formats.tables.layout import NUMBERED_CAPTION
from nvmelab.formats.tables.table import Table
from nvmelab.formats.tables.workloads import names_a_workload, read_stacks, split_workload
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
    # A heading above all the tables tells none apart, but may state their workload.
    shared = [text for text in tables[0].headings if all(text in each.headings for each in tables)]
    of_all: Row = {}
    for text in filter(names_a_workload, shared):
        of_all |= split_workload(text)[0]
    headings = [
        [_without_result(text) for text in table.headings if text not in shared] for table in tables
    ]
    by_heading = _read_names(headings, "heading")
    by_case = _read_names([[table.case] if table.case else [] for table in tables], "case")
    findings = []
    for table, of_heading, of_case in zip(tables, by_heading, by_case, strict=True):
        if table.is_export:
            continue
        context = {"sheet": table.sheet} if has_sheets else {}
        of_caption: Row = {}
        number = NUMBERED_CAPTION.match(table.caption)
        if table.caption and (number or has_captions):
            of_caption = split_workload(table.caption)[0] | read_stacks(table.caption)
            context["label"] = number[0] if number else table.caption
        above = _not_in_columns(of_all | of_caption | of_heading, table)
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
    stacks = [read_stacks(", ".join(texts)) for texts in names]
    rows, other_words = [], []
    for texts, stack in zip(names, stacks, strict=True):
        row, rest = _read_name(texts)
        rows.append(row | stack)
        other_words.append(rest)
    other_words = _take_operations(other_words, rows)
    # "SPDK target" and "kernel target" need no further factor, as their stacks tell them apart.
    told_apart = len(set(map(str, stacks))) if all(stacks) else 1
    if len({text.casefold() for text in other_words}) > told_apart:
        for row, text in zip(rows, other_words, strict=True):
            if text:
                row[factor] = stated_value(factor, text)
    return rows


def _take_operations(texts: list[str], rows: list[Row]) -> list[str]:
    """If all end in "read" or "write", and both occur, that is each row's `operation`."""
    matches = [each for each in map(_DIRECTION.fullmatch, texts) if each]
    if len(matches) < len(texts) or len({each[2].lower() for each in matches}) < 2:
        return texts
    for row, match in zip(rows, matches, strict=True):
        row["operation"] = match[2].lower()
    return [(match[1] or "").strip(" ,") for match in matches]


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
    if "pattern" in given:
        given.add("read_pct")
    # A column of the user's own keeps its name.
    renamed = {name: f"{name}_2" for name in ("heading", "case", "operation") if name in given}
    factors = {renamed.get(name, name): value for name, value in factors.items()}
    return {name: value for name, value in factors.items() if name not in given}


def _note(text: str, factors: Row) -> list[Finding]:
    if not factors.keys() - {"heading", "case", "repeat"}:
        return []
    listed = ", ".join(f"{name} {value}".removesuffix(".0") for name, value in factors.items())
    return [remark("note", "column-name", f"'{text}' is read as {listed}.")]
