"""Decides when a point has had enough repeats."""

import math
from collections.abc import Sequence

from nvmelab.stats.intervals import t_interval, t_multiplier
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
    mean, _, high = t_interval(values, STOPPING_CONFIDENCE)
    width_pct = 100 * (high / mean - 1) if mean > 0 else math.inf
    evidence = f"±{width_pct:.1f}% after {count} repeats, where ±{precision_pct:g}% was asked"
    if width_pct <= precision_pct:
        return Decision(True, True, f"converged: {evidence}")
    return Decision(count >= max_repeats, False, f"not converged: {evidence}")


def repeats_needed(spread_pct: float, precision_pct: float) -> int:
    """The fewest repeats that give a 95% interval of ± `precision_pct`, at this deviation."""
    # The normal quantile gives a count that is never more than a few short.
    repeats = max(2, int((1.96 * spread_pct / precision_pct) ** 2))
    while t_multiplier(repeats - 1) * spread_pct / math.sqrt(repeats) > precision_pct:
        repeats += 1 + repeats // 1000
    return repeats
