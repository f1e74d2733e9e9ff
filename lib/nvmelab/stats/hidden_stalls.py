"""How late a rate-limited job's I/Os may have been, from the latencies that it reported.

While one I/O stalls the job issues no others, and those are later timed as if they were not late.
Only a few percentiles are known, so each I/O is taken to be as slow as the next of them allows.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_STALL_OVER_MEAN = 10  # A shorter I/O is ordinary, and a queue overlaps it with others.
_MOST_BUSY = 0.99


class PacedJob(NamedTuple):
    """All times are in µs."""

    gap: float  # From when one I/O is due until the next.
    busy: float  # The share of its capacity that the rate takes. The rest clears a backlog.
    ios: float  # That were timed, in all jobs. Infinite if unknown, as the next two are.
    mean: float
    longest: float
    percentiles: Mapping[float, float]

    def late_pct(self, bound: float) -> float:
        """At most this share of the I/Os was held up for longer than `bound` by earlier ones."""
        beyond = sum(share * (latency - bound) for share, latency in self._slower_than(bound))
        return 100 * min(beyond, self.mean) / self.gap * self._catching_up

    def added_mean(self) -> float:
        """At most so much is missing from the mean: a stall holds I/Os up for half its length."""
        usual = max(self.gap, _STALL_OVER_MEAN * self.mean)
        squares = sum(share * (latency - usual) ** 2 for share, latency in self._slower_than(usual))
        return min(squares, self.mean * self.longest) / 2 / self.gap * self._catching_up

    @property
    def _catching_up(self) -> float:
        """I/Os that fall due while a backlog is cleared are late too."""
        return 1 / (1 - min(self.busy, _MOST_BUSY))

    def _slower_than(self, least: float) -> Iterator[tuple[float, float]]:
        """For each span between two percentiles, its share of the I/Os and its longest latency."""
        below = 0.0
        for pct, latency in (*sorted(self.percentiles.items()), (100, self.longest)):
            # With less than one I/O beyond a percentile, it was the longest itself.
            is_empty = math.isinf(latency) and self.ios * (100 - below) / 100 < 1
            if latency > least and not is_empty:
                yield (pct - below) / 100, min(latency, self.longest)
            below = pct
