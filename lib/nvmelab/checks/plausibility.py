"""Checks that results are ones which real hardware could have given."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis.best import best_of
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import Point
from nvmelab.checks.check import check, hits
from nvmelab.checks.evidence import Evidence
from nvmelab.model.columns import STANDARD

# Sixteen lanes of PCIe 5.0 carry 63 GB/s, and a drive has four.
_MAX_DEVICE_MIBPS = 64 * 1024
_CORES = ("target_cores", "initiator_cores")
_COLLAPSE = 0.5
_SHORT_S = 600


@check(
    "impossible-bandwidth",
    "warning",
    "One device gave {value:,.0f} GiB/s, which is more than sixteen lanes of PCIe 5.0 carry.",
    "The I/O moved no data, or failed at once. Check the device, the engine and the tool's errors.",
    cause="No drive is as fast as the bandwidth at {}.",
)
def impossible_bandwidth(seen: Evidence) -> pd.DataFrame:
    rows = seen.rows
    # A tool's report that counts no devices has at most one for each job.
    each = rows["bw_mibps"] / rows["devices"].fillna(rows["jobs"])
    moves_data = (rows["engine"] != "null") & (rows["backing"] != "null")
    return hits(rows, (each > _MAX_DEVICE_MIBPS) & moves_data & _is_transfer(rows), each / 1024)


def _is_transfer(rows: pd.DataFrame) -> "pd.Series[bool]":
    return ~rows["pattern"].fillna("").str.contains("trim")


@check(
    "more-cores-fewer-iops",
    "warning",
    "With {cores:g} {kind} it gives {value:.2f} times the IOPS that it gives with {fewer:g}.",
    "More cores should not halve the rate. Look for cores on another NUMA node, two threads on "
    "one core, or a mistyped row.",
    cause="More cores gave under half of the IOPS at {}.",
)
def more_cores_fewer_iops(seen: Evidence) -> pd.DataFrame:
    collapses = [
        {
            "where": more["where"],
            "value": more["iops"] / fewer["iops"],
            "kind": factor.replace("_", " "),
            "cores": more[factor],
            "fewer": fewer[factor],
        }
        for factor in _CORES
        for sweep in seen.sweeps(factor)
        for fewer, more in _with_best_before(sweep)
        if _iops_bound(more, "high") < _COLLAPSE * _iops_bound(fewer, "low")
    ]
    rows = pd.DataFrame(collapses, columns=["where", "value", "kind", "cores", "fewer"])
    return rows.sort_values("value", kind="stable")


def _with_best_before(sweep: list[Point]) -> Iterator[Pair]:
    """Each point of a sweep, against the fastest of those with fewer cores."""
    fastest = sweep[0]
    for point in sweep[1:]:
        yield Pair(fastest, point)
        fastest = best_of([fastest, point], STANDARD["iops"])


def _iops_bound(point: Point, end: str) -> float:
    return float(point["iops"] if pd.isna(point[f"iops_{end}"]) else point[f"iops_{end}"])


@check(
    "unknown-drive-state",
    "note",
    "It writes at random, and nothing says that the drive was preconditioned. A short run may lie "
    "far above the steady state.",
    'If it was, put drive_state = "steady" under [factors] in dataset.toml.',
)
def unknown_drive_state(seen: Evidence) -> pd.DataFrame:
    rows = seen.measured
    writes = rows["pattern"].isin(["randwrite", "randrw"]) & rows["drive_state"].isna()
    # Where the backing is known, another check speaks. Typed numbers name no tool.
    unknown = rows["backing"].isna() & rows["tool"].notna() & (rows["engine"] != "null")
    tripped = writes & unknown & ~(rows["runtime_s"] >= _SHORT_S) & (rows["origin"] == "imported")
    return hits(rows, tripped, rows["runtime_s"])


CHECKS = (impossible_bandwidth, more_cores_fewer_iops, unknown_drive_state)
