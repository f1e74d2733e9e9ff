"""Decides from a column's title and cells what it is: a factor, a result, or left out."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import RUN, RUN_WORDS, is_number, is_outcome, split_amount
from nvmelab.formats.tables.scales import COUNT, RATE, TIME, scale_of
from nvmelab.formats.tables.table import Table
from nvmelab.formats.tables.titles import CORES, LEFT_OUT, SIDES, Title, read_title
from nvmelab.formats.tables.workloads import read_choice, read_workload, states_order
from nvmelab.formats.values import NUMERIC, column_name
from nvmelab.model import columns
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding

KNOWN = NUMERIC | columns.TEXT
NUMBERED = re.compile(rf"(?:{RUN_WORDS})?[\s_#-]*(\d+)(?:[.,]0{{1,2}})?", re.IGNORECASE)

_COMMENTS = frozenset({"comment", "comments", "note", "notes", "remark", "remarks"})


def read_titles(table: Table, user_columns: Mapping[str, Column]) -> list[Finding]:
    """Fills in `titles`. A title means what it seems to only if the cells below it fit."""
    table.titles = _by_their_words(table, user_columns)
    findings: list[Finding] = []
    if not table.is_export:
        for place in range(len(table.titles)):
            table.titles[place] = _by_its_cells(table, place, user_columns, findings)
    meant = [title.name for title in table.titles if title.name]
    if twice := next((name for name in meant if meant.count(name) > 1), None):
        raise InputError(f"the header gives {twice} twice")
    return findings


def _by_their_words(table: Table, user_columns: Mapping[str, Column]) -> list[Title]:
    names = [column_name(text) for text in table.texts]
    results = columns.results_among(names, user_columns)
    parts = {f"{name}{part}" for name in results for part in columns.INTERVAL_PARTS}
    titles: list[Title] = []
    for text, name in zip(table.texts, names, strict=True):
        title = read_title(text, user_columns)
        if table.is_export or name in parts or f"{name}_interval" in names:
            title = Title(name, name in results)
        elif title.name != name and title.name in (*names, *(each.name for each in titles)):
            # Beside "queue_depth" a column "qd" is something else, as is "bw_mib" after "bw_kib".
            is_copy = text in table.texts[: len(titles)]
            title = title if is_copy else Title(_own_name(name), title.is_result)
        titles.append(title)
    if table.is_export or any(title.name == "iops" for title in titles):
        return [Title(each.name) if each.name in SIDES else each for each in titles]
    # Nothing says whether the reads and the writes were one run, so they are not added.
    renamed = {name: Title(f"iops_{name.removesuffix('_iops')}", True) for name in SIDES}
    return [renamed.get(title.name, title) for title in titles]


def _own_name(name: str) -> str:
    """ "99th" becomes "p99th", since a query cannot name a column that begins with a digit."""
    return f"p{name}" if name[:1].isdigit() else name


def _by_its_cells(
    table: Table, place: int, user_columns: Mapping[str, Column], findings: list[Finding]
) -> Title:
    text, title, cells = table.texts[place], table.titles[place], table.values(place)
    name = column_name(text)
    if name in _COMMENTS:
        findings.append(remark("note", "column-name", f"The column '{name}' is left out."))
        return LEFT_OUT
    if title.name in columns.CHOICES and _has_other_choices(title.name, cells):
        listed = ", ".join(columns.CHOICES[title.name])
        message = f"The column '{text}' has values other than {listed}, so it is {title.name}_name."
        findings.append(remark("warning", "column-name", message))
        return Title(f"{title.name}_name")
    if title.name in CORES:
        return _cores(title, cells, table.caption)
    if title.is_result:
        is_declared = columns.column(title.name, user_columns).role == "result"
        numbers = table.numbers(place)
        has_numbers = numbers and 2 * sum(map(is_outcome, cells)) >= len(cells)
        if is_declared or not cells or (has_numbers and unit_of(numbers) is not None):
            return title
        if any(cell[0].isdigit() for cell in cells):
            message = f"The column '{text}' holds no plain numbers, so it is taken as a factor."
            advice = "Give each result a column of its own, in one unit."
            findings.append(remark("warning", "column-name", message, advice))
        return Title(name)
    meant = "" if name in (*KNOWN, *user_columns) else _named_by_cells(cells)
    if meant and table.place_of(meant) is None:
        return Title(meant)
    if not name and cells:
        if any(each.name for each in table.titles[:place]):
            findings.append(remark("note", "column-name", "A column with no title is left out."))
            return LEFT_OUT
        return Title("row" if all(map(str.isdigit, cells)) else "case")
    return title if title.name in user_columns or _fits(title, cells) else Title(name)


def _cores(title: Title, cells: list[str], caption: str) -> Title:
    """Cores with a fraction were measured. Whole ones were allowed, to the end in the caption."""
    if any(re.fullmatch(r"\d+[.,]\d*[1-9]\d*", cell) for cell in cells):
        return Title("busy_cores", True)
    end = re.search(r"(target|initiator) core", caption.lower())
    return Title(f"{end[1]}_cores" if end else title.name)


def _named_by_cells(cells: list[str]) -> str:
    """Under a title such as "Test", only cells that say what they are leave no doubt."""
    if not cells:
        return ""
    if all(states_order(cell) and read_workload(cell) for cell in cells):
        return "pattern"
    if all(re.fullmatch(r"qd ?=? ?\d+", cell, re.IGNORECASE) for cell in cells):
        return "queue_depth"
    if all(RUN.fullmatch(cell) for cell in cells):
        return "repeat"
    return ""


def _has_other_choices(name: str, cells: list[str]) -> bool:
    """A target may be a host's name, and a transport iSCSI. A slip of the pen is refused later."""
    choices = columns.CHOICES[name]
    others = {read_choice(name, cell).lower() for cell in cells}.difference(choices)
    return any(not get_close_matches(other, choices, 1, 0.7) for other in others)


def _fits(title: Title, cells: list[str]) -> bool:
    if title.name == "pattern":
        return all(map(read_workload, cells))
    if title.name == "repeat":
        return all(map(NUMBERED.fullmatch, cells))
    return title.name not in NUMERIC or all(map(is_number, cells))


def unit_of(cells: list[str]) -> str | None:
    """The one unit in which all these cells can be held. None if they are not such numbers."""
    if not all(map(is_number, cells)):
        return None
    units = {split_amount(cell).unit for cell in cells}
    if all(scale_of(unit, COUNT) is not None for unit in units):
        return ""
    if len(units - {""}) == 1:
        return max(units)
    fitting = (ours for ours in (TIME, RATE) if all(scale_of(unit, ours) for unit in units))
    return next(fitting, None)


def unify_spellings(tables: list[Table]) -> None:
    """Values such as "µs" and "μs", or "A-1" and "A–1", are spelt as the first of them."""
    first: dict[tuple[str, str], str] = {}
    for table in tables:
        for place in table.factor_places:
            for row in table.rows:
                cell = row.cells[place]
                look = unicodedata.normalize("NFKC", cell).replace("–", "-").replace("’", "'")
                row.cells[place] = first.setdefault((table.titles[place].name, look), cell)


def keep_unitless_apart(table: Table) -> Iterator[Finding]:
    """A latency or a bandwidth whose unit is not certain is a result of the user's own."""
    for place, (text, title) in enumerate(zip(table.texts, table.titles, strict=True)):
        if title.scale is None and not table.has_units_in_cells(place):
            message = f"The column '{text}' has no unit that is certain, so it is not {title.name}."
            advice = "Put the unit into its title, as in 'Latency (us)' or 'Bandwidth (MiB/s)'."
            yield remark("warning", "column-name", message, advice)
            table.titles[place] = Title(_own_name(column_name(text)), True)


def own_results(tables: list[Table], user_columns: Mapping[str, Column]) -> dict[str, Column]:
    """Declarations of the results that only their tables show to be results."""
    cells: dict[str, list[str]] = {}
    labels: dict[str, str] = {}
    for table in tables:
        for place, title in enumerate(table.titles):
            if title.is_result and columns.column(title.name, user_columns).role != "result":
                labels[title.name] = table.texts[place]
                cells.setdefault(title.name, []).extend(table.numbers(place))
    return {
        name: Column(name, "result", label, unit_of(cells[name]) or "")
        for name, label in labels.items()
    }
