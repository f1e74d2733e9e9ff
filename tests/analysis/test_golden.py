"""Holds the answers for the shipped datasets. After a change that is meant, rewrite them with

python -m tests.analysis.test_golden
"""

from functools import cache
from pathlib import Path

import pytest

import nvmelab as nl

GOLDEN = Path(__file__).with_name("golden")
VERDICT = ["ratio", "ratio_low", "ratio_high", "ratio_interval", "verdict", "paired_rounds"]
CHANGE = ["factor", "base_value", "new_value"]
COLUMNS = {
    "ratio": ["base_point", "point", "base", "new", *VERDICT],
    "compare": ["base_point", "new_point", "metric", "where", "base", "new", *VERDICT],
    "effects": [*CHANGE, "result", "load", "base_point", "point", "ratio", "verdict"],
    "size": ["point", "met", "cores", "cores_of", "miss_pct"],
}

load = cache(nl.load)


def ratio(dataset, result, factor, base, new):
    return nl.ratio(load(dataset).points, result, factor=factor, base=base, new=new)


def compare(dataset, *factor):
    return nl.compare(load(dataset), factor=factor)


def effects(dataset):
    return nl.effects(load(dataset).points, ["iops", "lat_mean_us"])


def size(dataset, iops):
    return nl.size(nl.with_doubts(load(dataset)), at_least={"iops": iops})


CASES = {
    "ratio-intel-target": (ratio, "intel-23.01", "iops_per_core", "target", "kernel", "spdk"),
    "ratio-intel-initiator": (ratio, "intel-23.01", "lat_mean_us", "initiator", "kernel", "spdk"),
    "ratio-intel-connections": (ratio, "intel-23.01", "iops", "connections", 1, 8),
    "ratio-hitachi-initiator": (ratio, "hitachi-2018", "iops", "initiator", "kernel", "spdk"),
    "ratio-hitachi-transport": (ratio, "hitachi-2018", "lat_mean_us", "transport", "pcie", "rdma"),
    "ratio-sample-target": (ratio, "vm-sample", "iops", "target", "kernel", "spdk"),
    "ratio-sample-initiator": (ratio, "vm-sample", "p99_us", "initiator", "kernel", "spdk"),
    "compare-intel-target": (compare, "intel-23.01", "target", "kernel", "spdk"),
    "compare-optane-initiator": (compare, "optane-2018", "initiator", "kernel", "spdk"),
    "compare-sample-digest": (compare, "vm-sample", "digest", "none", "both"),
    "effects-intel": (effects, "intel-23.01"),
    "effects-hitachi": (effects, "hitachi-2018"),
    "effects-sample": (effects, "vm-sample"),
    "size-intel": (size, "intel-23.01", 5e6),
    "size-hitachi": (size, "hitachi-2018", 1e6),
    "size-sample": (size, "vm-sample", 2000),
}


def answer(case):
    """As CSV, with its rows sorted."""
    question, *arguments = CASES[case]
    rows = question(*arguments)[COLUMNS[question.__name__]]
    header, *lines = rows.to_csv(index=False, float_format="%.6g").splitlines(keepends=True)
    return "".join([header, *sorted(lines)])


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_the_recorded_one(case):
    recorded = (GOLDEN / f"{case}.csv").read_text()
    assert recorded.count("\n") > 1
    assert answer(case) == recorded


if __name__ == "__main__":
    for case in CASES:
        (GOLDEN / f"{case}.csv").write_text(answer(case))
