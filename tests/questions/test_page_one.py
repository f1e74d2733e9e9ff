"""Page one's findings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nvmelab.summary.framing import trust

import nvmelab as nl
from nvmelab.questions.sentences import MAX_WORDS
from tests.analysis.made import dataset, grid, points, repeated
from tests.project.checkout import ROOT

LEVELS = {
    "transport": ["rdma", "tcp"],
    "target": ["kernel", "spdk"],
    "digest": ["off", "on"],
    "scheduler": ["none", "kyber", "bfq"],
}
NAMED = {"transport": "TCP", "target": "SPDK target", "digest": "digest=on", "scheduler": "=bfq"}


def study(seed, gains, factors=LEVELS):
    """A factor's last value multiplies IOPS by its gain. Three repeats have 2% of noise."""
    rng, rows = np.random.default_rng(seed), []
    for row in grid(**{name: LEVELS[name] for name in factors}, queue_depth=[1, 8, 64]):
        iops = 1e4 * min(row["queue_depth"], 20)
        iops *= np.prod([gain for name, gain in gains.items() if row[name] == LEVELS[name][-1]])
        rows.append(row | repeated("iops", rng.normal(iops, 0.02 * iops, 3)))
    return points(rows)


def sentences(frame, **options):
    return list(nl.findings(frame, **options)["sentence"])


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.permutations(list(LEVELS)), st.sampled_from([0.4, 2.5]), st.integers(0, 99))
def test_the_largest_planted_effect_leads(order, gain, seed):
    frame = study(seed, {order[0]: gain, order[1]: 1.5}, order[:3])
    found = nl.findings(frame)
    assert NAMED[order[0]] in found["sentence"][0] and NAMED[order[1]] in found["sentence"][1]
    size = found["value"][0]
    assert max(size, 1 / size) == pytest.approx(2.5, rel=0.12)
    assert nl.effects(frame).query("factor != 'queue_depth'")["factor"].iloc[0] == order[0]
    assert all(len(text.split()) <= MAX_WORDS for text in found["sentence"])


def test_a_factor_without_an_effect_is_seldom_given_one():
    studies = [sentences(study(seed, {}, ["digest", "scheduler"])) for seed in range(40)]
    quiet = [text for found in studies for text in found if "beyond the noise" in text]
    alarms = sum(any(" times" in text or " needs " in text for text in found) for found in studies)
    assert alarms <= 4 and len(quiet) >= 36  # At a rate of 5%, more is a chance of 1 in 20.


def test_an_effect_is_given_at_light_load_and_at_each_sides_best():
    iops = {"rdma": [100, 1000, 800], "tcp": [43, 500, 950]}
    rows = [
        {"transport": name, "jobs": jobs} | repeated("iops", [0.999 * rate, rate, 1.001 * rate])
        for name, rates in iops.items()
        for jobs, rate in zip([1, 4, 16], rates, strict=True)
    ]
    first = nl.findings(points(rows)).iloc[0]
    assert first["sentence"] == (
        "For random reads, TCP gives 0.43 times the IOPS of RDMA at 1 job and 0.95 times at peak: "
        "950 against 1,000."
    )
    assert first["points"] == ["p0", "p3", "p1", "p5"]


def test_no_finding_rests_on_a_point_with_an_error():
    frame = dataset({"jobs": n, "iops": iops} for n, iops in [(1, 10), (2, 20), (4, 900)]).points
    frame = frame.assign(doubt=[None, "warning", "error"])
    assert sentences(frame) == ["Random reads peak at 20 IOPS at 2 jobs, the highest load tried."]
    assert "leave out 1 doubtful point" in trust(frame) and trust(frame).count("single run") == 1


def test_one_stray_single_run_is_no_effect():
    rows = grid(digest=["off", "on"], block_kib=[4, 8, 16, 32], iops=100)
    rows[-1]["iops"] = 30
    assert "Changing digest moves IOPS by less than 10% in most cases." in sentences(points(rows))


def test_a_wide_gap_in_noisy_repeats_is_not_called_no_difference():
    rows = [{"gc": on} | repeated("iops", runs) for on, runs in [("off", [5, 15]), ("on", [9, 21])]]
    assert "Changing gc gives gaps of up to 50%, all within the noise of the repeats." in sentences(
        points(rows)
    )


def test_an_effect_on_the_tail_alone_is_found():
    rows = [
        {"gc": on, "iops": 9, "p99_us": p99, "queue_depth": 32}
        for on, p99 in [("off", 90), ("on", 900)]
    ]
    assert sentences(points(rows))[0] == (
        "Against gc=off, gc=on raises p99 for random reads from 90 µs to 900 µs."
    )


def test_a_long_run_that_settles_is_told_and_its_mean_is_no_peak():
    rows = [{"pattern": "randwrite", "read_pct": 0, "iops": 300e3}]
    frame = dataset(rows).points.assign(doubt="caveat")
    seconds = pd.DataFrame({"second": range(1, 601), "iops": [500e3] * 120 + [90e3] * 480})
    assert sentences(frame, seconds=seconds.assign(point="p0", run="a")) == [
        "Random writes start at 500k IOPS and settle at 90k IOPS, after about 2 minutes."
    ]


@pytest.mark.parametrize(
    ("report", "said"),
    [
        (
            "intel-23.01",
            [
                "For 10.8M random reads a second, the SPDK target keeps 9 cores busy and the "
                "kernel target 26.5.",
                "Against the kernel, SPDK at both ends cuts mean latency for random reads from "
                "12.3 µs to 4.77 µs, but its p99.999 is 1.7 times as long.",
            ],
        ),
        (
            "hitachi-2018",
            [
                "For 2.14M random reads a second, SPDK needs 1 initiator core where the kernel "
                "needs 8 (local drives, perf).",
                "For random reads, RDMA adds 0.69 µs to a local drive's latency with SPDK and "
                "16.2 µs with the kernel (perf).",
            ],
        ),
    ],
)
def test_the_published_studies_main_results_are_on_page_one(report, said):
    assert set(said) <= set(sentences(nl.with_doubts(nl.load(report))))


def test_the_readme_shows_intels_page_one_as_it_is():
    said = pd.read_csv(ROOT / "figures/intel-23.01/summary.csv")["sentence"]
    quoted = [
        line[4:] for line in (ROOT / "README.md").read_text().splitlines() if line[:4] == "> - "
    ]
    assert quoted == list(said)


def test_an_effect_that_reverses_says_so():
    rows = grid(drive=["A", "B"], sched=["none", "bfq"])
    rows = [
        row | {"iops": 300 if (row["drive"] == "A") == (row["sched"] == "none") else 150}
        for row in rows
    ]
    assert all("but the reverse (" in text for text in sentences(points(rows))[:2])


def test_block_size_is_judged_by_bandwidth_alone():
    rows = [
        {"block_kib": k, "bw_mibps": 1000, "iops": 1e6 / k, "lat_mean_us": k} for k in (4, 16, 64)
    ]
    assert not any("latency" in text for text in sentences(points(rows)))
    assert "Changing block size moves bandwidth by at most 1%." in sentences(points(rows))


def test_a_choice_leads_though_larger_blocks_move_bandwidth_more():
    rows = grid(target=["kernel", "spdk"], block_kib=[4, 16, 128])
    rows = [row | {"iops": 2e5 if row["target"] == "spdk" else 1e5} for row in rows]
    first, *rest = sentences(
        points(r | {"bw_mibps": r["iops"] * r["block_kib"] / 1024} for r in rows)
    )
    assert "SPDK target gives 2 times" in first and any("bandwidth goes" in each for each in rest)


def test_the_fewest_jobs_are_compared_at_each_sides_best_depth():
    rows = grid(target=["kernel", "spdk"], jobs=[1, 8], iodepth=[1, 64])
    each = {"kernel": 10, "spdk": 40}
    rows = [r | {"iops": min(r["jobs"] * min(r["iodepth"], each[r["target"]]), 80)} for r in rows]
    assert "4 times the IOPS of the kernel target at 1 job and about" in sentences(points(rows))[0]
