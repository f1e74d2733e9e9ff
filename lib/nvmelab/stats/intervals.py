"""Intervals over repeats, in which the run is the sample, and around printed numbers."""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import NamedTuple


class Interval(NamedTuple):
    """A value and its ends, which are NaN where one run gives none."""

    value: float
    low: float
    high: float


@cache
def t_multiplier(degrees: float, confidence: float = 0.95) -> float:
    """Student's t for a two-sided interval."""
    # Imported here, since it would slow every table that has no repeats.
    from scipy.special import stdtrit

    return float(stdtrit(degrees, (1 + confidence) / 2))


def half_width(values: Sequence[float], centre: float, confidence: float = 0.95) -> float:
    """Half of a t interval, from the spread of `values` around `centre`. NaN for one value."""
    count = len(values)
    if count < 2:
        return math.nan
    spread = math.hypot(*(value - centre for value in values)) / math.sqrt(count - 1)
    return t_multiplier(count - 1, confidence) * spread / math.sqrt(count)


def deviation_behind(half: float, count: int) -> float:
    """The runs' deviation behind the upper half of a 95% interval. The lower one may be cut."""
    return half * math.sqrt(count) / t_multiplier(count - 1)


def t_interval(values: Sequence[float], confidence: float = 0.95) -> Interval:
    """The mean of a quantity that cannot be negative, so its interval stops at zero."""
    mean = math.fsum(values) / len(values)
    return _around(mean, half_width(values, mean, confidence), floor=0.0)


def pooled_interval(
    pooled: float, values: Sequence[float], error: float, floor: float, confidence: float = 0.95
) -> Interval:
    """The interval of a percentile of summed histograms, from each run's own percentile.

    The pooled value is not the mean of the runs', so the interval is centred on it and their
    spread is taken around it. Runs that fall in one bin agree only to the bin's relative `error`.
    The interval stops at `floor`, the fastest I/O of any run.
    """
    half = half_width(values, pooled, confidence)
    return _around(pooled, max(half, pooled * error), min(floor, pooled * (1 - error)))


def paired_ratio(
    tops: Sequence[float], bottoms: Sequence[float], confidence: float = 0.95
) -> Interval:
    """The ratio of the means of two results of the same runs, such as IOPS per busy core."""
    bottom = math.fsum(bottoms) / len(bottoms)
    ratio = math.fsum(tops) / len(tops) / bottom
    residuals = [(top - ratio * each) / bottom for top, each in zip(tops, bottoms, strict=True)]
    return _around(ratio, half_width(residuals, 0.0, confidence), floor=0.0)


def rounding_interval(printed: Decimal) -> Interval:
    """All that would be printed as this number: 12.30 is 12.295 to 12.305."""
    half = Decimal(5).scaleb(int(printed.as_tuple().exponent) - 1)
    low = printed - half if printed else printed
    return Interval(float(printed), float(low), float(printed + half))


def _around(value: float, half: float, floor: float) -> Interval:
    # max() returns its first argument when that is NaN.
    return Interval(value, max(value - half, floor), value + half)
