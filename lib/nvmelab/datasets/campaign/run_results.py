"""What the loads of a run gave, alike for the table and for the planner. Does not import pandas."""

from collections.abc import Collection, Mapping
from pathlib import Path

from nvmelab.datasets.campaign.faults import breaks_a_path, read_fault
from nvmelab.datasets.pooling import PooledRun, pool_flows
from nvmelab.datasets.tenants import tenant_of
from nvmelab.formats.records import Load
from nvmelab.model.campaign import Run
from nvmelab.model.columns import column
from nvmelab.model.step import Results


def pool_loads(loads: Collection[Load]) -> PooledRun:
    pooled = pool_flows([flow for load in loads for flow in load.flows])
    if verified := sum(load.verified_ios or 0 for load in loads):
        pooled.row["verified_ios"] = verified
    return pooled


def parts_of(loads: Collection[Load], tenant: str) -> list[Load]:
    parts = (part for load in loads for part in load.tenants or [load])
    return [part for part in parts if tenant_of(part) == tenant]


def pool_tenant(loads: Collection[Load], name: str) -> PooledRun:
    return pool_loads(parts_of(loads, name))


def pool_run(folder: Path, run: Run, loads: Mapping[str, Load]) -> PooledRun:
    """The results of a run that ended well. `loads` are those of its initiators, by host."""
    pooled = pool_loads(loads.values())
    if breaks_a_path(run):
        pooled.row = read_fault(folder, run).added_to(pooled.row)
    return pooled


def results_of(pooled: PooledRun) -> Results:
    return {
        name: value
        for name, value in pooled.row.items()
        if value is not None and column(name).role == "result"
    }
