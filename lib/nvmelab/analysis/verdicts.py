"""The one verdict engine: verdicts on a family of ratios, and the gate that a CI job obeys."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from nvmelab.analysis.changes import (
    RISK,
    BoundedChange,
    Change,
    Evidence,
    gather_evidence,
)
from nvmelab.model.columns import Column
from nvmelab.stats.ratios import Ratio

BETTER, WORSE, NO_CHANGE = "better", "worse", "~"
Gate = Literal["pass", "fail", "undecided"]

_REPEATS_TO_TRY = (*range(3, 21), 25, 30, 40, 50, 75, 100)
_DRIFT = (
    "each side's runs drift steadily enough to explain the gap; bring the system to a steady "
    "state, or alternate the two sides' runs, and measure again"
)
_WIDE_BOUNDS = (
    "the search's bounds are too wide to tell; search again with longer runs, or widen the limit"
)
_WIDE_PERCENTILE = "a percentile's bounds are too wide to tell; record json+ histograms"
_NO_RATIO = "a mean of zero or less has no ratio"


class Judgement(NamedTuple):
    verdict: str
    own: Ratio  # Its 95% interval, without regard to the number of changes.
    family: Ratio  # The interval that holds together with those of all the other changes.
    gate: Gate | None
    repeats_needed: float  # On each side, for an undecided gate. Infinite beyond what is tried.
    basis: Ratio  # The interval that the verdict rests on.
    note: str = ""  # Why more repeats would not decide it, without a full stop.


class _Case(NamedTuple):
    """A change of either kind, ready to be judged."""

    result: Column
    risk: float
    evidence: Evidence | Ratio

    def interval(self, share: float) -> Ratio:
        """The interval that spends this share of the risk. Given bounds are the same at any."""
        if isinstance(self.evidence, Ratio):
            return self.evidence
        return self.evidence.interval(self.risk * share)


def judge(
    changes: Sequence[Change | BoundedChange],
    fail_over_pct: float | None,
    lenders: Sequence[Change | BoundedChange] = (),
) -> list[Judgement]:
    """The chance of any false verdict is at most the risk, and so is that of a false failure.

    The `lenders` get no verdict, and only lend their spread.
    """
    measured = [each for each in (*changes, *lenders) if isinstance(each, Change)]
    evidence = iter(gather_evidence(measured))
    cases = [
        _Case(change.result, change.risk, next(evidence))
        if isinstance(change, Change)
        else _Case(change.result, RISK, change.ratio)
        for change in changes
    ]
    gate = None if fail_over_pct is None else _GateRule.among(cases, fail_over_pct)
    return [
        _judgement(case, basis, len(cases), gate)
        for case, basis in zip(cases, _holm_intervals(cases), strict=True)
    ]


def _holm_intervals(cases: Sequence[_Case]) -> list[Ratio]:
    """The interval that each verdict rests on, by Holm's steps.

    Each change starts with an equal share of the risk. One that is shown leaves its share to the
    other changes of its result, and a result whose changes are all shown leaves it to the rest.
    """
    sizes = Counter(case.result.name for case in cases)
    intervals: dict[int, Ratio] = {}
    waiting = dict(enumerate(cases))
    while waiting:
        left = Counter(case.result.name for case in waiting.values())
        total = sum(sizes[name] for name in left)
        for number, case in waiting.items():
            name = case.result.name
            intervals[number] = case.interval(sizes[name] / total / left[name])
        unshown = {n: case for n, case in waiting.items() if not _excludes_one(intervals[n])}
        if len(unshown) == len(waiting):
            break
        waiting = unshown
    return list(intervals.values())


class _GateRule(NamedTuple):
    limit_pct: float
    # Only the estimates past the limit share the risk of a false failure. Being past it at most
    # doubles an innocent change's chance of failing, which a two-sided interval pays for.
    suspect_share: float

    @classmethod
    def among(cls, cases: Sequence[_Case], limit_pct: float) -> "_GateRule":
        losses = [_loss_pct(case, 1) for case in cases]
        suspects = sum(max(loss.least, loss.estimate) > limit_pct for loss in losses)
        return cls(limit_pct, 1 / max(1, suspects))

    def decide(self, case: _Case) -> Gate:
        if _loss_pct(case, self.suspect_share).least > self.limit_pct:
            return "fail"
        # The family passes only if every change does, so each may spend the whole risk on one side.
        return "pass" if _loss_pct(case, 2).most <= self.limit_pct else "undecided"

    def repeats_needed(self, case: _Case, evidence: Evidence) -> float:
        """With which the gate would decide, if the means and the spread stayed as they are."""
        for count in _REPEATS_TO_TRY:
            if self.decide(case._replace(evidence=evidence.with_repeats(count))) != "undecided":
                return float(count)
        return math.inf


def _judgement(case: _Case, basis: Ratio, family_size: int, rule: _GateRule | None) -> Judgement:
    evidence = case.evidence
    alone, family = case.interval(RISK / case.risk), case.interval(1 / family_size)
    gate = rule.decide(case) if rule else None
    if rule and gate == "fail" and not _excludes_one(basis):
        basis = case.interval(rule.suspect_share)
    needed, note = math.nan, ""
    if isinstance(evidence, Ratio):
        if gate == "undecided":
            note = _WIDE_PERCENTILE if case.result.percentile else _WIDE_BOUNDS
    elif not evidence.differences and not _excludes_one(basis):
        note = _NO_RATIO
    elif _excludes_one(basis) and (drift_pct := evidence.drift_pct()):
        alone, family, basis = map(_stretched_to_one, (alone, family, basis))
        # A pass stands if it would hold with the whole drift counted against it.
        if rule and max(0, _loss_pct(case, 2).most) + drift_pct > rule.limit_pct:
            gate = "undecided"
        note = _DRIFT
    elif rule and gate == "undecided":
        needed = rule.repeats_needed(case, evidence)
    return Judgement(verdict_of(case.result, basis), alone, family, gate, needed, basis, note)


def verdict_of(result: Column, interval: Ratio) -> str:
    if not _excludes_one(interval):
        return NO_CHANGE
    direction = "higher" if interval.low > 1 else "lower"
    if result.better is None:
        return direction
    return BETTER if direction == result.better else WORSE


def _excludes_one(interval: Ratio) -> bool:
    return interval.low > 1 or interval.high < 1


def _stretched_to_one(interval: Ratio) -> Ratio:
    return Ratio(interval.value, min(interval.low, 1.0), max(interval.high, 1.0))


class _Loss(NamedTuple):
    estimate: float
    least: float
    most: float


def _loss_pct(case: _Case, share: float) -> _Loss:
    """How much worse it is. For a result that is better neither way, a rise counts as a loss."""
    value, low, high = case.interval(share)
    if case.result.better == "higher":
        return _Loss(100 * (1 - value), 100 * (1 - high), 100 * (1 - low))
    return _Loss(100 * (value - 1), 100 * (low - 1), 100 * (high - 1))
