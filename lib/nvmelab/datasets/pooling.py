"""Pools flows into a run, and runs into a point. docs/table.md gives the rules."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

import msgspec

from nvmelab.datasets.table import Row
from nvmelab.formats.records import Flow, Tail
from nvmelab.model.columns import MEASURES, PERCENTILES, RESULTS
from nvmelab.stats.histogram import BIN_ERROR, Histogram, merge, percentile, percentiles
from nvmelab.stats.intervals import Interval, paired_ratio, pooled_interval, t_interval

RATIOS = {"iops_per_core": "busy_cores", "iops_per_watt": "watts"}

_PCTS = tuple(PERCENTILES.values())
_MEANS = ("lat_mean_us", "slat_mean_us", "clat_mean_us")
_AVERAGED = tuple(name for name in RESULTS if name not in PERCENTILES and name not in RATIOS)
_POOLED_CONTEXT: dict[str, Callable[[list[float]], float]] = {
    "total_ios": math.fsum,
    "read_iops": fmean,
    "write_iops": fmean,
    "runtime_s": fmean,
    "queue_size": min,
    "overlap_pct": min,
}
_RUN_ONLY = ("source", "repeat", "status")


class PooledRun(msgspec.Struct, gc=False):
    row: Row
    bins: Histogram | None = None


def pool_flows(flows: Sequence[Flow]) -> PooledRun:
    """The results of everything that ran together. One unknown part leaves a result unknown."""
    row = {
        "iops": _total([flow.iops for flow in flows]),
        "bw_mibps": _total([flow.bw_mibps for flow in flows]),
        "total_ios": _total([flow.ios for flow in flows]),
        "runtime_s": max([flow.runtime_s or 0 for flow in flows] or [0]) or None,
    }
    if row["iops"] and all(flow.direction in ("read", "write", "trim") for flow in flows):
        row["read_iops"] = sum([flow.iops or 0 for flow in flows if flow.direction == "read"])
        row["write_iops"] = sum([flow.iops or 0 for flow in flows if flow.direction == "write"])
    weights = _weights(flows) if len(flows) > 1 else [1.0]
    for name in _MEANS:
        row[name] = _weighted_mean([getattr(flow, name) for flow in flows], weights)
    run = PooledRun(row)
    tails = [flow.tail for flow in flows if flow.tail]
    if tails and len(tails) == len(flows) and len({tail.of for tail in tails}) == 1:
        _add_percentiles(run, tails)
    return run


def add_ratios(row: Row) -> None:
    for name, bottom in RATIOS.items():
        if row.get("iops") and row.get(bottom):
            row[name] = row["iops"] / row[bottom]


def pool_runs(runs: Sequence[PooledRun], confidence: float = 0.95) -> Row:
    """A point's row from its good runs, with all else on which they agree."""
    rows = [run.row for run in runs]
    point = rows[0].copy()
    for name in _RUN_ONLY:
        point.pop(name, None)
    if len(rows) == 1:
        return point
    point = {
        name: value
        for name, value in point.items()
        if name not in MEASURES and all(row.get(name) == value for row in rows)
    }
    point["repeats"] = len(rows)
    for name, pool in _POOLED_CONTEXT.items():
        if len(values := _known(rows, name)) == len(rows):
            point[name] = pool(values)
    if kinds := {row["busy_cores_of"] for row in rows if row.get("busy_cores_of")}:
        point["busy_cores_of"] = min(kinds)  # The least certain sorts first.
    for name in _AVERAGED:
        if values := _known(rows, name):
            put_interval(point, name, t_interval(values, confidence), "ci95")
    for name, bottom in RATIOS.items():
        if both := [row for row in rows if row.get("iops") and row.get(bottom)]:
            ratio = paired_ratio(_known(both, "iops"), _known(both, bottom), confidence)
            put_interval(point, name, ratio, "ci95")
    if point.get("reactor_busy_pct_high", 0) > 100:
        point["reactor_busy_pct_high"] = 100.0
    if len({row.get("percentile_of") for row in rows}) == 1:
        _pool_percentiles(point, runs, confidence)
    return point


def put_interval(row: Row, name: str, interval: Interval, kind: str) -> None:
    row[name] = interval.value
    if not math.isnan(interval.low):
        row[f"{name}_low"], row[f"{name}_high"] = interval.low, interval.high
        row[f"{name}_interval"] = kind


def _known(rows: Sequence[Row], name: str) -> list[float]:
    return [row[name] for row in rows if row.get(name) is not None]


def _total(values: list[float | None]) -> float | None:
    return None if None in values or not values else math.fsum(filter(None, values))


def _weights(flows: Sequence[Flow]) -> list[float]:
    """I/O counts, or the nearest thing to them that all flows have."""
    counts = [flow.ios or (flow.iops or 0) * (flow.runtime_s or 0) for flow in flows]
    return counts if all(counts) else [flow.iops or 0 for flow in flows]


def _weighted_mean(values: list[float | None], weights: list[float]) -> float | None:
    if len(values) == 1:
        return values[0]
    if not values or None in values or not all(weights):
        return None
    return fmean(list(filter(None, values)), weights)


def _add_percentiles(run: PooledRun, tails: list[Tail]) -> None:
    run.row["percentile_of"] = tails[0].of
    histograms = [tail.bins for tail in tails if tail.bins]
    if len(histograms) == len(tails):
        bins = merge(histograms)
        if not math.isnan((values := percentiles(bins, _PCTS))[0]):
            run.bins = bins
            run.row.update(zip(PERCENTILES, values, strict=True))
        return
    for name, pct in PERCENTILES.items():
        found = (
            percentile(tail.bins, pct) if tail.bins else tail.printed_us.get(pct) for tail in tails
        )
        parts = [value for value in found if value and value > 0]
        if len(parts) == len(tails) == 1:
            run.row[name] = parts[0]
        elif len(parts) == len(tails):
            put_interval(run.row, name, Interval(math.nan, min(parts), max(parts)), "bounds")
            del run.row[name]


def _pool_percentiles(point: Row, runs: Sequence[PooledRun], confidence: float) -> None:
    rows = [run.row for run in runs]
    histograms = [run.bins for run in runs if run.bins]
    if len(histograms) == len(runs):
        bins = merge(histograms)
        for name, value in zip(PERCENTILES, percentiles(bins, _PCTS), strict=True):
            fastest = float(bins.lat_us[0])
            interval = pooled_interval(value, _known(rows, name), BIN_ERROR, fastest, confidence)
            put_interval(point, name, interval, "ci95")
        return
    for name in PERCENTILES:
        lows = [row.get(f"{name}_low") or row.get(name) for row in rows]
        highs = [row.get(f"{name}_high") or row.get(name) for row in rows]
        if all(lows) and all(highs):
            bounds = Interval(math.nan, min(filter(None, lows)), max(filter(None, highs)))
            put_interval(point, name, bounds, "bounds")
