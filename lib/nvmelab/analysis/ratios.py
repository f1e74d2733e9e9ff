"""Pairs the points that differ in one factor, and weighs each pair."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import pandas as pd

from nvmelab.analysis.compare_match import agreeing
from nvmelab.analysis.selection import having, like, require, set_apart
from nvmelab.analysis.verdicts import RISK, Change, judge
from nvmelab.model.columns import INTERVAL_PARTS, STANDARD, Column, followers
from nvmelab.model.errors import InputError
from nvmelab.model.factors import (
    EXPERIMENT,
    Design,
    as_matched,
    count,
    declared,
    factors_of,
    groups,
    keys,
    values,
)
from nvmelab.model.rounds import paired, records
from nvmelab.stats.intervals import deviation_behind
from nvmelab.stats.ratios import Sample, welch_half_width

Point = Mapping[Any, Any]

WEIGHED = (
    *(f"{name}{part}" for name in ("base", "new", "ratio") for part in ("", *INTERVAL_PARTS)),
    *("verdict", "verdict_low", "verdict_high", "paired_rounds"),
)


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan
    interval: str | None = None

    @classmethod
    def of(cls, point: Point, result: str) -> "Estimate":
        value, low, high, kind = (point.get(name, math.nan) for name in _names(result))
        return cls(value, low, high, kind if isinstance(kind, str) else None)

    def ends(self) -> tuple[float, float]:
        """Its bounds, where it has no value."""
        return (self.low, self.high) if math.isnan(self.value) else (self.value, self.value)

    def named(self, name: str) -> dict[str, Any]:
        return dict(zip(_names(name), self, strict=True))


class Pair(NamedTuple):
    base: Point
    new: Point

    def change(self, result: Column, risk: float = RISK) -> Change | None:
        """What the verdict engine needs. Only repeats on both sides give it."""
        base, new = (_sample(point, result.name) for point in self)
        if not (base and new and base.mean > 0) or self._unlike(result):
            return None
        if runs := paired(*self, result.name):
            samples = Sample.of(runs.base), Sample.of(runs.new)
            return Change(result, new.mean / base.mean, *samples, True, runs.stopped_early, risk)
        return Change(result, new.mean / base.mean, base, new, risk=risk)

    def ratio(self, result: Column) -> Estimate:
        """New ÷ base: with its interval over repeats, or with all that rounding allows."""
        base, new = (Estimate.of(point, result.name) for point in self)
        if "bounds" in (base.interval, new.interval) and not self._unlike(result):
            (least, most), (low, high) = base.ends(), new.ends()
            if least > 0 and math.isnan(base.value + new.value):
                return Estimate(math.nan, low / most, high / least, "bounds")
        if self._unlike(result) or not base.value > 0:
            return Estimate(math.nan)
        if change := self.change(result):
            return Estimate(*judge([change], None)[0].own, "ci95")
        if base.interval == new.interval == "rounding" and base.low > 0:
            ends = new.low / base.high, new.high / base.low
            return Estimate(new.value / base.value, *ends, "rounding")
        return Estimate(new.value / base.value)

    def difference(self, result: str) -> Estimate:
        """New − base: with Welch's interval over repeats, or with all that rounding allows."""
        base, new = (Estimate.of(point, result) for point in self)
        value = new.value - base.value
        if all(samples := [_sample(point, result) for point in self]):
            half = welch_half_width(*filter(None, samples))
            return Estimate(value, value - half, value + half, "ci95")
        if base.interval == new.interval == "rounding":
            return Estimate(value, new.low - base.high, new.high - base.low, "rounding")
        return Estimate(value)

    def identity(self, factors: Sequence[str]) -> dict[str, Any]:
        """The new point's factors, or else the base's; those in which it `differs`; both ids."""
        base, new = self
        names = [name for name in (*EXPERIMENT, "origin", *factors) if name in new]
        row: dict[str, Any] = {
            name: base[name] if pd.isna(new[name]) else new[name] for name in names
        }
        row |= {"base_engine": base["engine"]} if "engine" in factors else {}
        same = (base[n] == new[n] or (pd.isna(base[n]) and pd.isna(new[n])) for n in factors)
        row["differs"] = ";".join(
            name for name, alike in zip(factors, same, strict=True) if not alike
        )
        repeats = min(point.get("repeats", math.nan) for point in self)
        return row | {
            "point": new.get("point"),
            "base_point": base.get("point"),
            "repeats": repeats,
        }

    def _unlike(self, result: Column) -> bool:
        kinds = {point.get("percentile_of") for point in self} & {"lat", "clat"}
        return result.percentile is not None and len(kinds) > 1


def ratio(
    frame: pd.DataFrame, result: str, *, factor: str | Sequence[str], base: Any, new: Any
) -> pd.DataFrame:
    """A row for each pair of points that differ in `factor` alone: new ÷ base.

    `ratio_low` and `ratio_high` are the pair's own interval. The verdicts hold together at 95%,
    and rest on `verdict_low` and `verdict_high`. Only repeats give one. Runs of the same shuffled
    round are paired, and `paired_rounds` counts those rounds: without any, drift can pass for a
    change. Several factors that switch at once take one value for all, or one each.

    >>> points = nvmelab.load("intel-23.01").points
    >>> pairs = ratio(points, "iops_per_core", factor="target", base="kernel", new="spdk")
    >>> round(float(pairs["ratio"].max()), 2)
    6.37
    """
    names = [factor] if isinstance(factor, str) else list(factor)
    require(frame, result, *names)
    moved = set_apart(frame, (*WEIGHED, "base_point", "base_engine", "differs"))
    result, *names = (name if name in moved else f"own_{name}" for name in (result, *names))
    sides = [_side(moved, names, value) for value in (base, new)]
    if sides[0] == sides[1]:
        raise InputError(f"'{base}' is both the base and the new value of {', '.join(names)}.")
    rows = moved[moved[result].notna() | values(moved, f"{result}_low").notna()]
    for side in (_having_all(rows, each) for each in sides):
        if count(side, [*EXPERIMENT, *factors_of(moved)]) < len(side):
            raise InputError(
                "Some rows agree in every factor, so their pairs would be a guess. Give the points "
                "and not the runs, with every column that tells them apart."
            )
    found = pairs(rows, *sides)
    factors, weights = factors_of(moved), weigh([(one, declared(moved, result)) for one in found])
    told = (pair.identity(factors) | row for pair, row in zip(found, weights, strict=True))
    return like(moved, told, "experiment", *factors, "point", "base_point", *WEIGHED)


def pairs(
    frame: pd.DataFrame, base: Mapping[str, Sequence[Any]], new: Mapping[str, Sequence[Any]]
) -> list[Pair]:
    """Each `new` point with each `base` point of its experiment that agrees in all that both know.

    What follows from the change, as an engine does from its initiator, may differ only if no pair
    could be made otherwise.
    """
    found: list[Pair] = []
    for rows in groups(frame, [name for name in EXPERIMENT if name not in base]):
        sides = [_having_all(rows, side) for side in (base, new)]
        if any(side.empty for side in sides):
            continue
        both, lead = pd.concat(sides), next(iter(base))
        design = Design(both, dict.fromkeys([*factors_of(both), lead]))
        along = design.together(lead) if lead in design.codes else []
        free = {*base, *(name for name in along if name not in STANDARD)}
        # A kernel's engines are all set against SPDK's, which has none of them.
        free |= {"engine"} if "initiator" in base else set()
        held = [name for name in factors_of(both) if name not in free]
        loose = [name for name in held if any(name in followers(one) for one in base)]
        points = [records(side) for side in sides]
        sides = as_matched(*sides)
        for size in range(len(loose) + 1):
            ways = [_matched(sides, set(held) - set(way)) for way in combinations(loose, size)]
            if best := max(ways, key=len):
                found += [Pair(points[0][a], points[1][b]) for a, b in best]
                break
    return found


def weigh(questions: Iterable[tuple[Pair, Column]], risk: float = RISK) -> list[dict[str, Any]]:
    """Both values, their ratio and its verdict, for a family that shares one risk."""
    rows, judged = [], []
    for pair, result in questions:
        row = Estimate.of(pair.base, result.name).named("base")
        row |= Estimate.of(pair.new, result.name).named("new") | pair.ratio(result).named("ratio")
        rows.append(row | {"verdict": None, "verdict_low": math.nan, "verdict_high": math.nan})
        change = pair.change(result, risk)
        rows[-1]["paired_rounds"] = change.base.n if change and change.paired else math.nan
        if change:
            judged.append((rows[-1], change))
    for (row, _), found in zip(judged, judge([one for _, one in judged], None), strict=True):
        row |= {"verdict": found.verdict, "verdict_low": found.basis.low}
        row |= {"verdict_high": found.basis.high}
    return rows


def _side(frame: pd.DataFrame, names: list[str], value: Any) -> dict[str, list[Any]]:
    each = list(value) if isinstance(value, list | tuple) else [value] * len(names)
    if len(each) != len(names):
        raise InputError(f"Give one value, or one for each of {', '.join(names)}.")
    for name, one in zip(names, each, strict=True):
        usual = str(one).lower() in declared(frame, name).values
        if len(frame) and not usual and not having(frame, name, [one]).any():
            present = ", ".join(map(str, values(frame, name).dropna().unique())) or "none"
            raise InputError(f"No point has {name} {one}. Its values: {present}.")
    return {name: [one] for name, one in zip(names, each, strict=True)}


def _having_all(rows: pd.DataFrame, side: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    for name, wanted in side.items():
        rows = rows[having(rows, name, wanted)]
    return rows


def _matched(sides: Sequence[pd.DataFrame], held: set[str]) -> list[tuple[Any, Any]]:
    names = sorted(held)
    base, new = (
        {
            place: {n: value for n, value in zip(names, key, strict=True) if value is not None}
            for place, key in enumerate(keys(side, names))
        }
        for side in sides
    )
    return sorted(agreeing(base, new), key=lambda pair: pair[::-1])


def _sample(point: Point, result: str) -> Sample | None:
    value, _, high, kind = Estimate.of(point, result)
    if kind != "ci95" or not point.get("repeats", 0) > 1 or math.isnan(value + high):
        return None
    repeats = int(point["repeats"])
    return Sample(value, deviation_behind(high - value, repeats), repeats)


def _names(result: str) -> list[str]:
    return [f"{result}{part}" for part in ("", *INTERVAL_PARTS)]
