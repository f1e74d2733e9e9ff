import pytest
from scipy.stats import ttest_ind

from nvmelab.analysis import efficiency, latency
from nvmelab.datasets.published import printed_rows
from nvmelab.present import phrases
from nvmelab.stats.ratios import ratio_interval
from tests.analysis.made import grid, points, published, repeated


def targets(kernel, spdk):
    return points([{"target": "kernel", **kernel}, {"target": "spdk", **spdk}])


def test_intels_best_ratio_of_iops_per_core():
    ratios = efficiency.per_core_ratios(published("intel-23.01").points)
    best = ratios.loc[ratios["ratio"].idxmax()]
    assert [round(best[f"ratio{end}"], 2) for end in ("", "_low", "_high")] == [6.37, 6.33, 6.42]
    assert (best.pattern, best.connections, len(ratios)) == ("randread", 12, 15)
    assert ratios["verdict"].isna().all()


def test_intels_spdk_target_has_the_longer_far_tail():
    saved = latency.savings(published("intel-23.01").points.query("queue_depth == 1"), "target")
    assert list(saved["p99_999_ratio"].round(2)) == [2.34, 1.93, 2.24]
    assert list(saved["saved_us"].round(2)) == [3.01, 3.82, 3.17]


def test_five_of_hitachis_six_differences_add_up():
    data = published("hitachi-2018")
    cost = latency.fabric_cost(latency.lightest(data.points))
    cost = latency.against_print(cost, printed_rows(data, "fabric-cost"))
    assert list(cost["added_us"].round(2)) == [0.69, 2.26, 16.21, 17.98, 0, 9.63]
    assert list(cost["agrees"]) == [True, True, True, True, False, True]


@pytest.mark.parametrize(
    ("spdk", "verdict"), [([5, 6, 7], "better"), ([9, 10, 11.5], "~"), ([20, 21, 22], "worse")]
)
def test_repeats_give_fiellers_interval_and_a_verdict(spdk, verdict):
    kernel = [10, 11, 10.5, 11.5]
    frame = targets(repeated("lat_mean_us", kernel), repeated("lat_mean_us", spdk))
    (row,) = latency.savings(frame, "target").itertuples()
    _, low, high = ratio_interval(spdk, kernel)
    assert [row.saved_pct_low, row.saved_pct_high] == pytest.approx(
        [100 - 100 * high, 100 - 100 * low]
    )
    welch = ttest_ind(kernel, spdk, equal_var=False).confidence_interval()
    assert [row.saved_us_low, row.saved_us_high] == pytest.approx(list(welch))
    assert (row.verdict, row.repeats) == (verdict, 3)


def test_one_run_supports_no_verdict():
    frame = targets(repeated("lat_mean_us", [100, 101, 102]), {"lat_mean_us": 1})
    saved = latency.savings(frame, "target")
    assert saved[["verdict", "saved_pct_low", "saved_us_low"]].isna().all(axis=None)


@pytest.mark.parametrize("factor", ["experiment", "governor", "transport", "engine"])
def test_points_that_differ_in_anything_else_are_no_pair(factor):
    frame = targets({factor: "a", "lat_mean_us": 2}, {factor: "b", "lat_mean_us": 1})
    assert latency.savings(frame, "target").empty


def test_completion_percentiles_are_not_set_against_total_ones():
    both = {"lat_mean_us": 1, "p99_us": 2}
    frame = targets(both | {"percentile_of": "clat"}, both | {"percentile_of": "lat"})
    assert latency.savings(frame, "target")["p99_ratio"].isna().all()


def test_without_depth_one_the_least_loaded_points_stand_in():
    frame = points(grid(engine=["a", "b"], queue_depth=[64, 8], lat_mean_us=5))
    assert list(latency.lightest(frame)["queue_depth"]) == [8, 8]


@pytest.mark.parametrize(("kernel_cores", "told"), [(None, True), (1, False)])
def test_a_caption_does_not_lend_spdks_cores_to_an_unrestricted_kernel(kernel_cores, told):
    frame = targets(
        {"lat_mean_us": 10, "target_cores": kernel_cores}, {"lat_mean_us": 8, "target_cores": 1}
    )
    caption = phrases.conditions(latency.savings(frame, "target"))
    assert "1 target core" in caption
    assert ("No limit of cores is stated for the kernel target." in caption) == told
