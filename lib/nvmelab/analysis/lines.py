"""Fills the lines of a scorecard: picks each cell's point, finds its base, and weighs the two."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from nvmelab.analysis.best import best_of
from nvmelab.analysis.conditions import is_sound
from nvmelab.analysis.load_levels import LIGHT, PEAK, SHARED, Curve, LoadMatcher
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import Point, grouped
from nvmelab.analysis.systems import System
from nvmelab.analysis.views import RATES, THROUGHPUT, Cell, Line
from nvmelab.analysis.weighing import weigh
from nvmelab.analysis.workloads import Workload
from nvmelab.model.columns import Column
from nvmelab.model.flushes import results_for
from nvmelab.model.names import Among, name


class Case(NamedTuple):
    """The points that may stand side by side."""

    workload: Workload
    held: System  # The system factors that are the same in all of them.
    sides: dict[str, list[Point]]  # By the label of the values that are compared.


class LineMaker:
    """For one experiment."""

    def __init__(
        self,
        systems: Mapping[tuple[Any, ...], System],
        factors: Sequence[str],
        loads: Sequence[str],
        load_names: Sequence[str],
    ) -> None:
        """The `systems` are by their `factors`. Points match by `loads`, named by `load_names`."""
        self._systems, self._factors = systems, factors
        self._loads, self._load_names = loads, load_names
        self._matcher = LoadMatcher()

    def lines(
        self, topics: Mapping[str, list[str]], cases: Sequence[Case], base: str, changed: list[str]
    ) -> list[Line]:
        """For each topic and case. The sides differ in the `changed` factors."""
        lines = [
            line
            for topic, results in topics.items()
            for case in cases
            for line in self._lines_of(topic, results, case, base, changed)
        ]
        _weigh(lines, self._at_every_load(lines, base, changed))
        return lines

    def _lines_of(
        self, topic: str, results: list[str], case: Case, base: str, changed: list[str]
    ) -> Iterator[Line]:
        """Each side's own cell, and then a line for each shared load that a ratio had to use."""
        workload, held, sides = case
        points = [point for side in sides.values() for point in side]
        lead = _most_known(points, RATES[::-1] if workload.is_bulk else RATES)
        result = lead if topic == THROUGHPUT else _most_known(points, results)
        if result is None or result.name not in results_for(points[0], result.name):
            return
        load = LIGHT if result.name.endswith("_us") else PEAK
        if result.name in RATES or (lead is None and result.better):
            lead = result
        needed = [result, *([lead] if lead and load == PEAK else [])]
        curves = {label: self._curve(side, needed, lead or result) for label, side in sides.items()}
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
            lacking = frozenset(sides.keys() - own.keys())
            yield Line(topic, result, workload, held, load, self._at(own), is_swept, own, lacking)
        for cells in shared.values():
            yield Line(topic, result, workload, held, SHARED, self._at(cells), True, cells)

    def _curve(self, points: Sequence[Point], results: Sequence[Column], lead: Column) -> Curve:
        """Of the points that have these results. One with an error counts only among its like.

        Of several at one load, it has the best in `lead`.
        """
        measured = [point for point in points if all(point[each.name] >= 0 for each in results)]
        usable = [point for point in measured if is_sound(point)] or measured
        by_load = grouped(usable, self._loads).values()
        best = [best_of(each, lead) if len(each) > 1 else each[0] for each in by_load]
        return Curve(best, self._loads, most_runs=max(map(len, by_load), default=1))

    def _at_every_load(
        self, lines: Sequence[Line], base: str, changed: list[str]
    ) -> Iterator[tuple[Pair, str]]:
        """All the pairs of the curves that are compared, as `compare` would find them."""
        for line in lines:
            for cell in (cell for cell in line.cells.values() if cell.base):
                for each in self._matcher.shared(line.cells[base].curve, cell.curve, changed):
                    yield each, line.result.name

    def _cell(self, curve: Curve, point: Point, base: Point | None = None) -> Cell:
        return Cell(self._systems[point.key(self._factors)], curve, point, base)

    def _at(self, cells: dict[str, Cell]) -> str:
        """The load that all the cells ran at, or its depth if only the split into jobs differs."""
        points = [cell.point for cell in cells.values()]
        values = {name: {p.factors.get(name) for p in points} for name in self._loads}
        unequal = {name for name, each in values.items() if len(each - {None}) > 1}
        if not unequal <= {"jobs", "iodepth"} or (unequal and "queue_depth" not in values):
            return ""
        same = [name for name, each in values.items() if len(each) == 1]
        named = [name for name in self._load_names if name in same]
        if (unequal or not named) and "queue_depth" in same:
            named = ["queue_depth", *named]
        return name(points[0], Among(named, points[0].user_columns))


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
