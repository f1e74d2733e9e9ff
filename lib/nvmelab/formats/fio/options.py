"""The factors that fio's options, and the I/O that it counted, give."""

import math
import re
from functools import lru_cache
from typing import Any

from nvmelab.formats.fio.flushes import flush_factor
from nvmelab.formats.records import Flow, Job
from nvmelab.formats.units import likely_block_kib, size_bytes
from nvmelab.model.columns import WORKLOAD, canonical_pattern

ALIASES = {"readwrite": "rw", "blocksize": "bs"}

# These keep one I/O in flight whatever iodepth says.
SYNC_ENGINES = frozenset({"sync", "psync", "vsync", "pvsync", "pvsync2", "mmap"})
KERNEL_ENGINES = SYNC_ENGINES | {"libaio", "aio", "posixaio", "io_uring", "io_uring_cmd"}
_SAME_SIZE = 0.002
_SEPARATOR = re.compile(r"(?<!\\):")
_TRANSPORT = re.compile(r"trtype=((?ai:pcie|tcp|rdma))\b")
_SIZE = re.compile(r"(?:^|[-:,])(\w+)")  # In "4k-64k" or "4k/90:64k/10".
FACTOR_OPTIONS = ("ioengine", "rw", "rwmixread", "rwmixwrite", "bs", "iodepth", "kb_base")


@lru_cache(maxsize=256)
def whole(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 10 else None


def fio_number(text: str, kb_base: str | None) -> float | None:
    """To fio, 1M and 1Mi are 1024² and 1MiB is 1000², unless kb_base=1000 puts that right."""
    return size_bytes(text, 1000 if ("ib" in text.lower()) != (kb_base == "1000") else 1024)


def block_bytes(job: Job) -> float | None:
    """Where all its directions have one size."""
    return 1024 * _stated(job).get("block_kib", 0) or None


def named_devices(options: dict[str, str]) -> tuple[str, ...]:
    """The files that a job names, or else the folders in which fio makes its own."""
    return _split(options.get("filename") or options.get("directory") or ".")


@lru_cache(maxsize=256)
def _split(names: str) -> tuple[str, ...]:
    return tuple(name for name in _SEPARATOR.split(names) if name.strip())


def describe_jobs(jobs: list[Job], flows: list[Flow]) -> tuple[dict[str, Any], int | None]:
    """The factors on which all jobs agree, and the I/Os that they kept in flight."""
    factors = dict(_stated(jobs[0]))
    for job in jobs[1:]:
        stated = _stated(job)
        factors = {name: value for name, value in factors.items() if stated.get(name) == value}
    _settle_block_size(factors, flows, any(map(_hides_sections, jobs)))
    _settle_mix(factors, flows)
    if any(flow.flushes for flow in flows):
        factors["flush"] = flush_factor(flows)
    if any(map(varies_in_size, jobs)):
        factors["block_kib"] = None
    depths = [_depth(job) for job in jobs]
    if all(job.members for job in jobs):
        factors["jobs"] = sum(job.members or 0 for job in jobs)
    if all(job.devices for job in jobs):
        factors["devices"] = len({(job.host, name) for job in jobs for name in job.devices})
    if jobs[0].host:
        factors["initiators"] = len({job.host for job in jobs})
    return factors, sum(depths) if all(depths) else None


def drop_contradicted_pattern(job: Job) -> None:
    """Sections whose options are not shown may have read where the shown one wrote."""
    allowed = job.options.get("rw", "").replace("rw", "readwrite")
    if any(flow.direction not in f"{allowed} mixed" for flow in job.flows) and not any(
        name.startswith("verify") for name in job.options
    ):
        job.options.pop("rw", None)


def workload_of(job: Job) -> tuple[object, ...]:
    stated = _stated(job) | {"flush": flush_factor(job.flows)}
    return tuple(map(stated.get, (*WORKLOAD, "iodepth")))


def varies_in_size(job: Job) -> bool:
    sizes = job.options.get("bssplit") or job.options.get("bsrange")
    return bool(sizes) and len(set(map(size_bytes, _SIZE.findall(sizes or "")))) > 1


def _depth(job: Job) -> int:
    depth = whole(job.options.get("iodepth")) or 0
    is_offloaded = job.options.get("io_submit_mode") == "offload"  # To a thread for each I/O.
    has_queue = job.options.get("ioengine") not in SYNC_ENGINES or is_offloaded
    return (job.members or 0) * (depth if has_queue else 1)


def _stated(job: Job) -> dict[str, Any]:
    transport = _TRANSPORT.search(job.options.get("filename", ""))
    return _factors(*map(job.options.get, FACTOR_OPTIONS), transport[1] if transport else None)


@lru_cache(maxsize=4096)
def _factors(*options: str | None) -> dict[str, Any]:
    engine, rw, read_mix, write_mix, block, depth, kb_base, transport = options
    factors: dict[str, Any] = {"tool": "fio", "engine": engine, "iodepth": whole(depth)}
    if engine and "spdk" in engine:
        factors["initiator"] = "spdk"
        factors["engine"] = "spdk_bdev" if "bdev" in engine else "spdk"
    elif engine in KERNEL_ENGINES:
        factors["initiator"] = "kernel"
    if transport:
        factors["transport"] = transport.lower()
    if rw:
        writes = whole(write_mix)
        reads = whole(read_mix) if writes is None else 100 - writes
        pattern, read_pct = canonical_pattern(rw.partition(":")[0], reads)
        factors["pattern"] = pattern
        factors["read_pct"] = None if "trim" in pattern else read_pct
    sizes = {fio_number(size, kb_base) for size in _SIZE.findall(block or "")}
    if len(sizes) == 1 and (size := sizes.pop()):
        factors["block_kib"] = size / 1024
    return {name: value for name, value in factors.items() if value is not None}


def _hides_sections(job: Job) -> bool:
    """Under group_reporting, JSON shows the options of only one of a group's sections."""
    return bool(job.options) and not job.sections and not job.devices


def _settle_block_size(factors: dict[str, Any], flows: list[Flow], is_partial: bool) -> None:
    """Bytes over I/Os decide. `is_partial` is whether some jobs' options are not shown."""
    iops = sum([flow.iops or 0 for flow in flows])
    bw_mibps = sum([flow.bw_mibps or 0 for flow in flows])
    if not (iops and bw_mibps):
        return
    stated, counted = factors.get("block_kib"), bw_mibps * 1024 / iops
    if stated and abs(counted / stated - 1) < _SAME_SIZE:
        return
    likely = likely_block_kib(bw_mibps, iops)
    # Bytes, unlike counts, include what the ramp left in flight, and text rounds both.
    if stated and 0.7 < counted / stated < 1.4:
        is_exact = likely and math.log2(likely).is_integer() and flows[0].ios
        if is_exact and abs(counted / (likely or 1) - 1) < _SAME_SIZE:
            factors["block_kib"] = likely
        return
    sizes = {likely_block_kib(flow.bw_mibps or 0, flow.iops or 0) for flow in flows} - {None}
    # The mean of a shown size and hidden ones is the size of no I/O.
    factors["block_kib"] = None if len(sizes) > 1 or (stated and is_partial) else likely


def _settle_mix(factors: dict[str, Any], flows: list[Flow]) -> None:
    """Options can be absent, or overridden in sections that the report does not show."""
    if "read_pct" in factors or not (iops := sum(flow.iops or 0 for flow in flows)):
        return
    reads = sum(flow.iops or 0 for flow in flows if flow.direction == "read")
    if all(flow.direction in ("read", "write") for flow in flows):
        read_pct = 100 * reads / iops
        # The mix achieved is within chance of the one asked for, which is nearly always round.
        rounded = 5 * round(read_pct / 5)
        ios = sum(flow.ios or 0 for flow in flows)
        near = (
            abs(read_pct - rounded) <= 1 + (150 / ios**0.5 if ios > 100 else 0)
            and 0 < rounded < 100
        )
        factors["read_pct"] = rounded if near else round(read_pct)
        if "pattern" in factors:
            factors["pattern"], _ = canonical_pattern(factors["pattern"], factors["read_pct"])
