"""Latency histograms: the only thing from which percentiles can be pooled."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A latency lies within this share of its bin's value, in fio's bins and in SPDK's.
BIN_ERROR = 0.008
_PARTS_PER_PCT = 10**6


class Histogram(NamedTuple):
    """Bins in rising order of latency, each latency once."""

    lat_us: NDArray[np.float64]
    counts: NDArray[np.int64]


def histogram(lat_us: ArrayLike, counts: ArrayLike) -> Histogram:
    """The histogram of bins that come in any order, and may repeat."""
    values, weights = np.asarray(lat_us, np.float64), np.asarray(counts, np.int64)
    if not np.count_nonzero(values[1:] <= values[:-1]):
        return Histogram(values, weights)
    order = values.argsort(kind="stable")
    values = values[order]
    starts = np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1])))
    return Histogram(values[starts], np.add.reduceat(weights[order], starts))


def merge(histograms: Sequence[Histogram]) -> Histogram:
    """The sum of one or more histograms."""
    if len(histograms) == 1:
        return histograms[0]
    lat_us, counts = zip(*histograms, strict=True)
    return histogram(np.concatenate(lat_us), np.concatenate(counts))


def percentiles(bins: Histogram, pcts: Iterable[float]) -> list[float]:
    """For each of `pcts`, the first bin whose running count reaches that share. NaN if empty."""
    running = np.add.accumulate(bins.counts)
    total = int(running[-1]) if len(running) else 0
    if total <= 0:
        return [np.nan for _ in pcts]
    # Whole numbers, because 99.9 / 100 * 1000 is a little over 999 in floating point.
    ranks = [-(-round(pct * _PARTS_PER_PCT) * total // (100 * _PARTS_PER_PCT)) or 1 for pct in pcts]
    latencies: list[float] = bins.lat_us[running.searchsorted(ranks)].tolist()
    return latencies


def percentile(bins: Histogram, pct: float) -> float:
    return percentiles(bins, [pct])[0]
