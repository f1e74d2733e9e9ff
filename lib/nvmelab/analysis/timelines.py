"""IOPS from second to second within runs."""

import numpy as np
import pandas as pd

from nvmelab.analysis.naming import point_names
from nvmelab.analysis.selection import has_fault
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import own_columns, with_declarations

MOST_STEPS = 400  # Of one run. A longer run is averaged over equal spans of seconds.


def over_time(data: Dataset, points: pd.DataFrame) -> pd.DataFrame:
    """The `iops` at each `second` of the points' good runs, each with the name of its `run`.

    `through_fault` has those in which a path was broken.

    >>> data = nvmelab.load("vm-sample")
    >>> {"point", "run", "second", "iops"} <= set(over_time(data, data.points))
    True
    """
    good = data.runs.loc[data.runs["status"] == "ok", ["source", "point"]]
    seconds = data.timeline.astype({"source": str, "second": float, "iops": float}).merge(good)
    points = points[points["point"].isin(seconds["point"]) & ~has_fault(points)]
    span = np.ceil(seconds.groupby("source")["second"].transform("size") / MOST_STEPS)
    seconds["second"] = np.ceil(seconds["second"] / span) * span
    seconds = (
        seconds.groupby(["point", "source", "second"], sort=False)["iops"].mean().reset_index()
    )
    named = points.filter(["experiment", "point", "target", "initiator"])
    named = named.assign(run=point_names(points, style="label").to_numpy())
    rows = named.merge(seconds.astype({"point": str}))
    number = rows.groupby("point")["source"].transform(lambda each: pd.factorize(each)[0] + 1)
    again = number.groupby(rows["point"]).transform("max") > 1
    rows["run"] = rows["run"].mask(again, rows["run"] + ", run " + number.astype(str))
    return with_declarations(rows, own_columns(points).values())
