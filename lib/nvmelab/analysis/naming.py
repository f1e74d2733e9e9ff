"""Names for the rows of a frame, and titles and captions for its curves and figures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from nvmelab.model.columns import FABRICS, WORKLOAD
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import EXPERIMENT, Design, Rows, cells, factors_of, own_of, stated
from nvmelab.model.flushes import NO_FLUSH, flush_in_words, is_flushed
from nvmelab.model.names import NOT_FACTORS, Among, Style, full_names, name
from nvmelab.model.words import amount, capital, listed, term

UNNAMED = "results"  # The experiment of files that name none.
_MOST_TERMS = 6
_MOST_CASES = 8


def common(rows: Rows, names: Iterable[str]) -> dict[str, Any]:
    """The known values in which all the rows agree."""
    values = {factor: set(cells(rows, factor)) for factor in names}
    return {
        factor: each.pop() for factor, each in values.items() if len(each) == 1 and None not in each
    }


def shared(rows: Rows, names: Iterable[str]) -> str:
    """The label of a group of rows, by those of `names` in which they all agree."""
    names = list(names)
    factors = common(rows, names)
    if "pattern" in names and "pattern" not in factors and (order := _order(rows)):
        factors["pattern"] = order
    # Over a fabric it is an initiator and not a driver, even if the transport is not named.
    fabric = next((each for each in stated(rows, "transport") if each in FABRICS), None)
    return name({"transport": fabric} | factors, Among(factors, own_of(rows)))


def _order(rows: Rows) -> str:
    """The word "random" or "sequential", if it holds for all the rows' patterns."""
    patterns = stated(rows, "pattern")
    orders = {"random" if each.startswith("rand") else "sequential" for each in patterns}
    return orders.pop() if len(orders) == 1 else ""


def _workload(rows: Rows, *, with_order: bool) -> str:
    """What the rows share of "4 KiB random mixed, 70% reads". An unknown value agrees with any.

    Where their patterns differ, it is "4 KiB I/O", or `with_order` "4 KiB random I/O".
    """
    row = {factor: known[0] for factor in WORKLOAD if len(known := stated(rows, factor)) == 1}
    words = [amount(factor, row[factor]) for factor in ("block_kib", "pattern") if factor in row]
    if "pattern" not in row:
        if (with_order or not words) and (order := _order(rows)):
            words.append(order)
        words += ["I/O"] if words else []
    parts = [" ".join(words)]
    if "pattern" in row and 0 < row.get("read_pct", 0) < 100:
        parts.append(amount("read_pct", row["read_pct"]))
    if row.get("flush", NO_FLUSH) != NO_FLUSH:
        parts.append(flush_in_words(row["flush"]))
    return ", ".join(filter(None, parts))


def subject(rows: Rows, *names: str) -> str:
    """What some rows are of: their workload, their values of `names`, and their experiment.

    >>> subject(nvmelab.load("optane-2018").points)
    '4 KiB random read (latency)'
    """
    stack = shared(rows, (factor for factor in names if factor not in WORKLOAD))
    words = ", ".join(filter(None, [stack, _workload(rows, with_order="pattern" in names)]))
    experiment = shared(rows, ["experiment"])
    if experiment in ("", UNNAMED):
        return words or "all workloads"
    return f"{words} ({experiment})" if words else experiment


def conditions(rows: pd.DataFrame) -> str:
    """A caption: what was the same in all rows, and what a reader must know of them."""
    differs = {name for each in stated(rows, "differs") for name in each.split(";")}
    same = shared(rows, (name for name in factors_of(rows) if name not in {*WORKLOAD, *differs}))
    sentences = [f"Throughout: {same}."] if same else []
    if len(mixes := set(stated(rows, "read_pct"))) > 1 and len(mixes - {0, 100}) == 1:
        sentences.append(f"Mixed is {amount('read_pct', (mixes - {0, 100}).pop())}.")
    for note in stated(rows, "drive_note"):
        noted = rows[rows["drive_note"] == note]
        which = shared(noted, ["pattern"]) or "some rows"
        sentences.append(f"For {which}: {note}.")
    if best_of := common(rows, ["best_of"]).get("best_of"):
        over = ", ".join(term(name, own_columns(rows)) for name in best_of.split(";"))
        sentences.append(f"Each point is the fastest of those that differ in {over}.")
    kinds = set(rows["percentile_of"].dropna()) if "percentile_of" in rows else set()
    if "clat" in kinds and not all(map(is_flushed, cells(rows, "flush"))):
        which = "Percentiles" if len(kinds) == 1 else "Some percentiles"
        sentences.append(f"{which} are of completion latency, without submission.")
    return " ".join(sentences)


def apart(rows: pd.DataFrame, beside: str | Sequence[str] = ()) -> list[str]:
    """The factors that tell the rows apart `beside` these: the `hue` that an `x` needs.

    >>> points = nvmelab.load("intel-23.01").points
    >>> apart(points.query("experiment == 'connections'"), "connections")
    ['target', 'pattern', 'queue_depth']
    """
    given = [beside] if isinstance(beside, str) else list(beside)
    return Design(rows, dict.fromkeys([*EXPERIMENT, *factors_of(rows), *given])).telling(given)


def among(rows: pd.DataFrame) -> Among:
    """These rows, as those among which `name` names one."""
    return Among(apart(rows), own_columns(rows))


def labels(rows: pd.DataFrame, factors: Iterable[str] | None = None) -> list[str]:
    """Each row's label, by these factors or else by those that tell it from the other rows."""
    others = among(rows) if factors is None else Among(factors, own_columns(rows))
    needed = rows.filter([*{*others.telling, "transport", "read_pct"}])
    return [name(row, others) for row in _records(needed)]


def with_companions(rows: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Each factor, followed by those of its kind that change with it, and its `case_names`."""
    design, factors = Design(rows), list[str]()
    for factor in names:
        factors.append(factor)
        if factor in design.independent:
            kind = design.columns[factor].kind
            factors += [n for n in design.together(factor) if design.columns[n].kind == kind]
            factors += case_names(design, factor)
    return list(dict.fromkeys(factors))


def case_names(design: Design, number: str) -> list[str]:
    """The factors of words that change whenever this number does, so that it is no sweep.

    Three job files may each have a block size and an engine of their own. A load is swept
    whatever its steps are called, and so is a number with many steps.
    """
    if number not in design.independent or design.columns[number].kind == "load":
        return []
    steps = stated(design, number)
    if len(steps) > _MOST_CASES or isinstance(steps[0], str):
        return []
    return [name for name in design.together(number) if isinstance(design.cells[name][0], str)]


def terms(rows: pd.DataFrame, names: Iterable[str], *, title: bool = True) -> str:
    """Columns as a title, with any that change together with them in these rows.

    >>> terms(nvmelab.load("intel-23.01").points, ["block_kib", "read_pct"])
    'Block size and read mix'
    """
    words = [term(name, own_columns(rows)) for name in with_companions(rows, names)]
    text = listed(words if len(words) <= _MOST_TERMS else [*words[: _MOST_TERMS - 1], "more"])
    return capital(text) if title and not text.startswith("p9") else text


def distinct(names: Sequence[str]) -> list[str]:
    """Adds "#1", "#2" and so on to names that occur more than once."""
    totals, seen = Counter(names), Counter[str]()
    numbered = []
    for text in names:
        seen[text] += 1
        numbered.append(f"{text} #{seen[text]}".strip() if totals[text] > 1 else text)
    return numbered


def point_names(points: pd.DataFrame, *, style: Style = "query") -> "pd.Series[str]":
    """`full_names` for a frame: "Table 24: connections=8"."""
    rows = _records(points.filter([*NOT_FACTORS, *factors_of(points)]))
    return pd.Series(full_names(rows, own_columns(points), style=style), points.index, str)


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """A dict for each row, also of a frame without columns. Unknown is None."""
    unknown: Any = None
    records = rows.to_numpy(object, na_value=unknown)
    return [dict(zip(rows.columns, record, strict=True)) for record in records]
