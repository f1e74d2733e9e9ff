import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nvmelab.analysis import latency, overview, scaling, sweeps
from tests.analysis.made import grid, points, published

FINDERS = {
    "target": scaling.target_sweeps,
    "initiator": scaling.initiator_sweeps,
    "connections": scaling.connection_sweeps,
    "layouts": scaling.layout_sweeps,
    "depth": scaling.depth_sweeps,
}


def asked(frame):
    return {name: found for name, find in FINDERS.items() if (found := find(frame))}


def loads(jobs, depths, **fixed):
    rows = grid(jobs=jobs, iodepth=depths, **fixed)
    return [
        row | {"queue_depth": (depth := row["jobs"] * row["iodepth"]), "iops": 1000 * depth}
        for row in rows
    ]


def test_factors_that_follow_the_swept_one_make_no_curves_and_no_questions():
    rows = [
        {"connections": n, "jobs": 2 * n, "iodepth": each, "queue_depth": n * each}
        | {"planned_queue_depth": 128, "iops": 1000}
        for n, each in ((1, 128), (4, 32), (12, 11))
    ]
    found = asked(points(rows))
    assert list(found) == ["connections"]
    (sweep,) = found["connections"]
    assert len(sweep.curves) == 1
    assert "queue_depth" in sweep.columns("iops")


def test_a_grid_of_jobs_and_depths_answers_both_questions():
    found = asked(points(loads([1, 2, 4], [1, 8])))
    assert [(sweep.axis, sweep.series) for (sweep,) in found.values()] == [
        ("jobs", ("iodepth",)),
        ("queue_depth", ("jobs",)),
    ]


def test_many_curves_keep_the_best_depth_and_the_depth_question_keeps_every_point():
    frame = points(loads([1, 2, 4, 8], [1, 2, 4, 8], engine=["a", "b", "c"]))
    (best,) = scaling.initiator_sweeps(frame)
    assert (best.best_of, len(best.curves), set(best.rows["iodepth"])) == (("iodepth",), 3, {8})
    parts = scaling.depth_sweeps(frame)
    assert [(part.split_by, len(part.rows)) for part in parts] == [(("engine",), 16)] * 3


def test_experiments_and_workloads_are_never_pooled():
    rows = [{"experiment": "a", "jobs": 1}, {"experiment": "b", "jobs": 2}]
    rows += [{"experiment": "a", "jobs": 4, "block_kib": 128}]
    assert not asked(points(row | {"iops": 5} for row in rows))


def test_points_that_look_alike_stay_on_separate_curves():
    (sweep,) = scaling.initiator_sweeps(points(grid(jobs=[1, 2, 1, 2], iops=5)))
    assert [list(curve["jobs"]) for curve in sweep.curves] == [[1, 2], [1, 2]]


def test_a_users_name_for_a_count_is_no_second_factor():
    (sweep,) = scaling.initiator_sweeps(
        points({"jobs": n, "procs": n, "iops": n} for n in (1, 2, 4))
    )
    assert len(sweep.curves) == 1


def test_target_cores_make_curves_only_where_they_were_set_on_their_own():
    fabric = published("hitachi-2018").points.query("label == 'Table 13'")
    (sweep,) = scaling.initiator_sweeps(fabric)
    assert sorted(map(len, sweep.curves)) == [3] * 4 + [4] * 5


def test_intels_scaling_is_linear_then_stops_below_the_link():
    sweep = scaling.growth(scaling.target_sweeps(published("intel-23.01").points)[0])
    (row,) = scaling.limits(sweep).itertuples()
    assert (row.linear_up_to, row.target_cores, row.levels_off, row.peak_at) == (5, 6, True, 10)
    assert sweep.rows["link_pct"].max() == pytest.approx(88.56, abs=0.01)


def test_a_mix_is_limited_by_its_busier_direction():
    rows = grid(pattern="randrw", read_pct=30, link_gbps=100, target_cores=[1, 2], iops=1)
    (sweep,) = scaling.target_sweeps(points(rows))
    assert scaling.growth(sweep).rows["link_iops"].iloc[0] == pytest.approx(100e9 / 32768 / 0.7)


def test_a_curve_that_still_rises_has_not_stopped_and_a_failed_point_is_no_plateau():
    rows = [{"jobs": 1, "iops": 10}, {"jobs": 2, "iops": 20}, {"jobs": 4, "repeats": 0}]
    (sweep,) = scaling.initiator_sweeps(points(rows))
    (row,) = scaling.limits(scaling.growth(sweep)).itertuples()
    assert (row.jobs, row.levels_off, len(sweep.rows)) == (2, False, 3)


def test_a_baseline_is_matched_by_workload():
    intel = scaling.target_sweeps(published("intel-23.01").points)
    rows = grid(pattern="randwrite", read_pct=0, block_kib=[4, 8], target_cores=[1, 2], iops=5)
    small, large = sweeps.with_baseline(scaling.target_sweeps(points(rows)), intel)
    assert set(small.baseline.rows["label"]) == {"Table 7"}
    assert large.baseline is None


counts = st.sampled_from([None, 1, 2, 4])
any_point = st.fixed_dictionaries(
    dict.fromkeys(["jobs", "queue_depth", "target_cores", "connections", "iops"], counts)
    | {
        "lat_mean_us": counts,
        "experiment": st.sampled_from(["a", "b"]),
        "layout": st.sampled_from([None, None, "one-subsystem", "process-per-device"]),
        "own": st.sampled_from([None, "x"]),
    }
)


@settings(max_examples=25)
@given(st.lists(any_point, min_size=1, max_size=8))
def test_every_point_is_in_some_table_and_no_curve_doubles_back(rows):
    frame = points(rows)
    found = [sweep for each in asked(frame).values() for sweep in each] + overview.remaining(frame)
    shown = {point for sweep in found for point in sweep.rows["point"]}
    shown |= {*latency.lightest(frame)["point"], *overview.unmeasured(frame)["point"]}
    assert shown == set(frame["point"])
    for sweep in found:
        assert all(curve[sweep.axis].is_unique for curve in sweep.curves if sweep.axis)


def test_an_overview_keeps_the_fastest_point_of_every_experiment():
    frame = points(loads([1], [1, 2], experiment=["a", "b", "c"]))
    assert [len(sweep.rows) for sweep in overview.representatives(frame, 6)] == [6]
    first, second = overview.representatives(frame, 2)
    assert [*first.rows["point"], *second.rows["point"]] == ["p3", "p4", "p5"]
    assert first.best_of == ("queue_depth",)


def test_any_factor_can_be_an_axis():
    (sweep,) = sweeps.arrange(points(grid(devices=[1, 8], jobs=[1, 2], iops=5)), "devices")
    assert (sweep.series, len(sweep.curves)) == (("jobs",), 2)
