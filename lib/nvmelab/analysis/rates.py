"""What follows from a point's IOPS: the traffic on its link, and the I/Os in flight."""

import math

import numpy as np
import pandas as pd

from nvmelab.model.factors import values
from nvmelab.model.flushes import is_flushed, writes_per_flush

ENDS = ("", "_low", "_high")


def with_traffic(points: pd.DataFrame) -> pd.DataFrame:
    """Adds `payload_gbps` of both directions, and `link_pct` and `link_iops` of the busier one."""
    io_gbits = points["block_kib"] * 1024 * 8 / 1e9
    busier = np.maximum(points["read_pct"], 100 - points["read_pct"]) / 100
    link_iops = points["link_gbps"].where(points["link_gbps"] > 0) / (io_gbits * busier)
    return points.assign(
        link_iops=link_iops,
        **scaled(points, "iops", io_gbits, "payload_gbps"),
        **scaled(points, "iops", 100 / link_iops, "link_pct"),
    )


def flushes_per_io(flush: object, read_pct: float) -> float:
    """NaN where writes were flushed, but it is not known how often."""
    if not is_flushed(flush):
        return 0.0
    return (1 - read_pct / 100) / (writes_per_flush(str(flush)) or math.nan)


def flushing_us(points: pd.DataFrame) -> "pd.Series[float]":
    """The time spent in flushes, for each I/O. A flush takes a place in the queue as I/O does."""
    shares = map(flushes_per_io, values(points, "flush"), values(points, "read_pct"))
    share = pd.Series(list(shares), points.index, float)
    return (share * values(points, "flush_mean_us")).mask(share == 0, 0)


def with_in_flight(points: pd.DataFrame) -> pd.DataFrame:
    """Adds `in_flight` by Little's law. Only the rounding of its factors carries over to it."""
    printed = points["iops_interval"] == "rounding"
    ends = {
        f"in_flight{end}": (points[f"iops{end}"] * points[f"lat_mean_us{end}"] / 1e6).where(
            printed | (not end)
        )
        for end in ENDS
    }
    return points.assign(**ends, in_flight_interval=points["iops_interval"].where(printed))


def scaled(
    rows: pd.DataFrame, column: str, factor: "pd.Series[float] | float", name: str
) -> dict[str, "pd.Series[float]"]:
    """The columns of `name`: a result and its interval, times an exact factor."""
    ends = {f"{name}{end}": rows[f"{column}{end}"] * factor for end in ENDS}
    return ends | {f"{name}_interval": rows[f"{column}_interval"].where(ends[name].notna())}
