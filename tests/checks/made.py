"""Datasets made in memory, whose runs are pooled as a campaign's are."""

from pathlib import Path

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.pooling import PooledRun
from nvmelab.model.campaign import Campaign, Point
from nvmelab.model.columns import factors_among
from nvmelab.model.rig import Rig
from nvmelab.stats.histogram import histogram

FACTORS = {
    "tool": "fio",
    "transport": "tcp",
    "target": "spdk",
    "initiator": "kernel",
    "backing": "nvme",
    "drive_state": "steady",
    "pattern": "randread",
    "read_pct": 100,
    "block_kib": 4,
    "queue_depth": 32,
    "devices": 2,
    "jobs": 2,
}


def point(iops=100_000, wobble=(-0.002, 0, 0.002), *, fill=1, p99=None, each=(), **columns):
    """The runs of one point that agrees with itself. `each` holds changes to single runs."""
    runs = []
    for number, offset in enumerate(wobble):
        row = FACTORS | columns
        rate = iops * (1 + offset)
        results = {
            "iops": rate,
            "bw_mibps": rate * row["block_kib"] / 1024,
            "lat_mean_us": fill * (row["queue_depth"] or 1) * row["devices"] / rate * 1e6,
            "read_iops": rate * row["read_pct"] / 100,
            "write_iops": rate * (100 - row["read_pct"]) / 100,
            "p99_us": p99[number] if p99 else 900,
            "percentile_of": "lat",
            "total_ios": rate * 60,
            "runtime_s": 60,
            "link_gbps": 100,
            "status": "ok",
            "repeat": number + 1,
        }
        runs.append(results | row | (each[number] if number < len(each) else {}))
    return runs


def dataset(*points, settings=None, histograms=True, findings=(), inventory=(), **evidence):
    """Each row of `evidence` is of every run."""
    assembly = Assembly("made")
    assembly.findings += findings
    planned = []
    for number, rows in enumerate(points or [point()], start=1):
        runs = [_run(f"p{number}", dict(row), histograms, assembly, evidence) for row in rows]
        first = rows[0] if rows else FACTORS
        factors = {name: first[name] for name in factors_among(first) if name not in _NOT_COLUMNS}
        identity = {"origin": "measured", "experiment": first.get("experiment", "sweep")}
        assembly.add_point(identity | {"point": f"p{number}"} | factors, runs)
        asked = {"repeats": len({row["repeat"] for row in rows}) or 3} | (settings or {})
        if "precision_pct" in asked:
            assembly.stopped_early.add(f"p{number}")
        planned.append(Point(id=f"p{number}", experiment="sweep", factors={}, settings=asked))
    assembly.evidence["inventory"] = [{"invocation": 1} | row for row in inventory]
    campaign = Campaign(nvmelab="0", origin="measured", plan="", rig=Rig(), points=tuple(planned))
    return assembly.dataset(origin="measured", path=Path(), campaigns=(campaign,))


def fact(kind, name, key, value, host="host", **place):
    return {"host": host, "kind": kind, "name": name, "key": key, "value": value} | place


def cpu(role="initiator", busy=0.5, peak=30, steal=0.0):
    return {"host": role, "role": role, "cpus": 8, "busy": busy, "steal": steal} | {
        "peak_core_pct": peak
    }


_NOT_COLUMNS = ("attempt", "invocation")


def _run(point_id, row, histograms, assembly, evidence):
    source = f"runs/{point_id}/{row['repeat']}-{row.pop('attempt', 1)}"
    invocation = row.pop("invocation", 1)
    assembly.evidence["invocations"].append({"source": source, "invocation": invocation})
    for frame, rows in evidence.items():
        assembly.evidence[frame] += ({"source": source} | each for each in rows)
    if row["status"] != "ok":
        kept = (*factors_among(row), "status", "repeat", "reason")
        return PooledRun({name: row.get(name) for name in kept} | {"source": source})
    # Nine tenths are quick, so that the slow bin is the run's p99.
    bins = histogram([10, row["p99_us"]], [900, 100]) if histograms and row["p99_us"] else None
    if bins:
        row |= {"p50_us": 10} | dict.fromkeys(
            ("p99_9_us", "p99_99_us", "p99_999_us"), row["p99_us"]
        )
    return PooledRun(row | {"source": source}, bins)
