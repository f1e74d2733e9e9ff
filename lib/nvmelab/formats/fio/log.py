"""fio's bandwidth, IOPS and latency logs. Only a log's name says which of them it is."""

import io
import re
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nvmelab.model.errors import InputError

MARK = re.compile(r"\s*\d+, *\d+, *\d+, *\d+")
NAME = re.compile(r"(.*)_(bw|iops|lat|slat|clat|clat_hist)(?:\.\d+)?\.log(?:\.(.+?))??(?:\.gz)?")
DIRECTIONS = ("read", "write", "trim")
RATES = {"iops": "iops", "bw": "bw_mibps"}  # The result that each kind logs, the preferred first.

_MAX_SECONDS = 10**7
_MAX_ENTRIES = 20_000_000
_MAX_JOBS = 4096  # As in fio.
_MAX_TIMELINE_S = 10**6
_CHUNK_BYTES = 8 << 20
_TYPES = (np.int64, np.int64, np.int8, np.uint32)
_OLD_WINDOW_MS = 499
_JITTER_MS = 50


class Log(NamedTuple):
    """Entries by job and then by time: each of one I/O, or the mean of the window that it ends."""

    time_ms: NDArray[np.int64]
    value: NDArray[np.int64]
    direction: NDArray[np.int8]
    size_bytes: NDArray[np.uint32]
    job_starts: tuple[int, ...] = ()  # With per_job_logs=0, one file holds one job after another.
    is_recent: bool = False  # It has a column that fio 2, with its microseconds, rarely had.

    def is_per_io(self, kind: str) -> bool:
        """Of one direction. Before version 2.10, windows of rates had a block size too."""
        if not self.size_bytes.all():
            return False
        if kind == "iops":
            return bool((self.value == 1).all())
        return kind != "bw" or bool((np.diff(self.time_ms) < _OLD_WINDOW_MS).any())

    def jobs(self) -> list["Log"]:
        ends = pairwise((0, *self.job_starts, len(self.value)))
        return [self._part(slice(start, end)) for start, end in ends]

    def only(self, direction: int) -> "Log":
        """Of one job."""
        chosen = self.direction == direction
        return self if chosen.all() else self._part(chosen)

    def _part(self, rows: Any) -> "Log":
        time_ms, value, direction, size_bytes = (column[rows] for column in self[:4])
        return Log(time_ms, value, direction, size_bytes, (), self.is_recent)


def read_log(text: bytes | str) -> Log:
    data = text.encode() if isinstance(text, str) else text
    if data.count(b"\n") > _MAX_ENTRIES:
        raise InputError(f"the fio log has more than the limit of {_MAX_ENTRIES:,} lines")
    first = data[:4096].lstrip().partition(b"\n")[0].split(b",")
    columns = _read_columns(data, min(5, len(first)))
    if np.ptp(columns[0]) > _MAX_SECONDS * 1000:
        raise InputError(f"the fio log spans more than the limit of {_MAX_SECONDS:,} s")
    steps = np.diff(columns[0])
    starts = np.flatnonzero(steps < -_JITTER_MS) + 1
    is_sorted = np.count_nonzero(steps < 0) == len(starts)
    del steps
    if len(starts) > _MAX_JOBS:
        raise InputError(f"its time starts again more than the limit of {_MAX_JOBS:,} times")
    for start, end in () if is_sorted else pairwise((0, *starts, len(columns[0]))):
        order = columns[0][start:end].argsort(kind="stable")
        for column in columns:
            column[start:end] = column[start:end][order]
    time_ms, value, direction, size_bytes = columns
    # The fifth column is the priority, or else the offset that log_offset asked for.
    is_recent = len(first) > 5 or (len(first) == 5 and first[4].strip() in (b"0", b"1", b"0x0000"))
    return Log(time_ms, value, direction, size_bytes, tuple(starts.tolist()), is_recent)


def read_count_log(data: bytes) -> NDArray[np.int64]:
    """A histogram log as rows of time in ms, direction, and its I/Os since its last row."""
    if not data.strip():
        return np.empty((0, 3), np.int64)
    if not data.endswith(b"\n"):
        raise InputError("the fio log is cut short")
    try:
        table = np.loadtxt(io.BytesIO(data), np.int64, delimiter=",", ndmin=2)
    except (ValueError, OverflowError) as error:
        raise InputError(f"the fio log is damaged: {error}") from None
    if table.shape[1] < 4 or table.min() < 0 or table.max() >> 40:
        raise InputError("the fio log is damaged: it has an impossible number, or no bins")
    if (np.diff(table[:, 0]) < 0).any():
        raise InputError("the fio log is damaged: its time runs backwards")
    return np.column_stack((table[:, :2], table[:, 3:].sum(axis=1)))


def _read_columns(data: bytes, width: int) -> list[NDArray[Any]]:
    """A piece at a time and into small types, since a log may have millions of lines."""
    columns = [np.empty(data.count(b"\n"), kind) for kind in _TYPES]
    start = count = 0
    # A last line without its end may be cut inside a number.
    while (end := data.rfind(b"\n", start, start + _CHUNK_BYTES) + 1) > 0:
        piece, start = data[start:end], end
        if piece.isspace():
            continue
        try:
            table = np.loadtxt(
                io.BytesIO(piece), np.int64, delimiter=",", usecols=range(width), ndmin=2
            )
        except (ValueError, OverflowError) as error:
            raise InputError(f"the fio log is damaged: {error}") from None
        # With log_window_value=both, the maximum follows the mean.
        both = width == 5 and table[:, 2].max() >= len(DIRECTIONS)
        table = np.delete(table, 2, axis=1) if both else table[:, :4]
        if table.min() < 0 or table[:, 2].max() >= len(DIRECTIONS) or table[:, 3].max() >> 32:
            raise InputError("the fio log is damaged: it has an impossible number or direction")
        for column, values in zip(columns, table.T, strict=True):
            column[count : count + len(table)] = values
        count += len(table)
    if len(data) - start >= _CHUNK_BYTES:
        raise InputError("the fio log is damaged: a line does not end")
    if not count:
        raise InputError("the fio log holds no whole line")
    return [column[:count] for column in columns]


def windows_ms(log: Log) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The start and end of each entry of one direction. Times may count from the epoch."""
    ends = log.time_ms
    usual = int(np.median(np.diff(ends[:100_000]))) if len(ends) > 1 else min(int(ends[0]), 1000)
    starts = np.concatenate(([max(0, ends[0] - usual)], ends[:-1]))
    # A window without I/O has no entry.
    late = ends - starts > 1.5 * usual
    starts[late] = ends[late] - usual
    return starts, ends


class Timeline(NamedTuple):
    """The logs of one of the `RATES`, of all jobs."""

    kind: str
    logs: list[Log]

    @property
    def result(self) -> str:
        return RATES[self.kind]

    def by_second(self) -> NDArray[np.float64]:
        """In the unit of its `result`."""
        return rate_by_second(self.logs, self.kind) / (1024 if self.kind == "bw" else 1)


def rate_by_second(logs: list[Log], kind: str = "iops") -> NDArray[np.float64]:
    """The IOPS or KiB/s of all jobs in each whole second, lined up by time, as their stamps jitter.

    Nothing for logs that span weeks, or that have hardly an entry in a minute.
    """
    parts = [
        job.only(direction)
        for log in logs
        for job in log.jobs()
        for direction in np.unique(job.direction)
    ]
    first_ms = min(windows_ms(part)[0][0] for part in parts)
    origin_ms = first_ms if first_ms > 200 else 0
    # The last stamp may come a few milliseconds early.
    seconds = (max(part.time_ms[-1] for part in parts) - origin_ms + 10) // 1000
    if seconds > min(_MAX_TIMELINE_S, 100 * max(len(part.value) for part in parts)):
        return np.empty(0)
    edges = origin_ms + 1000 * np.arange(seconds + 1)
    total = np.zeros(len(edges))
    for part in parts:
        if part.is_per_io(kind):
            ios = part.time_ms.searchsorted(edges, side="right")
            total += np.append(0, np.cumsum(part.size_bytes / 1024))[ios] if kind == "bw" else ios
            continue
        starts, ends = windows_ms(part)
        done = np.append(0, np.cumsum(part.value * ((ends - starts) / 1000)))
        times = np.column_stack((starts, ends)).ravel()
        total += np.interp(edges, times, np.column_stack((done[:-1], done[1:])).ravel())
    return np.diff(total)
