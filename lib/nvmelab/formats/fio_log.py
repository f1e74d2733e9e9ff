"""fio's bandwidth, IOPS and latency logs. Only a log's name says which of them it is."""

import io
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nvmelab.model.errors import InputError

MARK = re.compile(r"\s*\d+, *\d+, *\d+, *\d+")
NAME = re.compile(r"(.*)_(bw|iops|lat|slat|clat|clat_hist)(?:\.\d+)?\.log(?:\.(.+?))??(?:\.gz)?")
DIRECTIONS = ("read", "write", "trim")

_MAX_SECONDS = 10**7
_OLD_WINDOW_MS = 499
_JITTER_MS = 50


class Log(NamedTuple):
    """Entries by job and then by time: each of one I/O, or the mean of the window that it ends."""

    time_ms: NDArray[np.int64]
    value: NDArray[np.int64]
    direction: NDArray[np.int64]
    size_bytes: NDArray[np.int64]
    job: NDArray[np.int64]  # With per_job_logs=0, one file holds one job after another.

    def is_per_io(self, kind: str) -> bool:
        """Of one direction. Before version 2.10, windows of rates had a block size too."""
        if not self.size_bytes.all():
            return False
        if kind == "iops":
            return bool((self.value == 1).all())
        return kind != "bw" or bool((np.diff(self.time_ms) < _OLD_WINDOW_MS).any())

    def jobs(self) -> list["Log"]:
        starts = np.flatnonzero(np.diff(self.job)) + 1
        return list(map(Log, *(np.split(column, starts) for column in self)))

    def only(self, direction: int) -> "Log":
        return Log(*(column[self.direction == direction] for column in self))


def read_log(text: str) -> Log:
    # A last line without its end may be cut inside a number.
    lines = text[: text.rfind("\n") + 1]
    if not MARK.match(lines):
        raise InputError("the fio log holds no whole line")
    width = min(5, lines.lstrip().partition("\n")[0].count(",") + 1)
    try:
        table = np.loadtxt(
            io.StringIO(lines), np.int64, delimiter=",", usecols=range(width), ndmin=2
        )
    except (ValueError, OverflowError) as error:
        raise InputError(f"the fio log is damaged: {error}") from None
    # With log_window_value=both, the maximum follows the mean.
    both = width == 5 and table[:, 2].max() >= len(DIRECTIONS)
    table = np.delete(table, 2, axis=1) if both else table[:, :4]
    jobs = np.cumsum(np.diff(table[:, 0], prepend=0) < -_JITTER_MS)
    log = Log(*np.column_stack((table, jobs))[np.lexsort((table[:, 0], jobs))].T)
    if table.min() < 0 or log.direction.max() >= len(DIRECTIONS):
        raise InputError("the fio log is damaged: it has a negative number or an unknown direction")
    if np.ptp(log.time_ms) > _MAX_SECONDS * 1000:
        raise InputError(f"the fio log spans more than the limit of {_MAX_SECONDS:,} s")
    return log


def windows_ms(log: Log) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The start and end of each entry of one direction. Times may count from the epoch."""
    ends = log.time_ms
    usual = int(np.median(np.diff(ends))) if len(ends) > 1 else min(int(ends[0]), 1000)
    starts = np.concatenate(([max(0, ends[0] - usual)], ends[:-1]))
    # A window without I/O has no entry.
    return np.where(ends - starts > 1.5 * usual, ends - usual, starts), ends


def iops_by_second(logs: list[Log]) -> NDArray[np.float64]:
    """The IOPS of all jobs in each whole second, lined up by time, since their stamps jitter."""
    curves = []
    for log in (job for whole in logs for job in whole.jobs()):
        for direction in np.unique(log.direction):
            part = log.only(direction)
            starts, ends = windows_ms(part)
            ios = part.value * (1.0 if part.is_per_io("iops") else (ends - starts) / 1000)
            done = np.append(0, np.cumsum(ios))
            times = np.column_stack((starts, ends)).ravel()
            curves.append((times, np.column_stack((done[:-1], done[1:])).ravel()))
    first_ms = min(times[0] for times, _ in curves)
    origin_ms = first_ms if first_ms > 200 else 0
    span_ms = max(times[-1] for times, _ in curves) - origin_ms
    # The last stamp may come a few milliseconds early.
    edges = origin_ms + 1000 * np.arange(min((span_ms + 10) // 1000, _MAX_SECONDS) + 1)
    return np.diff(np.sum([np.interp(edges, times, done) for times, done in curves], axis=0))
