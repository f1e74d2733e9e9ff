import math
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from scipy import stats

import nvmelab
from nvmelab.analysis.comparison.matched import compare, compare_values, summary
from nvmelab.analysis.comparison.option_differences import Settings, differences
from nvmelab.analysis.comparison.sides import narrow_sides
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import points_in
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding
from tests.checks.made import dataset, fact, point

NOISY = (-0.04, 0, 0.04)
LEVEL = (-0.002, 0.002, 0)  # The usual runs rise in a line, which explains a small gap as drift.


def gated(base, new, **options):
    return compare(dataset(base), dataset(new), fail_over_pct=5, **options)


def pairs(result):
    rows = result.rows[result.rows["metric"] == "iops"]
    return list(zip(rows["base_point"], rows["new_point"], strict=True))


def test_a_row_has_both_values_the_ratio_its_interval_n_and_a_verdict():
    result = gated(point(100_000), point(80_000, p99=[450] * 3))
    iops, p99 = result.rows.to_dict("records")
    # Each side varies by 0.2%. Three runs against three are given 3.5 degrees of freedom.
    factor = math.exp(stats.t.ppf(0.975, 3.485) * 0.002 * math.sqrt(2 / 3))
    expected = (0.8, 0.8 / factor, 0.8 * factor)
    assert (iops["base"], iops["new"], iops["n_base"], iops["n_new"]) == (100_000, 80_000, 3, 3)
    assert (iops["ratio"], iops["ratio_low"], iops["ratio_high"]) == pytest.approx(expected)
    assert iops["family_low"] < iops["ratio_low"]
    assert (iops["verdict"], iops["gate"]) == ("worse", "fail")
    assert (p99["ratio"], p99["verdict"], p99["gate"]) == (0.5, "better", "pass")
    assert summary(result).endswith("The gate fails: 1 worse by more than 5%.")


@pytest.mark.parametrize(
    ("new", "verdicts", "gate"),
    [
        (point(), ["~", "~"], "pass"),
        (point(97_000), ["worse", "~"], "pass"),
        (point(each=[{"iops": 0}] * 3), ["worse", "~"], "fail"),
        (point(p99=[1000] * 3), ["~", "worse"], "fail"),
        (point(p99=[914] * 3), ["~", "~"], "pass"),  # The next bin of the histogram.
        (point(p99=[900, 900, 9000]), ["~", "~"], "undecided"),  # One run sets the pooled p99.
        (point(wobble=NOISY), ["~", "~"], "undecided"),
    ],
)
def test_verdicts_and_the_gate(new, verdicts, gate):
    result = gated(point(), new)
    assert (list(result.rows["verdict"]), result.gate) == (verdicts, gate)


@pytest.mark.parametrize(
    ("new", "need"),
    [
        (point(wobble=NOISY), "too few repeats to tell iops; about 4 on each side would"),
        (point(95_000, NOISY), "too near the limit"),
        (point(50_000, (0,)), "measure at least 3 repeats"),
        (point(each=[{"status": "failed"}]), "1 of the new side's points failed or are unfinished"),
        ([], "the new side has no good run"),
        (point(block_kib=128), "add --ignore block_kib"),
        (point(percentile_of="clat"), "completion latency"),
        (point(p99_us=None), "the new side has no p99_us"),
    ],
)
def test_what_cannot_be_told_is_never_passed(new, need):
    result = gated(point(), new)
    assert result.gate == "undecided"
    assert need in " ".join(result.needs)


def test_a_damaged_file_holds_the_gate():
    damaged = Finding(severity="error", check="damaged-file", where="runs/p1/4-1", message="Cut.")
    result = compare(dataset(), dataset(findings=[damaged]), fail_over_pct=5)
    assert result.gate == "undecided"
    assert "runs/p1/4-1" in result.needs[0]


def test_a_damaged_file_of_a_point_that_is_left_out_does_not():
    damaged = Finding(severity="error", check="damaged-file", where="runs/p2/1-1", message="Cut.")
    new = dataset(point(), point(queue_depth=1), findings=[damaged])
    assert (
        compare(*narrow_sides([dataset(), new], ["queue_depth=32"]), fail_over_pct=5).gate == "pass"
    )


@pytest.mark.parametrize("settings", [{"repeats": 8}, {"precision_pct": 0.1}])
def test_a_campaign_that_ended_early_holds_the_gate(settings):
    result = compare(dataset(), dataset(settings=settings), fail_over_pct=5)
    assert result.gate == "undecided"
    assert "unfinished" in result.needs[0]


def test_a_point_may_be_absent_from_a_shorter_plan_but_not_from_loose_results():
    base = dataset(point(), point(queue_depth=1))
    assert compare(base, dataset(), fail_over_pct=5).gate == "pass"
    loose = replace(dataset(), campaigns=())
    result = compare(base, loose, fail_over_pct=5)
    assert (result.gate, result.rows["where"][0]) == ("undecided", "queue_depth=32")
    assert "lacks 1 of the base's points, such as 'queue_depth=1'" in result.needs[0]
    assert compare(*narrow_sides([base, loose], ["queue_depth=32"]), fail_over_pct=5).gate == "pass"


def test_a_failure_elsewhere_in_a_longer_baseline_does_not_hold_the_gate():
    base = dataset(point(), point(queue_depth=1, status="failed"))
    assert compare(base, dataset(), fail_over_pct=5).gate == "pass"
    assert compare(dataset(), base, fail_over_pct=5).gate == "undecided"


def test_a_limit_finer_than_a_percentile_is_named_as_the_cause():
    [need] = compare(dataset(), dataset(), fail_over_pct=1).needs
    assert "p99_us is known only to a histogram's bin of 1.6%" in need


@pytest.mark.parametrize(("used", "gate"), [("S1", "pass"), ("S2", "undecided")])
def test_only_the_hosts_and_drives_that_runs_used_can_mix_a_pool(used, gate):
    first = [fact("system", "", "kernel", "6.1"), fact("drive", "S1", "model", "A")]
    more = [fact("system", "", "kernel", "6.6", "other"), fact("drive", "S2", "model", "B")]
    new = dataset(
        point(each=[{"invocation": 2}]),
        inventory=[*first, *(one | {"invocation": 2} for one in first + more)],
        stack=[fact("uses", "drive", "S1", "0")],
    )
    new.stack.loc[0, "key"] = used
    assert compare(dataset(), new, fail_over_pct=5).gate == gate


def test_a_regression_outranks_a_failed_point():
    base = dataset(point(), point(queue_depth=1))
    new = dataset(point(50_000), point(queue_depth=1, status="failed"))
    assert compare(base, new, fail_over_pct=5).gate == "fail"


def test_a_failure_that_was_retried_does_not_hold_the_gate():
    retried = point(wobble=(0, 0, 0, 0), each=[{"status": "failed"}, {"repeat": 1, "attempt": 2}])
    assert gated(point(), retried).gate == "pass"


def test_a_failure_does_not_hold_the_gate_once_its_point_has_converged():
    runs = point(wobble=(0, 0, 0, 0), each=[{"status": "failed"}])
    new = dataset(runs, settings={"precision_pct": 2})
    assert compare(dataset(), new, fail_over_pct=5).gate == "undecided"
    new.points["reason"] = "converged"
    assert compare(dataset(), new, fail_over_pct=5).gate == "pass"


def test_a_factor_may_have_the_name_of_one_of_the_comparisons_columns():
    assert list(gated(point(ratio=3), point(ratio=3)).rows["ratio"]) == [1, 1]


def test_a_default_metric_that_neither_side_has_is_left_out_but_a_named_one_is_not():
    bare = point(p99_us=None)
    assert list(gated(bare, bare).rows["metric"]) == ["iops"]
    assert gated(bare, bare, metrics=["p99_us"]).gate == "undecided"


def test_without_histograms_the_runs_own_percentiles_are_compared():
    base, new = (dataset(point(p99=[us] * 3), histograms=False) for us in (100, 200))
    [row] = compare(base, new, metrics=["p99_us"]).rows.to_dict("records")
    assert math.isnan(row["base"])
    assert (row["base_min"], row["new_max"]) == (100, 200)
    assert (row["ratio"], row["verdict"]) == (2, "worse")


def test_a_verdict_allows_for_the_size_of_the_family():
    def verdict(size):
        others = [point(queue_depth=depth) for depth in range(1, size)]
        base, new = (dataset(point(iops, LEVEL), *others) for iops in (100_000, 99_400))
        return compare(base, new, metrics=["iops"]).rows["verdict"][0]

    assert (verdict(1), verdict(20)) == ("worse", "~")


def test_changes_that_are_beyond_doubt_do_not_hide_a_smaller_one():
    depths = range(1, 20)
    base = dataset(point(100_000, LEVEL), *(point(queue_depth=depth) for depth in depths))
    new = dataset(point(99_400, LEVEL), *(point(50_000, queue_depth=depth) for depth in depths))
    assert set(compare(base, new, metrics=["iops"]).rows["verdict"]) == {"worse"}


def test_points_that_stopped_by_precision_get_wider_intervals():
    plain, stopped = dataset(), dataset(settings={"precision_pct": 2})
    assert compare(plain, stopped).rows["ratio_low"][0] < compare(plain, plain).rows["ratio_low"][0]


def test_points_match_on_the_factors_that_both_know_and_the_rest_are_listed():
    base = dataset(point(queue_depth=1), point(queue_depth=8), point(queue_depth=128))
    new = dataset(
        point(queue_depth=132, planned_queue_depth=128, target_cores=4),
        point(queue_depth=1, target_cores=4),
        point(queue_depth=2, target_cores=4),
    )
    result = compare(base, new)
    assert pairs(result) == [("p3", "p1"), ("p1", "p2")]
    assert result.unmatched.to_numpy().tolist() == [
        ["base", "queue_depth=8"],
        ["new", "queue_depth=2"],
    ]


def test_experiments_of_one_name_match_each_other_and_other_names_match_too():
    base = dataset(point(experiment="a"), point(experiment="b"))
    assert pairs(compare(base, dataset(point(experiment="b"), point(experiment="c")))) == [
        ("p2", "p1"),
        ("p1", "p2"),
    ]


def test_ambiguity_is_refused_with_a_way_out():
    base, new = dataset(point(engine="libaio"), point(engine="io_uring")), dataset()
    for sides in ((base, new), (new, base)):
        with pytest.raises(InputError, match=r"Ambiguous.*--where engine=libaio"):
            compare(*sides)
    assert pairs(compare(*narrow_sides([base, new], ["Engine=IO_URING"]))) == [("p2", "p1")]


def test_points_that_nothing_tells_apart_are_not_pooled():
    with pytest.raises(InputError, match=r"\{repeat\}"):
        compare(dataset(point(), point()), dataset())


def test_a_label_that_names_each_side_does_not_keep_them_apart():
    result = gated(point(build="old"), point(build="new"))
    assert result.gate == "pass"
    assert result.differences.to_numpy().tolist() == [["build", "old", "new"]]


def test_differences_of_hardware_versions_and_settings_are_listed():
    def side(kernel, governor, **settings):
        machine = [fact("system", "", "kernel", kernel), fact("tool", "fio", "version", "3.41")]
        stack = [fact("setting", "", "governor", governor)]
        return dataset(inventory=machine, stack=stack, settings=settings)

    result = compare(side("6.1", "performance"), side("6.6", "powersave", fio_options={"hipri": 1}))
    assert result.differences.fillna("").to_numpy().tolist() == [
        ["plan fio_options.hipri", "", "1"],
        ["setting governor", "performance", "powersave"],
        ["system kernel", "6.1", "6.6"],
    ]


def test_a_side_that_pools_two_kernels_cannot_pass():
    kernels = [fact("system", "", "kernel", f"6.{n}", invocation=n) for n in (1, 2)]
    mixed = dataset(point(each=[{"invocation": 2}]), inventory=kernels)
    result = compare(dataset(), mixed, fail_over_pct=5)
    assert result.gate == "undecided"
    assert "system kernel (6.1 | 6.2)" in result.needs[0]


def test_two_values_of_a_factor_match_though_its_followers_differ():
    data = dataset(
        point(initiator="kernel", engine="libaio"),
        point(200_000, initiator="spdk", engine="spdk_bdev"),
    )
    row = compare_values(data, "initiator", "kernel", "SPDK").rows.iloc[0]
    assert (row["ratio"], row["verdict"]) == (2, "better")


def test_a_published_side_has_rounding_and_no_verdict():
    intel = nvmelab.load("intel-23.01")
    result = compare_values(
        intel, "target", "kernel", "spdk", metrics=["iops_per_core"], fail_over_pct=5
    )
    best = result.rows.loc[result.rows["ratio"].idxmax()]
    assert (best["pattern"], best["connections"], best["ratio_interval"]) == (
        "randread",
        12,
        "rounding",
    )
    ends = (best["ratio"], best["ratio_low"], best["ratio_high"])
    assert ends == pytest.approx((6.372, 6.328, 6.416), abs=1e-3)
    assert result.rows["verdict"].isna().all()
    assert result.gate == "undecided"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: compare(data, data, metrics=["p99"]), "Did you mean 'p99_us'"),
        (lambda data: compare(data, data, fail_over_pct=math.nan), "0 or more"),
        (lambda data: compare(data, data, ignore=["engin"]), "Did you mean 'engine'"),
        (lambda data: compare_values(data, "target", "spdk", "kernel"), "Its values: spdk"),
        (lambda data: compare_values(data, "block_kib", "4", "4.0"), "the same value"),
        (lambda data: narrow_sides([data], ["target"]), "FACTOR=VALUE"),
    ],
)
def test_a_bad_call_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(dataset())


@pytest.mark.parametrize(
    ("origin", "jobs", "matters"),
    [("measured", 2, False), ("measured", 1, True), ("imported", 2, True)],
)
def test_offsets_that_a_campaign_derives_from_its_jobs_are_the_same_workload(origin, jobs, matters):
    pair = Pair(*points_in(pd.DataFrame({"origin": origin, "jobs": [1, jobs]}), ["jobs"]))
    sections = (SimpleNamespace(options=each, is_complete=True) for each in ({}, {"offset": "50%"}))
    (found,) = differences(pair, *(Settings([each], set()) for each in sections))
    assert found.changes_workload == matters
