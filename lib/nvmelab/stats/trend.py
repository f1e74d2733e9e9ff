"""Whether the gap between two series of runs may be one trend that goes through both."""

import math
from collections.abc import Sequence
from statistics import fmean, linear_regression

from nvmelab.stats.intervals import t_multiplier

_FEWEST_RUNS = 3
# A trend may also go on in the pause between the two series, so it need not explain all of the gap.
_SHARE_OF_GAP = 0.5


def drift_across_gap(base: Sequence[float], new: Sequence[float]) -> float:
    """How far a trend moves from one series to the other, or 0 unless it explains their gap.

    Each series is in running order. Either may have run first.
    """
    if min(len(base), len(new)) < _FEWEST_RUNS or fmean(new) == fmean(base):
        return 0
    slopes = [linear_regression(range(len(side)), side).slope for side in (base, new)]
    # The middles of the two series are at least this many runs apart.
    runs_apart = (len(base) + len(new)) / 2
    explained = min(map(abs, slopes)) * runs_apart / abs(fmean(new) - fmean(base))
    if slopes[0] * slopes[1] > 0 and explained >= _SHARE_OF_GAP and _is_steady(base, new):
        return max(map(abs, slopes)) * runs_apart
    return 0


def _is_steady(base: Sequence[float], new: Sequence[float]) -> bool:
    """Whether the 95% interval of the slope that the two have in common leaves out zero."""
    times: list[float] = []
    values: list[float] = []
    for side in (base, new):
        mean = fmean(side)
        times += [place - (len(side) - 1) / 2 for place in range(len(side))]
        values += [value - mean for value in side]
    slope = linear_regression(times, values).slope
    residuals = [value - slope * time for time, value in zip(times, values, strict=True)]
    freedom = len(values) - 3  # Two means and a slope were fitted.
    error = math.hypot(*residuals) / math.sqrt(freedom) / math.hypot(*times)
    return abs(slope) > t_multiplier(freedom) * error
