"""The ratio of two means: Fieller's interval, and one for runs that come in pairs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nvmelab.stats.intervals import t_multiplier

_WIDEST_LOG = 100  # Two pairs can give an interval whose end would overflow.


class Sample(NamedTuple):
    """Repeats of a positive quantity, summarised. `deviation` is NaN for a single one."""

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
    """The ends are NaN without two repeats a side. `high` is infinite if the base may be zero."""

    value: float
    low: float
    high: float


def ratio_interval(new: Sequence[float], base: Sequence[float], confidence: float = 0.95) -> Ratio:
    """mean(new) ÷ mean(base), where each value is one repeat's."""
    return fieller(Sample.of(new), Sample.of(base), confidence)


def log_ratios(new: Sequence[float], base: Sequence[float]) -> Sample:
    """Of runs in pairs. Whatever slows both runs of a pair by the same share drops out."""
    return Sample.of([math.log(top / bottom) for top, bottom in zip(new, base, strict=True)])


def paired_interval(logs: Sample, confidence: float = 0.95) -> Ratio:
    """The ratio of the geometric means, with Student's interval on the pairs' `log_ratios`."""
    half = t_multiplier(logs.n - 1, confidence) * logs.deviation / math.sqrt(logs.n)
    high = math.exp(logs.mean + half) if half < _WIDEST_LOG else math.inf
    return Ratio(math.exp(logs.mean), math.exp(logs.mean - half), high)


def welch_half_width(*samples: Sample) -> float:
    """Half of the 95% interval of a difference of means."""
    parts = [(sample.deviation**2 / sample.n, sample.n - 1) for sample in samples]
    variance = sum(part for part, _ in parts)
    if not variance > 0:
        return variance
    degrees = variance**2 / sum(part**2 / freedom for part, freedom in parts)
    return t_multiplier(degrees) * math.sqrt(variance)


def fieller(new: Sample, base: Sample, confidence: float = 0.95) -> Ratio:
    """Every r for which Welch's test does not reject that `new` is r times `base`."""
    from scipy.special import stdtrit

    if not base.mean > 0:
        return Ratio(math.nan, math.nan, math.nan)
    ratio = new.mean / base.mean
    if min(new.n, base.n) < 2:
        return Ratio(ratio, math.nan, math.nan)
    # The variances of the two means, in units of the base's mean.
    new_var, base_var = ((side.deviation / base.mean) ** 2 / side.n for side in (new, base))
    variance = new_var + ratio**2 * base_var
    if variance == 0:
        return Ratio(ratio, ratio, ratio)
    # A few repeats that happen to agree would borrow the freedom of a side that has many, so it is
    # held to what equal deviations give. With equal counts that changes nothing.
    freedom = min(
        1 / (share**2 / (new.n - 1) + (1 - share) ** 2 / (base.n - 1))
        for share in (new_var / variance, base.n / (new.n + base.n))
    )
    t = float(stdtrit(freedom, (1 + confidence) / 2))
    lead = 1 - t**2 * base_var
    root = t * math.sqrt(max(variance - t**2 * new_var * base_var, 0))
    # This form of the lower root holds whatever the sign of `lead`.
    excess = ratio**2 - t**2 * new_var
    low = excess / (ratio + root) if excess > 0 else 0.0
    return Ratio(ratio, low, (ratio + root) / lead if lead > 0 else math.inf)
