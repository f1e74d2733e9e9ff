"""Views across experiments: a few points that stand for all, and those no question asks about."""

from dataclasses import replace

import pandas as pd

from nvmelab.analysis import grouping, latency, scaling, sweeps
from nvmelab.analysis.grouping import COUNTS, EXPERIMENT, WORKLOAD
from nvmelab.analysis.sweeps import Sweep
from nvmelab.model.dataset import Dataset

MAX_TIMELINES = 6


def representatives(points: pd.DataFrame, limit: int) -> list[Sweep]:
    """One sweep of all the points, or of the fastest of ever larger groups if they are too many."""
    if points.empty:
        return []
    factors = grouping.factors_of(points)
    stacks = [name for name in factors if name not in COUNTS]
    ends = [name for name in stacks if name not in WORKLOAD]
    levels = (["point"], stacks, ends, ["target", "initiator"], ["target"])
    names = next(
        (each for each in levels if grouping.count(points, [*EXPERIMENT, *each]) <= limit), []
    )
    rows = grouping.fastest(points, [*EXPERIMENT, *names]).head(limit)
    apart = {
        name
        for each in grouping.experiments(points if grouping.count(points, EXPERIMENT) < 2 else rows)
        for name in grouping.telling_apart(each, factors)
    }
    series = (*grouping.varying(rows, ["experiment"]), *(name for name in factors if name in apart))
    best_of = tuple(n for n in grouping.telling_apart(points, factors) if n not in names)
    best_of = best_of if len(rows) < len(points) else ()
    numbered = rows.assign(curve=range(1, len(rows) + 1))
    return [Sweep(numbered, "", tuple(factors), series, best_of=best_of)]


def remaining(points: pd.DataFrame) -> list[Sweep]:
    """By experiment, the points that are in no sweep and not among the lightly loaded."""
    finders = (
        scaling.target_sweeps,
        scaling.initiator_sweeps,
        scaling.connection_sweeps,
        scaling.layout_sweeps,
        scaling.depth_sweeps,
    )
    swept = [place for find in finders for sweep in find(points) for place in sweep.rows.index]
    unswept = points.drop(index=list(set(swept)))
    light = latency.lightest(points).index
    return [
        sweep
        for rows in grouping.experiments(unswept)
        # An experiment that the latency question shows only in part is kept together here.
        if not rows.index.isin(light).all() or (rows["queue_depth"] > 1).any()
        for sweep in sweeps.arrange(rows)
    ]


def timelines(data: Dataset) -> list[tuple[Sweep, pd.DataFrame]]:
    """Some points, with the range of their IOPS from second to second, and those seconds."""
    good = data.runs.loc[data.runs["status"] == "ok", ["source", "experiment", "point"]]
    seconds = data.timeline.merge(good, on="source")
    point = ["experiment", "point"]
    extremes = seconds.groupby(point, dropna=False)["iops"].agg(
        slowest_second_iops="min", fastest_second_iops="max"
    )
    logged = data.points[data.points["point"].isin(seconds["point"])]
    return [
        (
            replace(sweep, rows=sweep.rows.join(extremes, on=point)),
            sweep.rows[[*point, "curve"]].merge(seconds, on=point),
        )
        for sweep in representatives(logged, MAX_TIMELINES)
    ]
