"""Divides an offered load among fio's jobs, and has each log enough to tell how late it ran."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from nvmelab.model.plan import Options, Settings
from nvmelab.planning.placement.volumes import Job

# fio keeps 15 KiB in memory for each entry of a histogram log, so a host's jobs share this many.
_ENTRIES, _LEAST_ENTRIES = 12_000, 500
_LEAST_PERIOD_MS = 3
_COARSEST = 6  # Only the sum of an entry's bins is read.
# Each of these changes when an I/O is due, or the record of when it was done.
_CONFLICTS = (
    *("rate", "thinktime", "thinkcycles", "flow", "io_submit_mode", "verify", "stats"),
    *("gtod_reduce", "disable_lat", "disable_clat", "clat_percentiles", "lat_percentiles"),
    *("unified_rw_reporting", "log_"),
)


def impossible_rates(point: Settings) -> Iterator[str]:
    """Why these settings cannot be held to a rate."""
    loads = point.workloads.values()
    keys = ("offered_pct", "limit", "offered_iops")
    if not (given := [key for key in keys if any(getattr(load, key) for load in loads)]):
        return
    key = given[0]
    if key != "offered_iops" and point.offered_iops:
        yield f"{key}: give either it or offered_iops"
    if point.drive_writes:
        yield f"{key}: drive_writes needs full speed"
    for name in point.fio_options:
        if name.startswith(_CONFLICTS):
            yield f"fio_options.{name}: it would change the schedule of {key}, or the record of it"
    for name in point.limit:
        if name.startswith(("read_", "write_")) and point.read_pct in (0, 100):
            yield f"limit.{name}: only a mix has that result. Use {name.partition('_')[2]}"


def least_iops(point: Settings, jobs: Sequence[Job]) -> int:
    """To fio a rate of 0 is no limit, so each job needs 1 IOPS in each of its directions."""
    least_pct = min(pct for pct in _mix(point) if pct)
    return math.ceil(100 * len(jobs) / least_pct)


def with_rates(point: Settings, jobs: Sequence[Job]) -> list[Job]:
    """The jobs of all hosts. Their rates add up to the offered load, and load devices equally."""
    if not point.offered_iops:
        return list(jobs)
    total = max(point.offered_iops, least_iops(point, jobs))
    sharing = Counter(volume for job in jobs for volume in job.volumes)
    weights = [sum((Fraction(1, sharing[v]) for v in job.volumes), Fraction()) for job in jobs]
    reads = round(total * _mix(point)[0] / 100)
    rates = zip(_divided(reads, weights), _divided(total - reads, weights), strict=True)
    return [job._replace(rates=job_rates) for job, job_rates in zip(jobs, rates, strict=True)]


def pacing(point: Settings, job: Job, of_host: Sequence[Job], log: str) -> Options:
    """For a job's section. `log` must be its alone."""
    if not any(job.rates):
        return {}
    directions = sum(bool(rate) for each in of_host for rate in each.rates)
    entries = max(_ENTRIES // directions, _LEAST_ENTRIES)
    # An odd period does not keep step with the kernel's timer, or with a round rate.
    period_ms = max(_LEAST_PERIOD_MS, math.ceil(1000 * point.runtime_s / entries)) | 1
    return {
        "rate_iops": ",".join(str(rate) for rate in job.rates if rate),
        "group_reporting": 0,  # Each job has a schedule of its own.
        "write_hist_log": log,
        "log_hist_msec": period_ms,
        "log_hist_coarseness": _COARSEST,
    }


def _mix(point: Settings) -> tuple[int, int]:
    return point.read_pct or 0, 100 - (point.read_pct or 0)


def _divided(total: int, weights: Sequence[Fraction]) -> list[int]:
    """Whole shares in proportion, and at least 1 each of a total that is not 0."""
    shares = [1 if total else 0] * len(weights)
    wanted = [max(Fraction(0), total * weight / sum(weights) - 1) for weight in weights]
    spare, so_far = total - sum(shares), Fraction(0)
    for place, want in enumerate(wanted if spare else ()):
        before, so_far = so_far, so_far + spare * want / sum(wanted)
        shares[place] += round(so_far) - round(before)
    return shares
