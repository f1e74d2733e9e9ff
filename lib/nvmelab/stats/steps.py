"""Finds the lasting steps and slow trends in nightly results. docs/history.md has the method."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nvmelab.stats.intervals import Interval, t_multiplier

Array = NDArray[np.float64]

LASTING = 3  # The nights that a level must hold.
FEWEST_NIGHTS = 2 * LASTING
LEAST_CHANGE = math.log(1.02)
_RISK = 0.05
_LEAST_NOISE = 0.002  # Rounded numbers and a histogram's bins can hide all of it.
_FAR_OUT, _MEDIAN_OF = 4, 9  # Deviations from the running median of so many nights.
_LEAST_SHARE = 0.1  # Of a step. A night that is nearer than this to a level is at it.
_MOST_GUESSED, _MOST_CORRELATION = 0.5, 0.6
_SHORTEST_TREND, _TREND_ENDS = 10, 20
# These are in variances of the noise: by how much a trend must fit better than a step, and by how
# much another night must fit worse before it is ruled out as the night of a step.
_TREND_COST, _RULED_OUT = 4, 11


class Shift(NamedTuple):
    """A change of level, by the places of the last night before it and the first night after."""

    before: int
    after: int

    @property
    def is_step(self) -> bool:
        return self.after == self.before + 1


class Course:
    """A fit to the logarithms of some nights: level stretches, joined by steps and trends."""

    def __init__(self, logs: Array, shifts: Iterable[Shift], least_correlation: float = 0) -> None:
        self.logs, self.shifts, self._least_correlation = logs, list(shifts), least_correlation
        nights = len(logs)
        self._shapes = np.column_stack([np.ones(nights), *_shapes(self.shifts, np.arange(nights))])
        self._sizes = np.linalg.lstsq(self._shapes, logs)[0]
        self.fitted = np.exp(self._shapes @ self._sizes)
        self.levels = np.exp(np.cumsum(self._sizes))  # Before the first shift, and after each.

        residuals = logs - np.log(self.fitted)
        self._misfit = float(residuals @ residuals)
        self._freedom = max(1, nights - 1 - 2 * len(self.shifts))  # Each has a size and a place.
        self.noise = max(_LEAST_NOISE, math.sqrt(self._misfit / self._freedom))
        seen = float(residuals[1:] @ residuals[:-1]) / max(self._misfit, _LEAST_NOISE**2)
        # Each level that was sought and fitted takes some of the correlation out of the residuals.
        guess = min(seen + 4 * len(self.levels) / nights, _MOST_GUESSED)
        self.correlation = min(max(seen, guess, least_correlation), _MOST_CORRELATION)
        # Nights that resemble their neighbours say less than their number suggests.
        self._variance = self.noise**2 * (1 + self.correlation) / (1 - self.correlation)

    def ratio(self, number: int) -> Interval:
        """The level after a shift over the level before it, with its 95% interval."""
        share = np.linalg.pinv(self._shapes.T @ self._shapes)[number + 1, number + 1]
        half = t_multiplier(self._freedom) * math.sqrt(self._variance * share)
        size = self._sizes[number + 1]
        return Interval(math.exp(size), math.exp(size - half), math.exp(size + half))

    def possible_nights(self, number: int, values: Sequence[float]) -> range:
        """The places that cannot be ruled out as the first night after a step.

        They reach over any of the measured `values` that are part of the way from level to level.
        """
        own, gains = self.shifts[number], self._gains(self.shifts, number)
        start, stop = self._room(self.shifts, number)

        def unlikeliness(shift: Shift) -> float:
            """With a noise for each side, since a steady stretch rules out a night at once."""
            sides = self.logs[start : shift.after], self.logs[shift.after : stop]
            return sum(len(each) * math.log(each.var() + _LEAST_NOISE**2) for each in sides)

        limit = _RULED_OUT * self._variance
        places = [
            shift.after
            for shift, gain in gains.items()
            if shift.is_step
            and gains[own] - gain <= limit
            and (unlikeliness(shift) - unlikeliness(own)) * self.noise**2 <= limit
        ]
        old, new = np.log(self.levels[number : number + 2])
        way = (np.log(values) - old) / (new - old)
        near_old, near_new = (
            min(0.5, _FAR_OUT * _rough_noise(side)) if len(side) > 1 else 0.5
            for side in (way[start : own.after], way[own.after : stop])
        )
        first, last = min(places), max(places)
        while first > start + 1 and way[first - 1] > max(near_old, _LEAST_SHARE):
            first -= 1
        while last < stop - 1 and 1 - way[last] > max(near_new, _LEAST_SHARE):
            last += 1
        return range(first, last + 1)

    def outliers(self, values: Sequence[float], looks: int) -> list[int]:
        """The places of the `values` that are further from it than chance takes any of so many."""
        gaps = abs(np.log(np.array(values) / self.fitted))
        far = t_multiplier(len(values) - len(self.levels), 1 - _RISK / looks) * self.noise
        return np.flatnonzero(gaps > max(far, LEAST_CHANGE)).tolist()

    def newest(self, values: Sequence[float], family: int) -> tuple[int, float]:
        """How many of the last `values` are off the course to one side, and by what ratio.

        They may be the start of a step that has yet to be shown. The count is 0 if there are none.
        """
        gaps, cleaned = np.log(np.array(values) / self.fitted), self.logs - np.log(self.fitted)
        strongest, found = 1.0, (0, 1.0)
        for count in range(1, min(FEWEST_NIGHTS, len(gaps) - LASTING + 1)):
            earlier = cleaned[:-count]
            last = gaps[-count:] - earlier.mean()
            gap = float(last.mean())
            error = max(earlier.std(ddof=1), _LEAST_NOISE) * math.sqrt(1 / count + 1 / len(earlier))
            strength = abs(gap) / error / t_multiplier(len(earlier) - 1, 1 - _RISK / family / 2)
            if strength > strongest and abs(gap) > LEAST_CHANGE and (last / gap > 0.5).all():
                strongest, found = strength, (count, math.exp(gap))
        return found

    def least_seen(self, family: int) -> float:
        """The ratio that a step in the middle of the nights would need in order to be found."""
        error = 2 * math.sqrt(self._variance / len(self.logs))
        return math.exp(min(_threshold(len(self.logs), self._freedom, family) * error, 100))

    def refitted(self) -> "Course":
        return self._refitted(self.shifts, range(len(self.shifts)))

    def with_steps_at(self, places: Sequence[int], looks: int) -> "Course":
        """With any step at these places that chance would not give in so many `looks`.

        Where another result has stepped, less evidence is needed than on any night at all.
        """
        edges = [Shift(-1, 0), *self.shifts, Shift(len(self.logs) - 1, len(self.logs))]
        trials = (
            Course(self.logs, sorted([*self.shifts, Shift(at - 1, at)]), self._least_correlation)
            for earlier, later in pairwise(edges)
            for at in places
            if earlier.after + LASTING <= at <= later.before + 1 - LASTING
        )
        best = min(trials, key=lambda trial: trial._misfit, default=self)
        gain = (self._misfit - best._misfit) / best._variance
        if (
            gain <= _threshold(1, best._freedom, looks) ** 2
            or abs(best._sizes[1:]).min() < LEAST_CHANGE
        ):
            return self
        return best.with_steps_at(places, looks)

    def pruned(self, family: int) -> "Course":
        """Without the shifts that chance could explain in a `family` of so many results."""
        course = self
        while course.shifts:
            simpler = min(map(course._without, range(len(course.shifts))), key=course._cost)
            loss = (course._cost(simpler) - course._cost(course)) / course._variance
            if loss < _threshold(len(self.logs), course._freedom, family) ** 2:
                course = simpler
            elif (sizes := abs(course._sizes[1:])).min() < LEAST_CHANGE:
                course = course._without(int(sizes.argmin()))
            else:
                break
        return course

    def _cost(self, other: "Course") -> float:
        trends = sum(not shift.is_step for shift in other.shifts)
        return other._misfit + trends * _TREND_COST * self.noise**2

    def _without(self, number: int) -> "Course":
        """Its neighbours move to make up for it, and may become a trend."""
        shifts = [*self.shifts[:number], *self.shifts[number + 1 :]]
        return self._refitted(shifts, range(len(shifts))[max(0, number - 1) : number + 1])

    def _refitted(self, shifts: Sequence[Shift], numbers: Iterable[int]) -> "Course":
        """With the shifts of these numbers at their best places between their neighbours."""
        moved = list(shifts)
        for number in numbers:
            gains = self._gains(moved, number)
            moved[number] = max(gains, key=gains.__getitem__)
        return Course(self.logs, moved, self._least_correlation)

    def _room(self, shifts: Sequence[Shift], number: int) -> tuple[int, int]:
        """The start and the stop of the nights between a shift's neighbours."""
        start = shifts[number - 1].after if number else 0
        return start, shifts[number + 1].before + 1 if shifts[number + 1 :] else len(self.logs)

    def _gains(self, shifts: Sequence[Shift], number: int) -> dict[Shift, float]:
        """Each place that a shift could take, with how much it would lessen the cost there."""
        start, stop = self._room(shifts, number)
        choices = [shifts[number], *_choices(start, stop)]
        shapes = _shapes(choices, np.arange(start, stop))
        shapes -= shapes.mean(axis=1, keepdims=True)
        gains = (shapes @ self.logs[start:stop]) ** 2 / (shapes**2).sum(axis=1)
        return {
            shift: gain if shift.is_step else gain - _TREND_COST * self.noise**2
            for shift, gain in zip(choices, gains.tolist(), strict=True)
        }


def find_courses(results: Sequence[Sequence[float]]) -> list[Course]:
    """For each result's positive values, in order. A false shift in any of them is rare."""
    family = len(results)
    drafts = [_draft(_without_outliers(np.log(each)), family) for each in results]
    # One result's correlation is poorly known, and it is a low guess that raises a false alarm.
    usual = float(np.median([each.correlation for each in drafts if each.shifts] or [0]))
    return [Course(each.logs, each.shifts, usual).pruned(family) for each in drafts]


def _draft(logs: Array, family: int) -> Course:
    """With every shift that may be real, and at least the likeliest one."""
    if len(logs) < FEWEST_NIGHTS:
        return Course(logs, [])
    price = (_threshold(len(logs), len(logs) - 1, family) * _rough_noise(logs)) ** 2
    middle = len(logs) // 2
    return Course(logs, _best_steps(logs, price) or [Shift(middle - 1, middle)]).refitted()


def _threshold(nights: int, freedom: int, family: int) -> float:
    """The t that chance seldom reaches on any night of any of the results."""
    return t_multiplier(freedom, 1 - _RISK / (nights * family))


def _rough_noise(logs: Array) -> float:
    """The deviation of a night, from the gaps between neighbours. Steps hardly change it."""
    median_gap_of_normal_noise = 0.9539
    return max(_LEAST_NOISE, float(np.median(abs(np.diff(logs)))) / median_gap_of_normal_noise)


def _without_outliers(logs: Array) -> Array:
    """With the running median in the place of a night that is far from it and holds no level.

    A night or two on the way from one level to the next take the value that follows them, or else
    the fit would stretch them into a level of their own.
    """
    if len(logs) < FEWEST_NIGHTS:
        return logs
    far = _FAR_OUT * _rough_noise(logs)
    agree = np.ptp(sliding_window_view(logs, LASTING), axis=1) < far
    holds = np.convolve(agree, np.ones(LASTING)) > 0
    padded = np.pad(logs, _MEDIAN_OF // 2, "reflect")
    medians = np.median(sliding_window_view(padded, _MEDIAN_OF), axis=1)
    cleaned = np.where(holds | (abs(logs - medians) < far), logs, medians)
    held = np.flatnonzero(holds)
    for place in np.flatnonzero(np.diff(held) > 1):
        last, following = held[place : place + 2]
        low, high = sorted(logs[[last, following]])
        gap = np.arange(last + 1, following)
        margin = max(far / 2, _LEAST_SHARE * (high - low))
        on_the_way = gap[(logs[gap] > low + margin) & (logs[gap] < high - margin)]
        if 0 < len(on_the_way) < LASTING and len(gap) < _MEDIAN_OF:
            cleaned[on_the_way] = logs[following]
    return cleaned


def _best_steps(logs: Array, price: float) -> list[Shift]:
    """The steps that leave the least sum of squares, when each costs this `price`."""
    sums = np.concatenate([[0], np.cumsum(logs - logs.mean())])
    costs, starts = np.full(len(sums), np.inf), np.zeros(len(sums), int)
    costs[0] = 0
    for end in range(LASTING, len(sums)):
        start = np.arange(end - LASTING + 1)
        total = costs[start] - (sums[end] - sums[start]) ** 2 / (end - start) + price
        starts[end], costs[end] = total.argmin(), total.min()
    steps, place = list[Shift](), len(logs)
    while place := int(starts[place]):
        steps.insert(0, Shift(place - 1, place))
    return steps


@lru_cache(maxsize=256)
def _choices(start: int, stop: int) -> list[Shift]:
    """The steps and the trends that a stretch of nights has room for."""
    steps = [Shift(place - 1, place) for place in range(start + LASTING, stop - LASTING + 1)]
    ends = sorted(set(np.linspace(start, stop - 1, _TREND_ENDS).round().astype(int).tolist()))
    return steps + [Shift(a, b) for a in ends for b in ends if b - a >= _SHORTEST_TREND]


def _shapes(shifts: Sequence[Shift], places: NDArray[np.int_]) -> Array:
    """For each shift, a row that rises from 0 before it to 1 after it."""
    before = np.array([shift.before for shift in shifts])[:, None]
    after = np.array([shift.after for shift in shifts])[:, None]
    rows: Array = np.clip((places - before) / (after - before), 0, 1)
    return rows
