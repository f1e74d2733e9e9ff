"""The columns of the one table that every dataset loads into. docs/table.md defines them."""

from collections.abc import Iterable

IDENTITY = ("dataset", "origin", "experiment", "point", "repeats")
RUN_IDENTITY = ("source", "repeat", "status")
STACK = ("tool", "engine", "transport", "target", "initiator", "backing", "drive_state", "layout")
LOAD = (
    "pattern",
    "read_pct",
    "block_kib",
    "queue_depth",
    "devices",
    "initiators",
    "connections",
    "jobs",
    "iodepth",
    "target_cores",
    "initiator_cores",
)
FACTORS = STACK + LOAD

PERCENTILES = {
    "p50_us": 50.0,
    "p99_us": 99.0,
    "p99_9_us": 99.9,
    "p99_99_us": 99.99,
    "p99_999_us": 99.999,
}
RESULTS = (
    "iops",
    "bw_mibps",
    "lat_mean_us",
    "slat_mean_us",
    "clat_mean_us",
    *PERCENTILES,
    "busy_cores",
    "initiator_busy_cores",
    "iops_per_core",
    "reactor_busy_pct",
    "watts",
    "iops_per_watt",
)
UNCERTAINTY = tuple(f"{name}_{part}" for name in RESULTS for part in ("low", "high", "interval"))
MEASURES = frozenset(RESULTS + UNCERTAINTY)

# What was observed beside the results. None of these tells one point from another.
CONTEXT = (
    "label",  # The report's own names for a published row, joined by "; ": "Table 17; Table 20".
    "percentile_of",
    "busy_cores_of",  # The measured "window", an inferred "plateau", or a whole "capture".
    "planned_queue_depth",  # Before it was rounded to a whole iodepth for each job.
    "link_gbps",  # One way, summed over the links that carry the point.
    "queue_size",  # Entries of the smallest negotiated I/O queue.
    "total_ios",
    "read_iops",
    "write_iops",
    "runtime_s",
    "overlap_pct",  # Of the longest initiator's window, the part that all initiators shared.
    "reason",  # Why a run failed, or why a point stopped repeating.
)

HIGHER_IS_BETTER = frozenset({"iops", "bw_mibps", "iops_per_core", "iops_per_watt"})

ORIGINS = ("measured", "emulated", "imported", "published")
CHOICES = {
    "tool": ("fio", "perf", "bdevperf"),
    "transport": ("file", "pcie", "tcp", "rdma"),
    "target": ("spdk", "kernel", "external"),
    "initiator": ("spdk", "kernel"),
    "backing": ("nvme", "null", "file"),
    "drive_state": ("purged", "filled", "steady"),
    "layout": ("one-subsystem", "subsystem-per-device", "process-per-device"),
}

# Every other standard column holds numbers.
TEXT = frozenset(
    {"dataset", "origin", "experiment", "point", "source", "status", *STACK, "pattern"}
    | {f"{name}_interval" for name in RESULTS}
    | {"label", "percentile_of", "busy_cores_of", "reason"}
)

_NOT_FACTORS = frozenset(IDENTITY + RUN_IDENTITY + RESULTS + UNCERTAINTY + CONTEXT)


def factors_among(columns: Iterable[str]) -> list[str]:
    """The columns that tell points apart: the standard factors and any that the user named."""
    return [name for name in columns if name not in _NOT_FACTORS]


def canonical_pattern(pattern: str, read_pct: float | None) -> tuple[str, float | None]:
    """One spelling for each workload: `randrw` with 100% reads is `randread`, and so on."""
    pattern = {"readwrite": "rw"}.get(pattern, pattern)
    prefix = "rand" if pattern.startswith("rand") else ""
    direction = pattern.removeprefix(prefix)
    if direction == "read" or (direction == "rw" and read_pct == 100):
        return f"{prefix}read", 100
    if direction == "write" or (direction == "rw" and read_pct == 0):
        return f"{prefix}write", 0
    return pattern, read_pct
