"""The gate watches each point's own result."""

from dataclasses import replace

import pandas as pd
import pytest

import nvmelab as nl
from nvmelab.model.columns import OF_FAULTS
from tests.checks.made import dataset, point

LIMIT = {"latency_limit": "p99 ≤ 500 µs"}


def gate(base, new):
    found = nl.comparison(base, new, fail_over_pct=5)
    return found.gate, list(found.rows.loc[found.rows["gate"] == "fail", "metric"])


def searched(answer, *tried, verdict="found"):
    data = dataset(
        point(**LIMIT), *(point(rate, (0,), offered_iops=rate, **LIMIT) for rate in tried)
    )
    ends = {"": answer, "_low": 0.99 * answer, "_high": 1.01 * answer, "_interval": "bounds"}
    cells = {f"iops_at_limit{end}": value for end, value in ends.items() if verdict == "found"}
    for name, value in (cells | {"limit_verdict": verdict}).items():
        data.points.loc[0, name] = value
    return data


def test_a_rise_in_scheduled_latency_fails_although_fios_own_is_the_same(tmp_path):
    def table(scheduled_us):
        rows = {"repeat": [1, 2, 3], "offered_iops": 50_000, "iops": [49_999, 49_998, 49_997]}
        rows |= {"p99_us": [100.2, 100.4, 100.6], "scheduled_p99_us": scheduled_us}
        pd.DataFrame(rows).to_csv(path := tmp_path / f"{scheduled_us[0]}.csv", index=False)
        return path

    base = table([121, 121.5, 122])
    assert gate(base, base) == ("pass", [])
    assert gate(base, table([900_001, 900_002, 900_003])) == ("fail", ["scheduled_p99_us"])


def test_a_longer_pause_fails():
    def faulted(pause_ms):
        runs = [{"pause_ms": pause_ms + n, "pause_ms_interval": None} for n in range(3)]
        data = dataset(point(fault="link-down", each=runs))
        return replace(data, columns=tuple(OF_FAULTS.values()))

    assert gate(faulted(500), faulted(500)) == ("pass", [])
    assert gate(faulted(500), faulted(6000)) == ("fail", ["pause_ms"])


def test_two_searches_are_compared_by_their_answers_whichever_loads_they_tried():
    base = searched(60_000, 50_000, 70_000)
    assert gate(base, searched(60_000, 50_000, 65_000)) == ("pass", [])
    assert gate(base, searched(30_000, 50_000, 25_000)) == ("fail", ["iops_at_limit"])
    assert gate(base, searched(0, 50_000, verdict="none")) == ("fail", ["iops_at_limit"])
    assert gate(base, searched(0, 50_000, verdict="unfinished")) == ("undecided", [])


@pytest.mark.parametrize(("step", "outcome"), [(100, "pass"), (2000, "undecided")])
def test_a_drift_holds_the_gate_only_if_it_could_reach_the_limit(step, outcome):
    base, new = (
        dataset(point(each=[{"iops": 100_000 - step * run} for run in runs]))
        for runs in ((0, 1, 2), (4, 5, 6))
    )
    assert gate(base, new)[0] == gate(new, base)[0] == outcome
