import pandas as pd
import pytest

from nvmelab.analysis import claims, cores, doubts, efficiency, latency, scaling
from nvmelab.checks import run_checks
from nvmelab.present import headlines, phrases, validity
from tests.analysis.made import grid, points, published, repeated


@pytest.fixture(scope="module")
def intel():
    return published("intel-23.01")


@pytest.fixture(scope="module")
def hitachi():
    return published("hitachi-2018")


def finding(severity, message, check="failed-run"):
    return {
        "severity": severity,
        "check": check,
        "where": "run 1",
        "message": message,
        "advice": "",
    }


@pytest.mark.parametrize(
    ("spdk_us", "expected"),
    [
        ([110], "is 10.0% or 10.00 µs higher (4 KiB random read)"),
        ([110, 75], "from 10.0% or 10.00 µs higher (4 KiB random read) to 25.0% or 25.00 µs lower"),
    ],
)
def test_a_latency_headline_gives_both_ends_whichever_way_they_go(spdk_us, expected):
    rows = [
        {"target": target, "block_kib": 4 * n, "lat_mean_us": value}
        for n, own in enumerate(spdk_us, 1)
        for target, value in (("kernel", 100), ("spdk", own))
    ]
    (sentence,) = headlines.latency_savings(latency.all_savings(points(rows)))
    assert expected in sentence and sentence.endswith("in single runs.")


def test_a_local_driver_and_an_initiator_share_no_headline():
    rows = grid(transport=["pcie", "rdma"], initiator=["kernel", "spdk"], lat_mean_us=10)
    local, remote = headlines.latency_savings(latency.all_savings(points(rows)))
    assert "as the local driver" in local and "as the initiator" in remote


def test_iops_per_core_stand_beside_plain_iops(intel):
    (sentence,) = headlines.per_core(efficiency.per_core_ratios(intel.points))
    assert "to 6.37 [6.33, 6.42] times (4 KiB random read, 12 connections)" in sentence
    assert "from 1.36 " in sentence and "0.93 to 1.55 times" in sentence


def test_no_headline_rests_on_a_doubted_point(hitachi):
    found = [scaling.growth(sweep) for sweep in scaling.initiator_sweeps(hitachi.points)]
    savings = latency.all_savings(latency.lightest(hitachi.points))
    assert "739,000" in str(headlines.scaling_limits(found))
    assert "739,000" not in str(headlines.scaling_limits(doubts.sound_sweeps(hitachi, found)))
    local, both = headlines.latency_savings(doubts.sound_rows(hitachi, savings))
    assert "as the local driver" in local and "write" not in local + both
    assert "to 21.6% or 23.27 µs lower" in both


def test_a_caption_counts_the_doubted_rows(hitachi, intel):
    table_11 = hitachi.points[hitachi.points["label"] == "Table 11"]
    assert doubts.warning(hitachi, table_11).startswith("Rows in doubt: 5 of 15.")
    assert doubts.warning(intel, intel.points) == ""


def test_layouts_that_peak_alike_still_show_their_widest_gap(hitachi):
    reads, _ = headlines.layout_peaks(scaling.layout_sweeps(hitachi.points))
    assert "at 2 initiator cores, where they range from 976,000 (process per device)" in reads


def test_hitachi_is_not_warned_of_drives_that_it_conditioned(hitachi):
    assert "unconditioned-writes" not in {each.check for each in run_checks(hitachi)}


def test_cores_needed_name_the_cheapest_stack_the_dearest_and_those_that_fall_short():
    rates = {"a": [100, 100], "b": [50, 100], "c": [10, 20]}
    rows = [
        {"own": own, "initiator_cores": count, "iops": iops}
        for own, each in rates.items()
        for count, iops in enumerate(each, 1)
    ]
    (sentence,) = headlines.cores_needed(cores.needed(points(rows)), 10)
    assert "from 1 initiator core (own=a) to 2 initiator cores (own=b)" in sentence
    assert sentence.endswith("out of reach for 1 other stack.")


def test_the_lowest_latency_names_its_point():
    rows = [row | {"lat_mean_us": len(row["server"])} for row in grid(server=["far away", "near"])]
    assert "server=near" in headlines.lightest_latency(points(rows))[0]


def test_a_table_of_several_patterns_says_what_mixed_is(intel):
    rows = intel.points[intel.points["label"].str.contains("Table 17")]
    assert "Mixed is 70% reads." in phrases.conditions(rows)


def test_a_tools_own_words_make_no_headline():
    said = "The run failed, and counts in no result: fio: io_u error\n" + "at 0x0\n" * 500
    found = pd.DataFrame(
        [
            finding("warning", "IOPS is known to ±6.5%. More would help.", "spread"),
            finding("error", f"{said}. 2 more like it: run 2; run 3."),
        ]
    )
    assert validity.findings_headlines(found) == [
        "The checks raise 1 kind of error and 1 kind of warning.",
        "Error: The run failed, and counts in no result (run 1, and 2 more like it).",
        "Warning: IOPS is known to ±6.5%. More would help (run 1).",
    ]
    message = validity.findings_table(found)["message"][1]
    assert "fio: io_u error at 0x0" in message and len(message) <= 500


def test_each_claim_keeps_its_own_digits_and_a_slip_is_told_from_wording(hitachi):
    audit = claims.audit(hitachi)
    shown = validity.claims_table(audit).set_index("id")
    assert shown.loc["H37", "recomputed"] == "23.27 [23.26, 23.28]"
    assert list(shown.loc[["H11", "H40"], "verdict"]) == ["differs: wording", "differs: a slip"]
    assert validity.claims_headlines(audit) == [
        "Of the report's 40 claims, its own tables confirm 26 (5 within rounding), contradict 1 "
        "(H40), bear out 3 only if read another way and cannot settle 10."
    ]


@pytest.mark.parametrize(
    ("deeper", "expected"),
    [([110, 120, 130], "the last step's intervals overlap"), ([190, 200, 210], "has not stopped")],
)
def test_a_last_step_within_the_noise_is_not_called_scaling(deeper, expected):
    rows = [
        {"queue_depth": depth} | repeated("iops", iops)
        for depth, iops in ((1, [90, 100, 110]), (2, deeper))
    ]
    (sentence,) = headlines.scaling_limits([scaling.growth(*scaling.depth_sweeps(points(rows)))])
    assert expected in sentence
