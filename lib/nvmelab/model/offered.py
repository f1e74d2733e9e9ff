"""What an offered load is, in the table. docs/load.md is the guide."""

from collections.abc import Mapping
from typing import Any

# The values of `offered_by`. It is empty where a plan or a table gave the number itself.
BY_PEAK = "peak"
BY_FIO_OPTIONS = "fio options"

# The factors that hold one job's limit, of which `offered_iops` is the total.
JOB_RATES = ("fio_rate_iops", "fio_rate", "rate_iops", "rate")

BEHIND_PCT = 2


def is_short(iops: float, offered_iops: float) -> bool:
    return iops < offered_iops * (1 - BEHIND_PCT / 100)


def shortfall_mark(iops: float, offered_iops: float) -> str:
    """The value of `fell_behind`."""
    return "true" if is_short(iops, offered_iops) else "false"


def falls_behind(row: Mapping[Any, Any]) -> bool:
    """Whether a run, or any run of a point, delivered less than it was offered."""
    return bool(row.get("fell_behind") == "true")
