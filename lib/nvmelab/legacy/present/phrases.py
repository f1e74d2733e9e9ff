"""Words for sweeps, curves and points, made from their factors."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from nvmelab.model.columns import FACTORS

from ..analysis import grouping
from ..analysis.grouping import WORKLOAD
from ..analysis.sweeps import Sweep
from ..present.wording import value_text

MAX_VALUE = 40

_PARTS = {"target": "as the target", "initiator": "as the initiator", "both": "at both ends"}
_NOUNS = {
    "target_cores": "target core",
    "initiator_cores": "initiator core",
    "connections": "connection",
    "jobs": "job",
    "devices": "device",
    "initiators": "initiator host",
}
_FORMS = {
    "target": "{} target",
    "initiator": "{} initiator",
    "backing": "{} backing",
    "drive_state": "{} drives",
    "read_pct": "{}% reads",
    "block_kib": "{} KiB",
    "queue_depth": "depth {}",
    "iodepth": "iodepth {}",
    "base_engine": "against {}",
}
_FABRICS = ("tcp", "rdma")
_BARE = frozenset({"experiment", "dataset", "tool", "engine", "transport", "layout", "pattern"})


def amount(factor: str, value: object) -> str:
    """One factor's value: "4 target cores", "depth 32", "governor=powersave"."""
    text = _clipped(value_text(factor, value))
    if factor in _NOUNS:
        return f"{text} {_NOUNS[factor]}{'' if value == 1 else 's'}"
    if factor in _BARE:
        return text
    return _FORMS[factor].format(text) if factor in _FORMS else f"{_clipped(factor)}={text}"


def plural(factor: str) -> str:
    return f"{_NOUNS[factor]}s" if factor in _NOUNS else factor.replace("_", " ")


def describe(row: Mapping[Hashable, Any], factors: Iterable[str]) -> str:
    """The known values among a row's `factors`, between commas."""
    words = {name: amount(name, row[name]) for name in factors if pd.notna(row.get(name))}
    if "initiator" in words and row.get("transport") not in _FABRICS:
        words["initiator"] = words["initiator"].replace("initiator", "driver")
    if {"target", "initiator"} <= words.keys() and row["target"] == row["initiator"]:
        words["target"] = words["target"].replace("target", "pair")
        del words["initiator"]
    return ", ".join(words.values())


def part(savings: pd.DataFrame) -> str:
    """Where SPDK took the kernel's place in these pairs. Without a fabric there is no initiator."""
    changed = savings["changed"].iloc[0]
    local = "transport" in savings and savings["transport"].isin(["pcie"]).all()
    return "as the local driver" if local and changed == "initiator" else _PARTS[changed]


def workload(rows: pd.DataFrame) -> str:
    """What all the rows have in common of "4 KiB random mixed, 70% reads"."""
    row = _common(rows, WORKLOAD)
    load = " ".join(amount(name, row[name]) for name in ("block_kib", "pattern") if name in row)
    if "pattern" not in row:
        return f"{load} I/O" if load else ""
    mixed = 0 < row.get("read_pct", 0) < 100
    return f"{load}, {amount('read_pct', row['read_pct'])}" if mixed else load


def subject(of: Sweep | pd.DataFrame) -> str:
    """What a figure is of: its workload, what parts it from its siblings, and its experiment."""
    rows, parting = (of.rows, of.split_by) if isinstance(of, Sweep) else (of, ())
    words = ", ".join(filter(None, [workload(rows), _shared(rows, parting)]))
    experiment = _shared(rows, ["experiment"])
    return (
        f"{words} ({experiment})" if words and experiment else words or experiment or "all points"
    )


def stack_subject(rows: pd.DataFrame) -> str:
    """`subject`, after the target and the initiator that all the rows share."""
    stack = _shared(rows, ["target", "initiator"])
    return ", ".join(filter(None, [stack, subject(rows)]))


def file_name(of: Sweep | pd.DataFrame, kind: str = "") -> str:
    rows, parting = (of.rows, of.split_by) if isinstance(of, Sweep) else (of, ())
    row = _common(rows, ["experiment", "pattern"])
    parts = (kind, row.get("experiment"), row.get("pattern"), _shared(rows, parting))
    return " ".join(filter(None, parts))


def conditions(of: Sweep | pd.DataFrame) -> str:
    """A caption: what was the same in all rows, and of what each row is the best."""
    sweep = of if isinstance(of, Sweep) else Sweep(of, "", tuple(FACTORS), ())
    same = _shared(sweep.rows, (name for name in sweep.factors if name not in WORKLOAD))
    sentences = [f"Throughout: {same}."] if same else []
    sentences += filter(None, [_unrestricted(sweep.rows), mix(sweep.rows)])
    if sweep.best_of:
        over = ", ".join(map(plural, sweep.best_of))
        sentences.append(f"Each row is the fastest of the points that differ in: {over}.")
    return " ".join(sentences)


def _unrestricted(pairs: pd.DataFrame) -> str:
    """A pair carries the target cores of whichever side has them."""
    targets = pairs.reindex(columns=["unrestricted_target"]).iloc[:, 0].dropna().unique()
    named = " and ".join(value_text("target", target) for target in targets)
    return f"No limit of cores is stated for the {named} target." if named else ""


def mix(rows: pd.DataFrame) -> str:
    """The share of reads, where a table's column of patterns would only say "mixed"."""
    if "read_pct" not in rows or rows["read_pct"].nunique() < 2:
        return ""
    shares = rows["read_pct"][rows["read_pct"].between(0, 100, "neither")].unique()
    return f"Mixed is {amount('read_pct', shares[0])}." if len(shares) == 1 else ""


def percentile_conditions(sweep: Sweep) -> str:
    """`conditions`, for a table that has percentiles."""
    kinds = set(sweep.rows["percentile_of"].dropna())
    which = "Percentiles" if len(kinds) == 1 else "Some percentiles"
    note = f"{which} are of completion latency, without submission." if "clat" in kinds else ""
    return f"{conditions(sweep)} {note}".strip()


def curve_names(sweep: Sweep) -> list[str]:
    """A name for each curve, no two alike. A lone curve is named by its stack."""
    factors = sweep.series or ("target", "initiator")
    names = [_shared(curve, factors) for curve in sweep.curves]
    return _distinct([name or ("others" if sweep.series else "") for name in names])


def row_names(rows: pd.DataFrame, factors: Sequence[str]) -> list[str]:
    """A name for each row, or its workload where no factor tells the rows apart."""
    unnamed = "others" if len(rows) > 1 and any(factors) else workload(rows) or "all"
    return _distinct([describe(row, factors) or unnamed for row in rows.to_dict("records")])


def with_names(rows: pd.DataFrame, sweep: Sweep) -> pd.DataFrame:
    """Adds `workload` and `series` in words, so that rows of several sweeps can share a table."""
    if rows.empty:
        return rows
    names = dict(zip(sweep.rows["curve"].unique(), curve_names(sweep), strict=True))
    return rows.assign(workload=subject(sweep), series=rows["curve"].map(names))


def repeats(rows: pd.DataFrame) -> str:
    """ "n = 3", "n = 2 to 3", or nothing where the repeats are not known."""
    counts = rows["repeats"][rows["repeats"] > 0]
    if counts.empty:
        return ""
    return f"n = {counts.min():g}" + (f" to {counts.max():g}" if counts.nunique() > 1 else "")


def _shared(rows: pd.DataFrame, factors: Iterable[str]) -> str:
    """Describes those of `factors` in which all the rows agree."""
    row = _common(rows, factors)
    remote = "transport" in rows and rows["transport"].isin(_FABRICS).any()
    return describe({"transport": _FABRICS[0] if remote else None} | row, row)


def _common(rows: pd.DataFrame, factors: Iterable[str]) -> dict[Any, Any]:
    values = {name: set(grouping.keys(rows, [name])) for name in factors if name in rows}
    single = {name: each.pop()[0] for name, each in values.items() if len(each) == 1}
    return {name: value for name, value in single.items() if value is not None}


def _distinct(names: Sequence[str]) -> list[str]:
    totals, seen = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name} #{seen[name]}".strip() if totals[name] > 1 else name)
    return distinct


def _clipped(text: str) -> str:
    """On one line, and with its middle left out if it is long. The table has the whole of it."""
    line = " ".join(text.split())
    half = MAX_VALUE // 2
    return line if len(line) <= MAX_VALUE else f"{line[:half]}…{line[1 - half :]}"
