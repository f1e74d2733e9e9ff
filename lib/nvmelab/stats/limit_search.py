"""Searches for the highest load that keeps a limit on latency. docs/load.md gives the rules."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from nvmelab.stats.intervals import Interval, t_multiplier

MAX_PROBES, USUAL_PROBES = 10, 7
LEAST_REPEATS = 3
# The search narrows until the loads on either side of the limit are this close, as a share.
RESOLUTION = 0.015
# A load keeps the limit if its runs do on the whole, and none exceeds it by more than this factor.
WORST_RUN = 1.1

_DESCENT = (0.6, 0.15, 0.04, 0.01)  # Shares of the peak, tried in turn until one keeps the limit.
_LEAST_RATE = 100  # A lower one gives a run too few I/Os for a percentile.
_ABOVE_PEAK = 1.02  # The peak was measured with noise too.
_TIE_REPEATS = 2  # Added where a load's runs fall on both sides of the limit.
_REACHES = (0.05, 0.12, 0.3)  # How far from the answer spare probes look for its interval's ends.


class Probe(NamedTuple):
    """One offered load, and its runs."""

    rate: int
    # Each run's latency as a multiple of the limit. A run that fell behind its rate has infinity.
    ratios: tuple[float, ...]

    @property
    def score(self) -> float:
        """At most 1 if the load keeps the limit."""
        return max(fmean(self.ratios), max(self.ratios) / WORST_RUN)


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
    def broken(self) -> Probe | None:
        """The next load up from that."""
        floor = kept.rate if (kept := self.kept) else 0
        return min((each for each in self.probes if each.rate > floor), default=None)

    def next_trial(self) -> Trial | None:
        """None ends the search."""
        kept = self.kept
        rate = self._affordable(self._narrowing(kept) if kept else self._descending())
        # The last probe waits for the repeats. If they leave no load, it is needed to go lower.
        if rate and not (kept and self.spent == MAX_PROBES - 1):
            return Trial(rate, 1)
        for probe in self._deciding():
            if len(probe.ratios) < (wanted := self._repeats_for(probe)):
                return Trial(probe.rate, wanted)
        if kept and (rate := rate or self._affordable(self._tightening(kept))):
            return Trial(rate, 1)
        return None

    def interval(self, kept: Probe) -> Interval:
        """From the highest load that clearly keeps the limit to the lowest that clearly breaks it.

        Clearly means by more than the runs of one load differ from each other.
        """
        logs = [
            (each.rate, [math.log(ratio) for ratio in each.ratios])
            for each in self.probes
            if math.isfinite(each.score)
        ]
        squares = sum((value - fmean(own)) ** 2 for _, own in logs for value in own)
        degrees = sum(len(own) - 1 for _, own in logs)
        noise = t_multiplier(degrees) * math.sqrt(squares / degrees) if degrees else math.inf
        clear = {rate for rate, own in logs if abs(fmean(own)) > noise / math.sqrt(len(own))}
        clear |= {each.rate for each in self.probes if min(each.ratios) == math.inf}
        under = (each.rate for each in self.probes if each.rate in clear and each.score <= 1)
        over = (
            each.rate
            for each in self.probes
            if each.rate in clear and each.rate > kept.rate and fmean(each.ratios) > 1
        )
        top = max(self.peak * _ABOVE_PEAK, kept.rate)
        return Interval(kept.rate, max(under, default=0), min(over, default=top))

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
        broken = self.broken
        width = math.log((broken.rate if broken else _ABOVE_PEAK * self.peak) / kept.rate)
        if width <= 1.1 * RESOLUTION:
            return
        step = width / 2
        if broken and math.isfinite(broken.score):
            step = width * math.log(kept.score) / math.log(kept.score / broken.score)
        halvable = max(width / 2, RESOLUTION * 2 ** (MAX_PROBES - self.spent))
        margin = max(min(RESOLUTION, width / 2), width - halvable)
        yield kept.rate * math.exp(min(max(step, margin), width - margin))

    def _deciding(self) -> Iterator[Probe]:
        """The loads that the answer rests on, and that more runs could move across the limit."""
        if not (kept := self.kept):
            yield from sorted(self.probes, key=lambda each: each.score)[:1]
            return
        yield kept
        if (broken := self.broken) and max(broken.ratios) <= WORST_RUN:
            yield broken

    def _repeats_for(self, probe: Probe) -> int:
        first = probe.ratios[: self.repeats]
        is_tied = len(first) == self.repeats and min(first) <= 1 < max(first) <= WORST_RUN
        return self.repeats + _TIE_REPEATS * is_tied

    def _tightening(self, kept: Probe) -> Iterator[float]:
        _, low, high = self.interval(kept)
        for reach in _REACHES:
            for rate in (kept.rate / (1 + reach), kept.rate * (1 + reach)):
                others = (low, high, *(each.rate for each in self.probes))
                if low < rate < high and all(abs(each / rate - 1) > reach / 2 for each in others):
                    yield rate
