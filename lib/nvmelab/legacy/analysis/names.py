"""Keeps a user's factors apart from the columns that the analyses add."""

from dataclasses import replace

from nvmelab.model.dataset import Dataset

# Those that someone might well call a factor. The rest carry a unit or a result in their name.
ADDED = frozenset(
    {"curve", "series", "workload", "depth", "percentile", "changed", "ratio", "verdict"}
    | {"side", "outcome", "cores", "printed", "agrees"}
    | {"role", "busy", "user", "system", "irq", "softirq", "other"}
)


def set_apart(data: Dataset) -> Dataset:
    """The dataset, with a user's factor such as `cores` renamed to `own_cores`."""
    return replace(data, points=data.points.rename(columns={name: f"own_{name}" for name in ADDED}))
