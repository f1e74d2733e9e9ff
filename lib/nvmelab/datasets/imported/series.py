"""What the clocks and the results of like runs show: that they ran together, or are repeats."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import correlation, fmean, median
from typing import NamedTuple

from nvmelab.formats.records import Load
from nvmelab.stats.steady import SNIA, snia_decision

Series = dict[int, float]  # The IOPS of like runs, by their number and in its order.

_MIN_OVERLAP = 0.8
LOOSE_OVERLAP = 0.5  # For runs that are named as hosts. A check warns of a late one.
_FEW_SERIES = 3
_STEP = 0.7  # The share of a series' range that lies empty between two levels.
_TREND = 0.9  # The correlation of a result with its run's number.


class Tolerance(NamedTuple):
    """How far repeats may differ. A spread is the highest IOPS of a series over its lowest."""

    usual_spread: float
    wide_spread: float  # In all but a tenth of the series.
    effect: float  # What a run's number may do to its IOPS, as a share of them.


# A number in a name may stand for anything, whereas one command run again seldom does.
NUMBERED, APPENDED = Tolerance(1.15, 1.5, 0.03), Tolerance(1.5, 3, 0.1)


def iops_of(load: Load) -> float:
    return sum(flow.iops or 0 for flow in load.flows) if load.status == "ok" else 0


def ran_together(loads: Sequence[Load], share: float = _MIN_OVERLAP) -> bool:
    """Whether their clocks show that they had this share of their time in common."""
    windows = [
        (load.clock_s - runtime_s, load.clock_s)
        for load in loads
        if load.clock_s and (runtime_s := load.runtime_s)
    ]
    if len(windows) < len(loads):
        return False
    starts, ends = zip(*windows, strict=True)
    longest_s = max(end - start for start, end in windows)
    # A clock that counts whole seconds can put two short runs at the same time.
    return longest_s >= 1 and min(ends) - max(starts) >= share * longest_s


def ran_in_turn(loads: Sequence[Load]) -> bool:
    """Whether their clocks show that each began after the one before it had ended."""
    return all(
        earlier.clock_s
        and later.clock_s
        and later.clock_s > earlier.clock_s
        # A report's time is rounded down to the second.
        and later.clock_s - earlier.clock_s >= (later.runtime_s or math.inf) - 1
        for earlier, later in pairwise(loads)
    )


def spread(series: Series) -> float:
    return max(series.values()) / min(series.values())


def are_repeats(all_series: list[Series], tolerance: Tolerance) -> bool:
    """Whether the runs of each series agree, and their number makes no difference."""
    spreads = sorted(map(spread, all_series))
    if median(spreads) > tolerance.usual_spread:
        return False
    if spreads[int(0.9 * len(spreads))] > tolerance.wide_spread:
        return False
    if len(all_series) < _FEW_SERIES and all(
        moves(each, 1 + tolerance.effect) for each in all_series
    ):
        return False
    return not _number_has_an_effect(all_series, tolerance)


def warm_up_rounds(iops: Sequence[float]) -> int:
    """The rounds before the last five, if those are steady by SNIA's rule and the first is not."""
    if len(iops) <= SNIA.rounds or not snia_decision(iops).converged:
        return 0
    steady = fmean(iops[-SNIA.rounds :])
    return len(iops) - SNIA.rounds if 100 * abs(iops[0] / steady - 1) > SNIA.range_pct else 0


def after_warm_up(series: Series) -> Series:
    return dict(list(series.items())[warm_up_rounds(list(series.values())) :])


def moves(series: Series, least_spread: float) -> bool:
    """Whether it rises or falls by so much, either steadily or in one step between two levels."""
    if spread(series) <= least_spread:
        return False
    rates = list(series.values())
    for cut in range(2, len(rates) - 1):
        low, high = sorted([rates[:cut], rates[cut:]], key=fmean)
        if min(high) - max(low) > _STEP * (max(rates) - min(rates)):
            return True
    return abs(correlation(list(series), rates)) > _TREND


def _number_has_an_effect(all_series: list[Series], tolerance: Tolerance) -> bool:
    """Whether the runs of one number differ from those of another, beyond the noise."""
    departures = defaultdict(list)
    for series in all_series:
        centre = fmean(map(math.log, series.values()))
        for number, iops in series.items():
            departures[number].append(math.log(iops) - centre)
    effects = {n: fmean(values) for n, values in departures.items() if len(values) > 1}
    if len(effects) < 2:
        return False
    noise = [value - effect for n, effect in effects.items() for value in departures[n]]
    error = math.sqrt(fmean(each**2 for each in noise) * len(effects) / len(noise))
    return max(effects.values()) - min(effects.values()) >= max(tolerance.effect, 6 * error)
