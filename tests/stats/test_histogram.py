import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nvmelab.stats.histogram import histogram, merge, percentile

LATENCIES = st.lists(st.integers(1, 50), min_size=1, max_size=40)


@given(st.lists(LATENCIES, min_size=1, max_size=4), st.sampled_from([50, 75, 99, 99.999]))
def test_merged_percentile_is_that_of_all_the_ios(parts, pct):
    merged = merge([histogram(part, [1] * len(part)) for part in parts])
    every = [latency for part in parts for latency in part]
    assert percentile(merged, pct) == np.percentile(every, pct, method="inverted_cdf")


def test_a_tie_takes_the_bin_that_reaches_it():
    assert percentile(histogram([1, 2], [999, 1]), 99.9) == 1


def test_no_io_has_no_percentile():
    assert math.isnan(percentile(histogram([1], [0]), 50))
