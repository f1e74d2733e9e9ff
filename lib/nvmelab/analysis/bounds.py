"""Whether measured points meet bounds on their results."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from nvmelab.analysis.conditions import fell_behind, kept_up
from nvmelab.analysis.points import Estimate, Point, points_in
from nvmelab.analysis.stalls import may_hide_a_stall, scheduled_twin
from nvmelab.model.flushes import results_for

Bounds = Mapping[str, float] | None

JUDGED = ("miss_pct", "missing", "stall_hides")


class _Bound(NamedTuple):
    result: str
    value: float
    is_upper: bool


def against_bounds(
    rows: pd.DataFrame, at_least: Bounds, at_most: Bounds
) -> dict[str, "pd.Series[Any]"]:
    """The columns in `JUDGED`.

    `miss_pct` is by how much a row misses its furthest bound: 0 if it meets all, and NaN if it
    cannot tell. That is so if results are `missing`, or if a stall may break those that
    `stall_hides` names.
    """
    judged = []
    for point, met, behind in zip(
        points_in(rows, ()), kept_up(rows), fell_behind(rows), strict=True
    ):
        bounds = list(_bounds_of(point, at_least, at_most))
        gaps = [_gap_pct(point, bound, kept_up=met, fell_behind=behind) for bound in bounds]
        miss_pct = math.nan if any(map(math.isnan, gaps)) else max(0.0, *gaps)
        missing = [each.result for each in bounds if math.isnan(_least_favourable(point, each))]
        hidden = [
            result
            for result, value, is_upper in bounds
            if miss_pct == 0 and is_upper and may_hide_a_stall(point, result, value)
        ]
        names = (", ".join(dict.fromkeys(each)) or None for each in (missing, hidden))
        judged.append((math.nan if hidden else miss_pct, *names))
    table = pd.DataFrame(judged, rows.index, JUDGED)
    return {name: table[name].astype(float if name == "miss_pct" else "str") for name in JUDGED}


def _bounds_of(point: Point, at_least: Bounds, at_most: Bounds) -> Iterator[_Bound]:
    """A bound on a percentile must also hold where that is counted from the schedule."""
    for name, value in (at_least or {}).items():
        yield from (_Bound(result, value, False) for result in results_for(point, name))
    for name, value in (at_most or {}).items():
        for result in results_for(point, name):
            yield _Bound(result, value, True)
            if twin := scheduled_twin(point, result):
                yield _Bound(twin, value, True)


def _least_favourable(point: Point, bound: _Bound) -> float:
    """Its value, or for a percentile that is known only by its bounds, the worse one."""
    low, high = Estimate.of(point, bound.result).ends()
    return float(high if bound.is_upper else low)


def _gap_pct(point: Point, bound: _Bound, *, kept_up: bool, fell_behind: bool) -> float:
    result, measured = bound.result, _least_favourable(point, bound)
    if result == "iops" and kept_up and not bound.is_upper:
        measured = max(measured, point["offered_iops"])  # Counting makes 9,998 of 10,000.
    if fell_behind and result.endswith("_us") and not result.startswith("scheduled_"):
        return math.nan  # It leaves out a backlog that only grows.
    gap_pct = 100 * (measured - bound.value) / (abs(bound.value) or 1)
    return gap_pct if bound.is_upper else -gap_pct
