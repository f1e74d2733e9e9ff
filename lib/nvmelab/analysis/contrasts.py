"""Finds the changes that an experiment makes: two values of a factor, with all else the same."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple, get_args

import pandas as pd

from nvmelab.analysis.best import best_of, is_near
from nvmelab.analysis.conditions import depth, sound
from nvmelab.analysis.pairing import Curves, Pair, pair_curves
from nvmelab.analysis.points import Point, points_in
from nvmelab.analysis.selection import main_results
from nvmelab.model.columns import Column, Kind, column
from nvmelab.model.factors import Design, Key, declared, studies

LIGHT, BETWEEN, PEAK = "light", "between", "peak"
DEPTH = " depth"  # Of a contrast's points. No column's name starts with a space.

_ALL_PAIRS = 4  # A factor with more values than this is judged by its best and its worst.
_ENDS = ("target", "initiator")
_USUAL_BASES = ("0", "off", "false", "no", "none", "default", "base", "baseline", "before", "old")

Levels = dict[Key, list[Point]]  # The points at each value of a factor.


class Contrast(NamedTuple):
    """Two curves that differ in one factor, and in what only one of them has."""

    names: tuple[str, ...]  # The factor, and those that change with it.
    held: tuple[str, ...]  # The other factors that name this case.
    loads: tuple[str, ...]
    base: list[Point]
    new: list[Point]
    lead: Column  # The result that says which point is a side's best.
    choices: int  # How many pairs of values this one was picked from.
    sweep: list[str]  # The points of this workload, at every value of the factor.

    @property
    def counts(self) -> tuple[str, ...]:
        """The jobs or cores, where the depth varies beside them."""
        counts = tuple(name for name in self.loads if column(name).noun)
        steps = len(_by_value(self.new, counts))
        return counts if 1 < steps < len(_by_value(self.new, self.loads)) else ()

    def fewest_jobs(self) -> Pair | None:
        """What the fewest jobs or cores can do, each side at whichever depth suits it."""
        return self._replace(loads=self.counts).pairs().get(LIGHT) if self.counts else None

    def pairs(self, *, between: bool = False) -> dict[str, Pair]:
        """At the least load that both sides ran, and at each side's own best.

        `between` adds the load on the way at which the sides lie furthest apart.
        """
        base, new = (_by_value(side, self.loads) for side in (self.base, self.new))
        peak = self._best(self.base, self.new)
        if len(base) == len(new) == 1:
            is_queued = any(point[DEPTH] > 1 for point in peak)
            is_rate = self.lead.better == "higher" and not all(point[DEPTH] == 1 for point in peak)
            return {PEAK if is_queued or is_rate else LIGHT: peak}
        shared = sorted(base.keys() & new.keys(), key=_effort)
        at_each_load = [self._best(base[load], new[load]) for load in shared]
        pairs = {LIGHT: at_each_load[0], PEAK: peak} if shared else {PEAK: peak}
        if between and len(shared) > 1:
            pairs[BETWEEN] = max(at_each_load[1:], key=self._gap)
        return pairs

    def _best(self, base: Sequence[Point], new: Sequence[Point]) -> Pair:
        return Pair(best_of(base, self.lead), best_of(new, self.lead))

    def _gap(self, pair: Pair) -> float:
        return abs(math.log(pair.new[self.lead.name] / pair.base[self.lead.name]))


def contrasts(frame: pd.DataFrame, kinds: Sequence[str] = get_args(Kind)) -> list[Contrast]:
    """Those of the factors of these `kinds`."""
    every_contrast: list[Contrast] = []
    for rows in studies(sound(frame)):
        if not (results := main_results(rows)):
            continue
        design = Design(rows)
        factors = dict.fromkeys([*design.independent, *({"queue_depth"} & design.codes.keys())])
        points = points_in(rows.assign(**{DEPTH: depth(rows)}), list(factors))
        changes: list[tuple[str, ...]] = [
            (name,) for name in design.swept if design.columns[name].kind in kinds
        ]
        if set(_ENDS) <= set(design.independent) and _ENDS[1] not in design.together(_ENDS[0]):
            changes.append(_ENDS)
        for names in changes:
            by_bandwidth = "block_kib" in names and "bw_mibps" in results
            lead = declared(rows, "bw_mibps" if by_bandwidth else results[0])
            measured = [point for point in points if point[lead.name] > 0]
            every_contrast += _of_factor(measured, names, design, lead)
    return every_contrast


def _of_factor(
    points: list[Point], names: tuple[str, ...], design: Design, lead: Column
) -> Iterator[Contrast]:
    levels = {value: at for value, at in _by_value(points, names).items() if None not in value}
    if names == _ENDS:
        levels = {value: at for value, at in levels.items() if value[0] == value[1]}
    if len(levels) < 2:
        return
    picked = _values_to_contrast(levels, names[0], design, lead)
    choices = math.comb(len(levels), 2) // len(picked)
    for base, new in ((levels[old], levels[now]) for old, now in picked):
        changed, held, loads = _roles(base, new, names, design)
        ignored = {*design.codes} - {*changed, *held}
        cases = pair_curves(base, new, free=changed, loads=ignored)
        workload = [name for name in held if design.columns[name].kind == "workload"]
        case_names, workloads = _case_names(cases, held, workload), design.numbers(workload)
        sweeps = defaultdict(list)
        for point in points:
            sweeps[workloads[point.place]].append(point["point"])
        for case in cases:
            sweep = sweeps[workloads[case.new[0].place]]
            yield Contrast(changed, case_names, loads, *case, lead, choices, sweep)


def _values_to_contrast(
    levels: Levels, name: str, design: Design, lead: Column
) -> list[tuple[Key, Key]]:
    """Every two of a few words. Of many, or along a number, only the worst and the best."""
    values = {level: points[0][name] for level, points in levels.items()}
    scores = _scores(levels, design.held(name), design, lead)
    factor = design.columns[name]
    order = sorted(levels, key=lambda level: (_rank(factor, values[level]), scores[level], level))
    is_number = not isinstance(values[order[0]], str)
    if len(order) <= (2 if is_number else _ALL_PAIRS):
        return list(combinations(order, 2))
    # Along a number, the best value is the first that comes near the best.
    peak = max(scores.values())
    top = next(v for v in order if (is_near(scores[v], peak) if is_number else scores[v] == peak))
    bottom = min(order, key=scores.__getitem__)
    first, *_, last = order if top == bottom else sorted((bottom, top), key=order.index)
    return [(first, last)]


def _scores(
    levels: Levels, others: Sequence[str], design: Design, lead: Column
) -> dict[Key, float]:
    """Each value's result as a share of the average, over the cases that it ran in."""
    held = [name for name in others if design.columns[name].kind != "load"]
    case_of = design.numbers(held)
    logs: dict[int, dict[Key, float]] = defaultdict(dict)
    for level, points in levels.items():
        cases = defaultdict(list)
        for point in points:
            cases[case_of[point.place]].append(point)
        for case, curve in cases.items():
            logs[case][level] = math.log(best_of(curve, lead)[lead.name])
    gains: dict[Key, list[float]] = defaultdict(list)
    for case_logs in logs.values():
        for level, log in case_logs.items():
            gains[level].append(log - fmean(case_logs.values()))
    return {level: math.exp(fmean(each)) for level, each in gains.items()}


def _roles(
    base: list[Point], new: list[Point], names: tuple[str, ...], design: Design
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The factors that change with the side, those that are held, and the loads."""
    changed, held, loads = list(names), list[str](), list[str]()
    for name in (name for name in design.independent if name not in names):
        old, now = ({design.codes[name][point.place] for point in side} for side in (base, new))
        if {-1} in (old, now):  # One side does not know it.
            continue
        if len(old) == len(now) == 1 and old != now:
            changed.append(name)
        else:
            (loads if design.columns[name].kind == "load" else held).append(name)
    # The same jobs are not the same load if their depth differs.
    has_depth = all("queue_depth" in side[0].factors for side in (base, new))
    is_count = any(design.columns[name].noun for name in changed)
    if has_depth and not is_count and design.columns[names[0]].kind != "load":
        loads.append("queue_depth")
    return tuple(changed), tuple(held), tuple(dict.fromkeys(loads))


def _case_names(cases: list[Curves], held: Sequence[str], workload: list[str]) -> tuple[str, ...]:
    """A case is named by its workload, its stack, and what tells it from others of its workload."""
    firsts = [case.base[0] for case in cases]
    workloads = len(_by_value(firsts, workload))
    return tuple(
        name
        for name in held
        if name in (*workload, *_ENDS) or len(_by_value(firsts, [*workload, name])) > workloads
    )


def _by_value(points: Sequence[Point], names: Sequence[str]) -> Levels:
    levels = defaultdict(list)
    for point in points:
        levels[point.key(names)].append(point)
    return levels


def _effort(load: Key) -> tuple[float, str]:
    """By which loads are ordered: the product of the depth, the jobs and the cores."""
    numbers = (float(each) for each in load if each and each.replace(".", "", 1).isdecimal())
    return math.prod(filter(None, numbers)), str(load)


def _rank(factor: Column, value: Any) -> float:
    """The usual base comes first: the kernel, the smaller number, "off". Reads lead a mix."""
    if not isinstance(value, str):
        return float(-value if factor.name == "read_pct" else value)
    usual = [*factor.values, *_USUAL_BASES]
    return usual.index(value.lower()) if value.lower() in usual else len(usual) + ("spdk" in value)
