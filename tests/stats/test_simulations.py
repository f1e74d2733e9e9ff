"""The promises of docs/method.md, on smaller samples than bench/simulate.py draws."""

import pytest

from bench import simulate
from bench.simulate import normal


def test_intervals_cover_the_truth():
    assert simulate.mean_coverage(normal, 3000) >= 0.93
    assert simulate.ratio_coverage(normal, 3000) >= 0.93


@pytest.mark.parametrize("noise_pct", [1, 2.5])
def test_intervals_cover_the_truth_after_stopping(noise_pct):
    assert simulate.stopped_coverage(normal, noise_pct, 4000) >= 0.93


def test_an_unchanged_family_seldom_raises_an_alarm_and_mostly_passes():
    rates = simulate.gate_rates(normal, 600)
    assert rates["verdict"] <= 0.05
    assert rates["fail"] == 0
    assert rates["pass"] >= 0.9


def test_a_family_that_sits_on_the_limit_seldom_fails():
    assert simulate.gate_rates(normal, 300, loss_pct=5, losers=30)["fail"] <= 0.05


def test_one_loss_of_ten_percent_is_caught_and_never_passes():
    rates = simulate.gate_rates(normal, 200, loss_pct=10)
    assert rates["fail"] >= 0.9
    assert rates["pass"] == 0


def test_stopping_takes_a_third_of_the_fixed_schedule_at_most():
    fixed = simulate.campaigns(normal, simulate.warming, 1, precision_pct=None)
    adaptive = simulate.campaigns(normal, simulate.warming, 30)
    assert fixed.seconds_per_point == 3 * 360
    assert adaptive.seconds_per_point <= fixed.seconds_per_point / 3
    assert adaptive.converged >= 0.99
    assert adaptive.covered >= 0.93


def test_a_drift_of_ten_percent_a_minute_is_not_called_steady():
    assert simulate.campaigns(normal, simulate.drifting, 4).steady == 0
