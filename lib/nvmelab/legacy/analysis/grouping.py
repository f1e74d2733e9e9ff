"""Selects and groups rows by their factors. Unknown is a value like any other here."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from nvmelab.model.columns import FACTORS, factors_among
from nvmelab.model.published import Where

EXPERIMENT = ("dataset", "experiment")
WORKLOAD = ("pattern", "read_pct", "block_kib")
# How hard a stack is driven. Where two move together, the later one follows from the earlier.
COUNTS = ("initiator_cores", "target_cores", "connections", "jobs", "queue_depth", "iodepth")

_ALWAYS_NAMED = frozenset({"tool", "transport", "target", "initiator", "pattern"})
_DROPPED_FIRST = (
    *reversed(COUNTS),
    "read_pct",
    "drive_state",
    "backing",
    "base_engine",
    "engine",
    "layout",
)


def factors_of(points: pd.DataFrame) -> list[str]:
    """The factors that have a value, less those of the user's that only repeat a count."""
    known = [name for name in factors_among(points.columns) if points[name].notna().any()]
    counts = [keys(points, [name]) for name in COUNTS if name in known]

    return [name for name in known if name in FACTORS or keys(points, [name]) not in counts]


def keys(rows: pd.DataFrame, names: Iterable[str]) -> list[tuple[Any, ...]]:
    """Each row's values, with None for unknown. Depths go by the plan, not by its rounding."""
    values = [
        [None if pd.isna(value) else value for value in _planned(rows, name).tolist()]
        for name in names
    ]
    return list(zip(*values, strict=True)) if values else [()] * len(rows)


def groups(rows: pd.DataFrame, names: Iterable[str]) -> list[pd.DataFrame]:
    """The rows that agree in `names`, in order of first appearance."""
    if rows.empty:
        return []
    places: dict[tuple[Any, ...], list[int]] = {}
    for place, key in enumerate(keys(rows, names)):
        places.setdefault(key, []).append(place)
    return [rows.iloc[each] for each in places.values()]


def experiments(points: pd.DataFrame) -> list[pd.DataFrame]:
    return groups(points, EXPERIMENT)


def workloads(points: pd.DataFrame) -> list[pd.DataFrame]:
    """The points of each workload of each experiment."""
    return groups(points, EXPERIMENT + WORKLOAD)


def count(rows: pd.DataFrame, names: Iterable[str]) -> int:
    """How many combinations of `names` occur."""
    return len(set(keys(rows, names)))


def varying(rows: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if count(rows, [name]) > 1]


def telling_apart(rows: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Of `names`, those that vary, less those that say nothing which the others do not."""
    kept = varying(rows, names)
    combinations = count(rows, kept)
    for name in dict.fromkeys([*_DROPPED_FIRST, *reversed(kept)]):
        fewer = [other for other in kept if other != name]
        if name in kept and name not in _ALWAYS_NAMED and count(rows, fewer) == combinations:
            kept = fewer
    return kept


def ordered(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Sorted by `names`: numbers by size, and text by first appearance."""

    def rank(column: "pd.Series[Any]") -> "pd.Series[Any]":
        if pd.api.types.is_numeric_dtype(column):
            return column
        return pd.Series(pd.factorize(column, use_na_sentinel=False)[0], column.index)

    return rows.sort_values(list(names), key=rank, kind="stable") if names else rows


def select(rows: pd.DataFrame, where: Where) -> pd.DataFrame:
    """The rows in which each column has the value given, or one of the values."""
    for name, wanted in where.items():
        choices = wanted if isinstance(wanted, list) else [wanted]
        rows = rows[rows[name].isin(choices)] if name in rows else rows.iloc[:0]
    return rows


def known(rows: pd.DataFrame, *names: str) -> list[str]:
    """Those of the columns that hold a value, or at least its bounds."""
    return [
        name
        for name in names
        if any(each in rows and rows[each].notna().any() for each in (name, f"{name}_low"))
    ]


def fastest(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Of the rows that agree in `names`, the one with the most IOPS."""
    return rows.loc[[each["iops"].fillna(-1).idxmax() for each in groups(rows, names)]]


def stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One frame of several, or of none."""
    filled = [frame for frame in frames if not frame.empty]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def _planned(rows: pd.DataFrame, name: str) -> "pd.Series[Any]":
    if name == "queue_depth" and "planned_queue_depth" in rows:
        return rows["planned_queue_depth"].fillna(rows[name])
    return rows[name]
