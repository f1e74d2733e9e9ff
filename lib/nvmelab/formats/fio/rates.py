"""The load that a fio job offered, where its options hold it to a rate."""

import re

from nvmelab.formats.fio.log import DIRECTIONS
from nvmelab.formats.fio.options import block_bytes, fio_number, varies_in_size, whole
from nvmelab.formats.records import Job, Pace

RATES = frozenset({"rate", "rate_iops"})

# A job that did more than this times its rate was not held by it. fio cuts Poisson gaps to whole
# microseconds, which overshoots by a third at 300,000 IOPS.
_MOST_OVER = {True: 1.1, False: 1.5}
_FEW_IOS = 10
_PLAIN_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)


def add_paces(job: Job, own_options: set[str]) -> None:
    """Gives each flow its pace, or none of them where any is in doubt."""
    options, members = job.options, job.members or 0
    # A group shows one section's options. Only a global rate is likely to hold for the others.
    hidden = members > (whole(options.get("numjobs", "1")) or 0)
    waits = options.get("thinktime", "0") != "0"
    if (hidden and RATES & own_options) or waits or varies_in_size(job):
        return
    even = options.get("rate_process", "linear") == "linear"
    rates = [members * _rate_iops(job, flow.direction) for flow in job.flows]
    for flow, rate in zip(job.flows, rates, strict=True):
        most = _MOST_OVER[even] * rate + _FEW_IOS * members / (flow.runtime_s or 1)
        if not rate or (flow.iops or 0) > most:
            return
    log, period_ms = options.get("write_hist_log", ""), whole(options.get("log_hist_msec")) or 0
    logged = even and members == 1 and period_ms and _PLAIN_NAME.fullmatch(log)
    for flow, rate in zip(job.flows, rates, strict=True):
        flow.pace = Pace(rate, members, even, log if logged else "", period_ms)


def _rate_iops(job: Job, direction: str) -> float:
    """Of one job. 0 where it has no limit, or none that can be put in IOPS."""
    if direction not in DIRECTIONS:
        return 0
    if bytes_per_s := _of_direction(job, "rate", direction):
        size = block_bytes(job)
        return bytes_per_s / size if size else 0
    return _of_direction(job, "rate_iops", direction)


def _of_direction(job: Job, name: str, direction: str) -> float:
    """From "READ,WRITE,TRIM", whose last value also stands for those that follow it."""
    listed = re.split("[,:-]", job.options.get(name, ""))
    text = listed[min(DIRECTIONS.index(direction), len(listed) - 1)]
    return fio_number(text, job.options.get("kb_base")) or 0
