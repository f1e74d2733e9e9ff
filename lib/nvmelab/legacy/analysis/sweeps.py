"""Finds what an experiment swept, and arranges its points as the curves of a figure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from ..analysis import grouping
from ..analysis.grouping import COUNTS, WORKLOAD, count, groups, keys, varying

MAX_CURVES = 10
MAX_BARS = 24
MAX_COLUMNS = 9

# What a wide table leaves to its CSV file, in this order, where the other columns imply it.
_SPARE = ("iodepth", "layout", "engine", "connections", "jobs", "initiator_cores")


@dataclass(frozen=True)
class Sweep:
    """The rows of one figure, numbered by `curve`. Without an axis, each row is a curve."""

    rows: pd.DataFrame
    axis: str
    factors: tuple[str, ...]
    series: tuple[str, ...]  # The factors that tell the curves apart.
    split_by: tuple[str, ...] = ()  # Those that tell this figure from others of its workload.
    best_of: tuple[str, ...] = ()  # Those of which each row has the fastest value.
    baseline: "Sweep | None" = None

    @property
    def curves(self) -> list[pd.DataFrame]:
        return groups(self.rows, ["curve"])

    @property
    def table(self) -> pd.DataFrame:
        """The rows, followed by the baseline's."""
        return grouping.stacked([self.rows, self.baseline.rows]) if self.baseline else self.rows

    def parts(self, column: str) -> list["Sweep"]:
        """The sweep's own rows, parted by a column."""
        return [
            replace(self, rows=rows, series=tuple(varying(rows, self.series)), baseline=None)
            for rows in groups(self.rows, [column])
        ]

    def brief(self, *results: str) -> list[str]:
        """What a narrow table shows: only what tells the curves apart, and the known results."""
        return grouping.known(self.rows, *self.series, *results)

    def columns(self, *results: str) -> list[str]:
        """What a table shows: the factors that vary, the repeats and the known results."""
        first = ["dataset", *self.baseline.series] if self.baseline else []
        first += [*self.series, self.axis]
        # A depth can differ from its plan, and `varying` goes by the plan.
        moving = [name for name in self.factors if self.rows[name].nunique(dropna=False) > 1]
        if count(self.rows, ["pattern", "read_pct"]) == count(self.rows, ["pattern"]):
            moving = [name for name in moving if name != "read_pct"]
        shown = grouping.known(self.table, *dict.fromkeys([*first, *moving, "repeats", *results]))
        for name in _SPARE:
            if name in shown and name not in first and len(shown) > MAX_COLUMNS:
                shown.remove(name)
        return shown


def along(points: pd.DataFrame, axis: str) -> list[Sweep]:
    """A sweep for each workload with IOPS that varies `axis` on its own, and not its layout."""
    return [
        sweep
        for rows in grouping.workloads(points)
        if rows["iops"].count() and rows["layout"].nunique() < 2 and is_swept(rows, axis)
        for sweep in arrange(rows, axis)
    ]


def is_swept(rows: pd.DataFrame, axis: str) -> bool:
    """Whether `axis` changes while all that it could follow from stays the same."""
    rows = rows[rows[axis].notna()]
    if count(rows, [axis]) < 2:
        return False
    followers = COUNTS[COUNTS.index(axis) :]
    held = [name for name in grouping.factors_of(rows) if name not in followers]
    return count(rows, [*held, axis]) > count(rows, held)


def arrange(points: pd.DataFrame, axis: str = "") -> list[Sweep]:
    """The points as curves along `axis`, in as many figures as it takes to stay readable."""
    rows = points[points[axis].notna()] if axis else points
    if rows.empty:
        return []
    sweep = as_curves(rows, axis, grouping.factors_of(rows))
    tuned = tuple(name for name in sweep.series if name in COUNTS)
    # A sweep of depth must show every depth; a sweep of cores asks what the cores can do.
    if axis in COUNTS[:4] and tuned and len(sweep.curves) > MAX_CURVES:
        held = [name for name in sweep.factors if name not in COUNTS]
        best = grouping.fastest(rows, [*held, axis])
        sweep = replace(as_curves(best, axis, held), factors=sweep.factors, best_of=tuned)
    return split(sweep, MAX_CURVES if axis else MAX_BARS)


def as_curves(rows: pd.DataFrame, axis: str, factors: Sequence[str]) -> Sweep:
    """One sweep, however many curves it has."""
    stacks = varying(rows, (name for name in factors if name not in (*COUNTS, axis)))
    counts = varying(rows, (name for name in COUNTS if name in factors and name != axis))
    rows = grouping.ordered(rows, [*stacks, *counts])
    curves: list[pd.DataFrame] = []
    needed: set[str] = set()
    for stack in groups(rows, stacks):
        chosen = _independent(stack, axis, counts)
        needed.update(chosen)
        for curve in groups(grouping.ordered(stack, chosen), chosen):
            curves += _without_repeats(curve, axis)
    numbers = [number for number, curve in enumerate(curves, start=1) for _ in range(len(curve))]
    rows = rows.loc[[place for curve in curves for place in curve.index]].assign(curve=numbers)
    series = [*grouping.telling_apart(rows, stacks), *(name for name in counts if name in needed)]
    return Sweep(rows, axis, tuple(factors), tuple(series))


def split(sweep: Sweep, limit: int) -> list[Sweep]:
    """Sweeps of at most `limit` curves, parted by the factor with the fewest values."""
    curves = sweep.curves
    if len(curves) <= limit:
        return [sweep]
    whole = [name for name in sweep.series if all(count(curve, [name]) == 1 for curve in curves)]
    parting = [name for name in varying(sweep.rows, whole) if count(sweep.rows, [name]) <= limit]
    if not parting:
        starts = range(0, len(curves), limit)
        return [replace(sweep, rows=pd.concat(curves[at : at + limit])) for at in starts]
    factor = min(parting, key=lambda name: (name in COUNTS, count(sweep.rows, [name])))
    parts = (
        replace(
            sweep,
            rows=rows,
            series=tuple(varying(rows, sweep.series)),
            split_by=(*sweep.split_by, factor),
        )
        for rows in groups(sweep.rows, [factor])
    )
    return [each for part in parts for each in split(part, limit)]


def with_baseline(sweeps: Iterable[Sweep], others: Sequence[Sweep]) -> list[Sweep]:
    """Each sweep with the most alike of `others` that has its axis and workload, if any has."""
    return [replace(sweep, baseline=_most_alike(sweep, others)) for sweep in sweeps]


def _most_alike(sweep: Sweep, others: Sequence[Sweep]) -> Sweep | None:
    def shared(other: Sweep, names: Iterable[str]) -> int:
        return sum(
            bool(set(keys(sweep.rows, [name])) & set(keys(other.rows, [name])))
            for name in names
            if name in other.rows
        )

    alike = [
        other
        for other in others
        if other.axis == sweep.axis and shared(other, WORKLOAD) == len(WORKLOAD)
    ]
    ranked = (["experiment"], sweep.split_by, sweep.factors)
    return max(alike, key=lambda other: [shared(other, names) for names in ranked], default=None)


def _independent(stack: pd.DataFrame, axis: str, counts: Sequence[str]) -> list[str]:
    """The counts that do not follow from the axis: those that give the fewest curves."""
    moving = varying(stack, counts)
    values = dict(zip(moving, zip(*keys(stack, moving), strict=True), strict=True))
    places = keys(stack, [axis] if axis else [])
    # A count that the axis could follow from stays the same along a curve, if the axis moves alone.
    earlier = [name for name in moving if axis in COUNTS[COUNTS.index(name) + 1 :]]
    if not earlier or count(stack, [*earlier, axis]) == count(stack, earlier):
        earlier = []
    held = keys(stack, earlier)

    def merit(names: Iterable[str]) -> tuple[int, int, int]:
        curves = [tuple(values[name][row] for name in names) for row in range(len(stack))]
        mixed = len(set(zip(curves, held, strict=True))) - len(set(curves))
        return mixed, -len(set(zip(curves, places, strict=True))), len(set(curves))

    choices = (each for size in range(len(moving) + 1) for each in combinations(moving, size))
    return list(min(choices, key=merit))


def _without_repeats(curve: pd.DataFrame, axis: str) -> list[pd.DataFrame]:
    """Points that no factor tells apart go on separate curves, since they are never pooled."""
    if not axis:
        return [curve.iloc[[place]] for place in range(len(curve))]
    curve = curve.sort_values(axis, kind="stable")
    return [each for _, each in curve.groupby(curve.groupby(axis).cumcount())]
