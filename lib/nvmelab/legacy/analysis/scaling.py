"""How IOPS grow with cores, jobs, connections or depth, and where they stop."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nvmelab.analysis import rates

from ..analysis import grouping, sweeps
from ..analysis.sweeps import Sweep

WITHIN_PCT = 5.0
LINEAR_R2 = 0.98


def target_sweeps(points: pd.DataFrame) -> list[Sweep]:
    return sweeps.along(points, "target_cores")


def initiator_sweeps(points: pd.DataFrame) -> list[Sweep]:
    """Along the initiator's cores, or along its jobs where those place more of the points."""
    found = []
    for rows in grouping.workloads(points):
        axes = [axis for axis in ("initiator_cores", "jobs") if sweeps.is_swept(rows, axis)]
        if axes:
            found += sweeps.along(rows, max(axes, key=lambda axis: rows[axis].count()))
    return found


def connection_sweeps(points: pd.DataFrame) -> list[Sweep]:
    return sweeps.along(points, "connections")


def depth_sweeps(points: pd.DataFrame) -> list[Sweep]:
    """Along the depth per device, or along each job's where the devices are not known."""
    return [
        sweep
        for rows in grouping.workloads(points)
        for sweep in sweeps.along(rows, "queue_depth" if rows["queue_depth"].any() else "iodepth")
    ]


def layout_sweeps(points: pd.DataFrame) -> list[Sweep]:
    """The workloads that ran on several layouts, along the first count that they swept."""
    found = []
    for rows in grouping.workloads(points):
        if rows["iops"].count() and rows["layout"].nunique() > 1:
            axis = next((name for name in grouping.COUNTS if sweeps.is_swept(rows, name)), "")
            found += sweeps.arrange(rows, axis)
    return found


def growth(sweep: Sweep, within_pct: float = WITHIN_PCT) -> Sweep:
    """Adds each row's share of the link and of its curve's peak, and the curve's R² so far.

    `levels_off` marks the first row within `within_pct` of the peak, unless it is the curve's last.
    """
    rows = sweep.rows.join(rates.with_traffic(sweep.rows)[["link_iops", "link_pct"]])
    peak = rows.groupby("curve")["iops"].transform("max")
    rows = rows.assign(**rates.scaled(rows, "iops", 100 / peak, "of_peak_pct"), levels_off=False)
    for curve in grouping.groups(rows, ["curve"]) if sweep.axis else []:
        measured = curve[curve["iops"] > 0]
        near = measured.index[measured["of_peak_pct"] >= 100 - within_pct]
        if len(near) and near[0] != measured.index[-1]:
            rows.loc[near[0], "levels_off"] = True
        for result, name in (("iops", "iops_r2"), ("lat_mean_us", "lat_r2")):
            rows.loc[measured.index, name] = _r2_so_far(measured[sweep.axis], measured[result])
    return replace(sweep, rows=rows)


def limits(sweep: Sweep) -> pd.DataFrame:
    """For each curve of a sweep that `growth` has seen: the row where it levels off, or its last.

    A curve with one measured point says nothing of scaling, and has no row.
    """
    found = []
    for curve in sweep.curves if sweep.axis else []:
        measured = curve[curve["iops"] > 0]
        if len(measured) < 2:
            continue
        counts = measured[sweep.axis]
        place = counts.index[measured["levels_off"]].append(counts.index[-1:])[:1]
        row, straight = measured.loc[place], measured["iops_r2"] >= LINEAR_R2
        found.append(
            row.assign(
                **rates.scaled(row, "iops", 1 / row[sweep.axis], "iops_each"),
                linear_up_to=counts[straight & (counts <= row[sweep.axis].iloc[0])].max(),
                peak_iops=measured["iops"].max(),
                peak_at=counts[measured["iops"].idxmax()],
            )
        )
    return grouping.stacked(found)


def _r2_so_far(counts: "pd.Series[float]", values: "pd.Series[float]") -> list[float]:
    """R² of a straight line through each point and those before it. Any two points fit a line."""
    x, y = counts.to_numpy(), values.to_numpy()
    return [
        np.corrcoef(x[:end], y[:end])[0, 1] ** 2 if end > 2 and np.ptp(y[:end]) > 0 else np.nan
        for end in range(1, len(x) + 1)
    ]
