"""Decides when a point has had enough repeats."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from nvmelab.stats.steady import Decision

MEASUREMENT_S = 15
MIN_REPEATS = 3
MAX_REPEATS = 10
# Stopping favours samples that happen to agree, so a 95% interval would then cover only 91%.
# A point that stops by this rule is judged, and reported, at this level instead.
STOPPING_CONFIDENCE = 0.97


def repeat_decision(
    values: Sequence[float],
    precision_pct: float,
    min_repeats: int = MIN_REPEATS,
    max_repeats: int = MAX_REPEATS,
) -> Decision:
    """Whether the interval of the repeats' mean is within ± `precision_pct` of it."""
    count, least = len(values), max(min_repeats, 2)
    if count < least:
        reason = f"{count} of at least {least} repeats"
        return Decision(count >= max_repeats, False, reason)
    mean = fmean(values)
    spread_pct = 100 * stdev(values) / mean if mean > 0 else math.inf
    width_pct = half_width_pct(spread_pct, count, STOPPING_CONFIDENCE)
    evidence = f"±{width_pct:.1f}% after {count} repeats, where ±{precision_pct:g}% was asked"
    if width_pct <= precision_pct:
        return Decision(True, True, f"converged: {evidence}")
    return Decision(count >= max_repeats, False, f"not converged: {evidence}")


def half_width_pct(spread_pct: float, repeats: int, confidence: float) -> float:
    """Half of a mean's t interval, given the standard deviation as a percentage of the mean."""
    from scipy.special import stdtrit

    return float(stdtrit(repeats - 1, (1 + confidence) / 2)) * spread_pct / math.sqrt(repeats)


def repeats_needed(spread_pct: float, precision_pct: float, confidence: float = 0.95) -> int:
    """The fewest repeats that would give ± `precision_pct`, if the spread stays as it is."""
    from scipy.special import ndtri

    # The normal quantile gives a lower bound that is never more than a few short.
    repeats = max(2, int((ndtri((1 + confidence) / 2) * spread_pct / precision_pct) ** 2))
    while half_width_pct(spread_pct, repeats, confidence) > precision_pct and repeats < 10**6:
        repeats += 1
    return repeats
