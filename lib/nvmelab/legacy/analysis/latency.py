"""The latency of a lightly loaded stack: what each part of it costs, and how long its tail is."""

from dataclasses import replace
from typing import Any

import pandas as pd

from nvmelab.datasets.published import printed_rows
from nvmelab.model.columns import FACTORS, PERCENTILES
from nvmelab.model.dataset import Dataset
from nvmelab.model.published import Where

from ..analysis import grouping, pairs, sweeps
from ..analysis.pairs import Estimate
from ..analysis.sweeps import Sweep

CHANGES = {"target": ("target",), "initiator": ("initiator",), "both": ("target", "initiator")}
TAIL_RATIOS = {name: name.replace("_us", "_ratio") for name in PERCENTILES}


def lightest(points: pd.DataFrame) -> pd.DataFrame:
    """Of each stack and workload, the point with the least depth, cores, connections and jobs.

    If some of those have no queue, or a depth that is not known, the others are left out.
    """
    timed = points[points["lat_mean_us"].notna()]
    depth = timed["queue_depth"].fillna(timed["iodepth"] * timed["jobs"].fillna(1))
    by_load = grouping.ordered(timed.assign(depth=depth), ["depth", *grouping.COUNTS])
    stack = [name for name in grouping.factors_of(timed) if name not in grouping.COUNTS]
    least = [rows.index[0] for rows in grouping.groups(by_load, [*grouping.EXPERIMENT, *stack])]
    unqueued = [place for place in least if not depth[place] > 1]
    return timed[timed.index.isin(unqueued or least)]


def savings(points: pd.DataFrame, changed: str) -> pd.DataFrame:
    """What SPDK saves in place of the kernel as the "target", the "initiator" or "both"."""
    kernel: Where = dict.fromkeys(CHANGES[changed], "kernel")
    spdk: Where = dict.fromkeys(CHANGES[changed], "spdk")
    rows = []
    for pair in pairs.match(points, kernel, spdk, "lat_mean_us"):
        more, ratio = pair.difference("lat_mean_us"), pair.ratio("lat_mean_us")
        cut = (100 * (1 - end) for end in (ratio.value, ratio.high, ratio.low))
        row = {"changed": changed} | pair.shared
        row |= Estimate.of(pair.base, "lat_mean_us").named("kernel_us")
        row |= Estimate.of(pair.new, "lat_mean_us").named("spdk_us")
        row |= Estimate(-more.value, -more.high, -more.low, more.interval).named("saved_us")
        row |= Estimate(next(cut), next(cut), next(cut), ratio.interval).named("saved_pct")
        for result, name in TAIL_RATIOS.items():
            row |= pair.ratio(result).named(name)
        rows.append(row | {"verdict": pair.verdict("lat_mean_us")})
    return pd.DataFrame(rows)


def all_savings(points: pd.DataFrame) -> pd.DataFrame:
    return grouping.stacked(savings(points, changed) for changed in CHANGES)


def fabric_cost(points: pd.DataFrame) -> pd.DataFrame:
    """What the fabric adds to the same driver's latency on a local drive."""
    local: Where = {"transport": "pcie"}
    fabric: Where = {"transport": ["rdma", "tcp"]}
    return pd.DataFrame(
        pair.shared
        | Estimate.of(pair.base, "lat_mean_us").named("local_us")
        | Estimate.of(pair.new, "lat_mean_us").named("fabric_us")
        | pair.difference("lat_mean_us").named("added_us")
        for pair in pairs.match(points, local, fabric, "lat_mean_us")
    )


def against_print(cost: pd.DataFrame, printed: pd.DataFrame) -> pd.DataFrame:
    """Adds the differences that a report printed, and whether ours round to them."""
    if cost.empty or printed.empty:
        return cost
    shared = [name for name in printed if name in FACTORS]
    theirs = printed.rename(columns=lambda name: name.replace("added_us", "printed_us"))
    both = cost.merge(theirs, how="left", on=shared)
    overlap = (both["added_us_low"] <= both["printed_us_high"]) & (
        both["printed_us_low"] <= both["added_us_high"]
    )
    return both.assign(agrees=overlap.where(both["printed_us"].notna()))


def stages(points: pd.DataFrame) -> list[Sweep]:
    """The points whose latency is known as submission and completion."""
    rows = points.dropna(subset=["slat_mean_us", "clat_mean_us"])
    return [sweep for each in grouping.experiments(rows) for sweep in sweeps.arrange(each)]


def tails(data: Dataset) -> list[Sweep]:
    """For each lightly loaded workload, a curve of `lat_us` along `percentile` for each point."""
    points = lightest(data.points)
    printed = printed_rows(data, "percentiles")
    return [
        replace(part, axis="percentile", rows=_percentiles(part, printed))
        for rows in grouping.workloads(points.dropna(subset=list(PERCENTILES), thresh=2))
        for sweep in sweeps.arrange(rows)
        for part in sweeps.split(sweep, sweeps.MAX_CURVES)
    ]


def _percentiles(sweep: Sweep, printed: pd.DataFrame) -> pd.DataFrame:
    kept = [*grouping.EXPERIMENT, "origin", "point", "repeats", *FACTORS, *sweep.factors]
    rows: list[dict[Any, Any]] = []
    for point in sweep.rows.to_dict("records"):
        own = {name: point[name] for name in (*kept, "curve", "percentile_of")}
        fuller = grouping.select(
            printed, {name: point[name] for name in printed if name in FACTORS}
        )
        if len(fuller):
            rows += [own | each for each in fuller.to_dict("records")]
            continue
        for result, percent in PERCENTILES.items():
            beyond = point["total_ios"] * (100 - percent) / 100
            tail = Estimate.of(point, result).named("lat_us")
            rows.append(own | {"percentile": percent, **tail, "ios_beyond": beyond})
    return pd.DataFrame(rows).dropna(subset="lat_us")
