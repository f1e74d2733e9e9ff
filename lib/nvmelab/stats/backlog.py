"""Latency counted from when each I/O was due, from a sparse record of how many had completed.

At an even rate, I/O n is due at n ÷ rate. So the count of completions at an instant gives the age
of the oldest I/O that is due and not yet done. In a queue that is served in order, those ages are
distributed as the latencies are, to within one gap between I/Os: the distributional form of
Little's law (Haji and Newell, 1971). Ages are never too high, and neither is the latency that the
tool timed itself, so each percentile is the higher of the two.
"""

import numpy as np
from numpy.typing import NDArray

from nvmelab.stats.histogram import Histogram, histogram

Counts = NDArray[np.int64]


def backlog_ages_us(
    time_ms: Counts, done: Counts, total: int, *, iops: float, period_ms: int, runtime_ms: float
) -> NDArray[np.float64]:
    """The age of the oldest open I/O at each tick of the period. Negative while none is due.

    The first completion after each tick left an entry: its `time_ms`, and the I/Os `done` with it.
    `total` were done in the end. Ticks that pass in a stall get their entries as it ends.
    """
    first_tick_ms = int((time_ms - period_ms * np.arange(len(time_ms))).min()) if len(done) else 0
    ticks_ms = np.arange(first_tick_ms % period_ms, runtime_ms, period_ms)
    done_before = np.append(done - 1, total)[time_ms.searchsorted(ticks_ms)]
    ages_us = 1e3 * ticks_ms - 1e6 * np.maximum(done_before, 0) / iops
    # The log starts a period after the first completion, so until then its count is only a limit.
    return np.asarray(np.where(ticks_ms < first_tick_ms, np.maximum(ages_us, 0), ages_us), float)


def at_least(timed: Histogram, samples_us: NDArray[np.float64]) -> Histogram:
    """The same I/Os, with each percentile raised to that of the samples where theirs is higher."""
    timed_ranks = np.cumsum(timed.counts)
    samples_us = np.sort(samples_us)
    shares = np.arange(1, len(samples_us) + 1) / len(samples_us)
    sample_ranks = np.rint(shares * timed_ranks[-1]).astype(np.int64)
    ranks = np.union1d(timed_ranks, sample_ranks)
    ranks = ranks[ranks > 0]
    lat_us = np.maximum(
        timed.lat_us[timed_ranks.searchsorted(ranks)], samples_us[sample_ranks.searchsorted(ranks)]
    )
    return histogram(lat_us, np.diff(ranks, prepend=0))
