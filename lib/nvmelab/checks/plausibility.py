"""Checks that results are ones which real hardware could have given."""

import pandas as pd

from nvmelab.checks.check import check, hits
from nvmelab.checks.evidence import Evidence, bound
from nvmelab.model.columns import factors_among, followers
from nvmelab.model.declarations import own_columns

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
)
def more_cores_fewer_iops(seen: Evidence) -> pd.DataFrame:
    points = seen.measured.dropna(subset="iops")
    factors = factors_among(seen.data.points.columns, own_columns(seen.data.points))
    found = []
    for name in _CORES:
        rows = points.dropna(subset=name).sort_values(name)
        same = [each for each in factors if each not in (name, *followers(name))]
        curve = rows.groupby(["experiment", *same], dropna=False, sort=False).ngroup()
        low = bound(rows, "iops", "low")
        best = low.groupby(curve).cummax()
        fewer = rows[name].where(low == best).groupby(curve).ffill()
        iops = rows["iops"].where(low == best).groupby(curve).ffill()
        tripped = (bound(rows, "iops", "high") < _COLLAPSE * best) & (fewer < rows[name])
        fields = {"cores": rows[name], "fewer": fewer, "kind": name.replace("_", " ")}
        found.append(hits(rows, tripped, rows["iops"] / iops, lowest_first=True, **fields))
    return pd.concat(found)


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
