"""One experiment's systems side by side on each workload: the cells of a scorecard."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import NamedTuple

from nvmelab.analysis.conditions import DEPTH
from nvmelab.analysis.load_levels import Curve, Load
from nvmelab.analysis.points import Point
from nvmelab.analysis.systems import System
from nvmelab.analysis.workloads import Workload, by_importance
from nvmelab.model.columns import Column, Row

THROUGHPUT, LATENCY = "throughput", "latency"
FLUSH, FLUSH_TAIL = "flush_mean_us", "flush_p99_us"
LATENCIES = (FLUSH, FLUSH_TAIL, LATENCY)  # The topics that are taken at the lightest load.
FEW_SYSTEMS = 4  # One sentence can name so many.
RATES = ("iops", "bw_mibps")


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
        return self.point[DEPTH] <= 1 or not any(self.point[rate] > 0 for rate in RATES)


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
    lacking: frozenset[str] = frozenset()  # The labels of those that ran, but lack the result.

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


Ratio = tuple[Line, Cell]
Ratios = list[tuple[System, list[Ratio]]]  # Of each system but the base.


@dataclass(eq=False)
class View:
    """Some factors' values side by side, with all else the same."""

    factors: list[str]
    held: list[str]
    systems: list[System]  # The base is first.
    lines: list[Line]

    def ratios(self, topic: str, system: System) -> list[Ratio]:
        cells = ((line, line.cells.get(system.label)) for line in self.lines if line.topic == topic)
        return [(line, cell) for line, cell in cells if cell and cell.ratio > 0]

    @property
    def compared(self) -> set[str]:
        """The systems that are on either side of a ratio."""
        labels = set()
        for line in self.lines:
            if with_ratio := {cell.system.label for cell in line.cells.values() if cell.base}:
                labels |= {*with_ratio, line.cells[self.systems[0].label].system.label}
        return labels


def mean_ratio(ratios: Sequence[Ratio]) -> float:
    return geometric_mean(cell.ratio for _, cell in ratios)


def on_equal_terms(ratios: Ratios) -> Ratios:
    """So that they can be ranked: all the ratios, if all systems have the same base points.

    Otherwise only those to one point: the usual workload's that the most systems have.
    """
    lines = {id(cell.base): line for _, each in ratios for line, cell in each}
    uses = Counter(id(cell.base) for _, each in ratios for _, cell in each)
    if set(uses.values()) == {len(ratios)}:
        return ratios
    bases, ranked = list(lines), by_importance([line.workload for line in lines.values()])
    base = max((bases[place] for place in ranked), key=uses.__getitem__)
    fair = ((system, [one for one in each if id(one[1].base) == base]) for system, each in ratios)
    return [(system, each) for system, each in fair if each]
