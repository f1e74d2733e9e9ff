"""What each setting of a fabric costs, against the same point without it."""

from typing import Any

import pandas as pd

from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.ratios import pairs_in
from nvmelab.analysis.selection import known, like, set_apart, single_loads
from nvmelab.analysis.weighing import WEIGHED, shown, weigh
from nvmelab.model.columns import OF_PLANS
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import EXPERIMENT, declared, factors_of, groups

_KEYS = ("digest", "auth", "poll_queues", "mtu", "paths", "path_policy")
_ADDED = ("feature", "base_value", "new_value", "result")
RESULTS = ("iops", "lat_mean_us", "iops_per_core")


def features_of(frame: pd.DataFrame) -> list[str]:
    """A user's own column of such a name is not declared as ours, and is a factor like any."""
    own = own_columns(frame)
    keys = [name for name in _KEYS if own.get(name) == OF_PLANS[name]]
    tables = [name for name in own if name.startswith(("sysctl_", "rpc_"))]
    return known(frame, *keys, *tables)


def feature_costs(frame: pd.DataFrame) -> pd.DataFrame:
    """For each `feature` that an experiment varies, each later value ÷ its first, in each `result`.

    There is a row for each pair of points, with the columns of `ratio`. The verdicts hold together
    at 95%.

    >>> list(feature_costs(nvmelab.load("optane-2018").points)["feature"])
    []
    """
    frame = single_loads(set_apart(frame, (*_ADDED, *WEIGHED)))
    asked: list[tuple[Pair, dict[str, Any]]] = []
    for feature in features_of(frame):
        for rows in groups(frame[frame["iops"] > 0].dropna(subset=feature), list(EXPERIMENT)):
            order = list(declared(frame, feature).values)
            base, *later = sorted(rows[feature].unique(), key=lambda v: (*order, v).index(v))
            asked += (
                (pair, dict(zip(_ADDED, (feature, base, value, result), strict=True)))
                for value in later
                for pair in pairs_in(rows, {feature: [base]}, {feature: [value]})
                for result in known(rows, *RESULTS)
            )
    factors = factors_of(frame)
    weights = weigh((pair, about["result"]) for pair, about in asked)
    found = (
        pair.identity(factors) | about | shown(weight)
        for (pair, about), weight in zip(asked, weights, strict=True)
    )
    return like(frame, found, "experiment", *factors, "point", "base_point", *_ADDED, *WEIGHED)
