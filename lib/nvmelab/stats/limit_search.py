"""Searches for the highest load that keeps a limit on latency. docs/load.md gives the rules."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import fmean
from typing import NamedTuple

from nvmelab.stats.intervals import Interval, t_multiplier

MAX_PROBES, USUAL_PROBES = 10, 7
LEAST_REPEATS = 3
# The search narrows until the loads on either side of the limit are this close, as a share.
RESOLUTION = 0.015
# A load keeps the limit if its runs do on the whole, and none exceeds it by more than this factor.
WORST_RUN = 1.1
# A run beyond that has stalled, if it also has this many times the latency of its load's best run.
STALL = 1.5

_DESCENT = (0.6, 0.15, 0.04, 0.01)  # Shares of the peak, tried in turn until one keeps the limit.
# While no load keeps the limit, gaps between loads are halved down to these shares of the peak.
_WIDEST_GAP, _WIDEST_GAP_BESIDE_BEST = 0.25, 0.06
_MOST_STALLS = 2  # A load with more gets no further runs to outweigh them.
_OUTLIER = 3  # A stall over this many times the noise is no part of the noise.
_LEAST_RATE = 100  # A lower one gives a run too few I/Os for a percentile.
_ABOVE_PEAK = 1.02  # The peak was measured with noise too.
_TIE_REPEATS = 2  # Added where a load's runs fall on both sides of the limit.
_REACHES = (0.05, 0.12, 0.3)  # How far from the answer spare probes look for its interval's ends.


class Probe(NamedTuple):
    """One offered load, and its runs."""

    rate: int
    # Each run's latency as a multiple of the limit. A run that fell behind its rate has infinity.
    ratios: tuple[float, ...]

    def is_stall(self, ratio: float) -> bool:
        return ratio > max(WORST_RUN, STALL * min(self.ratios))

    @property
    def steady(self) -> tuple[float, ...]:
        """The runs that did not stall. The best run is always among them."""
        return tuple(ratio for ratio in self.ratios if not self.is_stall(ratio))

    @property
    def stalls(self) -> int:
        return len(self.ratios) - len(self.steady)

    @property
    def runs_to_outweigh_stalls(self) -> int:
        """Stalls are set aside once there are two steady runs for each, and at least three."""
        return self.stalls + max(LEAST_REPEATS, 2 * self.stalls)

    @property
    def score(self) -> float:
        """At most 1 if the load keeps the limit."""
        is_outweighed = len(self.ratios) >= self.runs_to_outweigh_stalls
        return score_of(self.steady if is_outweighed else self.ratios)

    @property
    def may_be_all_stalls(self) -> bool:
        """Its runs are far beyond the limit, but too few to tell, unless two of them agree."""
        best, *others = sorted(self.ratios)
        agree = any(other < WORST_RUN * best for other in others)
        return best > WORST_RUN and not agree and not self.is_confirmed

    @property
    def is_confirmed(self) -> bool:
        return len(self.ratios) >= LEAST_REPEATS


def score_of(ratios: Sequence[float]) -> float:
    """At most 1 if these runs keep the limit."""
    return max(fmean(ratios), max(ratios) / WORST_RUN)


class Trial(NamedTuple):
    """A load to measure, and how many runs it should then have."""

    rate: int
    repeats: int


class Search(NamedTuple):
    peak: float  # The IOPS at full speed.
    probes: Sequence[Probe]  # All offered loads that have been measured, whoever chose them.
    spent: int  # How many of them the search chose.
    repeats: int = LEAST_REPEATS  # The runs that confirm a load.

    @property
    def kept(self) -> Probe | None:
        """The highest load that keeps the limit."""
        return max((each for each in self.probes if each.score <= 1), default=None)

    @property
    def confirmed(self) -> Probe | None:
        """The highest load that keeps the limit over enough runs to be the answer."""
        enough = (each for each in self.probes if each.is_confirmed)
        return max((each for each in enough if each.score <= 1), default=None)

    @property
    def broken(self) -> Probe | None:
        """The next load up from that."""
        return self._next_above(kept.rate if (kept := self.kept) else 0)

    @property
    def has_answer(self) -> bool:
        """Whether the runs support a verdict, even if more of them could still improve it."""
        if not self.kept:
            return self._has_ruled_out_every_load()
        confirmed = (each for each in self.probes if each.is_confirmed and each.score <= 1)
        return any(not self._affordable(self._narrowing(each)) for each in confirmed)

    def next_trial(self) -> Trial | None:
        """None ends the search."""
        if trial := next(self._ruling_out_stalls(), None):
            return trial
        if kept := self.kept:
            return self._closing_in(kept)
        return None if self.has_answer else self._looking_for_a_load()

    def interval(self, kept: Probe) -> Interval:
        """From the highest load that clearly keeps the limit to the lowest that clearly breaks it.

        One run may have stalled, so it takes two to break it: at that load, or one at a lower.
        """
        low, breaking = self._clear_loads(kept)
        return Interval(kept.rate, low, breaking[1])

    def _clear_loads(self, kept: Probe) -> tuple[float, list[float]]:
        """The highest load that clearly keeps the limit, and that of each run that breaks it.

        Clearly means by more than the runs of one load differ. The list ends above the peak.
        """
        finite = [each for each in self.probes if math.isfinite(min(each.ratios))]
        # Where steady runs scatter widely, what looks like a stall is more of that scatter.
        reach = _OUTLIER * _noise([_logs(each.steady) for each in finite])
        logs = {}
        for each in finite:
            centre = fmean(_logs(each.steady))
            logs[each.rate] = [
                math.log(ratio)
                for ratio in each.ratios
                if not each.is_stall(ratio) or math.log(ratio) - centre < reach
            ]
        noise = _noise(list(logs.values()))
        clear = {
            rate
            for rate, its_logs in logs.items()
            if abs(fmean(its_logs)) > noise / math.sqrt(len(its_logs))
        }
        clear |= {each.rate for each in self.probes if each not in finite}
        under = (each.rate for each in self.probes if each.rate in clear and each.score <= 1)
        over = [
            each.rate
            for each in sorted(self.probes)
            if each.rate in clear and each.rate > kept.rate and fmean(each.steady) > 1
            for _ in each.steady
        ]
        top = max(self.peak * _ABOVE_PEAK, kept.rate)
        return max(under, default=0), [*over, *[max([top, *over])] * 2]

    def _next_above(self, rate: int) -> Probe | None:
        return min((each for each in self.probes if each.rate > rate), default=None)

    def _ruling_out_stalls(self) -> Iterator[Trial]:
        """One more run for each load that would raise the answer, but for its stalls."""
        floor = kept.rate if (kept := self.kept) else 0
        for probe in sorted(self.probes, reverse=True):
            if probe.rate > floor and probe.stalls <= _MOST_STALLS and score_of(probe.steady) <= 1:
                yield Trial(probe.rate, len(probe.ratios) + 1)
        # If that load has only stalled, every probe below it would be spent in vain.
        broken = self.broken
        if kept and broken and broken.may_be_all_stalls and not self.has_answer:
            yield Trial(broken.rate, len(broken.ratios) + 1)

    def _closing_in(self, kept: Probe) -> Trial | None:
        rate = self._affordable(self._narrowing(kept))
        # The last probe waits for the repeats. If they leave no load, it is needed to go lower.
        if rate and self.spent < MAX_PROBES - 1:
            return Trial(rate, 1)
        # The loads that the answer rests on, and that more runs could move across the limit.
        if trial := self._confirming(kept):
            return trial
        broken = self.broken
        if broken and max(broken.ratios) <= WORST_RUN and (trial := self._confirming(broken)):
            return trial
        rate = rate or self._affordable(self._tightening(kept))
        return Trial(rate, 1) if rate else None

    def _looking_for_a_load(self) -> Trial | None:
        """Light loads may be the slow ones, as when idle CPUs sleep, so it looks upwards too."""
        descent, gaps = self._descending(), self._halving_gaps(self.probes, _WIDEST_GAP)
        is_slower_when_light = bool(self.probes) and self._is_slower_when_light()
        rates = chain(gaps, descent) if is_slower_when_light else chain(descent, gaps)
        if rate := self._affordable(rates):
            return Trial(rate, 1)
        for probe in sorted(self.probes, reverse=True):
            if len(probe.ratios) == 1:  # It may have stalled.
                return Trial(probe.rate, 2)
        if not self.probes:
            return None
        best = min(self.probes, key=lambda each: fmean(each.steady))
        if rate := self._affordable(self._halving_gaps([best], _WIDEST_GAP_BESIDE_BEST)):
            return Trial(rate, 1)
        return self._confirming(best)

    def _is_slower_when_light(self) -> bool:
        best = min(fmean(each.steady) for each in self.probes)
        return fmean(min(self.probes).steady) > WORST_RUN * best

    def _has_ruled_out_every_load(self) -> bool:
        """The lightest load is as quick as any, and the best has been confirmed to break it."""
        return (
            bool(self.probes)
            and min(self.probes, key=lambda each: each.score).is_confirmed
            and not self._affordable(self._descending())
            and not self._is_slower_when_light()
        )

    def _halving_gaps(self, beside: Sequence[Probe], widest: float) -> Iterator[float]:
        """The middle of each gap beside these loads that is over a share of the peak."""
        ends = {each.rate for each in beside}
        rates = sorted({self.peak, *(each.rate for each in self.probes if each.rate < self.peak)})
        gaps = [(high - low, low) for low, high in pairwise(rates) if ends & {low, high}]
        for width, low in sorted(gaps, reverse=True):
            if width > widest * self.peak:
                yield low + width / 2

    def _affordable(self, rates: Iterator[float]) -> int | None:
        """The first that has not been measured, while there are probes left."""
        taken = {each.rate for each in self.probes}
        rounded = (max(1, round(float(f"{rate:.4g}"))) for rate in rates)
        new = (rate for rate in rounded if rate not in taken)
        return next(new, None) if self.spent < MAX_PROBES else None

    def _descending(self) -> Iterator[float]:
        lowest = min((each.rate for each in self.probes), default=math.inf)
        floor = min(_LEAST_RATE, _DESCENT[0] * self.peak)
        rates = (max(floor, share * self.peak) for share in _DESCENT)
        return (rate for rate in rates if rate < 0.8 * lowest)

    def _narrowing(self, kept: Probe) -> Iterator[float]:
        """Where a line between the two sides meets the limit, with both scales logarithmic.

        A cliff would make that crawl. So it is held near enough to the middle for halving to
        finish with the probes that are left.
        """
        broken = self._next_above(kept.rate)
        width = math.log((broken.rate if broken else _ABOVE_PEAK * self.peak) / kept.rate)
        if width <= 1.1 * RESOLUTION:
            return
        step = width / 2
        if broken and math.isfinite(broken.score):
            step = width * math.log(kept.score) / math.log(kept.score / broken.score)
        halvable = max(width / 2, RESOLUTION * 2 ** (MAX_PROBES - self.spent))
        margin = max(min(RESOLUTION, width / 2), width - halvable)
        yield kept.rate * math.exp(min(max(step, margin), width - margin))

    def _confirming(self, probe: Probe) -> Trial | None:
        first = probe.steady[: self.repeats]
        is_tied = len(first) == self.repeats and min(first) <= 1 < max(first) <= WORST_RUN
        wanted = self.repeats + _TIE_REPEATS * is_tied
        return Trial(probe.rate, wanted) if len(probe.ratios) < wanted else None

    def _tightening(self, kept: Probe) -> Iterator[float]:
        low, (high, *_) = self._clear_loads(kept)
        for reach in _REACHES:
            for rate in (kept.rate / (1 + reach), kept.rate * (1 + reach)):
                others = (low, high, *(each.rate for each in self.probes))
                if low < rate < high and all(abs(each / rate - 1) > reach / 2 for each in others):
                    yield rate


def _logs(ratios: Sequence[float]) -> list[float]:
    return [math.log(ratio) for ratio in ratios]


def _noise(loads: Sequence[Sequence[float]]) -> float:
    """How far one run may lie from its load's true mean, at 95% confidence."""
    squares = sum((value - fmean(runs)) ** 2 for runs in loads for value in runs)
    degrees = sum(len(runs) - 1 for runs in loads)
    return t_multiplier(degrees) * math.sqrt(squares / degrees) if degrees else math.inf
