import pytest

from nvmelab.stats.steady import snia_decision, warm_up_decision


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


def test_a_bound_below_the_window_stops_without_converging():
    assert warm_up_decision([100, 100], 2)[:2] == (True, False)
