"""IOPS through a fault."""

import pandas as pd

from nvmelab.analysis.naming import apart, describe
from nvmelab.model.columns import DECLARATIONS
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import own_columns


def through_fault(data: Dataset, points: pd.DataFrame) -> pd.DataFrame:
    """The `iops` at each `second` from the break, in each point's run with the longest pause.

    The path was mended after `outage_s`, and `run` names the point.

    >>> data = nvmelab.load("vm-sample")
    >>> {"second", "iops", "outage_s"} <= set(through_fault(data, data.points))
    True
    """
    runs = data.runs[data.runs["source"].isin(data.faults["source"])]
    if len(runs):
        runs = runs.sort_values("pause_ms", kind="stable").drop_duplicates("point", keep="last")
    points = points[points["point"].isin(runs["point"])]
    named = points.filter(["experiment", "point", "target", "initiator", DECLARATIONS])
    told, own = list(dict.fromkeys(["target", "initiator", *apart(points)])), own_columns(points)
    named = named.assign(run=[describe(row, told, own) for row in points.to_dict("records")])
    return named.merge(runs[["point", "source"]]).merge(data.faults.astype({"source": str}))
