"""Whether a latency that fio reported under its rate limit may hide the breaking of a bound."""

import math

from nvmelab.analysis.conditions import UNTIMED_WAIT, is_doubted_by
from nvmelab.analysis.points import AnyRow, Estimate
from nvmelab.analysis.rates import flushes_per_io
from nvmelab.model.columns import PERCENTILES, column
from nvmelab.model.flushes import is_of_flush
from nvmelab.stats.hidden_stalls import PacedJob


def scheduled_twin(point: AnyRow, result: str) -> str | None:
    """The same percentile counted from when each I/O was due, if the point has it."""
    twin = f"scheduled_{result.rpartition('flush_')[2]}"
    return twin if _at_most(point, twin) < math.inf else None


def may_hide_a_stall(point: AnyRow, result: str, bound: float) -> bool:
    """Whether `result` could exceed its bound if each I/O were timed from when it was due."""
    if is_doubted_by(point, UNTIMED_WAIT):
        return result.endswith("_us")
    if point["tool"] != "fio" or not point["offered_iops"] > 0:
        return False
    if result.endswith("_mean_us"):
        return _at_most(point, result) + _job(point, result).added_mean() > bound
    pct = column(result).percentile
    if pct is None or result.startswith("scheduled_") or scheduled_twin(point, result):
        return False
    return _job(point, result).late_pct(bound) > 100 - pct


def _job(point: AnyRow, result: str) -> PacedJob:
    """One of the point's jobs. It times its flushes if `result` is of those, or else its I/Os."""
    prefix, mean, share = "", "lat_mean_us", 1.0
    if is_of_flush(result):
        prefix, mean = "flush_", "flush_mean_us"
        share = _positive(flushes_per_io(point["flush"], point["read_pct"]), 1)
    tails = {pct: _at_most(point, f"{prefix}{name}") for name, pct in PERCENTILES.items()}
    gap_us = 1e6 * _positive(point["jobs"], 1) / point["offered_iops"] / share
    usual_us = min(tails[50], _at_most(point, mean))
    return PacedJob(
        gap=gap_us,
        busy=usual_us / gap_us / _positive(point["iodepth"], 1),
        ios=_positive(point["total_ios"] * share, math.inf),
        mean=_at_most(point, mean),
        longest=_at_most(point, "max_us"),
        percentiles={pct: latency for pct, latency in tails.items() if latency < math.inf},
    )


def _at_most(point: AnyRow, result: str) -> float:
    return _positive(Estimate.of(point, result).ends()[1], math.inf)


def _positive(value: float, otherwise: float) -> float:
    return float(value) if value > 0 else otherwise
