"""CPU time for each I/O, by layer: a profile's shares of the busy time that was measured."""

import pandas as pd

from nvmelab.analysis.selection import set_apart
from nvmelab.model.columns import Column
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import declare
from nvmelab.model.layers import IDLE, LAYER_COLUMNS, UNMAPPED

TOTAL = Column("cpu_us", "result", "CPU per I/O", "µs", "lower")
_ADDED = (
    *LAYER_COLUMNS.values(),
    TOTAL,
    Column("unmapped_pct", "context", "Unmapped", "%"),
    Column("samples", "context"),
    Column("profiled_iops", "context", "IOPS under perf"),
    Column("event", "context", text=True),
)
_HOST = ["point", "role", "host"]


def busy_stacks(data: Dataset) -> pd.DataFrame:
    """The call stacks of busy CPUs, each with its share of its host's busy `cores`."""
    good = data.runs.loc[data.runs["status"] == "ok", ["source", "point"]]
    busy = data.cpu.merge(good, on="source").groupby(["point", "host"], as_index=False)["busy"]
    stacks = data.call_stacks[data.call_stacks["layer"] != IDLE]
    stacks = stacks.merge(busy.mean(), how="left", on=["point", "host"])
    share = stacks["samples"] / stacks.groupby(_HOST)["samples"].transform("sum")
    stacks["cores"] = share * stacks.pop("busy")
    # A sum over some of the initiators would understate them.
    unknown = stacks["cores"].isna().groupby([stacks["point"], stacks["role"]]).transform("any")
    return stacks[~unknown.astype(bool)]


def cpu_layers(data: Dataset, points: pd.DataFrame) -> pd.DataFrame:
    """A row for each `role` of each profiled point, with a column of µs per I/O for each layer.

    The layers add up to `cpu_us`, which is the role's busy cores over the point's IOPS. `samples`
    counts those of busy CPUs.

    >>> data = nvmelab.load("data/vm-sample")
    >>> {"role", "copy_us", "cpu_us"} <= set(cpu_layers(data, data.points))
    True
    """
    stacks, parts = busy_stacks(data), [each.name for each in LAYER_COLUMNS.values()]
    cores = stacks.groupby(["point", "role", "layer"])["cores"].sum().unstack(fill_value=0)
    roles = cores.reindex(columns=list(LAYER_COLUMNS), fill_value=0.0).set_axis(parts, axis=1)
    roles["samples"] = stacks.groupby(["point", "role"])["samples"].sum()
    about = data.profiles.groupby(["point", "role"])[["event", "iops"]].first()
    roles = roles.join(about.rename(columns={"iops": "profiled_iops"})).reset_index()
    points = set_apart(points, ["role", *(each.name for each in _ADDED)])
    rows = points[points["iops"] > 0].merge(roles.astype({"point": str}), on="point")
    rows[parts] = rows[parts].astype(float).div(rows["iops"], axis="index") * 1e6
    rows[TOTAL.name] = rows[parts].sum(axis="columns")
    rows["unmapped_pct"] = 100 * rows[LAYER_COLUMNS[UNMAPPED].name] / rows[TOTAL.name]
    return declare(rows, _ADDED)
