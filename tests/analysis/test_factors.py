"""What is swept, and how its points make curves."""

import pandas as pd
import pytest

import nvmelab as nl
from nvmelab.model.columns import Column, column, factors_among
from tests.analysis.made import dataset, grid, points, repeated


def swept(rows):
    return {row.factor: row.together for row in nl.sweeps(points(rows)).itertuples()}


def mixes(*shares, order="rand"):
    ends = {0: "write", 100: "read"}
    return [{"pattern": order + ends.get(share, "rw"), "read_pct": share} for share in shares]


@pytest.mark.parametrize(
    ("name", "percent"),
    [("p95_us", 95), ("p99_95_us", 99.95), ("p999_us", 99.9), ("read_p99_us", 99), ("p5_us", 5)],
)
def test_any_percentile_is_a_result(name, percent):
    assert (column(name).role, column(name).percentile) == ("result", percent)
    assert factors_among([name, f"{name}_low", "governor"]) == ["governor"]


def test_what_follows_from_a_factor_is_not_swept():
    rows = grid(jobs=[1, 2, 4], iodepth=[1, 8, 32])
    rows = [row | {"queue_depth": row["jobs"] * row["iodepth"]} for row in rows]
    assert swept(rows) == {"jobs": [], "iodepth": []}


def test_jobs_that_come_with_the_depth_do_not_tear_its_curve():
    depths = {1: 1, 4: 1, 16: 1, 64: 4, 256: 4}
    rows = [{"queue_depth": d, "jobs": n, "iodepth": d / n, "iops": d} for d, n in depths.items()]
    rows = [row | {"connections": min(row["jobs"], 2)} for row in rows]
    assert swept(rows) == {"queue_depth": []}
    assert nl.along(points(rows), "queue_depth")["curve"].nunique() == 1


def test_factors_that_change_together_are_all_named():
    rows = [{"header_digest": on, "data_digest": on, "iops": 9} for on in ("off", "on")]
    assert swept(rows) == {"header_digest": ["data_digest"]}
    assert nl.terms(points(rows), ["header_digest"]) == "Header digest and data digest"
    ticks = nl.plot(points(rows), x="header_digest", y="iops").get_xticklabels()
    assert " ".join(ticks[1].get_text().split()) == "header_digest=on, data_digest=on"


def test_a_read_mix_is_one_curve_through_pure_reads_and_writes():
    rows = [row | {"iops": 9} for order in ("rand", "") for row in mixes(0, 30, 100, order=order)]
    found = nl.along(points(rows), "read_pct")
    assert sorted(found.groupby(["figure", "curve"])["read_pct"].agg(list)) == [[0, 30, 100]] * 2


def test_a_label_for_each_row_hides_no_sweep():
    rows = grid(block_kib=[4, 8], engine=["a", "b"])
    assert set(swept(row | {"job": f"j{n}"} for n, row in enumerate(rows))) == {
        "block_kib",
        "engine",
    }


def test_a_column_added_to_a_frame_is_no_factor():
    frame = dataset(grid(target=["kernel", "spdk"], jobs=[1, 2], iops=[5])).points
    frame = frame.assign(cost=[1, 2, 3, 4])
    assert set(nl.sweeps(frame)["factor"]) == {"target", "jobs"}
    assert len(nl.ratio(frame, "cost", factor="target", base="kernel", new="spdk")) == 2


def test_the_checks_doubts_are_no_factors_of_the_set_up():
    data = nl.load("intel-23.01")
    tables = nl.setup(data, frame := nl.with_doubts(data))["experiments"]
    assert not any(table.frame["item"].str.contains("Doubt").any() for table in tables)
    assert "doubt" not in set(nl.sweeps(frame)["factor"])


def test_a_declared_result_survives_selections():
    data = dataset(grid(jobs=[1, 2], gc_ms=[7]))
    data = nl.Dataset(**vars(data) | {"columns": (Column("gc_ms", "result", "Pause", "ms"),)})
    rows = data.points.query("jobs > 0").sort_values("jobs")
    assert nl.plot(rows, x="jobs", y="gc_ms").get_ylabel() == "Pause (ms)"


def test_a_tool_that_states_no_workload_joins_the_only_one():
    perf = {"tool": "perf", "initiator": "spdk", "pattern": None, "read_pct": None}
    rows = [{"jobs": n, "initiator_cores": n, "iops": 2 * n} | perf for n in (1, 2)]
    rows += grid(jobs=[1, 2], initiator="kernel", iops=1)
    found = nl.along(points(rows), ["initiator_cores", "jobs"])
    assert (found["figure"].nunique(), set(found["axis"]), len(found)) == (1, {"jobs"}, 4)


def test_too_many_curves_of_jobs_keep_the_best_depth_of_each():
    rows = grid(jobs=[1, 2, 3], iodepth=list(range(1, 13)))
    rows = [row | {"iops": 100 - abs(row["iodepth"] - 4 * (row["jobs"] > 1))} for row in rows]
    found = nl.along(points(rows), "jobs")
    assert found[["jobs", "iodepth"]].to_numpy().tolist() == [[1, 1], [2, 4], [3, 4]]
    assert (found["curve"].nunique(), set(found["best_of"])) == (1, {"iodepth"})


def test_points_that_no_factor_tells_apart_are_never_one_curve():
    found = nl.along(points(grid(jobs=[1, 1, 2, 2], iops=9)), "jobs")
    assert found.groupby("curve")["jobs"].agg(list).tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize(("runs", "stops"), [([99, 100, 101], [2]), ([50, 100, 150], [])])
def test_scaling_is_said_to_stop_only_where_the_repeats_can_tell(runs, stops):
    rows = [{"jobs": 1, "iops": 10}, *(row | repeated("iops", runs) for row in grid(jobs=[2, 4]))]
    grown = nl.growth(nl.along(points(rows), "jobs"))
    assert grown.query("levels_off")["jobs"].tolist() == stops


@pytest.mark.parametrize(
    ("last_runs", "trend"),
    [
        ([101, 102, 103], "levels off"),
        ([59, 60, 61], "falls after its highest"),
        ([199, 200, 201], "still rising"),
        ([350, 400, 450], "still rising"),
        ([60, 120, 180], "too noisy to say"),
        ([40, 100, 160], "too noisy to say"),
    ],
)
def test_a_curve_that_is_too_noisy_is_not_said_to_rise_or_to_level_off(last_runs, trend):
    runs = {1: [49, 50, 51], 2: [99, 100, 101], 4: last_runs}
    rows = [{"jobs": jobs} | repeated("iops", iops) for jobs, iops in runs.items()]
    assert nl.saturation(nl.growth(nl.along(points(rows), "jobs")))["trend"].tolist() == [trend]


@pytest.mark.parametrize(
    ("iops", "trend"),
    [
        (range(100, 3100, 100), "still rising"),
        ([*range(100, 1000, 100), 890], "too short to say"),
        ([100, 200, 300, 400, 400], "levels off"),
    ],
)
def test_small_steps_at_the_end_of_a_sweep_do_not_show_that_it_levels_off(iops, trend):
    rows = [{"jobs": jobs, "iops": rate} for jobs, rate in enumerate(iops, start=1)]
    assert nl.saturation(nl.growth(nl.along(points(rows), "jobs")))["trend"].tolist() == [trend]


def test_a_flat_curve_with_one_wide_interval_is_not_rising():
    runs = {1: [50, 100, 150], 2: [100, 101, 102], 4: [101, 102, 103]}
    rows = [{"jobs": jobs} | repeated("iops", iops) for jobs, iops in runs.items()]
    stops = nl.saturation(nl.growth(nl.along(points(rows), "jobs")))
    assert stops["trend"].tolist() == ["too noisy to say"]


def test_an_iodepth_that_changes_no_depth_has_no_trend():
    rows = [{"iodepth": n, "queue_depth": 1, "iops": iops} for n, iops in ((1, 100), (32, 110))]
    assert nl.saturation(nl.growth(nl.along(points(rows), "iodepth"))).empty


def test_two_drives_at_two_depths_are_no_sweep_of_depth():
    rows = [{"drive": name, "queue_depth": n, "iops": n} for name, n in (("oak", 8), ("elm", 64))]
    assert nl.along(points(rows), "queue_depth").empty


@pytest.mark.parametrize(
    "where",
    [
        "target == 'spdk' and jobs > 1",
        ["TARGET=SPDK", "jobs=2,4.0"],
        "target=spdk,jobs=2,4,block_kib=4k",
        {"target": "spdk", "jobs": [2, 4]},
    ],
)
def test_each_form_of_selection(where):
    found = nl.select(points(grid(target=["kernel", "spdk", None], jobs=[1, 2, 4])), where)
    assert found[["target", "jobs"]].to_numpy().tolist() == [["spdk", 2], ["spdk", 4]]


@pytest.mark.parametrize(
    ("where", "cause"), [("targt=spdk", "target"), ("jobs >", "Cannot select"), ("jobs=", "FACTOR")]
)
def test_a_bad_selection_names_its_cause(where, cause):
    with pytest.raises(nl.InputError, match=cause):
        nl.select(points(grid(jobs=[1])), where)


def test_a_plain_frame_needs_no_declarations():
    frame = pd.DataFrame(grid(build=["a", "b"], threads=[1, 2])).assign(iops=[1, 2, 3, 8])
    assert list(nl.sweeps(frame)["factor"]) == ["build", "threads"]
    assert list(nl.ratio(frame, "iops", factor="build", base="a", new="b")["ratio"]) == [3, 4]
    assert len(nl.plot(frame, x="threads", y="iops", hue="build").lines) == 2
