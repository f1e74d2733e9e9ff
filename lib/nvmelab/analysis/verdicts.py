"""The one verdict engine: verdicts on a family of ratios, and the gate that a CI job obeys."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from nvmelab.model.columns import Column
from nvmelab.stats.histogram import BIN_ERROR
from nvmelab.stats.ratios import Ratio, Sample, fieller, log_ratios, paired_interval
from nvmelab.stats.stopping import STOPPING_CONFIDENCE

BETTER, WORSE, NO_CHANGE = "better", "worse", "~"
Gate = Literal["pass", "fail", "undecided"]

_UNDIRECTED = {WORSE: "higher", BETTER: "lower"}  # For a result that is better neither way.

RISK = 0.05
_AFTER_STOPPING = (1 - STOPPING_CONFIDENCE) / RISK
GRAIN_PCT = 200 * BIN_ERROR  # The width of a histogram's bin.
_REPEATS_TO_TRY = (*range(3, 21), 25, 30, 40, 50, 75, 100)


@dataclass(frozen=True)
class Change:
    """One metric of one matched point, with at least two repeats on each side."""

    result: Column
    ratio: float  # Of the pooled values, which for a percentile is not that of the runs' means.
    base: Sample
    new: Sample
    paired: bool = False  # The two samples' values ran pair by pair in the same shuffled rounds.
    stopped_early: bool = False  # A side stopped once its interval was narrow enough.
    risk: float = RISK  # That the family has any false verdict.

    @property
    def logs(self) -> Sample | None:
        if not self.paired or min(*self.base.values, *self.new.values) <= 0:
            return None
        return log_ratios(self.new.values, self.base.values)._replace(n=self.new.n)

    def interval(self, shares: float = 1) -> Ratio:
        """The interval that spends one of `shares` equal parts of the risk."""
        risk = self.risk / shares * (_AFTER_STOPPING if self.stopped_early else 1)
        if not self.logs:
            return self._around(fieller(self.new, self.base, 1 - risk))
        # Pairing removes drift, but halves the degrees of freedom, and three rounds have none to
        # spare. In a random order both intervals are sound, so they may share the risk.
        spared = risk / self.logs.n
        paired = self._around(paired_interval(self.logs, 1 - (risk - spared)))
        apart = self._around(fieller(self.new, self.base, 1 - spared))
        return Ratio(self.ratio, max(paired.low, apart.low), min(paired.high, apart.high))

    def _around(self, runs: Ratio) -> Ratio:
        # One odd run can move a pooled percentile far, so the runs themselves must agree too.
        shift = self.ratio / runs.value if runs.value else 1
        grain = 1 + (GRAIN_PCT / 100 if self.result.percentile else 1e-9)
        low = min(runs.low, runs.low * shift, self.ratio / grain)
        return Ratio(self.ratio, low, max(runs.high, runs.high * shift, self.ratio * grain))

    def loss_pct(self, shares: float = 1) -> tuple[float, float, float]:
        """How much worse it is: the estimate, and the least and the most that it may be."""
        value, low, high = self.interval(shares)
        if self.result.better == "higher":
            return 100 * (1 - value), 100 * (1 - high), 100 * (1 - low)
        return 100 * (value - 1), 100 * (low - 1), 100 * (high - 1)


@dataclass(frozen=True)
class BoundedChange:
    """A ratio whose bounds are given, as a search for the most IOPS within a limit gives them."""

    result: Column
    ratio: Ratio

    def interval(self, shares: float = 1) -> Ratio:
        return self.ratio

    def loss_pct(self, shares: float = 1) -> tuple[float, float, float]:
        value, low, high = self.ratio
        if self.result.better == "higher":
            return 100 * (1 - value), 100 * (1 - high), 100 * (1 - low)
        return 100 * (value - 1), 100 * (low - 1), 100 * (high - 1)


class Judgement(NamedTuple):
    verdict: str
    own: Ratio  # Its 95% interval, without regard to the number of changes.
    family: Ratio  # The interval that holds together with those of all the other changes.
    gate: Gate | None
    repeats_needed: float  # On each side, for an undecided gate. Infinite beyond what is tried.
    basis: Ratio  # The interval that the verdict rests on.
    note: str = ""  # Why more repeats would not decide the gate, without a full stop.


def judge(
    changes: Sequence[Change | BoundedChange], fail_over_pct: float | None
) -> list[Judgement]:
    """The chance of any false verdict is at most the risk, and so is that of a false failure."""
    limit_pct = math.inf if fail_over_pct is None else fail_over_pct
    suspects = max(1, sum(change.loss_pct()[0] > limit_pct for change in changes))
    judgements = []
    for change, (verdict, shares) in zip(changes, _verdicts(changes), strict=True):
        gate = None if fail_over_pct is None else _gate(change, limit_pct, suspects)
        if gate == "fail" and verdict != WORSE:
            verdict, shares = WORSE, suspects
        if change.result.better is None:
            verdict = _UNDIRECTED.get(verdict, verdict)
        needed = _repeats_needed(change, limit_pct, suspects) if gate == "undecided" else math.nan
        family, basis = change.interval(len(changes)), change.interval(shares)
        judgements.append(Judgement(verdict, change.interval(), family, gate, needed, basis))
    return judgements


def _verdicts(changes: Sequence[Change | BoundedChange]) -> list[tuple[str, int]]:
    """By Holm's steps: a change that has been shown leaves its share of the risk to the rest."""
    verdicts, shares = [NO_CHANGE] * len(changes), 0
    spent = [0] * len(changes)  # Into how many shares the risk was cut for each one's last test.
    while (left := verdicts.count(NO_CHANGE)) != shares:
        shares = left
        for number, change in enumerate(changes):
            if verdicts[number] == NO_CHANGE:
                (_, least, most), spent[number] = change.loss_pct(shares), shares
                verdicts[number] = WORSE if least > 0 else BETTER if most < 0 else NO_CHANGE
    return list(zip(verdicts, spent, strict=True))


def _gate(change: Change | BoundedChange, limit_pct: float, suspects: int) -> Gate:
    # Only estimates past the limit share the risk. Being past it at most doubles an innocent
    # change's chance of failing, which a two-sided interval pays for.
    if change.loss_pct(suspects)[1] > limit_pct:
        return "fail"
    # The family passes only if every change does, so each may spend the whole risk on one side.
    return "pass" if change.loss_pct(0.5)[2] <= limit_pct else "undecided"


def _repeats_needed(change: Change | BoundedChange, limit_pct: float, suspects: int) -> float:
    """With which the gate would decide, if the means and the spread stayed as they are."""
    if isinstance(change, BoundedChange):
        return math.nan
    for count in _REPEATS_TO_TRY:
        base, new = (side._replace(n=max(count, side.n)) for side in (change.base, change.new))
        more = replace(change, base=base, new=new)
        if _gate(more, limit_pct, suspects) != "undecided":
            return float(count)
    return math.inf
