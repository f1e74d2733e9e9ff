"""The promises of docs/history.md, on smaller samples than bench/simulate_history.py draws."""

import random
from itertools import islice

import numpy as np
import pytest

from bench import simulate_history as simulate
from bench.simulate import autocorrelated, normal
from nvmelab.stats.steps import Shift, find_courses


def noisy(levels, noise=0.01, seed=0):
    return list(
        np.array(levels) * np.exp(np.random.default_rng(seed).normal(0, noise, len(levels)))
    )


def test_a_step_of_five_percent_is_found_within_two_nights():
    assert simulate.steps_found(normal, 300) >= 0.9


@pytest.mark.parametrize(
    ("noise", "points", "trials", "most"),
    [
        (normal, 1, 300, 0.05),
        (simulate.with_outliers, 1, 300, 0.05),
        (normal, 30, 80, 0.05),
        (autocorrelated, 1, 400, 0.1),
    ],
)
def test_a_level_history_seldom_raises_an_alarm(noise, points, trials, most):
    assert simulate.false_alarms(noise, trials, points) <= most


def test_twenty_correlated_nights_mostly_show_a_step_of_four_and_a_half_deviations():
    rng, found = random.Random(0), 0
    for _ in range(100):
        errors = islice(autocorrelated(rng, 0.3), 80)
        results = np.exp(0.02 * np.fromiter(errors, float)).reshape(4, 20)
        results[0, 11:] *= 0.91
        found += bool(find_courses(list(results))[0].shifts)
    assert found >= 85


def test_a_slow_slide_is_mostly_called_a_trend():
    assert simulate.trends_found(100) >= 0.8


@pytest.mark.parametrize(
    ("levels", "firsts"),
    [
        ([100] * 15 + [90] * 5 + [100] * 20, [15, 20]),
        ([100] * 13 + [90] * 14 + [80] * 13, [13, 27]),
        ([100] * 37 + [85] * 3, [37]),
        ([100] * 38 + [85] * 2, []),
        ([100] * 20 + [60, 100, 70, 100, 65] + [100] * 15, []),
        ([100] * 200 + [101.5] * 200, []),
        ([100] * 2 + [50] * 3, []),
    ],
)
def test_only_a_level_that_lasts_is_a_step(levels, firsts):
    (course,) = find_courses([noisy(levels)])
    assert course.shifts == [Shift(first - 1, first) for first in firsts]


def test_a_step_is_found_although_the_nights_after_it_are_far_noisier():
    (course,) = find_courses([noisy([100] * 25, 0.003) + noisy([50] * 10, 0.1)])
    assert course.shifts[0] == Shift(24, 25)


def test_a_night_that_is_far_from_a_steady_level_is_not_counted_to_it():
    after = [805, 382, 382, 555, 477, 338, 394, 225, 319]
    values = noisy([2000] * 11, 0.001) + after
    assert find_courses([values])[0].possible_nights(0, values) == range(11, 12)


@pytest.mark.parametrize("between", [[80], [80, 80], [90, 70]])
def test_a_drop_in_stages_is_one_step_over_all_its_nights(between):
    right = 0
    for seed in range(50):
        values = noisy([100] * 20 + between + [60] * 18, seed=seed)
        (course,) = find_courses([values])
        nights = course.possible_nights(0, values)
        right += len(course.shifts) == 1 and nights == range(20, 21 + len(between))
    assert right >= 45


def test_numbers_without_any_noise_have_an_interval():
    level, stepped = find_courses([[5.0] * 10, [5.0] * 5 + [4.0] * 5])
    value, low, high = stepped.ratio(0)
    assert not level.shifts and low < value < high and value == pytest.approx(0.8)


def test_the_interval_and_the_possible_nights_hold_the_truth():
    histories = [noisy([100] * 20 + [94] * 20, 0.02, seed) for seed in range(200)]
    courses = [(find_courses([values])[0], values) for values in histories]
    found = [each for each in courses if [shift.is_step for shift in each[0].shifts] == [True]]
    assert len(found) > 180
    assert np.mean([each.ratio(0).low < 0.94 < each.ratio(0).high for each, _ in found]) >= 0.93
    assert np.mean([20 in each.possible_nights(0, values) for each, values in found]) >= 0.97
