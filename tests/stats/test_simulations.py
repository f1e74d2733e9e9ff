"""The promises of docs/method.md, on smaller samples than bench/simulate.py draws."""

import pytest

from bench import simulate, simulate_limit, simulate_verdicts
from bench.simulate import autocorrelated, drift, normal
from bench.simulate_verdicts import ALL_DOUBLE, ONE_LOSS, UNCHANGED, WITH_P99, three_noisy


def test_intervals_cover_the_truth():
    assert simulate.mean_coverage(normal, 3000) >= 0.93
    assert simulate.ratio_coverage(normal, 3000) >= 0.93


@pytest.mark.parametrize("noise_pct", [1, 2.5])
def test_intervals_cover_the_truth_after_stopping(noise_pct):
    assert simulate.stopped_coverage(normal, noise_pct, 4000) >= 0.93


@pytest.mark.parametrize("results", [("iops",), WITH_P99])
@pytest.mark.parametrize(
    ("family", "least"),
    [(ONE_LOSS, 0.85), (ONE_LOSS._replace(noise_pct=three_noisy(20)), 0.85), (ALL_DOUBLE, 0.95)],
)
def test_three_repeats_see_a_loss_of_ten_percent_and_a_noisy_doubling(family, least, results):
    assert simulate_verdicts.seen(family._replace(results=results), 200) >= least


@pytest.mark.parametrize("name", UNCHANGED)
def test_three_repeats_seldom_give_a_false_verdict_however_the_noise_is_spread(name):
    family = UNCHANGED[name]
    assert simulate_verdicts.false_alarms(family, min(2000, 30_000 // family.points)) <= 0.06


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


@pytest.mark.parametrize("design", ["one target", "two targets"])
@pytest.mark.parametrize("noise", [autocorrelated, drift])
def test_shuffled_rounds_seldom_raise_an_alarm_and_catch_a_loss_of_ten_percent(noise, design):
    unchanged = simulate.design_rates(noise, design, 400)
    assert unchanged["verdict"] <= 0.06
    assert unchanged["fail"] == 0
    assert simulate.design_rates(noise, design, 60, loss_pct=10)["fail"] >= 0.9


def test_the_same_drift_fools_a_comparison_of_separate_campaigns():
    assert simulate.design_rates(drift, "separate", 20)["verdict"] >= 0.9


def test_stopping_takes_22_percent_of_the_fixed_schedule_at_most():
    fixed = simulate.campaigns(normal, simulate.warming, 1, precision_pct=None)
    adaptive = simulate.campaigns(normal, simulate.warming, 30)
    assert fixed.seconds_per_point == 3 * 360
    assert adaptive.seconds_per_point <= 0.22 * fixed.seconds_per_point
    assert adaptive.converged >= 0.99
    assert adaptive.covered >= 0.93


def test_a_run_that_warms_up_more_slowly_than_the_first_is_waited_for():
    assert simulate.campaigns(normal, simulate.uneven_warming(), 15).covered >= 0.93


def test_a_drift_of_ten_percent_a_minute_is_not_called_steady():
    assert simulate.campaigns(normal, simulate.drifting, 4).steady == 0


@pytest.mark.parametrize(
    ("shape", "knee"),
    [(simulate_limit.queueing, 0.5), (simulate_limit.queueing, 0.9), (simulate_limit.cliff, 0.8)],
)
def test_the_search_lands_within_three_percent_in_ten_probes(shape, knee):
    found = simulate_limit.searches(simulate_limit.Scenario(shape, knee), 100)
    assert found.within >= 0.95 and found.missed <= 0.07
    assert found.most_probes <= 10
