"""Finds the changes that an experiment makes: two values of a factor, with all else the same."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from nvmelab.analysis.best import best_of, is_near
from nvmelab.analysis.conditions import DEPTH, depth, sound
from nvmelab.analysis.load_levels import LIGHT, PEAK, SHARED, Curve, effort, peaks_compare
from nvmelab.analysis.pairing import Curves, Pair, pair_curves
from nvmelab.analysis.points import Point, grouped, points_in
from nvmelab.analysis.selection import main_results
from nvmelab.analysis.systems import base_first
from nvmelab.model.columns import ENDS, Column, column
from nvmelab.model.factors import Design, Key, declared, studies

_ALL_PAIRS = 4  # A factor with more values than this is judged by its best and its worst.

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

    def fewest_jobs(self) -> Pair | None:
        """What the fewest jobs or cores can do, each side at whichever depth suits it."""
        counts = [name for name in self.loads if column(name).noun]
        steps = len(grouped(self.new, counts))
        is_depth_swept_too = 1 < steps < len(grouped(self.new, self.loads))
        return next(iter(self._at_each(counts)), None) if is_depth_swept_too else None

    def pairs(self) -> dict[str, Pair]:
        """At the least load that both sides ran, and at peak by the scorecard's rule."""
        shared = self._at_each(self.loads)
        loads = {point.key(self.loads) for point in (*self.base, *self.new)}
        peak = self._best(self.base, self.new)
        if len(loads) == 1:
            is_queued = any(point[DEPTH] > 1 for point in peak)
            is_rate = self.lead.better == "higher" and not all(point[DEPTH] == 1 for point in peak)
            return {PEAK if is_queued or is_rate else LIGHT: peak}
        pairs: dict[str, Pair] = {LIGHT: shared[0]} if shared else {}
        is_of_load = self.new[0].column(self.names[0]).kind == "load"
        curves = Curve(self.base, self.loads), Curve(self.new, self.loads)
        if is_of_load or (shared and peaks_compare(*curves, self.lead, len(loads) == len(shared))):
            pairs[PEAK] = peak
        elif len(shared) > 1:
            pairs[SHARED] = shared[-1]
        return pairs

    def _at_each(self, loads: Sequence[str]) -> list[Pair]:
        """Each side's best at the values of these loads that both ran, the lightest first."""
        base, new = (grouped(side, loads) for side in (self.base, self.new))
        shared = sorted(base.keys() & new.keys(), key=lambda n: (effort(new[n][0], loads), str(n)))
        return [self._best(base[load], new[load]) for load in shared]

    def _best(self, base: Sequence[Point], new: Sequence[Point]) -> Pair:
        return Pair(best_of(base, self.lead), best_of(new, self.lead))


def contrasts(frame: pd.DataFrame) -> list[Contrast]:
    every_contrast: list[Contrast] = []
    for rows in studies(sound(frame)):
        if not (results := main_results(rows)):
            continue
        design = Design(rows)
        factors = dict.fromkeys([*design.independent, *({"queue_depth"} & design.codes.keys())])
        points = points_in(rows.assign(**{DEPTH: depth(rows)}), list(factors))
        changes: list[tuple[str, ...]] = [(name,) for name in design.swept]
        if set(ENDS) <= set(design.independent) and ENDS[1] not in design.together(ENDS[0]):
            changes.append(ENDS)
        for names in changes:
            by_bandwidth = "block_kib" in names and "bw_mibps" in results
            lead = declared(rows, "bw_mibps" if by_bandwidth else results[0])
            measured = [point for point in points if point[lead.name] > 0]
            every_contrast += _of_factor(measured, names, design, lead)
    return every_contrast


def _of_factor(
    points: list[Point], names: tuple[str, ...], design: Design, lead: Column
) -> Iterator[Contrast]:
    levels = {value: at for value, at in grouped(points, names).items() if None not in value}
    if names == ENDS:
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
        case_names = _case_names(cases, held, workload)
        for case in cases:
            yield Contrast(changed, case_names, loads, *case, lead, choices)


def _values_to_contrast(
    levels: Levels, name: str, design: Design, lead: Column
) -> list[tuple[Key, Key]]:
    """Every two of a few words. Of many, or along a number, only the worst and the best."""
    values = {level: points[0][name] for level, points in levels.items()}
    scores = _scores(levels, design.held(name), design, lead)
    order = sorted(levels, key=lambda level: base_first(levels[level][0], name))
    if name == "read_pct":
        order.reverse()  # Reads are the base of a mix.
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
    workloads = len(grouped(firsts, workload))
    return tuple(
        name
        for name in held
        if name in (*workload, *ENDS) or len(grouped(firsts, [*workload, name])) > workloads
    )
