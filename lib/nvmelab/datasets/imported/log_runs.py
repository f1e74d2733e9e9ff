"""A run from fio logs that no report goes with."""

import math
import posixpath
import re
from collections import defaultdict

import msgspec
import numpy as np
from numpy.typing import NDArray

from nvmelab.datasets.imported.parts import Folder, Part
from nvmelab.formats.fio.log import DIRECTIONS, RATES, Log, Timeline, windows_ms
from nvmelab.formats.records import Flow, Load, Tail
from nvmelab.formats.units import likely_block_kib
from nvmelab.model.columns import canonical_pattern
from nvmelab.model.errors import InputError
from nvmelab.model.words import counted
from nvmelab.stats.histogram import Histogram

_BENCH_FIO = re.compile(r"(\w+)-iodepth-(\d{1,9})-numjobs-(\d{1,9})")
_LATENCIES = ("lat", "slat", "clat")
_NS, _US = 1e-3, 1.0  # In microseconds.
# A job that keeps its queue full has nearly its depth in flight.
_FULL, _OVER = 0.7, 1.1
THROUGHOUT = 0.9  # Of a run. A log may lack its last window, and so be a little shorter.


class _Summary(msgspec.Struct, gc=False):
    """Of one job's log, in one direction. Latencies are in the log's own unit."""

    start_s: float
    runtime_s: float | None
    windows: NDArray[np.int64] | None  # Each one's value, unless the entries are single I/Os.
    rate: float | None = None
    ios: int = 0
    mib: float = 0.0
    mean: float = 0.0
    bins: Histogram | None = None


Job = dict[int, _Summary]  # By direction.


def lone_part(
    folder: Folder, prefix: str, kinds: dict[str, list[str]]
) -> tuple[Part, Timeline] | None:
    """The run, and its timeline. Each other log is summed up at once, since logs can be huge."""
    for path in kinds.pop("clat_hist", []):
        folder.unread[path] = InputError(
            "histogram logs are not read; fio's json+ report has the bins"
        )
    logs: dict[str, list[Job]] = defaultdict(list)
    timeline = Timeline(next((kind for kind in RATES if kind in kinds), "iops"), [])
    is_recent = False
    for kind, paths in kinds.items():
        for path in paths:
            if not isinstance(log := folder.read(path), Log):
                logs.pop(kind, None)  # A missing job would make a sum too low.
                break
            logs[kind] += [_summarise(kind, job) for job in log.jobs()]
            if kind == timeline.kind:
                timeline.logs.append(log)
            is_recent |= log.is_recent
            del log
    for path in kinds.get("slat", []):
        folder.unread.pop(path, None)  # Synchronous engines leave it empty.
    if not logs:
        return None
    jobs = max(map(len, logs.values()))
    for kind in [kind for kind, job_logs in logs.items() if len(job_logs) < jobs]:
        cause = f"the {kind} logs cover {len(logs.pop(kind))} of the {jobs} jobs"
        folder.unread[kinds[kind][0]] = InputError(cause)
    load = _load([_flows({kind: each[job] for kind, each in logs.items()}) for job in range(jobs)])
    if named := _BENCH_FIO.fullmatch(posixpath.basename(prefix)):
        pattern, read_pct = canonical_pattern(named[1], None)
        load.factors |= {"pattern": pattern, "read_pct": read_pct, "iodepth": int(named[2])}
    path = min(path for kind in logs for path in kinds[kind])
    message = (
        f"No report goes with these logs, so the results are the sum of the "
        f"{counted(jobs, 'job')} that they cover."
    )
    if logs.keys() & _LATENCIES:
        unit_us, reason = _unit(load, jobs, is_recent or bool(named))
        _set_unit(load.flows, unit_us)
        message += f" {reason}"
    _spread_over(load.flows, _span_s(logs))
    folder.assembly.find("note", "lone-log", path, message)
    if any(len(kinds[kind]) < jobs for kind in logs):
        message = "Its time starts again, which is taken as another job that ran at the same time."
        advice = "If fio appended separate runs to it, split the file."
        folder.assembly.find("warning", "lines-together", path, message, advice)
    return Part(path, path, load), timeline if timeline.kind in logs else timeline._replace(logs=[])


def _summarise(kind: str, job: Log) -> Job:
    summaries = {}
    for direction in np.flatnonzero(np.bincount(job.direction)):
        log = job.only(int(direction))
        starts, ends = windows_ms(log)
        summary = _Summary(
            int(starts[0]) / 1000, int(ends[-1] - starts[0]) / 1000 or None, log.value
        )
        if not log.is_per_io(kind):
            if summary.runtime_s and kind not in _LATENCIES:
                summary.rate = float(log.value @ (ends - starts).astype(float)) / 1000
                summary.rate /= summary.runtime_s
        else:
            del starts
            summary.windows, summary.ios = None, len(log.value)
            summary.mib = float(log.size_bytes.sum(dtype=float)) / 2**20
            summary.mean = float(log.value.mean())
            if kind in ("lat", "clat"):
                values, counts = np.unique(log.value, return_counts=True)
                summary.bins = Histogram(values.astype(float), counts)
        summaries[int(direction)] = summary
    return summaries


def _flows(job: dict[str, Job]) -> list[Flow]:
    """From one job's logs, by their kind."""
    flows = []
    for number, direction in enumerate(DIRECTIONS):
        logs = {kind: log[number] for kind, log in job.items() if number in log}
        flow = Flow(direction=direction, iops=None, bw_mibps=None)
        for kind, log in logs.items():
            flow.runtime_s = log.runtime_s
            if log.ios:
                flow.ios = log.ios
                if log.runtime_s:
                    flow.iops, flow.bw_mibps = log.ios / log.runtime_s, log.mib / log.runtime_s
            elif log.rate is not None:
                setattr(
                    flow, *(("iops", log.rate) if kind == "iops" else ("bw_mibps", log.rate / 1024))
                )
            if kind in _LATENCIES:
                setattr(flow, f"{kind}_mean_us", _mean(log, logs.get("iops")) or None)
            if log.bins and (kind == "lat" or not flow.tail):
                flow.tail = Tail(kind, {}, log.bins)
        if logs:
            flows.append(flow)
    return flows


def _mean(log: _Summary, iops: _Summary | None) -> float:
    """Windows are weighted by I/O count, where an IOPS log has the same ones."""
    if log.windows is None:
        return log.mean
    counts = iops.windows if iops else None
    fits = counts is not None and len(counts) == len(log.windows) and counts.any()
    return float(np.average(log.windows.astype(float), weights=counts if fits else None))


def _load(jobs: list[list[Flow]]) -> Load:
    flows = [flow for job in jobs for flow in job]
    load = Load(flows=flows, factors={"tool": "fio"})
    if len(directions := {flow.direction for flow in flows}) == 1 and "trim" not in directions:
        load.factors["read_pct"] = 100 if "read" in directions else 0
    if all(flow.iops and flow.bw_mibps for flow in flows):
        load.factors["block_kib"] = likely_block_kib(
            sum(flow.bw_mibps or 0 for flow in flows), sum(flow.iops or 0 for flow in flows)
        )
    return load


def _span_s(logs: dict[str, list[Job]]) -> float:
    """From the first job's start to the last one's end. Each kind of log may have its own clock."""
    kinds = ([log for job in jobs for log in job.values()] for jobs in logs.values())
    return max(
        max(log.start_s + (log.runtime_s or 0) for log in kind) - min(log.start_s for log in kind)
        for kind in kinds
    )


def _spread_over(flows: list[Flow], span_s: float) -> None:
    """A job that ran for a part of the run adds only that part of its rate, as in fio's groups."""
    for flow in flows:
        if flow.runtime_s and (part := flow.runtime_s / span_s) < THROUGHOUT:
            flow.iops, flow.bw_mibps = (rate and rate * part for rate in (flow.iops, flow.bw_mibps))
            flow.runtime_s = span_s


def _unit(load: Load, jobs: int, is_fio_3: bool) -> tuple[float | None, str]:
    """fio 2 logs microseconds and fio 3 nanoseconds, and a log does not say which."""
    products = [
        (flow.iops or 0) * (flow.lat_mean_us or flow.clat_mean_us or 0) for flow in load.flows
    ]
    depth = load.factors.get("iodepth")
    for unit_us, name in ((_NS, "nanoseconds"), (_US, "microseconds")):
        in_flight = sum(products) * unit_us / 1e6 / jobs
        # A depth is nearly always a power of two. Any that is deep enough shows nanoseconds.
        likely = 2 ** max(0, math.ceil(math.log2(in_flight / _OVER))) if in_flight else 1
        full = (_FULL if depth or likely == 1 else 0.9) * (depth or likely)
        if unit_us == _NS and not depth and in_flight >= _FULL:
            full = _FULL
        if full <= in_flight <= _OVER * (depth or likely) and (
            unit_us == _NS or depth or not is_fio_3
        ):
            return unit_us, (
                f"Latencies are taken as {name}, with which a job has {in_flight:.3g} I/Os in "
                "flight by Little's law."
            )
    if is_fio_3:
        return _NS, "Latencies are taken as nanoseconds, since only fio 3 leaves such logs."
    return None, (
        "They give no latency: it is in microseconds if fio 2 wrote them and in nanoseconds if "
        "fio 3 did, and Little's law does not show which."
    )


def _set_unit(flows: list[Flow], unit_us: float | None) -> None:
    for flow in flows:
        for name in (f"{kind}_mean_us" for kind in _LATENCIES):
            setattr(
                flow, name, (unit_us and (getattr(flow, name) or 0) / round(1 / unit_us)) or None
            )
        if unit_us and flow.tail and (bins := flow.tail.bins):
            flow.tail.bins = Histogram(bins.lat_us / round(1 / unit_us), bins.counts)
            flow.max_us = float(flow.tail.bins.lat_us[-1])
        else:
            flow.tail = None
