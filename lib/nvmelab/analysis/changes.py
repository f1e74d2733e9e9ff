"""What the verdict engine judges, and the interval of each change's ratio at any risk."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nvmelab.model.columns import Column
from nvmelab.stats.histogram import BIN_ERROR
from nvmelab.stats.moderated import Difference, Prior, fit_prior, half_width
from nvmelab.stats.ratios import Ratio, Sample
from nvmelab.stats.stopping import STOPPING_CONFIDENCE
from nvmelab.stats.trend import drift_across_gap

RISK = 0.05
GRAIN_PCT = 200 * BIN_ERROR  # The width of a histogram's bin.

_AFTER_STOPPING = (1 - STOPPING_CONFIDENCE) / RISK
_WIDEST_LOG = 100  # Two runs can give an interval whose end would overflow.

# What is compared, as logarithms: the means of the two sides, or the ratios within rounds.
Scale = Literal["sides", "rounds"]


@dataclass(frozen=True)
class Change:
    """One result of one matched point, with at least two repeats on each side."""

    result: Column
    ratio: float  # Of the pooled values, which for a percentile is not that of the runs' means.
    base: Sample
    new: Sample
    paired: bool = False  # The two samples' values ran pair by pair in the same shuffled rounds.
    stopped_early: bool = False  # A side stopped once its interval was narrow enough.
    risk: float = RISK  # That the family has any false verdict.


@dataclass(frozen=True)
class BoundedChange:
    """A ratio whose bounds are given, as a search for the most IOPS within a limit gives them."""

    result: Column
    ratio: Ratio


@dataclass(frozen=True)
class Evidence:
    """A change, and the spread that its family lends it."""

    change: Change
    differences: dict[Scale, Difference]  # Empty if there is no ratio to judge.
    priors: dict[Scale, Prior | None]

    def interval(self, risk: float) -> Ratio:
        """The two-sided interval that misses the true ratio with this chance."""
        ratio = self.change.ratio
        if _fell_to_zero(self.change):
            return Ratio(ratio, 0.0, 0.0)
        if not self.differences:
            return Ratio(ratio, -math.inf, math.inf)
        if self.change.stopped_early:
            risk *= _AFTER_STOPPING
        if "rounds" not in self.differences:
            return self._interval_on("sides", risk)
        # Pairing removes drift, but halves the degrees of freedom, and three rounds have none to
        # spare. In a random order both intervals are sound, so they may share the risk.
        rounds = self.differences["rounds"].runs
        unpaired_share = 1 / 2 if rounds <= 3 else 1 / rounds
        paired = self._interval_on("rounds", risk * (1 - unpaired_share))
        unpaired = self._interval_on("sides", risk * unpaired_share)
        return Ratio(ratio, max(paired.low, unpaired.low), min(paired.high, unpaired.high))

    def with_repeats(self, count: int) -> "Evidence":
        """As if each side had at least this many runs, with the same mean and spread."""
        return replace(self, differences=_differences(self.change, count))

    def drift_pct(self) -> float:
        """The size of a trend that explains the gap, or else 0. Pairing by round rules one out."""
        base, new = self.change.base, self.change.new
        return (
            0 if self.change.paired else 100 * drift_across_gap(base.values, new.values) / base.mean
        )

    def _interval_on(self, scale: Scale, risk: float) -> Ratio:
        ratio, difference = self.change.ratio, self.differences[scale]
        half = half_width(difference, self.priors[scale], risk)
        factor = math.exp(half) if half < _WIDEST_LOG else math.inf
        # One odd run can move a pooled percentile far, so the interval is laid around both the
        # pooled ratio and that of the runs.
        least, most = sorted((ratio, math.exp(difference.value)))
        grain = 1 + (GRAIN_PCT / 100 if self.change.result.percentile else 1e-9)
        return Ratio(ratio, min(least / factor, ratio / grain), max(most * factor, ratio * grain))


def gather_evidence(changes: Sequence[Change]) -> list[Evidence]:
    """Each change borrows the spread of those with the same result, on the same scale."""
    measured = [(change, _differences(change)) for change in changes]
    # By their two sides, so that a pair that is asked about twice, or both ways, counts once.
    families = defaultdict[tuple[str, Scale], dict[frozenset[Sample], Difference]](dict)
    for change, differences in measured:
        for scale, difference in differences.items():
            families[change.result.name, scale][frozenset((change.base, change.new))] = difference
    priors = {
        key: fit_prior(list(family.values()), independent=len(frozenset().union(*family)) / 2)
        for key, family in families.items()
    }
    return [
        Evidence(change, scales, {scale: priors[change.result.name, scale] for scale in scales})
        for change, scales in measured
    ]


def _differences(change: Change, fewest_runs: int = 0) -> dict[Scale, Difference]:
    new, base = change.new, change.base
    is_known = math.isfinite(change.ratio + new.deviation + base.deviation)
    if not (is_known and min(change.ratio, new.mean, base.mean) > 0):
        return {}
    # A deviation as a share of the mean is close to that of the logarithms, and allows a zero.
    sides = (
        Sample(math.log(side.mean), side.deviation / side.mean, max(side.n, fewest_runs))
        for side in (new, base)
    )
    differences: dict[Scale, Difference] = {"sides": Difference.between(*sides)}
    if change.paired and _is_positive(new) and _is_positive(base):
        rounds = zip(new.values, base.values, strict=True)
        logs = Sample.of([math.log(top) - math.log(bottom) for top, bottom in rounds])
        differences["rounds"] = Difference.of_pairs(logs._replace(n=max(logs.n, fewest_runs)))
    return differences


def _is_positive(sample: Sample) -> bool:
    return min(sample.values, default=sample.mean) > 0


def _fell_to_zero(change: Change) -> bool:
    """A rate that was there in every run and is now in none: the worst of losses, at any noise."""
    stopped = change.new.mean == change.new.deviation == 0
    return stopped and change.result.better == "higher" and _is_positive(change.base)
