"""Rows of results from the tables that people keep, whatever file they came in."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple

from nvmelab.formats.records import remark
from nvmelab.formats.tables.decimals import decimal_mark, read_decimal
from nvmelab.formats.tables.layout import Table, fill_down
from nvmelab.formats.tables.spreadsheet import unguard_cell
from nvmelab.formats.tables.titles import ONE, Title, scale_of
from nvmelab.formats.tables.workloads import read_caption, read_choice, read_workload, states_order
from nvmelab.formats.values import NUMERIC, column_name, stated_value
from nvmelab.model import columns
from nvmelab.model.columns import Column, Row
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding
from nvmelab.stats.intervals import rounding_interval

_KNOWN = NUMERIC | columns.TEXT
_UNKNOWN = frozenset({"", "-", "--", "–", "—", "?", "n/a", "na", "#n/a", "nan", "null", "none"})
_COMMENTS = frozenset({"comment", "comments", "note", "notes", "remark", "remarks"})
_BOOKKEEPING = frozenset(
    {"no", "nr", "id", "index", "row", "date", "time", "timestamp", "file", "filename", "file_name"}
)
_CORES = ("cores", "cpu_cores")
# A depth may repeat its title, as "QD32" does.
_AMOUNT = re.compile(r"(?i:qd ?=? ?)?(-?)(.*?[\d.])\s*((?![eE][-+]?\d)(?:[^\W\d_]|%)\D*)?", re.S)
_MARGIN = re.compile(r"(?<=\d) ?(?:±|\+/-) ?(\d[\d.,]*)(?=[^%]*$)")
_NUMBERED = re.compile(r"(?:run|rep|repeat|trial)?\s*#?\s*(\d+)(?:[.,]0{1,2})?", re.IGNORECASE)
_CAPTION = re.compile(r"table \d+", re.IGNORECASE)


class TypedTable(NamedTuple):
    rows: dict[int, Row]  # By line, counted on through a workbook's sheets.
    findings: list[Finding]
    declared: tuple[Column, ...] = ()  # The results that its titles show to be the user's own.
    in_prose: bool = False


def read_tables(
    tables: list[Table], user_columns: Mapping[str, Column], delimiter: str
) -> TypedTable:
    """A result gets the interval of its printed digits, unless the table has columns for one."""
    tables = [table for table in tables if table.rows]
    if not tables:
        raise InputError("the table has no rows below its header")
    findings: list[Finding] = []
    declared: dict[str, Column] = {}
    for table in tables:
        _settle_titles(table, user_columns, declared, findings)
        if filled := fill_down(table):
            message = f"{_lines(filled)}: empty cells at the start are taken as those above them."
            findings.append(remark("note", "merged-cells", message))
    mark = decimal_mark((cell for table in tables for cell in _numbers(table)), delimiter)
    rows = {}
    for table in tables:
        stated = _stated_above(table, tables, findings)
        names = {title.name for title in table.titles}
        for line, cells in table.rows:
            try:
                rows[line] = stated | _row(table, cells, names, mark, user_columns)
            except InputError as error:
                raise InputError(f"{_line(table, line)}: {str(error).rstrip('.')}") from None
        if not table.is_export:
            findings += _title_findings(table, [rows[line] for line, _ in table.rows])
        findings += _layout_findings(table)
    return TypedTable(rows, findings, tuple(declared.values()))


def _line(table: Table, number: int) -> str:
    return f"row {number} of the workbook ({table.sheet})" if table.sheet else f"line {number}"


def _cells(table: Table, place: int) -> list[str]:
    cells = (row[place] for _, row in table.rows if place < len(row))
    return [cell for cell in cells if cell.lower() not in _UNKNOWN]


def _split(cell: str) -> tuple[str, str, str]:
    """The sign, the digits and the unit in "1.2M" or "52 µs"."""
    parts = _AMOUNT.fullmatch(_MARGIN.sub("", cell))
    return (parts[1], parts[2], parts[3] or "") if parts else ("", cell, "")


def _is_number(cell: str) -> bool:
    return any(read_decimal(_split(cell)[1], mark) is not None for mark in ".,")


def _settle_titles(
    table: Table,
    user_columns: Mapping[str, Column],
    declared: dict[str, Column],
    findings: list[Finding],
) -> None:
    """A title means what it seems to only if the cells below it fit."""
    for place, (text, title) in enumerate(zip(table.texts, table.titles, strict=True)):
        name, cells = column_name(text), _cells(table, place)
        if table.is_export:
            continue
        if name in _COMMENTS:
            findings.append(remark("note", "column-name", f"The column '{name}' is left out."))
            title = Title("")
        elif name in _BOOKKEEPING and name not in user_columns and _only_marks_rows(table, place):
            message = f"The column '{text}' is left out, since it would make each row a series."
            findings.append(remark("note", "column-name", message))
            title = Title("")
        elif title.name in columns.CHOICES and _has_other_choices(title.name, cells):
            listed = ", ".join(columns.CHOICES[title.name])
            title = Title(f"{title.name}_name")
            message = f"The column '{text}' has values other than {listed}, so it is {title.name}."
            findings.append(remark("warning", "column-name", message))
        elif name not in (*_KNOWN, *user_columns) and _holds_workloads(table, title, cells):
            title = Title("pattern")
        elif title.name in _CORES and any(re.fullmatch(r"\d+[.,]\d+", cell) for cell in cells):
            title = Title("busy_cores", True)
        elif title.name in _CORES:
            role = re.search(r"(target|initiator) core", table.caption.lower())
            title = Title(f"{role[1]}_cores" if role else title.name)
        elif title.name not in (name, *user_columns) and not _fits(title, cells):
            title = Title(name)
        elif title.scale is None and title.name == "block_kib":
            title = title._replace(scale=ONE / 1024 if _are_bytes(cells) else ONE)
        elif title.scale is None and not all(_split(cell)[2] for cell in cells):
            message = f"The column '{text}' has no unit that is certain, so it is not {title.name}."
            advice = "Put the unit into its title, as in 'Latency (us)' or 'Bandwidth (MiB/s)'."
            findings.append(remark("warning", "column-name", message, advice))
            title = Title(name if name[0].isalpha() else f"p{name}", True)
        if title.is_result and columns.column(title.name, user_columns).role != "result":
            if all(map(_is_number, cells)):
                declared[title.name] = Column(title.name, "result", text)
            else:
                title = Title(name)
        table.titles[place] = title
    meant = [title.name for title in table.titles if title.name]
    if twice := next((name for name in meant if meant.count(name) > 1), None):
        raise InputError(f"the header gives {twice} twice")


def _are_bytes(cells: list[str]) -> bool:
    """Bare block sizes are bytes if all are multiples of 512, also as "4096.0" or "4,096"."""
    readings = ({read_decimal(cell, mark) for mark in ".,"} for cell in cells)
    sizes = [max(filter(None, each)) for each in readings if any(each)]
    return bool(sizes) and all(int(size) == size and int(size) % 512 == 0 for size in sizes)


def _only_marks_rows(table: Table, place: int) -> bool:
    """Whether each row has its own value here, although its other factors tell it apart."""
    factors = [
        at
        for at, title in enumerate(table.titles)
        if title.name and not title.is_result and title.name not in _BOOKKEEPING | _COMMENTS
    ]
    settings = {tuple(row[at] for at in factors if at < len(row)) for _, row in table.rows}
    return 1 < len(set(_cells(table, place))) == len(settings) == len(table.rows)


def _has_other_choices(name: str, cells: list[str]) -> bool:
    """A target may be a host's name, and a transport iSCSI. A slip of the pen is refused later."""
    choices = columns.CHOICES[name]
    others = {read_choice(name, cell).lower() for cell in cells}.difference(choices)
    return any(not get_close_matches(other, choices, 1, 0.7) for other in others)


def _holds_workloads(table: Table, title: Title, cells: list[str]) -> bool:
    """Under a title such as "Test", only words that say random or sequential leave no doubt."""
    if title.is_result or not cells or any(each.name == "pattern" for each in table.titles):
        return False
    return all(states_order(cell) and "pattern" in read_workload(cell) for cell in cells)


def _fits(title: Title, cells: list[str]) -> bool:
    if title.name == "pattern":
        return all(map(read_workload, cells))
    if title.name == "repeat":
        return all(map(_NUMBERED.fullmatch, cells))
    return title.is_result or title.name not in NUMERIC or all(map(_is_number, cells))


def _is_numeric(title: Title, table: Table) -> bool:
    if title.is_result or title.name in NUMERIC or title.name in _CORES:
        return True
    stem, _, end = title.name.rpartition("_")
    return end in ("low", "high") and Title(stem, True) in table.titles


def _numbers(table: Table) -> Iterator[tuple[int, str]]:
    numeric = [_is_numeric(title, table) for title in table.titles]
    for line, cells in table.rows:
        yield from (
            (line, _split(c)[1]) for c, is_one in zip(cells, numeric, strict=False) if is_one
        )


def _stated_above(table: Table, tables: list[Table], findings: list[Finding]) -> Row:
    """What a caption and a sheet's name say of all rows."""
    stated: Row = {"sheet": table.sheet} if len({each.sheet for each in tables}) > 1 else {}
    if not table.caption or not (len(tables) > 1 or _CAPTION.match(table.caption)):
        return stated
    given = {title.name for title in table.titles}
    given |= {"read_pct"} if "pattern" in given else set()
    factors = {
        name: each for name, each in read_caption(table.caption).items() if name not in given
    }
    if factors:
        listed = ", ".join(f"{name} {value}".removesuffix(".0") for name, value in factors.items())
        findings.append(remark("note", "column-name", f"'{table.caption}' is read as {listed}."))
    number = _CAPTION.match(table.caption)
    return stated | factors | {"label": number[0] if number else table.caption}


def _row(
    table: Table, cells: list[str], names: set[str], mark: str, user_columns: Mapping[str, Column]
) -> Row:
    row: Row = {}
    described: Row = {}
    for title, cell in zip(table.titles, cells, strict=False):
        name = title.name
        if title.is_result and name not in columns.STANDARD:
            row.setdefault(f"{name}_interval", None)  # This shows it to be a result.
        if not name or not cell:
            continue
        if _is_numeric(title, table):
            if cell.lower() not in _UNKNOWN:
                row |= _amount(title, cell, mark, names, user_columns)
        elif name == "pattern" and not table.is_export and (workload := read_workload(cell)):
            described = workload
        elif (
            table.is_export
            or name not in columns.TEXT - {"backing"}
            or cell.lower() not in _UNKNOWN
        ):
            if mark == "," and re.fullmatch(r"\d+,\d+", cell) and name not in columns.TEXT:
                cell = cell.replace(",", ".")
            row[name] = stated_value(name, read_choice(name, unguard_cell(cell)))
    for name, value in described.items():
        if row.setdefault(name, value) != value:
            raise InputError(f"its workload says that {name} is {value:g}, not {row[name]:g}")
    _check_intervals(row, [title.name for title in table.titles if title.is_result])
    return row


def _amount(
    title: Title, cell: str, mark: str, names: set[str], user_columns: Mapping[str, Column]
) -> Row:
    name = title.name
    if name == "repeat" and (numbered := _NUMBERED.fullmatch(cell)):
        return {name: stated_value(name, numbered[1])}
    sign, digits, unit = _split(cell)
    number, scale = read_decimal(digits, mark), _scale(title, unit, user_columns)
    margin = read_decimal(given[1], mark) if (given := _MARGIN.search(cell)) else Decimal(0)
    if number is None or scale is None or margin is None or (sign and name in NUMERIC):
        if name in _CORES:
            return {name: cell}
        raise InputError(f"{name} is '{cell}', which is not a number")
    if name == "read_pct" and 0 < number < 1 and not unit:
        raise InputError(f"read_pct is {cell}; write {number:.0%} or {cell}%, whichever it is")
    factor = -scale if sign else scale
    row = {name: stated_value(name, float(number * factor))}
    if title.is_result and not {f"{name}_low", f"{name}_interval"} & names:
        _, low, high = rounding_interval(number)
        ends = (
            (number - margin, number + margin) if margin else map(Decimal, map(repr, (low, high)))
        )
        row[f"{name}_low"], row[f"{name}_high"] = sorted(float(end * factor) for end in ends)
        row[f"{name}_interval"] = "bounds" if margin else "rounding"
    return row


def _scale(title: Title, unit: str, user_columns: Mapping[str, Column]) -> Decimal | None:
    """A cell's own unit counts, and else its title's."""
    if not unit:
        return title.scale
    column = columns.column(title.name, user_columns)
    if column_name(unit).removesuffix("s") in title.name.removesuffix("s").split("_"):
        return ONE if not column.unit else scale_of(unit, column.unit)  # As in "4 jobs".
    return scale_of(unit, column.unit)


def _check_intervals(row: Row, results: list[str]) -> None:
    for name in {*results, *columns.RESULTS}:
        low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
        if low is None and high is None:
            continue
        if low is None or high is None or not low <= row.get(name, low) <= high:
            raise InputError(f"{name} does not lie between {name}_low and {name}_high")
        row[f"{name}_interval"] = row.get(f"{name}_interval") or "bounds"


def _title_findings(table: Table, rows: list[Row]) -> Iterator[Finding]:
    understood = []
    for text, title in zip(table.texts, table.titles, strict=True):
        name = title.name
        if name and name != column_name(text):
            scale = f" × {float(title.scale):.6g}" if title.scale and title.scale != ONE else ""
            understood.append(f"'{text}'{scale} as {name}")
        elif title.is_result and name not in columns.STANDARD:
            understood.append(f"'{text}' as a result of your own")
        elif name and name not in _KNOWN and not _is_numeric(title, table):
            yield from _own_factor(text, name, [row[name] for row in rows if name in row])
    if understood:
        yield remark("note", "column-name", f"Titles are read thus: {', '.join(understood)}.")


def _own_factor(text: str, name: str, values: list[Any]) -> Iterator[Finding]:
    if name.endswith("_interval"):
        return
    if near := get_close_matches(name, sorted(_KNOWN), 1, 0.75):
        message = f"The column '{name}' is taken as a factor of your own."
        yield remark("warning", "column-name", message, f"Did you mean '{near[0]}'?")
    elif values and all(isinstance(value, float) or _is_number(value) for value in values):
        # What was set comes back row after row, and what was measured does not.
        is_swept = len(set(values)) <= len(values) / 2
        yield remark(
            "note" if is_swept else "warning",
            "column-name",
            f"The column '{text}' holds numbers, and is taken as a factor that was set.",
            f'If it was measured, add results = ["{name}"] to dataset.toml.',
        )


def _layout_findings(table: Table) -> Iterator[Finding]:
    if table.short:
        message = (
            f"{_lines(table.short)}: fewer cells than the header. The last columns are left empty."
        )
        yield remark("warning", "short-row", message, "Check that no cell is missing before them.")
    if table.skipped:
        message = f"{_lines(table.skipped)}: units, a remark or a total, left out."
        yield remark("note", "skipped-row", message)


def _lines(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:10])) + (" and more" if len(numbers) > 10 else "")
    return f"Lines {listed}" if len(numbers) > 1 else f"Line {listed}"
