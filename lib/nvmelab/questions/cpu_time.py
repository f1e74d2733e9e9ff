"""Where the busy cores' time goes."""

import pandas as pd

from nvmelab.analysis.selection import set_apart
from nvmelab.model.dataset import Dataset

KINDS = ("user", "system", "irq", "softirq")


def cpu_time(data: Dataset, points: pd.DataFrame) -> pd.DataFrame:
    """A row for each `role` of each point: its `busy` cores by kind, with hosts added.

    `reactor_headroom_pct` is the time in which a polling target found no work.

    >>> data = nvmelab.load("vm-sample")
    >>> sorted(cpu_time(data, data.points)["role"].unique())
    ['both', 'initiator', 'target']
    """
    good = data.runs.loc[data.runs["status"] == "ok", ["source", "point", "initiators"]]
    hosts = data.cpu.dropna(subset="busy").merge(good, on="source")
    # A sum over some of a run's initiators would understate them.
    captured = (hosts["role"] != "target").groupby(hosts["source"]).transform("sum")
    hosts = hosts[~((hosts["role"] == "initiator") & (captured < hosts["initiators"]))]
    kinds = hosts[["busy", *KINDS]].astype(float)
    runs = kinds.groupby([hosts[name] for name in ("point", "role", "source")]).sum(min_count=1)
    means = runs.groupby(["point", "role"]).mean().reset_index().astype({"point": str})
    points = set_apart(points, ["role", "busy", "other", *KINDS])
    rows = points.merge(means, on="point")
    other = (rows["busy"] - rows[list(KINDS)].sum(axis="columns")).round(2).clip(lower=0)
    headroom = (100 - rows["reactor_busy_pct"]).where(rows["role"] != "initiator")
    return rows.assign(other=other, reactor_headroom_pct=headroom)
