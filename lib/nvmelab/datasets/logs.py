"""fio's logs in a folder: a timeline for the run that wrote them, or else a run of their own."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from nvmelab.datasets.parts import Folder, Part
from nvmelab.formats.fio_log import DIRECTIONS, NAME, Log, windows_ms
from nvmelab.formats.records import Flow, Load, Tail
from nvmelab.formats.units import likely_block_kib
from nvmelab.model.columns import canonical_pattern
from nvmelab.model.errors import InputError
from nvmelab.stats.histogram import histogram

_BENCH_FIO = re.compile(r"(\w+)-iodepth-(\d{1,9})-numjobs-(\d{1,9})")
_OPTIONS = ("write_iops_log", "write_bw_log", "write_lat_log", "write_hist_log")


def read_logs(folder: Folder, paths: list[str]) -> dict[str, list[Log]]:
    """Read the files that are named as logs. Returns the IOPS logs of each part, by its source."""
    by_prefix: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        if name := NAME.fullmatch(path):
            by_prefix[name[1]][name[2]].append(path)
    writers = _writers(folder.parts) if by_prefix else {}
    timelines = {}
    for prefix, kinds in by_prefix.items():
        owners = writers.get(prefix, [])
        if len(owners) == 1:
            logs = _read(folder, kinds.get("iops", []))
            if logs and len(logs) == (owners[0].load.factors.get("jobs") or len(logs)):
                timelines[owners[0].source] = logs
        elif owners:
            message = f"{len(owners)} runs wrote logs of this name, so they are used for none."
            folder.assembly.find("note", "unused-log", f"{prefix}_*.log", message)
        elif part := _lone_part(folder, prefix, kinds):
            folder.parts.append(part[0])
            timelines[part[0].source] = part[1]
    return {source: logs for source, logs in timelines.items() if logs}


def _writers(parts: list[Part]) -> dict[str, list[Part]]:
    """The parts that would have written logs of each prefix into their own folder."""
    writers = defaultdict(list)
    for part in parts:
        here, name = posixpath.split(part.path)
        options = part.load.options
        stated = {
            re.split(r"[/\\]", options[key])[-1] or part.load.name
            for key in _OPTIONS
            if key in options
        }
        for prefix in stated or {name.partition(".")[0], part.load.name}:
            writers[posixpath.join(here, prefix)].append(part)
    return writers


def _read(folder: Folder, paths: list[str]) -> list[Log]:
    """The log of each job, or none: a missing job would make a sum too low."""
    logs = [content for path in paths if isinstance(content := folder.read(path), Log)]
    return [job for log in logs for job in log.jobs()] if len(logs) == len(paths) else []


def _lone_part(
    folder: Folder, prefix: str, kinds: dict[str, list[str]]
) -> tuple[Part, list[Log]] | None:
    for path in kinds.pop("clat_hist", []):
        folder.unread[path] = InputError(
            "histogram logs are not read; fio's json+ report has the bins"
        )
    logs = {kind: found for kind, paths in kinds.items() if (found := _read(folder, paths))}
    for path in kinds.get("slat", []):
        folder.unread.pop(path, None)  # Synchronous engines leave it empty.
    if not logs:
        return None
    jobs = max(map(len, logs.values()))
    for kind in [kind for kind, found in logs.items() if len(found) < jobs]:
        cause = f"the {kind} logs cover {len(logs.pop(kind))} of the {jobs} jobs"
        folder.unread[kinds[kind][0]] = InputError(cause)
    flows = [
        flow
        for job in range(jobs)
        for flow in _flows({kind: found[job] for kind, found in logs.items()})
    ]
    load = Load(flows=flows, factors={"tool": "fio"})
    if all(flow.iops and flow.bw_mibps for flow in flows):
        load.factors["block_kib"] = likely_block_kib(
            sum(flow.bw_mibps or 0 for flow in flows), sum(flow.iops or 0 for flow in flows)
        )
    if named := _BENCH_FIO.fullmatch(posixpath.basename(prefix)):
        pattern, read_pct = canonical_pattern(named[1], None)
        load.factors |= {"pattern": pattern, "read_pct": read_pct, "iodepth": int(named[2])}
    path = min(path for kind in logs for path in kinds[kind])
    message = (
        f"No report goes with these logs, so the results are the sum of the {jobs} "
        f"job{'s' * (jobs > 1)} that they cover."
    )
    if logs.keys() - {"iops", "bw"}:
        message += " Latencies are taken as nanoseconds, as fio 3 writes them."
    folder.assembly.find("note", "lone-log", path, message)
    if any(len(kinds[kind]) < jobs for kind in logs):
        message = "Its time starts again, which is taken as another job that ran at the same time."
        advice = "If fio appended separate runs to it, split the file."
        folder.assembly.find("warning", "lines-together", path, message, advice)
    return Part(path, path, load), logs.get("iops", [])


def _flows(logs: dict[str, Log]) -> Iterator[Flow]:
    """From one job's logs, by their kind."""
    for number, direction in enumerate(DIRECTIONS):
        parts = {kind: log.only(number) for kind, log in logs.items() if number in log.direction}
        flow = Flow(direction=direction, iops=None, bw_mibps=None)
        for kind, log in parts.items():
            starts, ends = windows_ms(log)
            flow.runtime_s = int(ends[-1] - starts[0]) / 1000 or None
            if log.is_per_io(kind):
                _add_single_ios(flow, kind, log)
            elif kind.endswith("lat"):
                setattr(flow, f"{kind}_mean_us", _mean_of_windows_us(log, parts.get("iops")))
            elif flow.runtime_s:
                rate = float(log.value.astype(float) @ (ends - starts)) / 1000 / flow.runtime_s
                setattr(flow, *(("iops", rate) if kind == "iops" else ("bw_mibps", rate / 1024)))
        if parts:
            yield flow


def _mean_of_windows_us(log: Log, iops: Log | None) -> float | None:
    """Weighted by I/O count, where an IOPS log has the same windows."""
    weights = (
        iops.value if iops and len(iops.value) == len(log.value) and iops.value.any() else None
    )
    return float(np.average(log.value.astype(float), weights=weights)) / 1000 or None


def _add_single_ios(flow: Flow, kind: str, log: Log) -> None:
    flow.ios = len(log.value)
    if flow.runtime_s:
        flow.iops = flow.ios / flow.runtime_s
        flow.bw_mibps = float(log.size_bytes.sum(dtype=float)) / 2**20 / flow.runtime_s
    if kind.endswith("lat"):
        setattr(flow, f"{kind}_mean_us", float(log.value.mean()) / 1000 or None)
    if kind == "lat" or (kind == "clat" and not flow.tail):
        flow.tail = Tail(kind, {}, histogram(log.value / 1000, np.ones_like(log.value)))
