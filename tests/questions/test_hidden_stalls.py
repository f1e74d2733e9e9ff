"""`size` under fio's rate limit, which times an I/O from when it was issued."""

import numpy as np
import pytest

import nvmelab
from nvmelab.model.columns import PERCENTILES
from tests.analysis.made import points
from tests.formats import made

GAP_US = 500


def paced(latencies_us):
    """The point that fio reports for one job at depth 1, and the latencies from its schedule."""
    done_us, scheduled_us = 0.0, []
    for number, latency in enumerate(latencies_us):
        done_us = max(done_us, number * GAP_US) + latency
        scheduled_us.append(done_us - number * GAP_US)
    row = {"offered_iops": 2000, "iops": 2000, "fell_behind": "false", "jobs": 1, "iodepth": 1}
    row |= {"total_ios": len(latencies_us), "max_us": max(latencies_us)}
    row |= {"lat_mean_us": np.mean(latencies_us)}
    for name, pct in PERCENTILES.items():
        row[name] = np.percentile(latencies_us, pct, method="inverted_cdf")
    return row, scheduled_us


def stalled(count, stall_us, ios=20_000):
    latencies_us = np.full(ios, 50.0)
    latencies_us[: ios // 2 : ios // 2 // count][:count] = stall_us
    return paced(latencies_us)


def is_met(row, **bounds):
    return nvmelab.size(points([row]), at_most=bounds)["met"].item()


@pytest.mark.parametrize("stall_us", [400, 3000, 20_000, 426_000])
@pytest.mark.parametrize("count", [1, 10, 100])
def test_no_bound_that_the_schedule_breaks_is_approved(count, stall_us):
    row, scheduled_us = stalled(count, stall_us)
    assert row["p99_us"] == 50
    p99_us, mean_us = np.percentile(scheduled_us, 99), np.mean(scheduled_us)
    assert p99_us <= 1000 or not is_met(row, p99_us=1000)
    assert mean_us <= 300 or not is_met(row, lat_mean_us=300)


@pytest.mark.parametrize(("count", "stall_us"), [(100, 400), (1, 3000), (1, 20_000)])
def test_a_run_whose_stalls_are_too_short_to_matter_is_approved(count, stall_us):
    assert is_met(stalled(count, stall_us)[0], p99_us=1000, lat_mean_us=300)


def test_a_point_in_doubt_is_given_before_one_that_misses():
    frozen, slow = stalled(1, 426_000)[0], stalled(1, 400)[0] | {"offered_iops": 100, "iops": 100}
    bounds = {"at_least": {"iops": 2000}, "at_most": {"p99_us": 1000}}
    sized = nvmelab.size(points([slow, frozen]), **bounds)
    assert sized[["met", "stall_hides", "max_us"]].to_numpy().tolist() == [[False, "p99_us", 426e3]]


def test_a_scheduled_percentile_settles_it():
    row = stalled(1, 426_000)[0]
    assert is_met(row | {"scheduled_p99_us": 900}, p99_us=1000)
    assert not is_met(stalled(1, 400)[0] | {"scheduled_p99_us": 1100}, p99_us=1000)


@pytest.mark.parametrize(
    ("options", "outcome"), [({"rate_iops": "2000"}, "not known (a stall"), ({}, "yes")]
)
def test_the_command_says_why_and_what_to_run(cli, tmp_path, options, outcome):
    job = made.job({1500: 1999, 426_000_000: 1}, options=options | {"iodepth": "1"}, runtime_s=1)
    job["read"]["lat_ns"]["max"] = 426_000_000
    made.write(tmp_path, {"frozen.json": made.report(job)})
    done = cli("size", "frozen.json", "--at-most", "p99_us=1000")
    assert outcome in done.stdout
    assert ("Run a plan with offered_iops" in done.stderr) == bool(options)
