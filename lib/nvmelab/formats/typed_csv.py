"""Numbers that someone typed or exported as CSV, under the table's column names."""

import csv
import io
import re
from difflib import get_close_matches
from typing import Any, NamedTuple

from nvmelab.formats.decimals import decimal_mark, read_decimal
from nvmelab.formats.records import remark
from nvmelab.formats.spreadsheet import unguard_cell
from nvmelab.formats.values import NUMERIC, column_name, stated_value
from nvmelab.model import columns
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding
from nvmelab.stats.intervals import rounding_interval

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_THOUSANDS = {"kiops": "iops"}
_RESULTS = frozenset({*columns.RESULTS, *_THOUSANDS})
_KNOWN = _RESULTS | NUMERIC | columns.TEXT
_UNKNOWN = frozenset({"", "-", "--", "–", "—", "?", "n/a", "na", "#n/a", "nan", "null", "none"})
_PLAIN_HEADER = re.compile(r'(?:[\w ".()%/-]{0,40}[,;\t|])*[\w ".()%/-]{0,40}')
_UNITS = {
    "us": ("us", "usec", "microseconds"),
    "mibps": ("mibps", "mib_s"),
    "iops": ("iops", "io_s", "ops_s"),
    "kiops": ("kiops", "k_iops"),
    "cores": ("cores",),
    "watts": ("w", "watts"),
}
_COMMENTS = frozenset({"comment", "comments", "note", "notes", "remark", "remarks"})
_SUMMARY = re.compile(r"(?:grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


class TypedTable(NamedTuple):
    rows: dict[int, dict[str, Any]]  # By line.
    findings: list[Finding]


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(text: str) -> Header | None:
    """The first line that names one of our results beside another of our columns, or alone."""
    for number, line in enumerate(text[:100_000].split("\n")[:_HEADER_WITHIN_LINES], start=1):
        headers = [
            Header(
                number,
                delimiter,
                list(
                    map(
                        column_name,
                        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []),
                    )
                ),
            )
            for delimiter in _DELIMITERS
        ]
        best = max(
            headers, key=lambda header: (len(_KNOWN.intersection(header.names)), len(header.names))
        )
        # A sentence, or a table in Markdown, may hold the word "iops" too.
        plain = len(_KNOWN.intersection(best.names)) > 1 or _PLAIN_HEADER.fullmatch(line)
        words = plain and not line.startswith("|") and not any(map(str.isdigit, best.names))
        alone = len(list(filter(None, best.names))) == 1
        # A title may be the one word "IOPS".
        if (
            _RESULTS.intersection(best.names)
            and words
            and not (alone and _has_header_below(text, number))
        ):
            return best
    return None


def _has_header_below(text: str, line: int) -> bool:
    below = text[:100_000].split("\n")[line : line + 5]
    return any(
        _RESULTS.intersection(map(column_name, re.split(f"[{_DELIMITERS}]", each)))
        for each in below
    )


def read_typed_csv(text: str, header: Header) -> TypedTable:
    """A result gets the interval of its printed digits, unless the file has columns for one."""
    findings = _check_names(header.names)
    cells = _cells(text, header, findings)
    numbers = (
        (line, _bare(name, cell))
        for line, row in cells.items()
        for name, cell in row.items()
        if name in NUMERIC | _RESULTS
    )
    mark = decimal_mark(numbers, header.delimiter)
    rows = {}
    for line, row in cells.items():
        try:
            rows[line] = _row(row, mark, header.names)
        except InputError as error:
            raise InputError(f"line {line}: {str(error).rstrip('.')}") from None
    if not rows:
        raise InputError("the table has no rows below its header")
    return TypedTable(rows, findings)


def _check_names(names: list[str]) -> list[Finding]:
    meant = [_THOUSANDS.get(name, name) for name in names if name]
    if twice := next((name for name in meant if meant.count(name) > 1), None):
        raise InputError(f"the header gives {twice} twice")
    findings = []
    for name in meant:
        if name in _COMMENTS:
            findings.append(remark("note", "column-name", f"The column '{name}' is left out."))
        elif name not in _KNOWN and (near := get_close_matches(name, sorted(_KNOWN), 1, 0.75)):
            message = f"The column '{name}' is taken as a factor of your own."
            findings.append(remark("warning", "column-name", message, f"Did you mean '{near[0]}'?"))
    return findings


def _cells(text: str, header: Header, findings: list[Finding]) -> dict[int, dict[str, str]]:
    """The rows of data, by line, without their empty cells."""
    body = "\n".join(text.split("\n")[header.line :])
    reader = csv.reader(
        io.StringIO(body), delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    width = max(place for place, name in enumerate(header.names, start=1) if name)
    rows: dict[int, dict[str, str]] = {}
    skipped, short = [], []
    try:
        for raw in reader:
            line, row = header.line + reader.line_num, [cell.strip() for cell in raw]
            if not any(row) or list(map(column_name, row[:width])) == header.names[:width]:
                continue
            if _is_remark(row, header.names) or (not rows and _is_units(row, header.names)):
                skipped.append(line)
                continue
            if any(row[width:]) or len(row) > len(header.names) + 1:
                raise InputError(
                    f"line {line} has more cells than the header; a decimal comma or a comma in "
                    "text needs quotes"
                )
            short += [line] * (len(row) < width)
            rows[line] = {
                name: cell
                for name, cell in zip(header.names, row, strict=False)
                if name and cell and name not in _COMMENTS
            }
    except csv.Error as error:
        raise InputError(f"line {header.line + reader.line_num}: {error}") from None
    if short and not text.endswith("\n") and short[-1] == text.count("\n") + 1 and len(short) == 1:
        raise InputError(f"it is cut short in line {short[-1]}")
    if short:
        message = f"{_lines(short)}: fewer cells than the header. The last columns are left empty."
        findings.append(
            remark("warning", "short-row", message, "Check that no cell is missing before them.")
        )
    if skipped:
        findings.append(
            remark(
                "note", "skipped-row", f"{_lines(skipped)}: units, a remark or a total, left out."
            )
        )
    return rows


def _lines(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:10])) + (" and more" if len(numbers) > 10 else "")
    return f"Line{'s' * (len(numbers) > 1)} {listed}"


def _is_remark(row: list[str], names: list[str]) -> bool:
    first = next(filter(None, row))
    if first.startswith("#") or _SUMMARY.fullmatch(first):
        return first.lower() != "#n/a"
    has_result = any(cell and name in _RESULTS for name, cell in zip(names, row, strict=False))
    words = len(first.split()) > 1 and read_decimal(first, ".") is None
    return (
        len(names) > 1
        and len(list(filter(None, row))) == 1
        and (words or not has_result)
        and not first[0].isdigit()
    )


def _is_units(row: list[str], names: list[str]) -> bool:
    """A row of units is passed over only if they are the ones that the columns' names give."""
    units = [
        (name, column_name(cell))
        for name, cell in zip(names, row, strict=False)
        if name in _RESULTS
    ]
    ours = all(not unit or unit in _UNITS.get(name.rpartition("_")[2], ()) for name, unit in units)
    return (
        ours
        and not any(char.isdigit() for cell in row for char in cell)
        and any(unit for _, unit in units)
    )


def _bare(name: str, cell: str) -> str:
    return cell.removesuffix("%").rstrip() if name.endswith("_pct") else cell


def _row(cells: dict[str, str], mark: str, names: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, cell in cells.items():
        if name not in NUMERIC | _RESULTS:
            is_comma_number = (
                mark == "," and re.fullmatch(r"\d+,\d+", cell) and name not in columns.TEXT
            )
            if name not in columns.TEXT or name == "backing" or cell.lower() not in _UNKNOWN:
                row[name] = stated_value(
                    name, cell.replace(",", ".") if is_comma_number else unguard_cell(cell)
                )
        elif cell.lower() in _UNKNOWN:
            continue
        elif (number := read_decimal(_bare(name, cell), mark)) is None:
            row[name] = stated_value(_THOUSANDS.get(name, name), cell)
        elif name == "read_pct" and 0 < number < 1 and "%" not in cell:
            raise InputError(f"read_pct is {cell}; write {number:.0%} or {cell}%, whichever it is")
        else:
            if name in _THOUSANDS:
                name, number = _THOUSANDS[name], number.scaleb(3)
            row[name] = stated_value(name, float(number))
            if name in columns.RESULTS and not {f"{name}_low", f"{name}_interval"}.intersection(
                names
            ):
                _, row[f"{name}_low"], row[f"{name}_high"] = rounding_interval(number)
                row[f"{name}_interval"] = "rounding"
    _check_intervals(row)
    return row


def _check_intervals(row: dict[str, Any]) -> None:
    for name in columns.RESULTS:
        low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
        if low is None and high is None:
            continue
        if low is None or high is None or not low <= row.get(name, low) <= high:
            raise InputError(f"{name} does not lie between {name}_low and {name}_high")
        row.setdefault(f"{name}_interval", "bounds")
