"""Which points of two curves may be set against each other: at peak, at light load, or shared."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from nvmelab.analysis.best import best_of, is_near
from nvmelab.analysis.pairing import Pair, pair
from nvmelab.analysis.points import Point
from nvmelab.model.columns import Column
from nvmelab.model.offered import JOB_RATES

Load = Literal["light", "peak", "shared"]
LIGHT: Load = "light"
PEAK: Load = "peak"
SHARED: Load = "shared"

_RATES = ("offered_pct", "offered_iops", *JOB_RATES)
# A curve has levelled off if it came near its peak with no more than this share of its top load.
LEVEL_BY = 0.8


class Effort(NamedTuple):
    """How hard a point was driven. Efforts sort from the lightest."""

    rate: float  # Infinite at full speed.
    amount: float  # The product of the depth, the cores and the other counts.


def effort(point: Point, loads: Collection[str]) -> Effort:
    numbers = {
        name: point[name]
        for name in loads
        if name in point.factors and not isinstance(point[name], str) and point[name] > 0
    }
    rates = [numbers.pop(name) for name in _RATES if name in numbers]
    if "jobs" in numbers and "iodepth" in numbers:
        numbers.pop("queue_depth", None)
    elif "queue_depth" in numbers:
        numbers.pop("jobs", None)
        numbers.pop("iodepth", None)
    return Effort(rates[0] if rates else math.inf, math.prod(numbers.values()))


class Curve:
    """One system's points on one workload."""

    def __init__(self, points: Sequence[Point], loads: Sequence[str], most_runs: int = 1) -> None:
        """Each point may be the best of up to `most_runs` that ran at its load."""
        self.loads, self.most_runs = loads, most_runs
        self.points = list(points)
        if len(points) > 1:
            self.points.sort(key=lambda point: (effort(point, loads), str(point.key(loads))))

    @cached_property
    def load_keys(self) -> tuple[tuple[str | None, ...], ...]:
        return tuple(point.key(self.loads) for point in self.points)

    def at(self, load: Load, lead: Column | None) -> Point:
        """Its lightest point, or its peak: the best in `lead`, or without one the most loaded."""
        if load == LIGHT or len(self.points) == 1:
            return self.points[0]
        return best_of(self.points, lead) if lead else self.points[-1]

    def levelled_at(self, lead: Column | None) -> Point | None:
        """The lightest point that comes near the peak, unless the curve was still rising."""
        if lead is None or lead.better != "higher":
            return None
        peak = self.at(PEAK, lead)[lead.name]
        first = next(point for point in self.points if is_near(point[lead.name], peak))
        reached, top = (effort(point, self.loads) for point in (first, self.points[-1]))
        return first if reached.amount <= LEVEL_BY * top.amount else None


def peaks_compare(base: Curve, new: Curve, lead: Column | None, ran_the_same_loads: bool) -> bool:
    """Whether peaks at different loads may be compared. A sweep cut short has not found its own."""
    return ran_the_same_loads or bool(base.levelled_at(lead) and new.levelled_at(lead))


class LoadMatcher:
    """Finds the loads that two curves share. Most curves have the same, so it remembers."""

    def __init__(self) -> None:
        self._known: dict[object, list[tuple[int, int]]] = {}

    def shared(self, base: Curve, new: Curve, changed: Collection[str]) -> list[Pair]:
        """The points that ran at the same load, the lightest first."""
        key = base.load_keys, new.load_keys, frozenset(changed)
        if key not in self._known:
            self._known[key] = _shared_places(base, new, changed)
        return [Pair(base.points[old], new.points[now]) for old, now in self._known[key]]

    def compared(
        self, base: Curve, new: Curve, changed: Collection[str], load: Load, lead: Column | None
    ) -> tuple[Load, Pair] | None:
        """The two points whose ratio stands for the curves at this `load`, if any may.

        Where the curves' own points may not be compared, the nearest shared load stands in.
        """
        shared = self.shared(base, new, changed)
        own = Pair(base.at(load, lead), new.at(load, lead))
        if any(each.base is own.base and each.new is own.new for each in shared):
            return load, own
        if not shared:
            return None
        if load == LIGHT:
            return SHARED, shared[0]
        paired = {id(point) for each in shared for point in each}
        ran_the_same = len(paired) == len(base.points) + len(new.points)
        return (PEAK, own) if peaks_compare(base, new, lead, ran_the_same) else (SHARED, shared[-1])


def _shared_places(base: Curve, new: Curve, changed: Collection[str]) -> list[tuple[int, int]]:
    sides = [[_by_load(point, curve.loads) for point in curve.points] for curve in (base, new)]
    for side in sides:
        for place, point in enumerate(side):
            point.place = place
    return [
        (old.place, now.place)
        for old, now in pair(*sides, free=changed)
        # Jobs may follow from the change only where the depth shows the load to be the same.
        if "queue_depth" in old.factors.keys() & now.factors.keys()
        or all(now.factors.get(name, value) == value for name, value in old.factors.items())
    ]


def _by_load(point: Point, loads: Collection[str]) -> Point:
    """A stand-in that is matched by its load alone."""
    stand_in = Point()
    stand_in.user_columns = {name: Column(name, kind="load") for name in loads}
    stand_in.factors = {name: text for name, text in point.factors.items() if name in loads}
    return stand_in
