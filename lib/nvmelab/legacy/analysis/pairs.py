"""Pairs the points of one experiment that differ in a part of the stack, and weighs each pair."""

import math
from collections.abc import Hashable, Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

import pandas as pd

from nvmelab.model.columns import HIGHER_IS_BETTER, PERCENTILES, factors_among
from nvmelab.model.published import Where
from nvmelab.stats.intervals import t_multiplier
from nvmelab.stats.ratios import Sample, fieller

from ..analysis import grouping

Point = Mapping[Hashable, Any]


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan
    interval: str | None = None

    @classmethod
    def of(cls, point: Point, result: str) -> "Estimate":
        value, low, high, kind = (point[name] for name in _names(result))
        return cls(value, low, high, kind if isinstance(kind, str) else None)

    def over_repeats(self) -> "Estimate":
        """Without an interval of rounding, where it would say little."""
        return self if self.interval == "ci95" else Estimate(self.value)

    def named(self, name: str) -> dict[str, Any]:
        return dict(zip(_names(name), self, strict=True))


class Pair(NamedTuple):
    base: Point
    new: Point
    shared: dict[str, Any]  # The new point's identity and factors.

    def ratio(self, result: str) -> Estimate:
        """New ÷ base: with Fieller's interval over repeats, or with all that rounding allows."""
        base, new = Estimate.of(self.base, result), Estimate.of(self.new, result)
        unlike = result in PERCENTILES and _differ(self.base, self.new, "percentile_of")
        if unlike or not base.value > 0:
            return Estimate(math.nan)
        value = new.value / base.value
        if base.interval == new.interval == "ci95":
            _, low, high = fieller(_sample(new, self.new), _sample(base, self.base))
            return Estimate(value, low, high, "ci95")
        if base.interval == new.interval == "rounding":
            return Estimate(value, new.low / base.high, new.high / base.low, "rounding")
        return Estimate(value)

    def difference(self, result: str) -> Estimate:
        """New − base: with Welch's interval over repeats, or with all that rounding allows."""
        base, new = Estimate.of(self.base, result), Estimate.of(self.new, result)
        value = new.value - base.value
        if base.interval == new.interval == "ci95":
            half = _welch_half_width(_sample(new, self.new), _sample(base, self.base))
            return Estimate(value, value - half, value + half, "ci95")
        if base.interval == new.interval == "rounding":
            return Estimate(value, new.low - base.high, new.high - base.low, "rounding")
        return Estimate(value)

    def verdict(self, result: str) -> str | None:
        """Whether the new point is "better", "worse" or "~". Only repeats can tell."""
        ratio = self.ratio(result)
        if ratio.interval != "ci95":
            return None
        if not (ratio.low > 1 or ratio.high < 1):
            return "~"
        return "better" if (ratio.low > 1) == (result in HIGHER_IS_BETTER) else "worse"


def match(points: pd.DataFrame, base: Where, new: Where, result: str) -> Iterator[Pair]:
    """Each `new` point with each `base` point that agrees in all else that both of them know."""
    for rows in grouping.workloads(points[points[result].notna()]):
        factors = grouping.factors_of(rows)
        # An engine belongs to its initiator.
        free = {*base, *new, *(["engine"] if "initiator" in base else [])}
        held = [name for name in factors if name not in free]
        named = [*grouping.EXPERIMENT, "origin", *factors]
        for group in grouping.groups(rows, [name for name in held if rows[name].notna().all()]):
            partial = [name for name in held if rows[name].isna().any()]
            bases = grouping.select(group, base).to_dict("records")
            for point in grouping.select(group, new).to_dict("records"):
                for other in bases:
                    if not any(_differ(point, other, name) for name in partial):
                        yield _pair(other, point, named)


def telling_apart(table: pd.DataFrame) -> list[str]:
    """The factors that tell a table's pairs apart. They are the columns before its `point`."""
    factors = factors_among(takewhile(lambda name: name != "point", table.columns))
    kinds = grouping.varying(table, {"changed"} & set(factors))
    apart = {
        n for rows in grouping.groups(table, kinds) for n in grouping.telling_apart(rows, factors)
    }
    return [name for name in factors if name in {*kinds, *apart}]


def columns(table: pd.DataFrame, *results: str) -> list[str]:
    """What a table of pairs shows: what tells them apart, the repeats, and the known results."""
    return grouping.known(table, *telling_apart(table), "repeats", *results)


def _pair(base: Point, new: Point, named: list[str]) -> Pair:
    shared = {name: base[name] if pd.isna(new[name]) else new[name] for name in named}
    extra = {"base_engine": base["engine"], "point": new["point"], "base_point": base["point"]}
    extra |= {"repeats": min(base["repeats"], new["repeats"])}
    if "target_cores" in shared and pd.isna(base["target_cores"]) != pd.isna(new["target_cores"]):
        extra["unrestricted_target"] = (base if pd.isna(base["target_cores"]) else new)["target"]
    return Pair(base, new, shared | extra)


def _differ(one: Point, other: Point, name: str) -> bool:
    return bool(pd.notna(one[name]) and pd.notna(other[name]) and one[name] != other[name])


def _sample(estimate: Estimate, point: Point) -> Sample:
    """The spread behind an interval, from its upper half, since the lower stops at zero."""
    repeats = int(point["repeats"])
    error = (estimate.high - estimate.value) / t_multiplier(repeats - 1)
    return Sample(estimate.value, error * math.sqrt(repeats), repeats)


def _welch_half_width(*samples: Sample) -> float:
    parts = [(sample.deviation**2 / sample.n, sample.n - 1) for sample in samples]
    variance = sum(part for part, _ in parts)
    if not variance > 0:
        return variance
    degrees = variance**2 / sum(part**2 / freedom for part, freedom in parts)
    return t_multiplier(degrees) * math.sqrt(variance)


def _names(result: str) -> list[str]:
    return [result, f"{result}_low", f"{result}_high", f"{result}_interval"]
