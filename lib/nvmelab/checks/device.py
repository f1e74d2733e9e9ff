"""Whether a run's I/O reached a drive, or was answered from memory."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from nvmelab.analysis.conditions import NOT_THE_DEVICE
from nvmelab.checks.check import check, hits_among
from nvmelab.checks.evidence import Evidence
from nvmelab.formats.fio.options import KERNEL_ENGINES, SYNC_ENGINES, named_devices
from nvmelab.model.columns import Row
from nvmelab.model.fio_run import Disk, FioJob, FioRun, Section, Traffic

_REACHED = 0.5  # Of the I/O. With less, the result is at least twice the drive's.
_WAITED = 0.1  # Of the requests. A job is also switched out for other causes.
_MINOR = 0.25  # A direction with a smaller share of a run's I/Os does not decide its result.
_REQUEST_MIB = 2  # Readahead and writeback may join sequential I/O into requests so large.
_UNCOUNTED_S = 0.25  # fio reads the disks' counters so often, and may miss the end of a run.
_UNCOUNTED_MIB = 2048  # What a fast drive takes in that time.
_FASTEST_DRIVE_US = 3
# Memory takes less than this for an I/O, and as much again for each 20 KiB of it.
_MEMORY_US, _MEMORY_KIB = 20, 20

_IN_MEMORY = ("tmpfs", "ramfs")
_SHARED_MEMORY = ("/dev/shm/", "/run/shm/")
_MEMORY_DISK = re.compile(r"pmem|z?ram|nullb")
# Zeros from other disks may mean that nothing is counted, as for NVMe with multipath.
_ALWAYS_COUNTED = re.compile(r"sd|x?vd|hd|mmcblk")
_FLUSHES = ("sync", "fsync", "fdatasync")

_USE_A_DRIVE = (
    "Measure a file on the drive, with direct=1. For a campaign, set dir under the rig's [scratch]."
)
_PAST_THE_CACHE = "Set direct=1, so that the I/O goes past the page cache."
_WRITE_IT_FIRST = (
    "A file system answers for blocks that were never written without asking the drive. Write the "
    "whole file first, with rw=write. If it was written, the file system ignores direct=1."
)
_NO_SUCH_DEVICE = (
    "See with lsblk that the device exists. If it does not, fio makes a file of that name in /dev, "
    "which is memory."
)
_EITHER = (
    "Set direct=1, so that the I/O goes past the page cache. If it was set, write the whole file "
    "first, and see that it is not on tmpfs."
)


class _Sign(NamedTuple):
    evidence: str
    advice: str
    reached_pct: float | None = None


class _Flow(NamedTuple):
    job: FioJob
    traffic: Traffic


@check(
    NOT_THE_DEVICE,
    "warning",
    "{evidence}. These are not the drive's numbers.",
    _PAST_THE_CACHE,
    cause="Few of the I/Os reached a drive at {}.",
    level="caveat",
    explains=("queue-not-full", "impossible-bandwidth", "unknown-drive-state"),
)
def not_the_device(seen: Evidence) -> pd.DataFrame:
    scratch = seen.in_effect("scratch", "filesystem")
    on_files = seen.runs.loc[seen.runs["backing"] == "file", "source"]
    scratch = scratch[scratch["value"].isin(_IN_MEMORY) & scratch["source"].isin(on_files)]
    signs = {
        source: _Sign(f"Its scratch folder is on {kind}, which is memory", _USE_A_DRIVE)
        for source, kind in scratch[["source", "value"]].to_numpy()
    }
    meant = set(seen.runs.loc[seen.runs["backing"].isin(["null", "ram"]), "source"])
    for source, run in seen.fio_runs:
        if source not in meant and source not in signs and (sign := next(_signs(run), None)):
            signs[source] = sign
    rows: list[Row] = [
        {"where": source, "value": sign.reached_pct} | sign._asdict()
        for source, sign in signs.items()
    ]
    return hits_among(rows, lowest_first=True)


def _signs(run: FioRun) -> Iterator[_Sign]:
    """The disks' counters decide where they can, and otherwise the speed."""
    all_ios = sum(traffic.ios for job in run.jobs for traffic in job.traffic)
    jobs = [job for job in run.jobs if _may_be_cached(job.section, run)]
    for direction in ("read", "write", "mixed"):
        flows = _flows(jobs, direction)
        if not flows or sum(flow.traffic.ios for flow in flows) <= _MINOR * all_ios:
            continue
        if path := _path_in_memory(flows):
            yield _Sign(f"Its file is in {path}, which is memory", _USE_A_DRIVE)
        elif _is_on_the_disks(run, flows) or _is_flushed_at_the_end(flows):
            continue
        elif sign := _by_counters(run, flows) or _by_speed(flows):
            yield sign


def _flows(jobs: list[FioJob], direction: str) -> list[_Flow]:
    pairs = ((job, traffic) for job in jobs for traffic in job.traffic)
    return [_Flow(*pair) for pair in pairs if pair[1].direction == direction and pair[1].ios]


def _may_be_cached(section: Section, run: FioRun) -> bool:
    """Not with an engine that goes past the kernel's files, nor as direct I/O to a device."""
    engine = section.options.get("ioengine")
    if engine and (engine not in KERNEL_ENGINES or engine == "io_uring_cmd"):
        return False
    # A name in /dev may be a file's. Only a device has statistics.
    is_device = bool(run.disks or _MEMORY_DISK.search(section.options.get("filename", "")))
    return not (section.is_direct and _is_in_dev(section) and is_device)


def _is_in_dev(section: Section) -> bool:
    paths = named_devices(section.options)
    return all(path.startswith("/dev/") and not _shared_memory(path) for path in paths)


def _shared_memory(path: str) -> str:
    return next((each[:-1] for each in _SHARED_MEMORY if f"{path}/".startswith(each)), "")


def _path_in_memory(flows: list[_Flow]) -> str:
    folders = {
        _shared_memory(flow.job.options.get("directory") or path)
        for flow in flows
        for path in named_devices(flow.job.options)
    }
    return folders.pop() if len(folders) == 1 else ""


def _counted(disks: tuple[Disk, ...], direction: str) -> tuple[int, float | None]:
    """The I/Os that the disks got, merged or not, and their MiB if fio gives those."""
    sides = ("read", "write") if direction == "mixed" else (direction,)

    def total(*counters: str) -> int:
        """A RAID or mapped device counts what its members do, or else nothing."""
        stacked, plain = 0, 0
        for disk in disks:
            count = sum(getattr(disk, f"{side}_{name}") for side in sides for name in counters)
            if disk.aggr_read_ios is None:
                plain += count
            else:
                stacked += count
        return max(stacked, plain)

    has_sectors = all(None not in (disk.read_sectors, disk.write_sectors) for disk in disks)
    return total("ios", "merges"), total("sectors") / 2048 if has_sectors else None


def _share(flows: list[_Flow], requests: float, mib: float | None) -> float:
    """The most of these flows' I/O that so many requests, of so many MiB, can have carried."""
    ios = sum(flow.traffic.ios for flow in flows)
    moved_mib = sum(flow.traffic.mib for flow in flows) or ios * _REQUEST_MIB
    by_count = requests / ios
    by_size = max(by_count, requests * _REQUEST_MIB / moved_mib) if mib is None else mib / moved_mib
    return min(by_count, by_size) if _is_one_by_one(flows) else by_size


def _is_one_by_one(flows: list[_Flow]) -> bool:
    """Buffered sequential I/O is not: one request to the drive serves many."""
    sections = (flow.job.section for flow in flows)
    return all(each.is_direct or "rand" in each.options.get("rw", "") for each in sections)


def _is_on_the_disks(run: FioRun, flows: list[_Flow]) -> bool:
    """Their counters are of all the jobs of an invocation, so they must account for them all."""
    if any(_MEMORY_DISK.match(disk.name) for disk in run.disks):
        return True  # That is as fast as memory, and may count nothing.
    direction = flows[0].traffic.direction
    return _share(_flows(run.all_jobs, direction), *_counted(run.disks, direction)) >= _REACHED


def _is_flushed_at_the_end(flows: list[_Flow]) -> bool:
    """And so little that it may all have gone to the drive after the counters were last read."""
    flushed = [
        traffic.mib
        for job, traffic in flows
        if traffic.direction == "write" and job.section.sets("end_fsync", "fsync_on_close")
    ]
    return len(flushed) == len(flows) and sum(flushed) <= _UNCOUNTED_MIB


def _by_counters(run: FioRun, flows: list[_Flow]) -> _Sign | None:
    direction, sections = flows[0].traffic.direction, [flow.job.section for flow in flows]
    counted_part = 1 - _UNCOUNTED_S / max(flow.traffic.runtime_s for flow in flows)
    if counted_part < 0.25 or not _has_counters(run):
        return None
    # These are on some drive, and of a file system on several fio lists only the first.
    if direction != "read" and any(each.is_direct or each.sets(*_FLUSHES) for each in sections):
        return None
    # An engine that is not named may be one for a network, beside an idle system disk.
    is_unnamed = any("ioengine" not in each.options for each in sections)
    # A run of under a second may have done most of its I/O after the counters were last read.
    is_brief = counted_part < 0.75 and _is_one_by_one(flows)
    if (is_unnamed or is_brief) and _has_waited(flows):
        return None
    requests, mib = _counted(run.disks, direction)
    if (share := _share(flows, requests, mib)) >= _REACHED * counted_part:
        return None
    ios, moved_mib = (sum(getattr(each.traffic, n) for each in flows) for n in ("ios", "mib"))
    what = "I/Os" if direction == "mixed" else f"{direction}s"
    evidence = f"fio made {ios:,.0f} {what}, and the disk counted {requests:,}"
    if mib is None:
        return _Sign(evidence, _advice(sections), 100 * requests / ios)
    evidence += f": {mib:,.0f} of {moved_mib:,.0f} MiB"
    return _Sign(evidence, _advice(sections), 100 * share)


def _has_counters(run: FioRun) -> bool:
    if len({job.host for job in run.all_jobs}) > 1:
        return False
    return any(
        disk.read_ios or disk.write_ios or _ALWAYS_COUNTED.match(disk.name) for disk in run.disks
    )


def _has_waited(flows: list[_Flow]) -> bool:
    """A job that waits for a drive is switched out for each request."""
    switches = [flow.job.context_switches for flow in flows]
    # Where none at all are counted over a second or more, the host does not count them.
    if None in switches or not (any(switches) or flows[0].traffic.runtime_s < 1):
        return True
    return _share(flows, sum(filter(None, switches)), None) >= _WAITED


def _by_speed(flows: list[_Flow]) -> _Sign | None:
    advice, has_waited = _advice([flow.job.section for flow in flows]), _has_waited(flows)
    slowest_us = max(flow.traffic.lat_mean_us or math.inf for flow in flows)
    is_read_ahead = flows[0].traffic.direction == "read" and not _is_one_by_one(flows)
    if slowest_us < _FASTEST_DRIVE_US and not (is_read_ahead and has_waited):
        return _Sign(f"An I/O took {slowest_us:.2g} µs, which is less than any drive takes", advice)
    if has_waited or not all(_would_wait(flow) and _is_as_fast_as_memory(flow) for flow in flows):
        return None
    switches = sum(flow.job.context_switches or 0 for flow in flows)
    ios = sum(flow.traffic.ios for flow in flows)
    evidence = f"fio hardly ever waited, with {switches:,.0f} context switches in {ios:,.0f} I/Os"
    return _Sign(evidence, advice)


def _would_wait(flow: _Flow) -> bool:
    """A job that polls, or has a queue to fill, may be busy all the time on a fast drive."""
    section = flow.job.section
    engine = section.options.get("ioengine")
    if engine == "pvsync2" and section.is_direct is not False:  # hipri may be missing.
        return False
    if engine in SYNC_ENGINES:
        return True
    is_write = flow.traffic.direction == "write"
    return section.is_direct is False and (engine == "libaio" or (bool(engine) and is_write))


def _is_as_fast_as_memory(flow: _Flow) -> bool:
    job, traffic = flow
    each_us = 1e6 * (job.members or 1) / sum(each.iops for each in job.traffic)
    size_kib = 1024 * traffic.bw_mibps / traffic.iops
    return min(each_us, traffic.lat_mean_us or each_us) < _MEMORY_US * (1 + size_kib / _MEMORY_KIB)


def _advice(sections: list[Section]) -> str:
    if any(each.options.get("ioengine") == "mmap" for each in sections):
        return "mmap goes through the page cache. Use io_uring or libaio, with direct=1."
    if all(each.is_direct for each in sections):
        return _NO_SUCH_DEVICE if all(map(_is_in_dev, sections)) else _WRITE_IT_FIRST
    return _PAST_THE_CACHE if any(each.is_direct is False for each in sections) else _EITHER
