"""Repeats in summary, a ratio with its interval, and the interval of a difference of two means."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nvmelab.stats.intervals import t_multiplier


class Sample(NamedTuple):
    """Repeats of a quantity, summarised. `deviation` is NaN for a single one."""

    mean: float
    deviation: float
    n: int
    values: tuple[float, ...] = ()  # In the order that they ran. Empty if only summed up.

    @classmethod
    def of(cls, values: Sequence[float]) -> "Sample":
        count = len(values)
        mean = math.fsum(values) / count if count else math.nan
        spread = math.hypot(*(value - mean for value in values))
        deviation = spread / math.sqrt(count - 1) if count > 1 else math.nan
        return cls(mean, deviation, count, tuple(values))


class Ratio(NamedTuple):
    """A value and the ends of its interval, which may be infinite, or NaN where there is none."""

    value: float
    low: float
    high: float


def welch_half_width(*samples: Sample) -> float:
    """Half of the 95% interval of a difference of means."""
    parts = [(sample.deviation**2 / sample.n, sample.n - 1) for sample in samples]
    variance = sum(part for part, _ in parts)
    if not variance > 0:
        return variance
    degrees = variance**2 / sum(part**2 / freedom for part, freedom in parts)
    return t_multiplier(degrees) * math.sqrt(variance)
