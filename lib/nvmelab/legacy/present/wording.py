"""How columns and their values are worded for a reader."""

from collections.abc import Sequence

HEADINGS = {
    "repeats": "n",
    "tool": "Load generator",
    "read_pct": "Reads (%)",
    "block_kib": "Block size (KiB)",
    "queue_depth": "Queue depth per device",
    "planned_queue_depth": "Planned queue depth",
    "connections": "Connections per subsystem",
    "iodepth": "iodepth per job",
    "iops": "IOPS",
    "bw_mibps": "Bandwidth (MiB/s)",
    "lat_us": "Latency (µs)",
    "lat_mean_us": "Mean latency (µs)",
    "slat_mean_us": "Mean submission latency (µs)",
    "clat_mean_us": "Mean completion latency (µs)",
    "p50_us": "p50 (µs)",
    "p99_us": "p99 (µs)",
    "p99_9_us": "p99.9 (µs)",
    "p99_99_us": "p99.99 (µs)",
    "p99_999_us": "p99.999 (µs)",
    "iops_per_core": "IOPS per busy core",
    "watts": "Power (W)",
    "total_ios": "I/Os",
    "iops_per_watt": "IOPS per watt",
    "reactor_busy_pct": "Reactors busy (%)",
    "link_pct": "Of line rate (%)",
    "added_us": "Fabric adds (µs)",
    "changed": "SPDK as",
    "base_engine": "Against engine",
    "cores_of": "Counted as",
    "printed_us": "Printed as (µs)",
    "busy": "Busy cores",
    "softirq": "Soft IRQ",
    "p50_ratio": "p50 ratio",
    "p99_ratio": "p99 ratio",
    "p99_9_ratio": "p99.9 ratio",
    "p99_99_ratio": "p99.99 ratio",
    "p99_999_ratio": "p99.999 ratio",
    "second": "Time (s)",
}
VALUES = {
    "spdk": "SPDK",
    "rdma": "RDMA",
    "tcp": "TCP",
    "pcie": "PCIe",
    "nvme": "NVMe",
    "randread": "random read",
    "randwrite": "random write",
    "randrw": "random mixed",
    "read": "sequential read",
    "write": "sequential write",
    "rw": "sequential mixed",
    "one-subsystem": "one subsystem",
    "subsystem-per-device": "subsystem per device",
    "process-per-device": "process per device",
    "both": "load and drives",
}
_WORDED = ("transport", "target", "initiator", "stack", "backing", "pattern", "layout", "role")
_UNITS = {
    "us": "µs",
    "ns": "ns",
    "s": "s",
    "pct": "%",
    "kib": "KiB",
    "mib": "MiB",
    "mibps": "MiB/s",
    "gbps": "Gb/s",
}
_WORDS = {
    "iops": "IOPS",
    "kiops": "kIOPS",
    "spdk": "SPDK",
    "cpu": "CPU",
    "cpus": "CPUs",
    "irq": "IRQ",
    "numa": "NUMA",
    "lat": "latency",
}


def heading(column: str) -> str:
    """A column's heading or axis label, with its unit: `lat_delta_us` is "Latency delta (µs)"."""
    if column in HEADINGS:
        return HEADINGS[column]
    if not column.isidentifier() or not column.islower():
        return column
    words = column.strip("_").split("_")
    unit = f" ({_UNITS[words.pop()]})" if len(words) > 1 and words[-1] in _UNITS else ""
    text = " ".join(_WORDS.get(word, word) for word in words)
    return (text if words[0] in _WORDS and words[0] != "lat" else _capital(text)) + unit


def value_text(column: str, value: object) -> str:
    """A factor's value as a reader knows it: "SPDK", "random read", "4" and not "4.0"."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return VALUES.get(str(value), str(value)) if column in _WORDED else str(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
