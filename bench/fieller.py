"""Fieller's interval for the ratio of two mean timings."""

import math
from collections.abc import Sequence

from scipy.special import stdtrit

from nvmelab.stats.ratios import Ratio, Sample


def ratio_interval(
    new_values: Sequence[float], base_values: Sequence[float], confidence: float = 0.95
) -> Ratio:
    """Every r for which Welch's test does not reject that the new mean is r times the base's."""
    new, base = Sample.of(new_values), Sample.of(base_values)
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
