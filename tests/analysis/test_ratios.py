"""Pairs, their ratios and verdicts, and sizing."""

import numpy as np
import pytest

import nvmelab as nl
from tests.analysis.made import dataset, grid, points, repeated

KERNEL_TO_SPDK = {"factor": "target", "base": "kernel", "new": "spdk"}


def noisy(rng, rows, result="iops"):
    """The points, and the runs behind them."""
    values = [rng.normal(row[result], 0.02 * row[result], 3) for row in rows]
    runs = [
        {"point": f"p{n}", "status": "ok", result: one}
        for n, own in enumerate(values)
        for one in own
    ]
    return [row | repeated(result, own) for row, own in zip(rows, values, strict=True)], runs


def test_ratio_and_compare_give_the_same_intervals_and_verdicts():
    rows = grid(target=["kernel", "spdk"], jobs=[1, 2, 3, 4])
    rows = [
        row | {"iops": 100 + 6 * row["jobs"] ** 2 * (row["target"] == "spdk") / 3} for row in rows
    ]
    data = dataset(*noisy(np.random.default_rng(1), rows))
    ours = nl.ratio(data.points, "iops", **KERNEL_TO_SPDK)
    theirs = nl.compare(data, factor=("target", "kernel", "spdk"), metrics="iops")
    assert list(ours["verdict"]) == list(theirs["verdict"])
    assert set(ours["verdict"]) == {"~", "better"}
    ends = ["ratio", "ratio_low", "ratio_high", "verdict_low", "verdict_high"]
    assert ours[ends].to_numpy(float) == pytest.approx(theirs[ends].to_numpy(float))
    assert list(theirs["verdict_low"] > 1) == list(theirs["verdict"] == "better")


def test_latency_verdicts_without_an_effect_are_rare():
    rng, stacks = np.random.default_rng(2), ["kernel", "spdk"]
    rows = grid(target=stacks, initiator=stacks, block_kib=[4, 8, 16], lat_mean_us=20)
    found = [nl.savings(points(noisy(rng, rows, "lat_mean_us")[0])) for _ in range(20)]
    assert {len(each) for each in found} == {15}
    assert sum((each["verdict"] != "~").any() for each in found) <= 2


def test_points_that_differ_in_something_else_are_no_pair():
    rows = [{"target": "kernel", "queue_depth": 1}, {"target": "spdk", "queue_depth": 32}]
    assert nl.ratio(points(row | {"iops": 1} for row in rows), "iops", **KERNEL_TO_SPDK).empty


def test_a_follower_differs_only_where_it_must():
    rows = grid(jobs=[1, 4], iodepth=[1, 4, 16])
    rows = [r | {"queue_depth": r["jobs"] * r["iodepth"], "iops": r["jobs"]} for r in rows]
    found = nl.ratio(points(rows), "iops", factor="jobs", base=1, new=4)
    assert found[["iodepth", "ratio"]].to_numpy().tolist() == [[1, 4], [4, 4], [16, 4]]


def test_a_users_factor_keeps_its_values_beside_a_derived_column_of_its_name():
    rows = grid(target=["kernel", "spdk"], ratio=["1:1", "2:1"], limit=["a"], value=["b"], iops=9)
    found = nl.ratio(points(rows), "iops", **KERNEL_TO_SPDK)
    assert found[["own_ratio", "ratio"]].to_numpy().tolist() == [["1:1", 1], ["2:1", 1]]
    limits = nl.limits(dataset(rows))
    assert (set(limits["own_limit"]), set(limits["own_value"])) == ({"a"}, {"b"})


def test_a_value_that_no_point_has_is_named():
    with pytest.raises(nl.InputError, match="Its values: a, b"):
        nl.ratio(points(grid(build=["a", "b"], iops=1)), "iops", factor="build", base="a", new="c")


def test_queueing_is_not_called_the_fabrics_cost():
    rows = grid(transport=["pcie", "tcp"], queue_depth=[128], lat_mean_us=90)
    assert nl.fabric_cost(nl.lightest(points(rows))).empty


def test_compare_gives_bounds_where_it_has_no_value():
    bounded = {"p99_us_low": 5, "p99_us_high": 9, "p99_us_interval": "bounds"}
    data = dataset(row | bounded for row in grid(target=["kernel", "spdk"]))
    found = nl.comparison(data, factor=("target", "kernel", "spdk"), metrics="p99_us").judged
    assert found[["base_low", "base_high"]].to_numpy().tolist() == [[5, 9]]


@pytest.fixture(scope="module")
def reads():
    return nl.with_doubts(nl.load("intel-23.01")).query("pattern == 'randread'")


def test_size_gives_each_stacks_cheapest_point_or_its_nearest_miss(reads):
    found = nl.size(reads, at_least={"iops": 5e6}, at_most={"lat_mean_us": 300})
    met = found[found["met"]].set_index(["target", "initiator"])
    assert met.loc[("spdk", "spdk"), ["cores", "cores_of", "point"]].tolist() == [
        *(5, "allowed", "table-06-row-5")
    ]
    assert met.loc[("kernel", "kernel"), ["cores", "cores_of"]].tolist() == [26.5, "busy"]
    assert set(found.loc[~found["met"], "backing"]) == {"null"}


def test_size_never_offers_a_point_with_an_error(reads):
    bounds = {"at_least": {"iops": 8e6, "lat_mean_us": 300}}
    kernel = reads.query("target == 'kernel' and experiment == 'connections'")
    assert nl.size(kernel.drop(columns="doubt"), **bounds)["point"].tolist() == ["table-24-row-3"]
    assert not nl.size(kernel, **bounds)["met"].any()


def test_a_goal_is_met_in_full_unless_a_tolerance_is_given():
    frame = points([{"initiator_cores": 1, "iops": 4.58e6}, {"initiator_cores": 2, "iops": 4.7e6}])
    assert nl.cores_needed(frame, [5e6])["outcome"].tolist() == ["not reached"]
    assert nl.cores_needed(frame, [5e6], tolerance_pct=10)["cores"].tolist() == [1]


def test_rows_that_nothing_tells_apart_are_not_paired():
    frame = points(grid(target=["kernel", "spdk"], sched=["a", "b"], iops=1)).drop(columns="sched")
    with pytest.raises(nl.InputError, match="agree in every factor"):
        nl.ratio(frame, "iops", **KERNEL_TO_SPDK)


def test_a_few_columns_are_enough_and_a_dataset_is_no_frame(reads):
    few = reads.query("experiment == 'connections'")[["target", "connections", "iops"]]
    assert set(nl.effects(few)["factor"]) == {"target", "connections"}
    assert "10.8M IOPS" in nl.findings(few)["sentence"][1]
    for call in (nl.sweeps, nl.effects):
        with pytest.raises(nl.InputError, match="points"):
            call(nl.load("optane-2018"))
