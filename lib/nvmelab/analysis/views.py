"""One experiment's systems side by side on each workload: the cells of a scorecard."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import geometric_mean
from typing import Any, NamedTuple

import pandas as pd

from nvmelab.analysis.best import best_of
from nvmelab.analysis.conditions import depth, is_sound, kept_up
from nvmelab.analysis.kinds import Kinds, kinds_of
from nvmelab.analysis.load_levels import LIGHT, PEAK, SHARED, Curve, Load, LoadMatcher
from nvmelab.analysis.naming import common
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import Point, points_in
from nvmelab.analysis.selection import known, main_results
from nvmelab.analysis.systems import System, likeness, systems_of, usualness
from nvmelab.analysis.weighing import weigh
from nvmelab.analysis.workloads import Workload, named_apart
from nvmelab.model.columns import BOOKKEEPING, STANDARD, WORKLOAD, Column, Row, with_interval
from nvmelab.model.factors import EXPERIMENT, Design, declared, factors_of
from nvmelab.model.names import Among, name
from nvmelab.model.words import listed, term

THROUGHPUT, LATENCY = "throughput", "latency"
FEW_SYSTEMS = 4  # One sentence can name so many.
_RATES = ("iops", "bw_mibps")
_ENDS = ("target", "initiator")
_DEPTH = " depth"  # No column's name starts with a space.
_CONTEXT = (
    *("point", "repeats", "doubt", "drive_note"),
    *("percentile_of", "planned_queue_depth", "offered_by"),
)

Key = tuple[Any, ...]


@dataclass
class Cell:
    """One measured point's result, and its ratio to the base's where there may be one."""

    system: System
    curve: Curve  # That its point was picked from.
    point: Point
    base: Point | None = None
    weighed: Row = field(default_factory=dict)  # From `weigh`, if it has a base.

    @property
    def ratio(self) -> float:
        return float(self.weighed.get("ratio", math.nan))

    @property
    def is_doubted(self) -> bool:
        return any(isinstance(each["doubt"], str) for each in (self.point, self.base) if each)

    @property
    def is_unqueued(self) -> bool:
        """Whether its latency is more than the throughput of a full queue, said over again."""
        return self.point[_DEPTH] <= 1 or not any(self.point[rate] > 0 for rate in _RATES)


class Line(NamedTuple):
    """The cells of one result on one workload, at one load."""

    topic: str  # `THROUGHPUT`, `LATENCY`, or else the result's name.
    result: Column
    workload: Workload
    held: System  # The system factors that are the same in all its cells. Its label may be empty.
    load: Load
    at: str  # The load in words, or empty if the cells ran at different loads.
    is_swept: bool  # Whether its cells were picked from several loads.
    cells: dict[str, Cell]  # By the label of the system's values that are compared.

    @property
    def case(self) -> tuple[str, str]:
        return self.workload.label, self.held.label

    @property
    def points(self) -> list[Point]:
        return [cell.point for cell in self.cells.values()]

    @property
    def has_unequal_loads(self) -> bool:
        """As far as they are known."""
        loads, points = next(iter(self.cells.values())).curve.loads, self.points
        return any(len({p.factors.get(load) for p in points} - {None}) > 1 for load in loads)

    @property
    def count_of_ratios(self) -> int:
        return sum(bool(cell.base) for cell in self.cells.values())


@dataclass(eq=False)
class View:
    """Some factors' values side by side, with all else the same."""

    factors: list[str]
    held: list[str]
    systems: list[System]  # The base is first.
    lines: list[Line]

    def ratios(self, topic: str, system: System) -> list[tuple[Line, Cell]]:
        cells = ((line, line.cells.get(system.label)) for line in self.lines if line.topic == topic)
        return [(line, cell) for line, cell in cells if cell and cell.ratio > 0]


def mean_ratio(ratios: Sequence[tuple[Line, Cell]]) -> float:
    return geometric_mean(cell.ratio for _, cell in ratios)


class Experiment:
    """One experiment's points, sorted into workloads, loads and systems."""

    def __init__(
        self,
        rows: pd.DataFrame,
        by: Sequence[str],
        base: str,
        result: str,
        loads_of_study: Sequence[str],
    ) -> None:
        """The `loads_of_study` vary among the experiments, so each experiment names them."""
        self.rows, self._base, self._result = rows, base, result
        self._loads_of_study = loads_of_study
        factors = factors_of(rows)
        self._design = design = Design(rows, factors)
        self._by = [factor for factor in by if factor in design.codes]
        self.kinds: Kinds = kinds_of(design, self._by)
        self.topics = _topics(rows, result)
        # A load that all points share still tells whether two loads are alike.
        loads = (factor for factor in factors if declared(design, factor).kind == "load")
        self._loads = list(dict.fromkeys([*self.kinds.load, *loads]))
        self.points = _points(rows, factors, [n for each in self.topics.values() for n in each])
        self.systems = systems_of(self.points, self.kinds.system)
        self._matcher = LoadMatcher()
        self._views: dict[tuple[str, ...], View] = {}

    @cached_property
    def name(self) -> str:
        return str(common(self._design, ["experiment"]).get("experiment", ""))

    def table_name(self, view: View, topic: str) -> str:
        """By which a sentence finds its table."""
        return " ".join([str(self.rows.index[0]), topic, *view.factors])

    def factors_in_words(self, view: View) -> str:
        return listed([term(factor, self._design.user_columns) for factor in view.factors])

    def load_of(self, point: Point, unlike: Point | None = None) -> str:
        """A point's load in words, or only what is `unlike` another point's."""
        names = self.load_names
        if unlike:
            names = [name for name in names if point.key([name]) != unlike.key([name])]
        return name(point, Among(names, point.user_columns))

    @cached_property
    def main_view(self) -> View:
        """By the factors that were asked for, or else of whole systems."""
        return self.view(self._by or self.kinds.system)

    @cached_property
    def main_topics(self) -> list[str]:
        """Those that have cells. Latency leads if no I/O ever queued."""
        lines = self.main_view.lines
        topics = list(dict.fromkeys(line.topic for line in lines))
        cells = (cell for line in lines for cell in line.cells.values())
        if not any(line.is_swept for line in lines) and all(cell.is_unqueued for cell in cells):
            topics.sort(key=lambda topic: topic != LATENCY)
        return topics

    @cached_property
    def factor_views(self) -> list[View]:
        """A view for each choice that was compared with all else the same.

        If those leave a system out, as where few combinations ran, the main view follows them. Of
        few systems, it then stands alone.
        """
        choices = [[factor] for factor in self._by] or self._choices()
        views = [view for view in dict.fromkeys(map(self.view, choices)) if _compared(view)]
        if self.main_view in views:
            return [self.main_view]
        if self._by or set().union(*map(_compared, views)) >= _compared(self.main_view):
            return views
        return [*views, self.main_view] if len(self.systems) > FEW_SYSTEMS else [self.main_view]

    @cached_property
    def comparisons(self) -> list[tuple["Experiment", View]]:
        """The `factor_views`, and then one for each factor that only a few workloads compared."""
        asides = (
            Experiment(self.rows, [factor], self._base, self._result, self._loads_of_study)
            for factor in (() if self._by else self.kinds.seldom_compared)
        )
        return [(each, view) for each in (self, *asides) for view in each.factor_views]

    @cached_property
    def load_names(self) -> list[str]:
        """The loads that were varied, or else the depth."""
        declared_loads = [n for n in self.kinds.load if declared(self._design, n).kind == "load"]
        varied = self._design.fewest(declared_loads)
        fixed = (n for n in self._loads_of_study if n in self._loads and n not in self.kinds.load)
        depth = [name for name in ("queue_depth", "iodepth") if name in self._loads][:1]
        return [*varied, *fixed] or depth

    @cached_property
    def workloads(self) -> list[tuple[Workload, list[Point]]]:
        """Each with its points, in the usual order."""
        groups = list(_grouped(self.points, [*WORKLOAD, *self.kinds.workload]).values())
        names = named_apart([points[0] for points in groups], self.kinds.workload)
        return sorted(zip(names, groups, strict=True), key=lambda each: each[0].order)

    def view(self, factors: Sequence[str]) -> View:
        factors = self._with_companions(factors)
        if (key := tuple(factors)) not in self._views:
            self._views[key] = self._new_view(factors)
        return self._views[key]

    def curve(self, points: Sequence[Point], results: Sequence[Column]) -> Curve:
        """Of the points that have these results. One with an error counts only among its like.

        Of several at one load, as one file's runs may be, it has the best in the last result.
        """
        measured = [point for point in points if all(point[each.name] >= 0 for each in results)]
        usable = [point for point in measured if is_sound(point)] or measured
        by_load = _grouped(usable, self._loads).values()
        best = [best_of(each, results[-1]) if len(each) > 1 else each[0] for each in by_load]
        return Curve(best, self._loads, most_runs=max(map(len, by_load), default=1))

    def throughput_of(self, workload: Workload, points: Sequence[Point]) -> Column | None:
        return _most_known(points, _RATES[::-1] if workload.is_bulk else _RATES)

    def _choices(self) -> list[list[str]]:
        """Each system factor by itself, but the two ends of a fabric as one."""
        factors = self.kinds.system
        ends = [end for end in _ENDS if end in factors]
        return [ends if name in ends else [name] for name in factors]

    def _with_companions(self, factors: Sequence[str]) -> list[str]:
        """With the system factors that follow from these."""
        if set(factors) >= set(self.kinds.system):
            return self.kinds.system
        stating = [each.point for each in self.systems.values() if any(each.point.key(factors))]
        choices = len(_grouped(stating, factors))
        return [
            name
            for name in self.kinds.system
            if name in factors
            or (
                len(_grouped(stating, [*factors, name])) == choices
                and len(_grouped(stating, [name])) > 1
            )
        ]

    def _new_view(self, factors: list[str]) -> View:
        held = [name for name in self.kinds.system if name not in factors]
        is_whole = factors == self.kinds.system
        choices = self.systems if is_whole else systems_of(self.points, factors)
        settings = systems_of(self.points, held)
        cases = []
        for workload, points in self.workloads:
            by_setting = _by_setting(points, held, factors)
            cases += [
                (workload, settings[key], by_setting[key]) for key in settings if key in by_setting
            ]
        base = self._base_of(choices, factors, [case for *_, case in cases])
        order = [base, *(key for key in choices if key != base)]
        places = {key: place for place, key in enumerate(order)}
        lines: list[Line] = []
        for topic in self.topics:
            for workload, setting, case in cases:
                sides = {
                    choices[key].label: case[key] for key in sorted(case, key=places.__getitem__)
                }
                lines += self._lines(topic, workload, setting, sides, choices[base].label, factors)
        _weigh(lines, self._at_every_load(lines, choices[base].label, factors))
        return View(factors, held, [choices[key] for key in order], lines)

    def _base_of(
        self, choices: dict[Key, System], factors: list[str], cases: list[dict[Key, list[Point]]]
    ) -> Key:
        """As asked, or else the most usual, which ran beside others the most often."""
        beside_others: dict[Key, int] = defaultdict(int)
        for key in (key for case in cases if len(case) > 1 for key in case):
            beside_others[key] += 1

        def merit(key: Key) -> tuple[int, ...]:
            asked = likeness(choices[key], factors, self._base) if self._base else 0
            usual = usualness(choices[key].point, factors)
            return asked, beside_others[key] > 0, usual, beside_others[key]

        return max(choices, key=merit)

    def _lines(
        self,
        topic: str,
        workload: Workload,
        held: System,
        sides: dict[str, list[Point]],
        base: str,
        changed: list[str],
    ) -> Iterator[Line]:
        """Each side's own cell, and then a line for each shared load that a ratio had to use."""
        points = [point for side in sides.values() for point in side]
        lead = self.throughput_of(workload, points)
        result = lead if topic == THROUGHPUT else _most_known(points, self.topics[topic])
        if result is None:
            return
        load = LIGHT if result.name.endswith("_us") else PEAK
        if result.name in _RATES or (lead is None and result.better):
            lead = result
        needed = [result, *([lead] if lead and load == PEAK else [])]
        curves = {label: self.curve(side, needed) for label, side in sides.items()}
        curves = {label: curve for label, curve in curves.items() if curve.points}
        own = {label: self._cell(curve, curve.at(load, lead)) for label, curve in curves.items()}
        shared: dict[int, dict[str, Cell]] = {}
        sound = [label for label, cell in own.items() if is_sound(cell.point)]
        for label in (label for label in sound if label != base and base in sound):
            match self._matcher.compared(curves[base], curves[label], changed, load, lead):
                case ("shared", Pair(old, now)):
                    cells = shared.setdefault(old.place, {base: self._cell(curves[base], old)})
                    cells[label] = self._cell(curves[label], now, old)
                case (_, Pair(old, _)):
                    own[label].base = old
        is_swept = any(len(curve.points) > 1 for curve in curves.values())
        if own:
            yield Line(topic, result, workload, held, load, self._at(own), is_swept, own)
        for cells in shared.values():
            yield Line(topic, result, workload, held, SHARED, self._at(cells), True, cells)

    def _at_every_load(
        self, lines: Sequence[Line], base: str, changed: list[str]
    ) -> Iterator[tuple[Pair, str]]:
        """All the pairs of the curves that are compared, as `compare` would find them."""
        for line in lines:
            for cell in (cell for cell in line.cells.values() if cell.base):
                for each in self._matcher.shared(line.cells[base].curve, cell.curve, changed):
                    yield each, line.result.name

    def _cell(self, curve: Curve, point: Point, base: Point | None = None) -> Cell:
        return Cell(self.systems[point.key(self.kinds.system)], curve, point, base)

    def _at(self, cells: dict[str, Cell]) -> str:
        """The load that all the cells ran at, or its depth if only the split into jobs differs."""
        points = [cell.point for cell in cells.values()]
        values = {name: {p.factors.get(name) for p in points} for name in self._loads}
        unequal = {name for name, each in values.items() if len(each - {None}) > 1}
        if not unequal <= {"jobs", "iodepth"} or (unequal and "queue_depth" not in values):
            return ""
        same = [name for name, each in values.items() if len(each) == 1]
        named = [name for name in self.load_names if name in same]
        if (unequal or not named) and "queue_depth" in same:
            named = ["queue_depth", *named]
        return name(points[0], Among(named, points[0].user_columns))


def _topics(rows: pd.DataFrame, result: str) -> dict[str, list[str]]:
    """Each table's subject, with the results that may stand for it."""
    if result:
        return {result: [result]}
    latencies = [name for name in main_results(rows) if name.endswith("_us")][:1]
    topics = {THROUGHPUT: known(rows, *_RATES), LATENCY: latencies}
    cpu = known(rows, "iops_per_core", "busy_cores")[:1]
    users = [name for name in main_results(rows) if name not in STANDARD and name[-3:] != "_us"]
    topics |= {name: [name] for name in (*cpu, *users)}
    return {topic: results for topic, results in topics.items() if results}


def _points(rows: pd.DataFrame, factors: list[str], results: list[str]) -> list[Point]:
    """With only the columns that are needed. A rate that is just what was offered is unknown."""
    met = kept_up(rows)
    rates = {each: rows[each].mask(met) for rate in _RATES for each in with_interval(rate)}
    measures = (each for result in (*results, *_RATES) for each in with_interval(result))
    kept = [*EXPERIMENT, *WORKLOAD, *factors, *measures, *_CONTEXT, *BOOKKEEPING]
    return points_in(
        rows.filter(list(dict.fromkeys(kept))).assign(**rates, **{_DEPTH: depth(rows)}), factors
    )


def _grouped(points: Sequence[Point], factors: Sequence[str]) -> dict[Key, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[point.key(factors)].append(point)
    return groups


def _by_setting(
    points: Sequence[Point], held: Sequence[str], factors: Sequence[str]
) -> dict[Key, dict[Key, list[Point]]]:
    """By the values of the held factors, and then of those that are compared.

    As in `pair`, a system that lacks a standard factor agrees with any value of it: a local drive
    stands beside each target of a fabric.
    """
    cases = {key: _grouped(each, factors) for key, each in _grouped(points, held).items()}
    standard = [place for place, name in enumerate(held) if name in STANDARD]
    for vague in [key for key in cases if any(key[place] is None for place in standard)]:
        lacking = {place for place in standard if vague[place] is None}
        fuller = [
            case
            for key, case in cases.items()
            if all(key[place] == value for place, value in enumerate(vague) if place not in lacking)
            and not cases[vague].keys() & case.keys()
        ]
        for case in fuller:
            case.update(cases[vague])
        if fuller:
            del cases[vague]
    return cases


def _most_known(points: Sequence[Point], results: Sequence[str]) -> Column | None:
    """The result that the most points have, or of those that tie the first."""
    counts = {result: sum(point[result] >= 0 for point in points) for result in results}
    result = max(counts, key=counts.__getitem__)
    return points[0].column(result) if counts[result] else None


def _weigh(lines: Sequence[Line], lenders: Iterable[tuple[Pair, str]]) -> None:
    """All the verdicts of a view hold together."""
    asked = [
        (cell, Pair(cell.base, cell.point), line.result.name)
        for line in lines
        for cell in line.cells.values()
        if cell.base
    ]
    rows = weigh((each[1:] for each in asked), lenders=lenders)
    for (cell, *_), row in zip(asked, rows, strict=True):
        cell.weighed = row
        if math.isnan(cell.ratio):
            cell.base, cell.weighed = None, {}


def _compared(view: View) -> set[str]:
    """The systems that are on either side of a ratio."""
    labels = set()
    for line in view.lines:
        if with_ratio := {cell.system.label for cell in line.cells.values() if cell.base}:
            labels |= {*with_ratio, line.cells[view.systems[0].label].system.label}
    return labels
