"""The shape of a rate over the seconds of a run: a cliff, dips or a drift."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rates = NDArray[np.float64]

_LEAST_BEFORE, _LEAST_AFTER = 3, 5  # Seconds on each side of a cliff.
_CLIFF = 2 / 3  # The most that is left after one.
_ABRUPT = 0.5  # The share of the fall that comes within a twentieth of the run on either side.
_LOW, _DEEP = 0.6, 0.5  # Of the usual rate: the most in a dip, and the most in the usual one.
_LEAST_DIPS, _LEAST_DIP_SHARE = 3, 0.05
_LEAST_DRIFT_SECONDS, _DRIFT, _STANDARD_ERRORS = 8, 0.1, 4


class Cliff(NamedTuple):
    second: int  # The last one before it.
    before: float
    after: float


class Dips(NamedTuple):
    times: int
    share: float  # Of the seconds.
    usual: float
    low: float


class Drift(NamedTuple):
    first: float  # The mean of the first quarter. A fitted line would overstate a bend.
    last: float


def shape_of(rates: Rates) -> Cliff | Dips | Drift | None:
    """At most one, since each of them would also pass for a weak case of the next."""
    # The last second may be a part of one.
    return _cliff(rates) or _dips(rates) or _drift(rates[:-1])


def _cliff(rates: Rates) -> Cliff | None:
    """An abrupt and lasting fall, at the split into two levels that fits best."""
    count = len(rates)
    if count < _LEAST_BEFORE + _LEAST_AFTER or rates.min() > _CLIFF * rates.max():
        return None
    splits = np.arange(1, count)
    surplus = np.cumsum(rates - rates.mean())[:-1]
    split = int(splits[np.argmax(surplus / np.sqrt(splits * (count - splits)))])
    if not _LEAST_BEFORE <= split <= count - _LEAST_AFTER:
        return None
    before, after = float(np.median(rates[:split])), float(np.median(rates[split:]))
    near = max(_LEAST_BEFORE, count // 20)
    step = np.median(rates[:split][-near:]) - np.median(rates[split:][:near])
    if not before or after > _CLIFF * before or step < _ABRUPT * (before - after):
        return None
    is_low = rates < (before + after) / 2
    # A run that dips may happen to end in a dip, or to begin with a burst.
    lasts = count - split > 2 * _stretches(is_low[:split]).max(initial=0)
    is_unique = split > 2 * _stretches(~is_low[split:]).max(initial=0)
    if lasts and is_unique and is_low[:split].mean() < 0.25 and is_low[split:].mean() > 0.75:
        return Cliff(split, before, after)
    return None


def _dips(rates: Rates) -> Dips | None:
    """Falls to under half of the usual rate, again and again."""
    if len(rates) < 4 * _LEAST_DIPS or rates.min() >= _DEEP * rates.max():
        return None
    usual = float(np.median(rates[rates >= _LOW * np.quantile(rates, 0.85)]))
    is_low = rates < _LOW * usual
    # A dip ends only once the rate is nearly back, so that noise around the line adds none.
    recoveries = np.count_nonzero(np.diff(is_low[is_low | (rates > 0.8 * usual)].astype(int)) < 0)
    if recoveries + is_low[-1] < _LEAST_DIPS or is_low.mean() < _LEAST_DIP_SHARE:
        return None
    low = float(np.median(rates[is_low]))
    dips = Dips(int(recoveries + is_low[-1]), float(is_low.mean()), usual, low)
    return dips if low < _DEEP * usual else None


def _drift(rates: Rates) -> Drift | None:
    count = len(rates)
    if count < _LEAST_DRIFT_SECONDS:
        return None
    x, y = np.arange(count) - (count - 1) / 2, rates - rates.mean()
    slope = x @ y / (x @ x)
    scatter = max(0.0, float(y @ y - slope * (x @ y))) / (count - 2)
    is_clear = abs(slope) > _STANDARD_ERRORS * np.sqrt(scatter / (x @ x))
    if not is_clear or abs(slope) * (count - 1) <= _DRIFT * rates.mean():
        return None
    return Drift(float(rates[: count // 4].mean()), float(rates[3 * count // 4 :].mean()))


def _stretches(marks: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The length of each unbroken stretch of true values."""
    edges = np.flatnonzero(np.diff(np.concatenate(([0], marks.astype(int), [0]))))
    return edges[1::2] - edges[::2]
