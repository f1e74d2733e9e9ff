"""Small files in the tools' formats, with numbers that are easy to pool by hand."""

import itertools
import json
from datetime import UTC, datetime
from pathlib import Path

from nvmelab.datasets.pooling import pool_flows
from nvmelab.formats.detect import read_content

SAMPLES = Path(__file__).parent / "samples"
START_S = 1_700_000_000
_SEEDS = itertools.count()


def sample(name):
    return (SAMPLES / name).read_text()


def pooled(text):
    """The results of each load in a file."""
    loads = read_content(text.encode()).loads
    return [pool_flows(load.flows).row | load.factors for load in loads]


def direction(bins, runtime_s=10, histogram=True):
    """`bins` is I/O counts by nanoseconds."""
    ios = sum(bins.values())
    latency = {"mean": sum(ns * count for ns, count in bins.items()) / ios if ios else 0}
    if ios:
        latency["percentile"] = {"99.000000": max(bins)}
    if ios and histogram:
        latency["bins"] = {str(ns): count for ns, count in sorted(bins.items())}
    return {
        "iops": ios / runtime_s,
        "bw_bytes": ios * 4096 / runtime_s,
        "runtime": runtime_s * 1000 if ios else 0,
        "total_ios": ios,
        "lat_ns": latency,
    }


def job(read, write=None, *, options=None, runtime_s=10, histogram=True, **fields):
    sections = {"read": read, "write": write or {}, "trim": {}}
    stated = {"rw": "randread", "ioengine": "libaio", "iodepth": "8", "filename": "/dev/a"}
    return {
        "jobname": "job",
        "groupid": 0,
        "error": 0,
        "job options": stated | (options or {}),
        **{name: direction(bins, runtime_s, histogram) for name, bins in sections.items()},
        **fields,
    }


def report(*jobs, end_s=START_S + 10, key="jobs", **fields):
    """Each has a seed of its own, so that none is taken for a copy of another."""
    head = {"fio version": "fio-3.41", "timestamp": end_s}
    head["global options"] = {"randseed": str(next(_SEEDS))}
    head["time"] = datetime.fromtimestamp(end_s, UTC).ctime()
    return json.dumps(head | fields | {key: jobs}, indent=2, separators=(",", " : ")) + "\n"


def sadf(busy_pcts, first_s=START_S, cpus=4):
    """A sample for each second that ends after `first_s`, with all CPUs equally busy."""
    statistics = []
    for second, busy in enumerate(busy_pcts, start=first_s + 1):
        date, time = datetime.fromtimestamp(second, UTC).isoformat()[:19].split("T")
        rows = [{"cpu": str(cpu), "usr": busy, "idle": 100 - busy} for cpu in ("all", *range(cpus))]
        stamp = {"date": date, "time": time, "tz": "UTC", "interval": 1}
        statistics.append({"timestamp": stamp, "cpu-load": rows})
    return json.dumps({"sysstat": {"hosts": [{"number-of-cpus": cpus, "statistics": statistics}]}})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
