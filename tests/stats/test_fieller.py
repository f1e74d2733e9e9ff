import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from bench.fieller import ratio_interval

REPEATS = st.lists(st.floats(1, 1e7), min_size=2, max_size=8)


def test_ends_are_where_welchs_test_starts_to_reject():
    new, base = [90.0, 93.0, 88.0, 91.0], [100.0, 102.0, 99.0, 98.0]
    ratio = ratio_interval(new, base)
    assert ratio.value == pytest.approx(90.5 / 99.75)
    for end in (ratio.low, ratio.high):
        scaled = [end * value for value in base]
        assert ttest_ind(new, scaled, equal_var=False).pvalue == pytest.approx(0.05, abs=0.002)


@given(REPEATS, REPEATS)
def test_swapping_the_sides_inverts_the_interval(new, base):
    forward, back = ratio_interval(new, base), ratio_interval(base, new)
    assert forward.low <= forward.value * (1 + 1e-9)
    assert forward.value <= forward.high * (1 + 1e-9)
    assert forward.low == pytest.approx(1 / back.high, rel=1e-6, abs=1e-12)


def test_one_repeat_gives_no_interval():
    value, low, high = ratio_interval([5.0], [9.0, 11.0])
    assert value == 0.5
    assert math.isnan(low) and math.isnan(high)


def test_a_base_that_may_be_zero_leaves_no_upper_end():
    assert ratio_interval([10.0, 10.1], [1.0, 19.0]).high == math.inf


@pytest.mark.parametrize("base", [[], [0.0, 0.0]])
def test_no_base_gives_no_ratio(base):
    assert all(map(math.isnan, ratio_interval([1.0, 2.0], base)))


@pytest.mark.parametrize(("many", "few"), [(24, 3), (10, 2)])
def test_a_long_baseline_against_a_few_repeats_keeps_its_risk_far_into_the_tail(many, few):
    rng, misses = random.Random(1), 0
    for _ in range(5000):
        base, new = ([rng.gauss(100, 2) for _ in range(count)] for count in (many, few))
        _, low, high = ratio_interval(new, base, confidence=0.999)
        misses += not low <= 1 <= high
    assert misses <= 5  # Welch's own degrees of freedom miss ten times as often.
