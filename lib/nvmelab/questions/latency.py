"""Latency where an I/O need not queue, and the part of it that each layer takes."""

from typing import Any

import pandas as pd

from nvmelab.analysis.best import best
from nvmelab.analysis.conditions import depth
from nvmelab.analysis.curves import arranged, is_number
from nvmelab.analysis.points import Estimate
from nvmelab.analysis.ratios import pairs_in
from nvmelab.analysis.selection import known, like, matching, set_apart, single_loads
from nvmelab.analysis.weighing import difference_of, ratio_of, weigh
from nvmelab.model.columns import FACTORS, results_among
from nvmelab.model.declarations import as_loaded
from nvmelab.model.factors import EXPERIMENT, declared, factors_of

CHANGES = {"target": ["target"], "initiator": ["initiator"], "both": ["target", "initiator"]}
_LATENCY = "lat_mean_us"


def lightest(frame: pd.DataFrame) -> pd.DataFrame:
    """Of each stack and workload, the point under the least load that has a mean latency.

    If some of those have no queue, or a depth that is not known, the others are left out.

    >>> lightest(nvmelab.load("intel-23.01").points)["experiment"].unique().tolist()
    ['latency']
    """
    timed = single_loads(as_loaded(frame))
    timed = timed[timed[_LATENCY].notna()]
    factors = factors_of(timed)
    loads = [name for name in factors if declared(timed, name).kind == "load"]
    stack = [*EXPERIMENT, *(name for name in factors if name not in loads)]
    numbers = [name for name in loads if is_number(timed, name)]
    least = best(timed.assign(**{" depth": depth(timed)}), " depth", *numbers, by=stack)
    unqueued = least[~(least.pop(" depth") > 1)]
    return unqueued if len(unqueued) else least


def savings(frame: pd.DataFrame) -> pd.DataFrame:
    """What SPDK saves in mean latency where it takes the kernel's place, which `changed` names.

    Each percentile's ratio follows, as `p99_ratio`. The verdicts hold together at 95%.

    >>> round(float(savings(lightest(nvmelab.load("intel-23.01").points))["saved_us"].max()), 2)
    7.52
    """
    frame = set_apart(frame[frame[_LATENCY].notna()], ["changed", "verdict"])
    pairs = [
        (changed, pair)
        for changed, ends in CHANGES.items()
        for pair in pairs_in(
            frame, {end: ["kernel"] for end in ends}, {end: ["spdk"] for end in ends}
        )
    ]
    weights = weigh((pair, _LATENCY) for _, pair in pairs)
    rows, factors = [], factors_of(frame)
    for (changed, pair), weighed in zip(pairs, weights, strict=True):
        more, ratio = difference_of(pair, _LATENCY), Estimate.of(weighed, "ratio")
        cut = (100 * (1 - end) for end in (ratio.value, ratio.high, ratio.low))
        row = {"changed": changed} | pair.identity(factors)
        row |= Estimate.of(weighed, "base").named("kernel_us")
        row |= Estimate.of(weighed, "new").named("spdk_us")
        row |= Estimate(-more.value, -more.high, -more.low, more.interval).named("saved_us")
        row |= Estimate(next(cut), next(cut), next(cut), ratio.interval).named("saved_pct")
        for name in percentile_columns(frame):
            row |= ratio_of(pair, name).named(name.replace("_us", "_ratio"))
        rows.append(row | {"verdict": weighed["verdict"]})
    return like(frame, rows, "experiment", "changed")


def fabric_cost(frame: pd.DataFrame, printed: pd.DataFrame | None = None) -> pd.DataFrame:
    """What a fabric adds to the same driver's latency on a local drive, where no I/O queues.

    With the differences that a report `printed`, it also says whether ours round to them.

    >>> round(float(fabric_cost(nvmelab.load("hitachi-2018").points)["added_us"].iloc[0]), 2)
    0.69
    """
    frame = as_loaded(frame)
    rows = frame[frame[_LATENCY].notna() & ~(depth(frame) > 1)]
    pairs = pairs_in(rows, {"transport": ["pcie"]}, {"transport": ["rdma", "tcp"]})
    cost = []
    for pair in pairs:
        row = pair.identity(factors_of(rows)) | Estimate.of(pair.base, _LATENCY).named("local_us")
        row |= Estimate.of(pair.new, _LATENCY).named("fabric_us")
        added = difference_of(pair, _LATENCY)
        cost.append(row | added.named("added_us"))
        for printed_row in _printed_for(row, printed):
            theirs = Estimate.of(printed_row, "added_us")
            agrees = added.low <= theirs.high and theirs.low <= added.high
            cost[-1] |= theirs.named("printed_us") | {"agrees": agrees}
    return like(frame, cost, "experiment")


def percentile_columns(frame: pd.DataFrame) -> list[str]:
    """The known percentiles over all I/O, the lowest first."""
    percents = {name: declared(frame, name).percentile for name in results_among(frame.columns)}
    whole = [name for name, percent in percents.items() if percent is not None and name[0] == "p"]
    return sorted(known(frame, *whole), key=lambda name: percents[name] or 0)


def tails(frame: pd.DataFrame, printed: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each `percentile` of each point, with `lat_us` and the `ios_beyond` it.

    Each has its `figure` and `curve`, as from `along`.

    A report may have `printed` more percentiles than the table has columns for.

    >>> tails(lightest(nvmelab.load("intel-23.01").points))["percentile"].unique().tolist()
    [99.0, 99.9, 99.99, 99.999]
    """
    frame = set_apart(frame, ["percentile", "figure", "curve", "axis"])
    names = percentile_columns(frame)
    kept = [*EXPERIMENT, "origin", "point", "repeats", *factors_of(frame), "percentile_of"]
    rows: list[dict[Any, Any]] = []
    for point in frame.to_dict("records"):
        its_tails = _printed_for(point, printed)
        for name in [] if its_tails else names:
            percent = declared(frame, name).percentile or 0
            beyond = point["total_ios"] * (100 - percent) / 100
            tail = Estimate.of(point, name).named("lat_us")
            its_tails.append({"percentile": percent, **tail, "ios_beyond": beyond})
        its_tails = [
            each for each in its_tails if pd.notna(each["lat_us"]) and each["percentile"] < 100
        ]
        if len(its_tails) > 1:
            rows += [
                {name: point[name] for name in kept if name in point} | each for each in its_tails
            ]
    table = like(frame, rows, "experiment", "figure")
    return arranged(table, "percentile") if rows else table


def _printed_for(row: dict[Any, Any], printed: pd.DataFrame | None) -> list[dict[Any, Any]]:
    if printed is None or printed.empty:
        return []
    factors = {name: row.get(name) for name in printed.columns if name in FACTORS}
    return matching(printed, factors).to_dict("records")
