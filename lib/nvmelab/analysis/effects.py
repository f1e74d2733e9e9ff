"""What each varied factor does to each result, at light load and at peak."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple, get_args

import pandas as pd

from nvmelab.analysis.conditions import depth, sound
from nvmelab.analysis.ratios import WEIGHED, Pair, Point, weigh
from nvmelab.analysis.scaling_limits import NEAR_PEAK
from nvmelab.analysis.selection import complete, known, like, main_results, set_apart
from nvmelab.analysis.verdicts import NO_CHANGE, RISK
from nvmelab.model.columns import Column, Kind, column, results_among
from nvmelab.model.factors import EXPERIMENT, Design, Key, declared, groups, keys
from nvmelab.model.rounds import records

LIGHT, BETWEEN, PEAK = "light", "between", "peak"
_ALL_PAIRS = 4  # A factor with more values than this is judged by its best and its worst.
_ENDS = ("target", "initiator")
_USUAL_BASES = ("0", "off", "false", "no", "none", "default", "base", "baseline", "before", "old")
_ADDED = ("factor", "result", "load", "size", "base_value", "new_value", "held", "contrast")


class Contrast(NamedTuple):
    """Two values of a factor, with all else the same but the load and what only one side has."""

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
        few = {tuple(point[" key"][name] for name in counts) for point in self.new}
        return counts if 1 < len(few) < len(_by_key(self.new, self.loads)) else ()

    def fewest_jobs(self) -> Pair | None:
        """What the fewest jobs or cores can do, each side at whichever depth suits it."""
        found = self._replace(loads=self.counts).pairs() if self.counts else {}
        return found.get(LIGHT)

    def pairs(self, *, between: bool = False) -> dict[str, Pair]:
        """At the least load that both sides ran, and at each side's own best.

        `between` adds the load on the way at which the sides lie furthest apart.
        """
        sides = [_by_key(side, self.loads) for side in (self.base, self.new)]
        both = sides[0].keys() & sides[1].keys()
        least = min(both, key=lambda key: (math.prod(filter(None, key)), str(key)), default=None)
        peak = Pair(best(self.base, self.lead), best(self.new, self.lead))
        if all(len(side) == 1 for side in sides):
            queued = any(point[" depth"] > 1 for point in peak)
            rate = self.lead.better == "higher" and not all(p[" depth"] == 1 for p in peak)
            return {PEAK if queued or rate else LIGHT: peak}
        if least is None:
            return {PEAK: peak}
        at = {key: Pair(*(best(side[key], self.lead) for side in sides)) for key in both}
        found = {LIGHT: at.pop(least), PEAK: peak}
        if between and at:
            gaps = {
                key: abs(math.log(b[self.lead.name] / a[self.lead.name]))
                for key, (a, b) in at.items()
            }
            found[BETWEEN] = at[max(sorted(gaps, key=str), key=gaps.__getitem__)]
        return found


def effects(frame: pd.DataFrame, results: Sequence[str] | None = None) -> pd.DataFrame:
    """What each varied `factor` does to each `result`, at light load and at peak, largest first.

    A row sets the factor's `new_value` against its `base_value` with all else the same, each side
    at its best. `size` is the ratio or its inverse, whichever is above 1, and 1 for a difference
    within the noise. The verdicts hold together at 95%. Points with an error are left out.

    >>> found = effects(nvmelab.load("optane-2018").points, ["lat_mean_us"]).iloc[0]
    >>> found["factor"], found["new_value"], round(float(found["ratio"]), 2)
    ('initiator', 'spdk', 0.44)
    """
    frame = complete(set_apart(frame, (*_ADDED, *WEIGHED)))
    found = weighed(frame, contrasts(frame), results or known(frame, *results_among(frame.columns)))
    head = ["experiment", "factor", "base_value", "new_value", "result", "load", "size"]
    table = like(frame, found, *head, *WEIGHED, "contrast", "pair").drop(
        columns=["contrast", "pair"]
    )
    table = table[list(dict.fromkeys([*head, *WEIGHED, *table.columns]))]
    return table.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def weighed(
    frame: pd.DataFrame, found: Sequence[Contrast], results: Sequence[str], *, between: bool = False
) -> list[dict[str, Any]]:
    """A row for each contrast, load and result that both sides have."""
    asked = [
        (contrast, load, pair, declared(frame, result))
        for contrast in found
        for load, matched in contrast.pairs(between=between).items()
        for jobs in [contrast.fewest_jobs() if load == LIGHT else None]
        for result in results
        for pair in [jobs if jobs and result == contrast.lead.name else matched]
        if pair.base[result] > 0 < pair.new[result]
        and (load != BETWEEN or result == contrast.lead.name)
    ]
    # The best and the worst of many values differ by chance too, so they get less of the risk.
    tries = sum(one.choices * (len(one.new) if load == BETWEEN else 1) for one, load, *_ in asked)
    risk = RISK * len(asked) / max(1, tries)
    weights = weigh(((pair, result) for *_, pair, result in asked), risk or RISK)
    rows = []
    for (contrast, load, pair, result), row in zip(asked, weights, strict=True):
        if row["ratio"] > 0:
            size = 1.0 if row["verdict"] == NO_CHANGE else max(row["ratio"], 1 / row["ratio"])
            base, new = ([point[name] for name in contrast.names] for point in pair)
            row |= {"factor": ";".join(contrast.names), "result": result.name, "load": load}
            row |= {"base_value": _value(base), "new_value": _value(new), "size": size}
            held = pair.identity([name for name in contrast.held if name != "engine"])
            del held["differs"]
            rows.append(held | row | {"contrast": contrast, "pair": pair})
    return rows


def contrasts(frame: pd.DataFrame, kinds: Sequence[str] = get_args(Kind)) -> list[Contrast]:
    """Those of the factors of these `kinds`."""
    found: list[Contrast] = []
    for rows in groups(sound(frame), EXPERIMENT):
        if not (results := main_results(rows)):
            continue
        design = Design(rows)
        cells = {name: [key[0] for key in keys(rows, [name])] for name in design.codes}
        filled = rows.dropna(axis="columns", how="all").assign(**{" depth": depth(rows)})
        points: list[Any] = [defaultdict(lambda: math.nan, row) for row in records(filled)]
        for place, point in enumerate(points):
            point[" key"] = {name: cells[name][place] for name in cells}
            point[" code"] = {name: design.codes[name][place] for name in cells}
        factors: list[tuple[str, ...]] = [
            (name,) for name in design.swept if design.columns[name].kind in kinds
        ]
        if set(_ENDS) <= set(design.independent) and _ENDS[1] not in design.together(_ENDS[0]):
            factors.append(_ENDS)
        for names in factors:
            wide = "block_kib" in names and "bw_mibps" in results
            lead = declared(rows, "bw_mibps" if wide else results[0])
            measured = [point for point in points if point[lead.name] > 0]
            found += _contrasts(measured, names, design, lead)
    return found


def best(points: Sequence[Point], result: Column) -> Point:
    return (min if result.better == "lower" else max)(points, key=lambda point: point[result.name])


def _contrasts(
    points: list[Point], names: tuple[str, ...], design: Design, lead: Column
) -> Iterator[Contrast]:
    levels = {key: own for key, own in _by_key(points, names).items() if None not in key}
    if names == _ENDS:
        levels = {key: own for key, own in levels.items() if key[0] == key[1]}
    if len(levels) < 2:
        return
    factor, scores = design.columns[names[0]], _scores(levels, design.held(names[0]), design, lead)
    order = sorted(levels, key=lambda key: (_rank(factor, key[0]), scores[key]))
    picked = choices = list(combinations(order, 2))
    if len(order) > (_ALL_PAIRS if isinstance(order[0][0], str) else 2):
        # Along a number, the best value is the first that comes near the best.
        slack = 0 if isinstance(order[0][0], str) else -math.log(NEAR_PEAK)
        top = next(key for key in order if scores[key] >= max(scores.values()) - slack)
        ends = {min(order, key=scores.__getitem__), top}
        picked = [pair for pair in choices if set(pair) == ends] or [(order[0], order[-1])]
    for pair in picked:
        sides = [levels[key] for key in pair]
        named, held, loads = list(names), list[str](), list[str]()
        for name in (name for name in design.independent if name not in names):
            base, new = ({point[" code"][name] for point in side} for side in sides)
            if {-1} in (base, new):
                continue
            if len(base) == len(new) == 1 and base != new:
                named.append(name)
            else:
                (loads if design.columns[name].kind == "load" else held).append(name)
        # The same jobs are not the same load if their depth differs.
        deep = all(side[0][" key"].get("queue_depth") for side in sides)
        if deep and not any(design.columns[name].noun for name in named):
            loads += ["queue_depth"] * (design.columns[names[0]].kind != "load")
        cases = [_by_key(side, held, " code") for side in sides]
        both = [key for key in cases[0] if key in cases[1]]
        # A case is named by its stack, and by what tells it from the others of its workload.
        work = [place for place, name in enumerate(held) if design.columns[name].kind == "workload"]
        kinds = len({tuple(key[place] for place in work) for key in both})
        told = [
            name
            for at, name in enumerate(held)
            if at in work
            or name in _ENDS
            or len({tuple(key[n] for n in (*work, at)) for key in both}) > kinds
        ]
        whole = _by_key(points, [held[at] for at in work], " code")
        for key in both:
            parts = tuple(named), tuple(told), tuple(dict.fromkeys(loads))
            sweep = [point["point"] for point in whole[tuple(key[at] for at in work)]]
            tries = len(choices) // len(picked)
            yield Contrast(*parts, cases[0][key], cases[1][key], lead, tries, sweep)


def _scores(
    levels: dict[Key, list[Point]], others: Sequence[str], design: Design, lead: Column
) -> dict[Key, float]:
    """How each value fares against the others, on average over the cases that it ran in."""
    held = [name for name in others if design.columns[name].kind != "load"]
    cases: dict[Key, dict[Key, float]] = defaultdict(dict)
    for level, points in levels.items():
        for case, own in _by_key(points, held, " code").items():
            cases[case][level] = math.log(best(own, lead)[lead.name])
    gains: dict[Key, list[float]] = defaultdict(list)
    for found in cases.values():
        for level, value in found.items():
            gains[level].append(value - math.fsum(found.values()) / len(found))
    return {level: math.fsum(own) / len(own) for level, own in gains.items()}


def _by_key(
    points: Sequence[Point], names: Sequence[str], kind: str = " key"
) -> dict[Key, list[Point]]:
    found = defaultdict(list)
    for point in points:
        found[tuple(point[kind][name] for name in names)].append(point)
    return found


def _rank(factor: Column, value: Any) -> float:
    """The usual base comes first: the kernel, the smaller number, "off". Reads lead a mix."""
    if not isinstance(value, str):
        return float(-value if factor.name == "read_pct" else value)
    usual = [*factor.values, *_USUAL_BASES]
    return usual.index(value.lower()) if value.lower() in usual else len(usual) + ("spdk" in value)


def _value(cells: list[Any]) -> Any:
    return (
        cells[0]
        if len(cells) == 1
        else ";".join(f"{c:g}" if isinstance(c, float) else str(c) for c in cells)
    )
