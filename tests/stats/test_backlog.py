"""A simulated queue, logged as fio logs it, against the latency of each of its I/Os."""

import numpy as np
import pytest

from nvmelab.stats.backlog import at_least, backlog_ages_us
from nvmelab.stats.histogram import histogram, percentiles

RUNTIME_MS, PERIOD_MS = 20_000, 3


def served(iops, service_us, stall_ms):
    """When each I/O was due and when it was done, in µs, at one server that stops midway."""
    due = np.arange(0, 1000 * RUNTIME_MS, 1e6 / iops)
    work = np.random.default_rng(1).exponential(service_us, len(due))
    work[len(due) // 2] += 1000 * stall_ms
    total = work.cumsum()
    done = total + np.maximum.accumulate(due - (total - work))
    return due[done < 1000 * RUNTIME_MS], done[done < 1000 * RUNTIME_MS]


def logged(done_us):
    """As add_clat_sample in fio's stat.c."""
    entries, last_ms = [], 0
    for count, elapsed_ms in enumerate((done_us // 1000).astype(int).tolist(), start=1):
        last_ms = last_ms or elapsed_ms
        if elapsed_ms - last_ms >= PERIOD_MS:
            entries.append((elapsed_ms, count))
            last_ms += PERIOD_MS
    return np.array(entries).T


@pytest.mark.parametrize(
    ("iops", "service_us", "stall_ms"),
    [(9973, 90, 0), (9973, 50, 1000), (997, 100, 1000), (53, 100, 1000), (9973, 200, 0)],
    ids=["busy", "stalled", "slow", "slower than the log", "overloaded"],
)
def test_ages_give_the_percentiles_to_within_one_gap(iops, service_us, stall_ms):
    due, done = served(iops, service_us, stall_ms)
    ages = backlog_ages_us(
        *logged(done), len(done), iops=iops, period_ms=PERIOD_MS, runtime_ms=RUNTIME_MS
    )
    for found, truth in zip(*(np.percentile(x, [50, 99]) for x in (ages, done - due)), strict=True):
        assert 0.9 * truth - 1e6 / iops <= found <= 1.1 * truth


def test_a_job_that_never_completes_another_io_grows_late():
    ages = backlog_ages_us(
        np.array([4, 7]), np.array([5, 8]), 9, iops=1000, period_ms=3, runtime_ms=1000
    )
    assert ages[-1] == 997_000 - 9_000


def test_each_percentile_is_the_higher_of_the_two_and_no_io_is_lost():
    timed = histogram([10, 5000], [995, 5])
    raised = at_least(timed, np.array([-3.0] * 8 + [700, 900]))
    assert percentiles(raised, [50, 80, 85, 99, 99.9]) == [10, 10, 700, 900, 5000]
    assert raised.counts.sum() == 1000
