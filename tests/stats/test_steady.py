import pytest

from nvmelab.stats.steady import Settling, settling_of, snia_decision, warm_up_decision


@pytest.mark.parametrize(
    ("rounds", "steady"),
    [
        ([300, 200, 100, 109, 91, 105, 100], True),
        ([100, 100, 100, 100], False),  # Too few.
        ([100, 111, 89, 100, 100], False),  # A range of 22%.
        ([94, 97, 100, 103, 106], False),  # A range of 12%, all of it drift.
        ([96, 98, 100, 102, 104], True),
        ([0, 0, 0, 0, 0], False),
    ],
)
def test_snias_rule(rounds, steady):
    assert snia_decision(rounds)[:2] == (steady, steady)


def test_snias_rule_gives_up_after_25_rounds_and_says_so():
    assert not snia_decision([100, 200] * 12).stop
    decision = snia_decision([100, 200] * 12 + [100])
    assert decision[:2] == (True, False)
    assert decision.reason.startswith("not steady after 25 rounds: the last 5 range over 71.4%")


def test_warm_up_ends_once_the_transient_has_left_the_window():
    rounds = [50, 80] + [100] * 8
    assert [warm_up_decision(rounds[:n], 24).stop for n in range(11)] == [False] * 10 + [True]


@pytest.mark.parametrize(
    ("rounds", "needed"),
    [
        ([50, 80] + [100] * 9, 4),
        ([100] * 9, 4),  # It may be passing through that level.
        ([50, 60, 70, 80, 98, 90] + [100] * 9, 8),
        ([50, 80] + [110] * 9, 10),  # Another level must meet the whole rule.
    ],
)
def test_a_later_warm_up_ends_once_it_has_gone_as_the_first_did(rounds, needed):
    earlier = settling_of([50, 80] + [100] * 8)
    assert earlier == Settling(2, 100)
    stops = [warm_up_decision(rounds[:n], earlier=earlier).stop for n in range(needed + 1)]
    assert stops == [False] * needed + [True]


def test_a_warm_up_that_never_settled_teaches_nothing():
    assert settling_of([100, 200] * 12) is None


def test_a_bound_below_the_window_stops_without_converging():
    assert warm_up_decision([100, 100], 2)[:2] == (True, False)
