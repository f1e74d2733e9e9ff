"""Views across experiments: a few points that stand for all, and those no question asks about."""

from dataclasses import replace

import pandas as pd

from nvmelab.model.columns import RESULTS
from nvmelab.model.dataset import Dataset

from ..analysis import grouping, latency, scaling, sweeps
from ..analysis.grouping import COUNTS, EXPERIMENT, WORKLOAD
from ..analysis.sweeps import Sweep

MAX_TIMELINES = 6


def representatives(points: pd.DataFrame, limit: int) -> list[Sweep]:
    """All the points or, if they are more than `limit`, the fastest of ever larger groups.

    Each experiment keeps one point at least, so many experiments give several sweeps.
    """
    if points.empty:
        return []
    factors = grouping.factors_of(points)
    stacks = [name for name in factors if name not in COUNTS]
    ends = ["target", "initiator"]
    levels = (["point"], stacks, [name for name in stacks if name not in WORKLOAD], ends)
    fitting = (names for names in levels if grouping.count(points, [*EXPERIMENT, *names]) <= limit)
    kept = next(fitting, [])
    rows = grouping.fastest(points, [*EXPERIMENT, *kept])
    apart = grouping.telling_apart(points, factors)
    best_of = tuple(name for name in apart if name not in kept) if len(rows) < len(points) else ()
    if grouping.count(points, EXPERIMENT) > 1:
        within = {
            n for each in grouping.experiments(rows) for n in grouping.telling_apart(each, factors)
        }
        apart = ["experiment", *(name for name in factors if name in {*within, *ends})]
    numbered = rows.assign(curve=range(1, len(rows) + 1))
    return [
        Sweep(numbered.iloc[at : at + limit], "", tuple(factors), tuple(apart), best_of=best_of)
        for at in range(0, len(rows), limit)
    ]


def unmeasured(points: pd.DataFrame) -> pd.DataFrame:
    """The points of the workloads that have no result at all, as in a campaign that was stopped."""
    empty = (rows for rows in grouping.workloads(points) if not grouping.known(rows, *RESULTS))
    return points.loc[[place for rows in empty for place in rows.index]]


def remaining(points: pd.DataFrame) -> list[Sweep]:
    """By experiment, the points of measured workloads that are in no sweep and not the lightest."""
    finders = (
        scaling.target_sweeps,
        scaling.initiator_sweeps,
        scaling.connection_sweeps,
        scaling.layout_sweeps,
        scaling.depth_sweeps,
    )
    swept = [place for find in finders for sweep in find(points) for place in sweep.rows.index]
    unswept = points.drop(index=list({*swept, *unmeasured(points).index}))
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
