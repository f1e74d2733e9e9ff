"""The one matcher: which points may be set against each other. docs/verdicts.md has the rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations, product, starmap
from typing import Any, NamedTuple

import pandas as pd

from nvmelab.analysis.conditions import DOUBTS
from nvmelab.analysis.points import Point
from nvmelab.model.columns import STANDARD, followers
from nvmelab.model.errors import InputError
from nvmelab.model.factors import EXPERIMENT
from nvmelab.model.flushes import NO_FLUSH
from nvmelab.model.words import as_text, listed

Side = Sequence[Point]

# What an empty cell means here. Like any other unknown, it would agree with every value.
_WHEN_EMPTY = {"offered_pct": "full speed", "offered_iops": "full speed", "flush": NO_FLUSH}
_MOST_TO_EXPLAIN = 200  # Of each side's points.


class Pair(NamedTuple):
    base: Point
    new: Point

    def identity(self, factors: Sequence[str]) -> dict[str, Any]:
        """The new point's factors, or else the base's; those in which it `differs`; both ids."""
        base, new = self
        names = [name for name in (*EXPERIMENT, "origin", *factors, "drive_note") if name in new]
        row = {name: base[name] if pd.isna(new[name]) else new[name] for name in names}
        if "engine" in factors:
            row["base_engine"] = base["engine"]
        row["differs"] = ";".join(n for n in factors if as_text(base[n]) != as_text(new[n]))
        repeats = min(base["repeats"], new["repeats"])
        return row | {
            "point": new.get("point"),
            "base_point": base.get("point"),
            "repeats": repeats,
            **self.doubts(),
        }

    def doubts(self) -> dict[str, Any]:
        """The graver `doubt` of the two, and all that they are `doubted_by`, if that is known."""
        if not any("doubted_by" in point for point in self):
            return {}
        kinds = [kind for kind in DOUBTS if kind in (self.base["doubt"], self.new["doubt"])]
        named = (point["doubted_by"] for point in self if isinstance(point["doubted_by"], str))
        checks = dict.fromkeys(check for each in named for check in each.split(";"))
        return {"doubt": kinds[0] if kinds else None, "doubted_by": ";".join(checks) or None}


class Curves(NamedTuple):
    """Two systems on one workload, each at all of its loads."""

    base: list[Point]
    new: list[Point]


def pair(base: Side, new: Side, *, free: Collection[str] = (), once: bool = False) -> list[Pair]:
    """The points that agree in every factor that both know, but for those that are `free`.

    A point may be in several pairs, as a local drive is set against each target of a fabric. With
    `once`, it is in several only if they are equally close, which `rivals` then finds.
    """
    pairs = []
    for sides in _experiments(base, new, free, once):
        pairs += _Matcher(*sides, free).pairs(once=once)
    for side, paired in zip((base, new), zip(*pairs, strict=True), strict=False):
        _refuse_twins(side, paired)
    return sorted(pairs, key=lambda each: (each.new.place, each.base.place))


def pair_curves(
    base: Side, new: Side, *, free: Collection[str], loads: Collection[str]
) -> list[Curves]:
    """As `pair`, for whole curves: the points that differ only in their `loads`."""
    curves = [{id(curve[0]): curve for curve in _curves(side, loads)} for side in (base, new)]
    base_firsts, new_firsts = ([points[0] for points in side.values()] for side in curves)
    pairs = [
        each
        for sides in _experiments(base_firsts, new_firsts, free)
        for each in _Matcher(*sides, free, loads).pairs(once=False)
    ]
    pairs.sort(key=lambda each: (each.base.place, each.new.place))
    return [Curves(curves[0][id(each.base)], curves[1][id(each.new)]) for each in pairs]


def sweeps_along(points: Side, factor: str, *, held: Collection[str] = ()) -> list[list[Point]]:
    """The sets of points that differ only in one numeric factor, each in rising order of it.

    What follows from the factor may change with it, as jobs do with cores, unless that is `held`
    or is swept too.
    """
    points = [point for point in points if factor in point.factors]
    loads = {factor, "iodepth", *_copies_of_loads(points)}
    sweeps = []
    for curve in _curves(points, {*loads, *followers(factor)} - {*held}):
        is_grid = len({point.factors[factor] for point in curve}) < len(curve)
        for sweep in _curves(curve, loads - {*held}) if is_grid else [curve]:
            uses = Counter(point.factors[factor] for point in sweep)
            unambiguous = (point for point in sweep if uses[point.factors[factor]] == 1)
            sweeps.append(sorted(unambiguous, key=lambda point: float(point.factors[factor])))
    return [sweep for sweep in sweeps if len(sweep) > 1]


def rivals(pairs: Sequence[Pair]) -> tuple[Pair, Pair] | None:
    """Two pairs that share a point."""
    for side in range(2):
        seen: dict[int, Pair] = {}
        for each in pairs:
            if (other := seen.setdefault(id(each[side]), each)) is not each:
                return other, each
    return None


def obstacles(
    base: Side, new: Side, *, free: Collection[str] = (), once: bool = False
) -> dict[str, tuple[str, str]]:
    """Each factor in which the nearest two points that have no pair differ."""
    if not (base and new):
        return {}
    matcher = _Matcher(base, new, free)
    parts = enumerate(_experiments(base, new, free, once))
    part_of = {id(point): number for number, sides in parts for side in sides for point in side}

    def differences(old: Point, now: Point) -> dict[str, tuple[str, str]]:
        if part_of.get(id(old), -1) == part_of.get(id(now)):
            return matcher.differences(old, now)
        places = {name: (str(old[name]), str(now[name])) for name in EXPERIMENT}
        apart = {name: each for name, each in places.items() if each[0] != each[1]}
        return apart | matcher.differences(old, now)

    base, new = _unpaired(base, new, pair(base, new, free=free, once=once))
    nearby = product(base[:_MOST_TO_EXPLAIN], new[:_MOST_TO_EXPLAIN])
    return min(filter(None, starmap(differences, nearby)), key=len, default={})


def in_words(differences: dict[str, tuple[str, str]]) -> str:
    """As in "queue_depth (1 against 32)"."""
    return listed([f"{name} ({old} against {new})" for name, (old, new) in differences.items()])


def _experiments(
    base: Side, new: Side, free: Collection[str], once: bool = False
) -> list[tuple[Side, Side]]:
    """A dataset or an experiment that is on both sides is matched only within itself."""
    parts = [(base, new)]
    across_datasets = once or "dataset" in free
    for name in (name for name in EXPERIMENT if name not in free):
        match_rest = across_datasets or name == "dataset"
        parts = [part for sides in parts for part in _split(*sides, name, match_rest=match_rest)]
    return parts


def _split(base: Side, new: Side, name: str, *, match_rest: bool) -> Iterator[tuple[Side, Side]]:
    """By a column's values. Those that only one side has are matched together, or not at all."""
    base_values, new_values = ({as_text(point[name]) for point in side} for side in (base, new))
    shared = base_values & new_values
    # One experiment against another is plainly meant. Within a study, unlike tables are not.
    match_rest = match_rest or len(base_values) == len(new_values) == 1
    parts: dict[str | None, tuple[list[Point], list[Point]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate((base, new)):
        for point in side:
            value = as_text(point[name])
            if value in shared or match_rest:
                parts[value if value in shared else None][number].append(point)
    return (sides for sides in parts.values() if all(sides))


class _Matcher:
    """Pairs two sides of one experiment."""

    def __init__(
        self, base: Side, new: Side, free: Collection[str], ignored: Collection[str] = ()
    ) -> None:
        self._sides = base, new
        self._factors = {id(point): _as_matched(point, free) for point in (*base, *new)}
        base_values, new_values = (self._values(side) for side in self._sides)
        names = (base_values.keys() | new_values.keys()) - {*free, *ignored}
        # What follows from the change may differ, as an engine does with its initiator.
        following = names & {name for each in free for name in followers(each)}
        if "read_pct" in free:
            following.discard("pattern")
        always_differ = {n for n in following if not (base_values[n] & new_values[n]) - {None}}
        # A user's factor with one value on each side is the change itself, such as a kernel.
        labels = {
            name
            for name in names - STANDARD.keys()
            if len(base_values[name]) == len(new_values[name]) == 1
            and base[0].column(name).kind == "system"
        }
        self._held = names - always_differ - labels
        self._may_differ = sorted(following & self._held)

    def pairs(self, *, once: bool) -> list[Pair]:
        """The closest first. Then what is left over may differ in one follower, then in two."""
        pairs: list[Pair] = []
        base, new = self._sides
        for size in range(len(self._may_differ) + 1):
            ways = [self._held - set(way) for way in combinations(self._may_differ, size)]
            if pairs:
                # Another split of the same depth into jobs is like with like. Another depth is not.
                ways = [held for held in ways if "queue_depth" in held]
            options = [self._closest(base, new, held, once) for held in ways]
            most = max(options, key=len) if options else []
            pairs += most
            base, new = _unpaired(base, new, pairs)
        return pairs

    def differences(self, base: Point, new: Point) -> dict[str, tuple[str, str]]:
        ours, theirs = self._factors[id(base)], self._factors[id(new)]
        names = sorted((self._held - set(self._may_differ)) & ours.keys() & theirs.keys())
        return {name: (ours[name], theirs[name]) for name in names if ours[name] != theirs[name]}

    def _closest(self, base: Side, new: Side, held: set[str], once: bool) -> list[Pair]:
        """Points that know the same factors go before those of which one knows more."""
        exact = self._agreeing(base, new, held, exact=True, once=once)
        rest = _unpaired(base, new, exact)
        if once:
            return exact + self._agreeing(*rest, held, once=True)
        left_over = {id(point) for side in rest for point in side}
        others = self._agreeing(base, new, held) if left_over else []
        return exact + [each for each in others if left_over & set(map(id, each))]

    def _agreeing(
        self, base: Side, new: Side, held: set[str], *, exact: bool = False, once: bool = False
    ) -> list[Pair]:
        """Points are grouped by which factors they know, so that no two are compared one by one."""
        pairs = []
        most = 2 if once else None  # Two are enough to show that a match is ambiguous.
        groups = (self._by_known(side, held).items() for side in (base, new))
        for (base_names, base_points), (new_names, new_points) in product(*groups):
            if exact and base_names != new_names:
                continue
            common = sorted(base_names & new_names)
            by_key = defaultdict(list)
            for point in base_points:
                by_key[self._key(point, common)].append(point)
            for point in new_points:
                pairs += [Pair(other, point) for other in by_key[self._key(point, common)][:most]]
        return pairs

    def _by_known(self, side: Side, held: set[str]) -> dict[frozenset[str], list[Point]]:
        groups = defaultdict(list)
        for point in side:
            groups[frozenset(held & self._factors[id(point)].keys())].append(point)
        return groups

    def _key(self, point: Point, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self._factors[id(point)].__getitem__, names))

    def _values(self, side: Side) -> dict[str, set[str | None]]:
        """Each factor's values, with None where a point does not know it."""
        rows = [self._factors[id(point)] for point in side]
        values = {name: {row.get(name) for row in rows} for name in set().union(*rows)}
        return defaultdict(set, values)


def _as_matched(point: Point, free: Collection[str]) -> dict[str, str]:
    factors = _WHEN_EMPTY | point.factors
    # When `read_pct` changes, randread, randrw and randwrite are alike, and none is sequential.
    if "read_pct" in free and "pattern" in factors:
        factors["pattern"] = re.sub("(read|write|rw)$", "rw", factors["pattern"])
    return factors


def _unpaired(base: Side, new: Side, pairs: Sequence[Pair]) -> tuple[Side, Side]:
    paired = {id(point) for each in pairs for point in each}
    return [p for p in base if id(p) not in paired], [p for p in new if id(p) not in paired]


def _curves(points: Side, loads: Collection[str]) -> list[list[Point]]:
    """The points that differ only in their `loads`."""
    by_system = defaultdict(list)
    for point in points:
        by_system[_identity(point, without=loads)].append(point)
    return list(by_system.values())


def _copies_of_loads(points: Side) -> set[str]:
    """The user's factors that only repeat a load, as a depth in a file's name does."""
    loads = [name for name, each in STANDARD.items() if each.kind == "load"]
    return {
        name
        for name in {name for point in points for name in point.factors} - STANDARD.keys()
        for load in loads
        if all(point.factors.get(name) == point.factors.get(load) for point in points)
    }


def _identity(point: Point, without: Collection[str] = ()) -> tuple[Any, ...]:
    factors = frozenset(item for item in point.factors.items() if item[0] not in without)
    return *(as_text(point[name]) for name in EXPERIMENT), factors


def _refuse_twins(side: Side, paired: Iterable[Point]) -> None:
    counts = Counter(map(_identity, side))
    if any(counts[_identity(point)] > 1 for point in paired):
        raise InputError(
            "Some rows agree in every factor, so their pairs would be a guess. Give the points and "
            "not the runs, with every column that tells them apart. If files are repeats, say so "
            "with {repeat} in --names."
        )
