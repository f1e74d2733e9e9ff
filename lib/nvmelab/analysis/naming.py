"""Names points, curves and figures by their factors."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from nvmelab.model.columns import WORKLOAD
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import EXPERIMENT, Design, Rows, cells, count, factors_of, own_of, stated
from nvmelab.model.words import Own, amount, as_text, capital, listed, term

Row = Mapping[Any, Any]

FABRICS = ("tcp", "rdma")
UNNAMED = "results"  # The experiment of files that name none.
_MOST_TERMS = 6


def describe(row: Row, names: Iterable[str], own: Own = None) -> str:
    """The known values among a row's `names`, between commas."""
    words = {name: amount(name, row[name], own) for name in names if pd.notna(row.get(name))}
    if "initiator" in words and row.get("transport") not in FABRICS and "target" not in words:
        words["initiator"] = words["initiator"].replace("initiator", "driver")
    if {"target", "initiator"} <= words.keys() and row["target"] == row["initiator"]:
        words["target"] = words["target"].replace("target", "pair")
        del words["initiator"]
    if "pattern" in words and row.get("read_pct") in (0, 100):
        words.pop("read_pct", None)
    return ", ".join(words.values())


def common(rows: Rows, names: Iterable[str]) -> dict[str, Any]:
    """The known values in which all the rows agree."""
    found = {name: set(cells(rows, name)) for name in names}
    return {name: each.pop() for name, each in found.items() if len(each) == 1 and None not in each}


def shared(rows: Rows, names: Iterable[str]) -> str:
    """Describes those of `names` in which all the rows agree."""
    row = common(rows, names := list(names))
    row |= _order(rows) if "pattern" in names and "pattern" not in row else {}
    remote = "initiator" in row and set(cells(rows, "transport")) & set(FABRICS)
    return describe({"transport": FABRICS[0] if remote else None} | row, row, own_of(rows))


def _order(rows: Rows) -> dict[str, str]:
    """Random or sequential, where several patterns share that."""
    orders = {
        "random" if name.startswith("rand") else "sequential" for name in stated(rows, "pattern")
    }
    return {"pattern": orders.pop()} if len(orders) == 1 else {}


def workload(rows: Rows, *, by_order: bool = False) -> str:
    """What all the rows that state it have in common of "4 KiB random mixed, 70% reads"."""
    row = {name: known[0] for name in WORKLOAD if len(known := stated(rows, name)) == 1}
    load = " ".join(amount(name, row[name]) for name in ("block_kib", "pattern") if name in row)
    if "pattern" not in row:
        load = " ".join(filter(None, [load, *(_order(rows).values() if by_order else ())]))
        return f"{load} I/O" if load else ""
    mixed = 0 < row.get("read_pct", 0) < 100
    return f"{load}, {amount('read_pct', row['read_pct'])}" if mixed else load


def subject(rows: Rows, *names: str) -> str:
    """What some rows are of: their workload, their values of `names`, and their experiment.

    >>> subject(nvmelab.load("optane-2018").points)
    '4 KiB random read (latency)'
    """
    stack = shared(rows, (name for name in names if name not in WORKLOAD))
    words = ", ".join(
        filter(None, [stack, workload(rows, by_order="pattern" in names or not workload(rows))])
    )
    experiment = shared(rows, ["experiment"])
    experiment = "" if experiment == UNNAMED else experiment
    bracket = f"({experiment})" if words and experiment else experiment
    return f"{words} {bracket}".strip() or "all workloads"


def conditions(rows: pd.DataFrame) -> str:
    """A caption: what was the same in all rows, and what a reader must know of them."""
    differs = {name for each in stated(rows, "differs") for name in each.split(";")}
    same = shared(rows, (name for name in factors_of(rows) if name not in {*WORKLOAD, *differs}))
    sentences = [f"Throughout: {same}."] if same else []
    if len(mixes := set(stated(rows, "read_pct"))) > 1 and len(mixes - {0, 100}) == 1:
        sentences.append(f"Mixed is {amount('read_pct', (mixes - {0, 100}).pop())}.")
    if best_of := common(rows, ["best_of"]).get("best_of"):
        over = ", ".join(term(name, own_columns(rows)) for name in best_of.split(";"))
        sentences.append(f"Each point is the fastest of those that differ in {over}.")
    kinds = set(rows["percentile_of"].dropna()) if "percentile_of" in rows else set()
    if "clat" in kinds:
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
    design = Design(rows, dict.fromkeys([*EXPERIMENT, *factors_of(rows), *given]))
    free = design.fewest([name for name in design.codes if name not in given], given)
    return by_pattern(rows, [name for name in free if not (given and design.decides(given, name))])


def by_pattern(rows: Rows, told: list[str]) -> list[str]:
    """A read mix is named by its pattern, where that is enough."""
    if "read_pct" in told and count(rows, ["pattern", "read_pct"]) == count(rows, ["pattern"]):
        return list(dict.fromkeys("pattern" if name == "read_pct" else name for name in told))
    return told


def with_companions(rows: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Each factor, followed by those of its kind that change together with it."""
    design, found = Design(rows), list[str]()
    for name in names:
        along = design.together(name) if name in design.independent else []
        found += [name, *(n for n in along if design.columns[n].kind == design.columns[name].kind)]
    return list(dict.fromkeys(found))


def terms(rows: pd.DataFrame, names: Iterable[str], *, title: bool = True) -> str:
    """Columns as a title, with any that change together with them in these rows.

    >>> terms(nvmelab.load("intel-23.01").points, ["block_kib", "read_pct"])
    'Block size and read mix'
    """
    words = [term(name, own_columns(rows)) for name in with_companions(rows, names)]
    text = listed(words if len(words) <= _MOST_TERMS else [*words[: _MOST_TERMS - 1], "more"])
    return capital(text) if title and not text.startswith("p9") else text


def distinct(names: Sequence[str]) -> list[str]:
    """Numbers those that are alike."""
    totals, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} #{seen[name]}".strip() if totals[name] > 1 else name)
    return numbered


def point_names(points: pd.DataFrame, *, in_words: bool = False) -> "pd.Series[str]":
    """Each point by its table or experiment, and by what tells it from the others there.

    In words that is "Table 24: 8 connections", and as `--where` spells it, "connections=8".
    """
    own = own_columns(points)
    heads = points["label"].str.replace("; ", "/").fillna(points["experiment"]).fillna("")
    if len(points) > 1 and heads.nunique() == 1:
        heads = heads.str[:0]
    names: dict[object, str] = {}
    for head, rows in points.groupby(heads, sort=False):
        telling = [name for name in apart(rows) if name != "dataset"]
        cells = rows.reindex(columns=list({*telling, "transport"})).to_dict("index")
        for index, row in cells.items():
            spelt = (f"{name}={as_text(row[name])}" for name in telling if pd.notna(row[name]))
            told = describe(row, telling, own) if in_words else " ".join(spelt)
            names[index] = ": ".join(filter(None, [str(head), told]))
    named = pd.Series(names, dtype=str).reindex(points.index)
    alike = named.duplicated(keep=False) | (named == "")
    with_id = (named + " (" + points["point"] + ")").mask(named == "", points["point"])
    return named.mask(alike, with_id)
