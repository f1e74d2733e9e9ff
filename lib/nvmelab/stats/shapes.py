"""The shape of a rate over the seconds of a run: a cliff, dips or a drift."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rates = NDArray[np.float64]

_LEAST_BEFORE, _LEAST_AFTER = 3, 5  # Seconds on each side of a cliff.
_CLIFF = 2 / 3  # The most that is left after one.
_ABRUPT = 0.5  # The share of a step that comes within a twentieth of its two levels' time.
_LASTING_S, _LASTING_SHARE = 10, 0.02  # The least for a level between two others, or a lone dip.
_HALVINGS, _MOST_LATER = 4, 3
_BACK = 0.8  # Of the earlier rate. With as much, a run has recovered.
_LOW, _DEEP = 0.6, 0.5  # Of the usual rate: the most in a dip, and the most in the usual one.
_LEAST_DIPS, _LEAST_DIP_SHARE = 3, 0.05
_LEAST_DRIFT_SECONDS, _DRIFT, _STANDARD_ERRORS = 8, 0.1, 4


class Cliff(NamedTuple):
    second: int  # The last one before it.
    before: float
    after: float
    later: tuple[tuple[int, float], ...]  # Each further step's second, and the mean up to the next.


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
    """The first step down from which the run never recovers."""
    edges = [0, *_steps(rates), len(rates)]
    levels = [float(np.median(rates[start:end])) for start, end in pairwise(edges)]
    for place, (split, end) in enumerate(pairwise(edges[1:]), 1):
        before = float(np.median(rates[:split]))
        comes_back = split <= 2 * _longest(rates[split:] > _BACK * before)
        if _falls(rates[:end], split) and max(levels[place:]) < _BACK * before and not comes_back:
            spans = pairwise([*edges[place + 1 : -1][:_MOST_LATER], len(rates)])
            later = tuple((start, float(rates[start:stop].mean())) for start, stop in spans)
            return Cliff(split, before, levels[place], later)
    return None


def _steps(rates: Rates) -> list[int]:
    """Where the rate goes from one level to another. Splits that part no two levels are undone."""
    splits = _splits(rates, _HALVINGS)
    while True:
        edges = sorted([0, *splits, len(rates)])
        around = dict(zip(edges[1:], zip(edges, edges[2:], strict=False), strict=False))
        idle = (at for at in reversed(splits) if not _is_step(rates, at, *around[at]))
        if (split := next(idle, None)) is None:
            return edges[1:-1]
        splits.remove(split)


def _splits(rates: Rates, halvings: int) -> list[int]:
    """The split into two levels that fits best, and after it those of each side."""
    count = len(rates)
    if not halvings or count < _LEAST_BEFORE + _LEAST_AFTER or rates.min() > _CLIFF * rates.max():
        return []
    places = np.arange(1, count)
    surplus = np.abs(np.cumsum(rates - rates.mean())[:-1])
    split = int(places[np.argmax(surplus / np.sqrt(places * (count - places)))])
    left, right = (_splits(side, halvings - 1) for side in (rates[:split], rates[split:]))
    return [split, *left, *(split + each for each in right)]


def _is_step(rates: Rates, split: int, start: int, end: int) -> bool:
    """Between the levels that begin at `start` and finish at `end`. A rise is a fall backwards."""
    least_before = _lasting_s(rates) if start else _LEAST_BEFORE
    least_after = _lasting_s(rates) if end < len(rates) else _LEAST_AFTER
    if split - start < least_before or end - split < least_after:
        return False
    both = rates[start:end]
    return _falls(both, split - start) or _falls(both[::-1], end - split)


def _falls(rates: Rates, split: int) -> bool:
    """Abruptly, and from one level to another."""
    before, after = np.median(rates[:split]), np.median(rates[split:])
    if not before or after > _CLIFF * before:
        return False
    near = max(_LEAST_BEFORE, len(rates) // 20)
    step = np.median(rates[:split][-near:]) - np.median(rates[split:][:near])
    was_low, is_low = np.split(rates < (before + after) / 2, [split])
    # A run that dips may happen to end in a dip, or to begin with a burst.
    is_unique = len(is_low) > 2 * _longest(was_low) and split > 2 * _longest(~is_low)
    is_clean = was_low.mean() < 0.25 and is_low.mean() > 0.75
    return bool(step >= _ABRUPT * (before - after) and is_unique and is_clean)


def _dips(rates: Rates) -> Dips | None:
    """Falls to under half of the usual rate: again and again, or for long."""
    if len(rates) < 4 * _LEAST_DIPS or rates.min() >= _DEEP * rates.max():
        return None
    usual = float(np.median(rates[rates >= _LOW * np.quantile(rates, 0.85)]))
    is_low, is_back = rates < _LOW * usual, rates > _BACK * usual
    # A dip ends only once the rate is nearly back, so that noise around the line adds none.
    times = int(np.count_nonzero(np.diff(is_low[is_low | is_back].astype(int)) < 0) + is_low[-1])
    is_often = times >= _LEAST_DIPS and is_low.mean() >= _LEAST_DIP_SHARE
    # A slow start or a slow end is no dip.
    inside = is_low[is_back.argmax() : len(rates) - is_back[::-1].argmax()]
    if not is_often and _longest(inside) < _lasting_s(rates):
        return None
    low = float(np.median(rates[is_low]))
    return Dips(times, float(is_low.mean()), usual, low) if low < _DEEP * usual else None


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


def _lasting_s(rates: Rates) -> float:
    return max(_LASTING_S, _LASTING_SHARE * len(rates))


def _longest(marks: NDArray[np.bool_]) -> int:
    """The length of the longest unbroken stretch of true values."""
    edges = np.flatnonzero(np.diff(np.concatenate(([0], marks.astype(int), [0]))))
    return int((edges[1::2] - edges[::2]).max(initial=0))
