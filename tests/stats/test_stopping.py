import pytest

from nvmelab.stats.stopping import repeat_decision, repeats_needed


@pytest.mark.parametrize(
    ("values", "stop", "converged"),
    [
        ([], False, False),
        ([100, 100], False, False),
        ([99.5, 100, 100.5], True, True),
        ([99.3, 100, 100.7], False, False),  # ±1.7% at 95%, but ±2.3% at the rule's 97%.
        ([90, 110] * 5, True, False),
        ([0, 0, 0], False, False),
    ],
)
def test_repeats_stop_when_precise_or_at_the_bound(values, stop, converged):
    assert repeat_decision(values, 2, 3, 10)[:2] == (stop, converged)


def test_the_reason_gives_the_precision_reached():
    reason = repeat_decision([90, 110] * 5, 2, 3, 10).reason
    assert reason == "not converged: ±8.6% after 10 repeats, where ±2% was asked"


def test_one_repeat_at_most_stops_without_an_interval():
    assert repeat_decision([100], 2, 1, 1)[:2] == (True, False)


@pytest.mark.parametrize(("spread_pct", "repeats"), [(0, 2), (2, 3), (5, 7), (10, 18)])
def test_repeats_needed_for_five_percent(spread_pct, repeats):
    assert repeats_needed(spread_pct, 5) == repeats
