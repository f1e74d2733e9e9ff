import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nvmelab.stats.intervals import paired_ratio, pooled_interval, rounding_interval, t_interval


def test_three_repeats():
    half = 4.302653 / math.sqrt(3)
    assert t_interval([99, 100, 101]) == pytest.approx((100, 100 - half, 100 + half))


def test_one_run_has_no_interval():
    for interval in (t_interval([5]), paired_ratio([10], [2]), pooled_interval(5, [5], 0.01, 1)):
        assert interval == pytest.approx((5, math.nan, math.nan), nan_ok=True)


def test_an_interval_does_not_go_below_zero():
    assert t_interval([1, 9]).low == 0


def test_ratio_of_means_is_not_the_mean_of_ratios():
    assert paired_ratio([100, 100], [1, 3]).value == 50
    assert paired_ratio([100, 200, 300], [1, 2, 3]) == (100, 100, 100)


@given(st.floats(1, 1e6), st.lists(st.floats(1, 1e6), min_size=2, max_size=6))
def test_a_pooled_percentile_lies_within_a_positive_interval_of_some_width(pooled, values):
    value, low, high = pooled_interval(pooled, values, 0.008, floor=1)
    assert 0 < low < value < high


@pytest.mark.parametrize(
    ("printed", "ends"), [("12.30", (12.295, 12.305)), ("1.5e3", (1450, 1550)), ("0", (0, 0.5))]
)
def test_rounding(printed, ends):
    assert rounding_interval(Decimal(printed))[1:] == ends
