"""Tells the user how a table was understood, and what of it was left out."""

from collections.abc import Iterator
from difflib import get_close_matches

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import ERRORS, is_number, split_amount
from nvmelab.formats.tables.roles import KNOWN
from nvmelab.formats.tables.rows import Unreadable, holds_numbers
from nvmelab.formats.tables.scales import ONE
from nvmelab.formats.tables.table import Table, on_lines
from nvmelab.formats.tables.titles import is_setting, read_title
from nvmelab.formats.values import column_name
from nvmelab.model import columns
from nvmelab.model.finding import Finding


def remarks_on_titles(table: Table) -> Iterator[Finding]:
    understood = []
    for place, (text, title) in enumerate(zip(table.texts, table.titles, strict=True)):
        name = title.name
        if name and name != column_name(text):
            scale = f" × {float(title.scale):.6g}" if title.scale and title.scale != ONE else ""
            understood.append(f"'{text}'{scale} as {name}")
        elif title.is_result and name not in columns.STANDARD:
            understood.append(f"'{text}' as a result of your own")
            if not read_title(text, {}).is_result:
                yield from _misspelt(name, "a result")
        elif name and name not in KNOWN and not holds_numbers(title, table):
            yield from _own_factor(text, name, table.values(place))
        if title.is_result and any(split_amount(cell).aside for cell in table.values(place)):
            message = f"In the column '{text}', the numbers in brackets are left out."
            yield remark("note", "column-name", message)
    if understood:
        yield remark("note", "column-name", f"Titles are read thus: {', '.join(understood)}.")


def _misspelt(name: str, role: str) -> list[Finding]:
    message = f"The column '{name}' is taken as {role} of your own."
    near = get_close_matches(name, sorted(KNOWN), 1, 0.75)
    return [remark("warning", "column-name", message, f"Did you mean '{each}'?") for each in near]


def _own_factor(text: str, name: str, cells: list[str]) -> Iterator[Finding]:
    if name.endswith("_interval"):
        return
    if misspelt := _misspelt(name, "a factor"):
        yield from misspelt
    elif cells and all(map(is_number, cells)) and not is_setting(name):
        # What was set comes back row after row, and what was measured does not.
        is_swept = len(set(cells)) <= len(cells) / 2
        yield remark(
            "note" if is_swept else "warning",
            "column-name",
            f"The column '{text}' holds numbers, and is taken as a factor that was set.",
            f'If it was measured, add results = ["{name}"] to dataset.toml.',
        )


def why_no_result(table: Table, unreadable: list[Unreadable]) -> str:
    """For a table in which no row has one."""
    if unreadable:
        line, name, cell = unreadable[0]
        return f"{table.where(line)}: {name} is '{cell}', which is not a number"
    for place, text in enumerate(table.texts):
        if read_title(text, {}).is_result and (cells := table.values(place)):
            return f"'{text}' holds '{cells[0]}'; give each result a column of plain numbers"
    return "no row has a result" + (f" in '{table.sheet}'" if table.sheet else "")


def remarks_on_lines(table: Table, unreadable: list[Unreadable]) -> Iterator[Finding]:
    if unreadable:
        lines = on_lines(list(dict.fromkeys(each.line for each in unreadable)))
        _, name, cell = unreadable[0]
        message = f"{lines}: a result is unknown, since it is no number ({name} is '{cell}')."
        yield remark("warning", "error-cell", message)
    if table.short:
        cause = "fewer cells than the header. The last columns are left empty."
        advice = "Check that no cell is missing before them."
        yield remark("warning", "short-row", f"{on_lines(table.short)}: {cause}", advice)
    if errors := [row.number for row in table.rows if ERRORS.intersection(row.cells)]:
        message = f"{on_lines(errors)}: a formula gave an error, so its value is unknown."
        yield remark("warning", "error-cell", message)
    if table.skipped:
        message = f"{on_lines(table.skipped)}: a remark or a total, left out."
        yield remark("note", "skipped-row", message)
    for text in table.unused:
        message = f"'{text}' is left out, as it is worked out from the other columns."
        yield remark("note", "column-name", message)
