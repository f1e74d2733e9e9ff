"""Adds to a paced load the latencies counted from when each I/O was due. Does not import pandas."""

from functools import cache
from pathlib import Path

from nvmelab.formats.files import read_bytes
from nvmelab.formats.fio.log import DIRECTIONS, read_count_log
from nvmelab.formats.records import Flow, Load, Pace
from nvmelab.model.errors import InputError
from nvmelab.stats.backlog import Counts, at_least, backlog_ages_us
from nvmelab.stats.histogram import Histogram

_MOST_TICKS = 10**7
# No I/O is done before it is due. These allow for the one that is due at a tick, and for rounding.
_EARLY_GAPS, _EARLY_US = 2, 1000


def add_schedules(load: Load, folder: Path) -> None:
    """A flow whose log is missing or damaged gets none, and the check `no-schedule` says so."""

    @cache
    def read(name: str) -> Counts | None:
        paths = list(folder.glob(f"{name}_clat_hist.*.log"))
        try:
            return read_count_log(read_bytes(paths[0])) if len(paths) == 1 else None
        except InputError:
            return None

    for flow in load.flows:
        if flow.pace and flow.pace.log and (entries := read(flow.pace.log)) is not None:
            flow.scheduled = _scheduled(flow, flow.pace, entries)


def _scheduled(flow: Flow, pace: Pace, entries: Counts) -> Histogram | None:
    timed = flow.tail.bins if flow.tail else None
    runtime_ms = 1000 * (flow.runtime_s or 0)
    if not timed or not flow.ios or not 1 < runtime_ms / pace.period_ms < _MOST_TICKS:
        return None
    time_ms, _, counts = entries[entries[:, 1] == DIRECTIONS.index(flow.direction)].T
    total = int(timed.counts.sum())
    # The schedule starts anew as the ramp ends. What is in flight then is timed, but is not on it.
    from_ramp = max(0, total - round(flow.ios))
    ages_us = backlog_ages_us(
        time_ms,
        counts.cumsum() - from_ramp,
        total - from_ramp,
        iops=pace.iops,
        period_ms=pace.period_ms,
        runtime_ms=runtime_ms,
    )
    # A log that lacks its end shows I/Os as early, and so would another schedule than we assume.
    if counts.sum() > total or ages_us.min() < -_EARLY_US - _EARLY_GAPS * 1e6 / pace.iops:
        return None
    return at_least(timed, ages_us)
