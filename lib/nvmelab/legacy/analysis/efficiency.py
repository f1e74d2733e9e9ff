"""What IOPS cost: in busy cores, in kinds of CPU time and in power."""

from dataclasses import replace

import pandas as pd

from nvmelab.analysis import rates
from nvmelab.model.dataset import Dataset

from ..analysis import grouping, pairs
from ..analysis.pairs import Estimate
from ..analysis.sweeps import Sweep

CPU_KINDS = ("user", "system", "irq", "softirq")


def per_core_ratios(points: pd.DataFrame) -> pd.DataFrame:
    """The SPDK target's IOPS per busy core, over the kernel target's."""
    return pd.DataFrame(
        pair.shared
        | Estimate.of(pair.base, "iops_per_core").over_repeats().named("kernel_iops_per_core")
        | Estimate.of(pair.new, "iops_per_core").over_repeats().named("spdk_iops_per_core")
        | pair.ratio("iops_per_core").named("ratio")
        | pair.ratio("iops").over_repeats().named("iops_ratio")
        | {"verdict": pair.verdict("iops_per_core")}
        for pair in pairs.match(points, {"target": "kernel"}, {"target": "spdk"}, "iops_per_core")
    )


def with_ratios(sweep: Sweep, ratios: pd.DataFrame) -> Sweep:
    """Puts each ratio on its SPDK row, unless that row has several kernel rows to go by."""
    if ratios.empty:
        return sweep
    identity = [*grouping.EXPERIMENT, "point"]
    single = ratios.drop_duplicates(identity, keep=False).set_index(identity)
    columns = [f"ratio{end}" for end in (*rates.ENDS, "_interval")]
    return replace(sweep, rows=sweep.rows.join(single[columns], on=identity))


def cpu_by_kind(data: Dataset) -> pd.DataFrame:
    """Each point's cores by role and by kind of time, with hosts added and runs averaged."""
    good = data.runs.loc[
        data.runs["status"] == "ok", ["source", "experiment", "point", "initiators"]
    ]
    hosts = data.cpu.dropna(subset="busy").merge(good, on="source")
    # A sum over some of a run's initiators would understate them.
    captured = (hosts["role"] != "target").groupby(hosts["source"]).transform("sum")
    hosts = hosts[~((hosts["role"] == "initiator") & (captured < hosts["initiators"]))]
    if hosts.empty:
        return pd.DataFrame(columns=["experiment", "point", "role", "busy"])
    point = ["experiment", "point", "role"]
    kinds = hosts[["busy", *CPU_KINDS]].astype(float)
    runs = kinds.groupby([hosts[name] for name in (*point, "source")], dropna=False).sum(
        min_count=1
    )
    return runs.groupby(point, dropna=False).mean().reset_index()


def with_cpu(sweep: Sweep, cpu: pd.DataFrame) -> Sweep:
    """A row for each role of each point, with the reactors' headroom where a target polls."""
    rows = sweep.rows.merge(cpu, on=["experiment", "point"])
    headroom = (100 - rows["reactor_busy_pct"]).where(rows["role"] != "initiator")
    return replace(sweep, rows=rows.assign(reactor_headroom_pct=headroom))
