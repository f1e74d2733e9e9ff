"""What a fault did to the load of one run. Does not import pandas."""

from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from nvmelab.formats.facts import read_facts
from nvmelab.formats.files import read_bytes
from nvmelab.formats.fio.log import Log, read_log, windows_ms
from nvmelab.model.campaign import Run
from nvmelab.model.columns import FAULTS, Row
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text

FAULT_FILE = "fault.tsv"
_COUNTS = ("iops", "read_iops", "write_iops", "total_ios")
_LEAST_STEP_S, _MOST_STEPS = 0.1, 400
_BREAK_WITHIN_S = 1  # How well the start of a log is known by the clock of the break.


class _Latency(msgspec.Struct):
    max: float = 0


class _Direction(msgspec.Struct):
    runtime: float = 0
    lat_ns: _Latency = msgspec.field(default_factory=_Latency)


class _Job(msgspec.Struct):
    read: _Direction
    write: _Direction
    trim: _Direction
    total_err: int = 0


class _Report(msgspec.Struct):
    jobs: list[_Job]


class Fault(NamedTuple):
    results: Row
    outage_s: float
    seconds: NDArray[np.float64]  # The middle of each step, counted from the break.
    iops: NDArray[np.float64]

    def added_to(self, row: Row) -> Row:
        """fio counts a failed I/O in its IOPS, though in no bandwidth or latency."""
        if errors := self.results["io_errors"]:
            good = 1 - errors / row["total_ios"]
            row = row | {name: row[name] * good for name in _COUNTS if row.get(name)}
        return row | self.results


def breaks_a_path(run: Run) -> bool:
    """A label may be called `fault` too, but it comes without `paths`."""
    return run.factors.get("fault") in FAULTS and "paths" in run.factors


def had_fault(folder: Path) -> bool:
    return any(folder.glob(f"*/{FAULT_FILE}"))


def read_fault(folder: Path, run: Run) -> Fault:
    """Of a run that ended well. Raises unless the whole outage lies in what was measured."""
    broken_s, restored_s = _outage(folder, run)
    logs: list[tuple[float, Log]] = []  # Each with its start, counted from the break.
    pauses, before, slowest, errors, ends = [], [], [], 0, []
    for name, host in run.hosts.items():
        if host.role == "target" or not host.window_s:
            continue
        start_s, end_s = (each - host.clock_offset_s - broken_s for each in host.window_s)
        if start_s >= 0 or end_s <= restored_s - broken_s:
            raise InputError(f"{name} was not yet, or no longer, measuring: raise runtime_s")
        jobs, host_logs = _jobs(folder / name), _logs(folder / name)
        sides = [side for job in jobs for side in (job.read, job.write, job.trim)]
        failed = sum(job.total_err for job in jobs)
        slowest.append(max(side.lat_ns.max for side in sides) / 1e6)
        runtime_ms, break_ms = max(side.runtime for side in sides), -1000 * start_s
        gaps = [_longest_gaps_ms(log, break_ms, runtime_ms) for log in host_logs]
        # fio's logger can be late, and a job with a rate can rest. But no job waits for longer
        # than its slowest I/O, unless I/Os fail, which leaves them untimed.
        most_ms = np.inf if failed else slowest[-1]
        before.append(min(max(earlier for earlier, _ in gaps), most_ms))
        pauses.append(min(max(later for _, later in gaps), most_ms))
        errors += failed
        logs += ((start_s, log) for log in host_logs)
        ends.append(end_s)
    if not logs:
        raise InputError("run.json gives no initiator's window")
    results = {"pause_ms": round(max(pauses), -1), "pause_before_ms": round(max(before), -1)}
    results |= {"slowest_io_ms": max(slowest), "io_errors": errors}
    row: Row = results | {f"{name}_interval": None for name in results}
    return Fault(row, restored_s - broken_s, *_iops_over_time(logs, min(ends)))


def _outage(folder: Path, run: Run) -> tuple[float, float]:
    """By the controlling machine's clock."""
    for name, host in run.hosts.items():
        if (path := folder / name / FAULT_FILE).exists():
            facts = read_facts(decode_text(read_bytes(path)).encode())
            stamps = {fact.key: fact.value for fact in facts}
            try:
                broken_s, restored_s = (float(stamps[key]) for key in ("broken_s", "restored_s"))
            except (KeyError, ValueError):
                raise InputError(f"{name}/{FAULT_FILE} is damaged") from None
            return broken_s - host.clock_offset_s, restored_s - host.clock_offset_s
    raise InputError(f"no host has a {FAULT_FILE}")


def _jobs(host: Path) -> list[_Job]:
    _, brace, rest = read_bytes(host / "fio.json").partition(b"{")  # fio may print notes first.
    try:
        return msgspec.json.decode(brace + rest, type=_Report).jobs
    except msgspec.DecodeError as error:
        raise InputError(f"{host.name}/fio.json: {error}") from None


def _logs(host: Path) -> list[Log]:
    try:
        logs = [read_log(read_bytes(path)) for path in sorted(host.glob("second_iops.*.log"))]
    except InputError as error:
        raise InputError(f"{host.name}: {error}") from None
    if not logs:
        raise InputError(f"{host.name} has no log of its IOPS")
    return logs


def _longest_gaps_ms(log: Log, break_ms: float, runtime_ms: float) -> tuple[float, float]:
    """Before the break, and from then on.

    A window without I/O has no entry, so a gap is the pause to within one window.
    """
    ends_ms = np.append(log.time_ms, runtime_ms)
    gaps_ms, early = np.diff(ends_ms, prepend=0), ends_ms < break_ms - 1000 * _BREAK_WITHIN_S
    return float(gaps_ms[early].max(initial=0)), float(gaps_ms[~early].max())


def _iops_over_time(
    logs: list[tuple[float, Log]], end_s: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    start_s = max(start for start, _ in logs)
    step_s = _LEAST_STEP_S * np.ceil((end_s - start_s) / _MOST_STEPS / _LEAST_STEP_S)
    edges = step_s * np.arange(np.ceil(start_s / step_s), np.floor(end_s / step_s) + 1)
    done = np.zeros(len(edges) - 1)
    for start, log in logs:
        for part in map(log.only, np.unique(log.direction)):
            begins_ms, ends_ms = windows_ms(part)
            counts = part.value * (ends_ms - begins_ms) / 1000
            done += np.histogram(start + ends_ms / 1000, edges, weights=counts)[0]
    return np.round(edges[:-1] + step_s / 2, 3), done / step_s
