"""The values of the factor `flush`, and the one rule for the latency of a flushed workload."""

import re
from collections.abc import Mapping
from typing import Any

CALLS = ("fsync", "fdatasync", "sync_file_range")
NO_FLUSH = "none"
SOME_FLUSHES = "flushes"  # The call or its interval is unknown, or differs between jobs.

_VALUE = re.compile(rf"(?:{'|'.join(CALLS)})(?: every ([1-9]\d*))?")
_OF_ALL_IO = re.compile(r"(scheduled_)?(?:lat_(mean_us)|(p\d[\d_]*_us))")


def flush_value(call: str, every: int) -> str:
    """As in "fsync", after each write, or "fsync every 32"."""
    return call if every == 1 else f"{call} every {every}"


def is_flushed(flush: object) -> bool:
    """Whether this value of `flush` says that writes were flushed."""
    return isinstance(flush, str) and (flush == SOME_FLUSHES or bool(_VALUE.fullmatch(flush)))


def flush_in_words(flush: str) -> str:
    """A user's own value, such as "on", does not say what it is of."""
    return flush if is_flushed(flush) else f"flush={flush}"


def writes_per_flush(flush: str) -> int | None:
    return int(value[1] or 1) if (value := _VALUE.fullmatch(flush)) else None


def results_for(point: Mapping[Any, Any], result: str) -> list[str]:
    """The results that stand for this one at a point, the leading one first.

    A write that is flushed is not done until its flush is, so there the flush's mean or percentile
    takes the place of the I/O's. The I/O's own follows it only where it tells something more: of
    reads, or of a backlog.

    >>> results_for({"flush": "fsync", "read_pct": 0}, "p99_us")
    ['flush_p99_us']
    """
    if not is_flushed(point.get("flush")) or not (parts := _OF_ALL_IO.fullmatch(result)):
        return [result]
    is_scheduled, has_reads = bool(parts[1]), (point.get("read_pct") or 0) > 0
    of_flush = f"flush_{parts[2] or parts[3]}"
    return [of_flush, result] if is_scheduled or has_reads else [of_flush]


def result_for(point: Mapping[Any, Any], result: str) -> str:
    """The leading one of `results_for`."""
    return results_for(point, result)[0]


def is_of_flush(result: str) -> bool:
    return result.startswith("flush_") and result.endswith("_us")
