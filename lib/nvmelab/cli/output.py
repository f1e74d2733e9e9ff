"""Prints rows on standard output and findings on standard error."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from nvmelab.formats.tables.spreadsheet import guard_cell
from nvmelab.model.words import first_few

if TYPE_CHECKING:
    import pandas as pd

    from nvmelab.model.finding import Finding
    from nvmelab.present.items import Grid

_PLACES_NAMED = 10
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"
    JSON = "json"
    MD = "md"
    LATEX = "latex"


def print_rows(rows: pd.DataFrame, form: Format) -> None:
    """Print every column. CSV and JSON keep all digits; the others are rounded to read."""
    columns = {str(name): _values(rows[name]) for name in rows.columns}
    if form == Format.JSON:
        _print_json(columns)
    elif form == Format.CSV:
        _print_csv(columns)
    elif columns:
        print_grid(_grid(columns), form)


def print_grid(grid: Grid, form: Format, *, title: str = "") -> None:
    """As text, Markdown or LaTeX. With a `title` it stands alone, and has its note under it."""
    from nvmelab.present import printing

    printers = {Format.MD: printing.as_markdown, Format.LATEX: printing.as_latex}
    table = printers.get(form, printing.as_text)(grid)
    if not title:
        print(table)
    elif form == Format.LATEX:
        print(f"% {printable(title)}", table, sep="\n")
    elif form == Format.MD:
        above, below = (printing.markdown_text(printable(text)) for text in (title, grid.note))
        print(f"**{above}**\n\n{table}\n\n{below}".rstrip())
    else:
        print(f"{printable(title)}\n{table}\n{printable(grid.note)}".rstrip())


def print_findings(findings: Iterable[Finding] | pd.DataFrame) -> None:
    """What is said of several places is said once."""
    listed: Any = findings.itertuples() if hasattr(findings, "itertuples") else findings
    places: dict[tuple[str, str], list[str]] = {}
    for finding in listed:
        text = f"{finding.message} {finding.advice}".strip()
        places.setdefault((finding.severity, text), []).append(finding.where)
    for (severity, text), wheres in places.items():
        parts = (severity, first_few(list(dict.fromkeys(wheres)), _PLACES_NAMED), text)
        print(printable(": ".join(filter(None, parts))), file=sys.stderr)


def print_note(text: str) -> None:
    sys.stdout.flush()
    print(printable(f"note: {text}"), file=sys.stderr)


def printable(text: str) -> str:
    """The text on one line, with nothing that a terminal would obey."""
    return _CONTROL.sub(" ", text)


def _values(column: pd.Series[Any]) -> list[Any]:
    """Python's own values: None where unknown, and whole numbers where a column has no other."""
    known = column.notna().to_numpy()
    if not known.any():
        return [None] * len(known)
    values = column.to_numpy(object).copy()  # pandas ignores copy=True for text.
    if column.dtype == "float64":
        numbers = column.to_numpy()[known]
        if (abs(numbers) < 2**53).all() and (numbers == numbers.round()).all():
            values[known] = numbers.astype(int)
    values[~known] = None
    return list(values.tolist())


def _print_json(columns: dict[str, list[Any]]) -> None:
    import msgspec

    encode = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode
    rows = zip(*columns.values(), strict=True)
    lines = (f"\n{encode(dict(zip(columns, row, strict=True))).decode()}" for row in rows)
    print(f"[{','.join(lines)}\n]")


def _print_csv(columns: dict[str, list[Any]]) -> None:
    cells = (
        [guard_cell(value) if isinstance(value, str) else value for value in (name, *values)]
        if str in set(map(type, values))
        else [guard_cell(name), *values]
        for name, values in columns.items()
    )
    csv.writer(sys.stdout, lineterminator="\n").writerows(zip(*cells, strict=True))


def _grid(columns: dict[str, list[Any]]) -> Grid:
    from nvmelab.present.items import Grid

    cells = (map(_readable, values) for values in columns.values())
    return Grid(
        headings=list(columns),
        numeric=[not any(isinstance(one, str) for one in values) for values in columns.values()],
        rows=[list(row) for row in zip(*cells, strict=True)],
    )


def _readable(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
    return "" if value is None else str(value)
