"""Whether a fio job flushed its writes, with which call and how often."""

import math
from collections.abc import Mapping

from nvmelab.formats.records import Flow, Flushes, Job
from nvmelab.formats.units import size_bytes
from nvmelab.model.flushes import CALLS, SOME_FLUSHES, flush_value

_AT_THE_END = ("end_fsync", "fsync_on_close")
_FEW = 2  # So many flushes in a job are those at its end, and no part of its workload.
_LEAST_ASYNCHRONOUS_US = 3  # The kernel hands such a flush to another thread, which takes longer.


def add_flushes(job: Job, flushes: Flushes, counts: Mapping[str, float]) -> None:
    """Gives `flushes` to the job's writes, if flushing was part of its workload.

    `counts` says how many there were of each call, as far as the report shows that.
    """
    if not (writes := _writes(job)):
        return
    if stated := stated_flush(job.options):
        call, every = stated
        is_reached = flushes.mean_us or (writes.ios or math.inf) >= every
        flushes.kind = flush_value(call, every) if is_reached else ""
    elif all(job.options.get(name, "0") == "0" for name in _AT_THE_END):
        flushes.kind = _counted_kind(job, writes, flushes, counts)
    if flushes.kind:
        flushes.count = flushes.count or sum(counts.values()) or None
        writes.flushes = Flushes(kind=flushes.kind) if _is_mistimed(flushes, writes) else flushes


def flush_factor(flows: list[Flow]) -> str | None:
    """How the flows that wrote were flushed. None if none was."""
    kinds = {
        flow.flushes.kind if flow.flushes else None
        for flow in flows
        if flow.flushes or flow.direction == "write"
    }
    return SOME_FLUSHES if len(kinds) > 1 else next(iter(kinds), None)


def _is_mistimed(flushes: Flushes, writes: Flow) -> bool:
    """Two faults of fio's leave the latency of a flush unknown.

    Under libaio, older versions start its clock only after it is done. Under sqthread_poll they
    may never start it.
    """
    is_asynchronous = bool(writes.slat_mean_us)
    if is_asynchronous and (flushes.mean_us or math.inf) < _LEAST_ASYNCHRONOUS_US:
        return True
    return (flushes.max_us or 0) / 1e6 > 2 * (writes.runtime_s or math.inf)


def _writes(job: Job) -> Flow | None:
    """Unified reporting calls every direction `mixed`."""
    only_reads = job.options.get("rw", "").partition(":")[0] in ("read", "randread")
    directions = ("write",) if only_reads else ("write", "mixed")
    return next((flow for flow in job.flows if flow.direction in directions), None)


def stated_flush(options: Mapping[str, str]) -> tuple[str, int] | None:
    """The call that the options ask for most often, and the writes from one to the next."""
    # sync_file_range has flags before its number, as in "write:8".
    texts = {call: options[call].rpartition(":")[2] for call in CALLS if call in options}
    asked = [(call, every) for call, text in texts.items() if (every := _interval(text))]
    return min(asked, key=lambda each: each[1], default=None)


def _interval(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 20 else round(size_bytes(text) or 1)


def _counted_kind(job: Job, writes: Flow, flushes: Flushes, counts: Mapping[str, float]) -> str:
    """For a report that shows no options."""
    jobs, total = job.members or 1, sum(counts.values())
    if not total:
        # An excerpt may lack the counts. A lone flush is its own mean and maximum.
        is_repeated = (flushes.max_us or 0) > 1.01 * (flushes.mean_us or math.inf)
        return SOME_FLUSHES if is_repeated else ""
    if total <= _FEW * jobs:
        return ""
    written = writes.ios or (writes.iops or 0) * (writes.runtime_s or 0)
    if writes.direction != "write" or not written:
        return SOME_FLUSHES
    # Each job may end before the flush that its last writes were due.
    every = _roundest(written / (total + jobs), written / total)
    return flush_value(max(counts, key=counts.__getitem__), every) if every else SOME_FLUSHES


def _roundest(low: float, high: float) -> int | None:
    """The likeliest setting between these bounds, if there is a whole number there."""
    if high < 1.5:
        return 1
    powers_of_two = [2**power for power in range(30)]
    rounded = [math.ceil(low / 10**digits) * 10**digits for digits in range(8, -1, -1)]
    return next((each for each in (*powers_of_two, *rounded) if low <= each <= high), None)
