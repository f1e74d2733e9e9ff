"""The words of page one."""

import re

import numpy as np
import pandas as pd
import pytest

import nvmelab as nl
from nvmelab.checks.causes import DOUBT_BY_CHECK
from nvmelab.present import framing
from nvmelab.present.scorecard_tables import first_page
from nvmelab.questions.page_one import scorecard_of, study_of
from tests.analysis.made import dataset, grid, points, repeated
from tests.project.checkout import ROOT

WRITES = {"pattern": "randwrite", "read_pct": 0}


def sentences(frame, **options):
    return list(nl.findings(frame, **options)["sentence"])


def test_every_transport_is_named_with_its_range():
    rates = {"pcie": (400, 170), "rdma": (330, 168), "tcp": (270, 151)}
    rows = [
        {"transport": transport, "iops": iops} | workload
        for transport, each in rates.items()
        for iops, workload in zip(each, [{}, WRITES], strict=True)
    ]
    assert sentences(points(rows))[0] == (
        "Against the local drive, RDMA gives 0.82 to 0.99 times the throughput and TCP 0.68 to "
        "0.89 times, over 2 workloads; the least is for 4 KiB random reads with TCP."
    )


def test_a_factor_without_an_effect_is_seldom_given_one():
    alarms = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = grid(digest=["off", "on"], queue_depth=[1, 8, 64])
        rows = [row | repeated("iops", rng.normal(1e4, 200, 3)) for row in rows]
        alarms += " gives " in sentences(points(rows))[0]
    assert alarms <= 4  # At a rate of 5%, more is a chance of 1 in 20.


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ([5, 10, 15], [9, 15, 21], r"No difference in throughput was shown .* may be 0\.\d+ to \d"),
        ([99.9, 100, 100.1], [100.9, 101, 101.1], "is the same as with old, within 5%"),
        ([99, 100, 101], [198, 200, 202], "new gives 2.00 times the throughput"),
    ],
)
def test_a_verdict_decides_the_words(old, new, said):
    rows = [{"build": "old"} | repeated("iops", old), {"build": "new"} | repeated("iops", new)]
    first = sentences(points(rows))[0]
    assert re.search(said, first) and "noise" not in first


def test_an_effect_that_reverses_names_both_ends():
    rows = grid(drive=["elm", "oak"], scheduler=["none", "bfq"])
    rows = [row | {"iops": iops} for row, iops in zip(rows, [300, 150, 150, 300], strict=True)]
    assert sentences(points(rows))[0] == (
        "Against elm, oak gives 0.50 to 2.00 times the throughput for 4 KiB random reads, with "
        "scheduler=none or bfq on both sides; the least is with scheduler=none and the most with "
        "bfq."
    )


def test_many_systems_are_ranked_only_on_what_they_all_ran():
    rows = [{"drive": drive, "iops": 100 + 10 * n} for n, drive in enumerate("abcde")]
    rows += [{"drive": drive, "iops": iops} | WRITES for drive, iops in [("a", 10), ("b", 90)]]
    assert sentences(points(rows))[0] == (
        "Against drive=a, 4 others give from 1.10 (drive=b) to 1.40 (drive=e) times the throughput "
        "for 4 KiB random reads."
    )


def test_no_sentence_rests_on_an_error_and_a_warning_leaves_its_mark():
    frame = dataset({"jobs": n, "iops": iops} for n, iops in [(1, 10), (2, 20), (4, 900)]).points
    frame = frame.assign(
        doubt=[None, "warning", "error"], doubted_by=[None, "other-work", "littles-law (error)"]
    )
    assert sentences(frame) == [
        "For 4 KiB random reads, the most measured is 20 IOPS (2 jobs), at the highest load with a "
        "result; a point that the checks rule out is higher.\N{NO-BREAK SPACE}†"
    ]
    assert "No ratio or sentence rests on the 1 point in most doubt." in framing.trust(frame)


def test_the_line_on_trust_gives_the_cause_in_words():
    frame = points(grid(jobs=[1, 2, 4, 8], iops=9)).assign(doubt="warning", doubted_by="other-work")
    assert "Other programs were running during all 4 points. Measure again." in framing.trust(frame)


def test_each_check_that_can_doubt_a_point_has_a_cause():
    manual = (ROOT / "docs/verdicts.md").read_text()
    rows = re.findall(r"^\| (`.*?`) \| (?:[a-z, ]* )?(?:error|warning)", manual, re.MULTILINE)
    checks = {check for row in rows for check in re.findall("`(.*?)`", row)}
    assert len(checks) > 30 and all(DOUBT_BY_CHECK[name] for name in checks)


def test_a_long_run_that_settles_is_told_and_its_mean_is_no_peak():
    frame = dataset([WRITES | {"iops": 300e3}]).points.assign(doubt="caveat")
    seconds = pd.DataFrame({"second": range(1, 601), "iops": [500e3] * 120 + [90e3] * 480})
    (said,) = sentences(frame, seconds=seconds.assign(point="p0", run="a"))
    assert "start at 500k IOPS and settle at 90k IOPS, after about 2 minutes" in said


def test_what_was_tested_names_the_hardware_and_the_date():
    data = nl.load("vm-sample")
    said = framing.tested(data, data.points)
    assert "On: QEMU NVMe Ctrl; virtio_net NICs; Linux 6." in said
    assert re.search(r"Measured: 20\d\d-\d\d-\d\d", said)


@pytest.mark.parametrize(
    ("report", "parts"),
    [
        ("intel-23.01", ["10.8M IOPS", "keeps 9 cores busy", "26.5"]),
        ("intel-23.01", ["from 12.3 µs to 4.77 µs", "null device", "p99.999 is 1.7 times"]),
        ("intel-23.01", ["10.8M IOPS", "96% of that with 6 target cores", "limit is the link"]),
        ("intel-23.01", ["10.5M IOPS for 4 KiB random writes", "not preconditioned", "43 GiB/s"]),
        ("intel-23.01", ["0.96 to 1.00", "drives not preconditioned for 4 KiB random writes"]),
        ("hitachi-2018", ["6.5 times", "2.15M", "1.04M"]),
        ("hitachi-2018", ["from 98.2 µs to 83 µs"]),
        ("hitachi-2018", ["RDMA adds 0.69 µs", "16.2 µs"]),
        ("hitachi-2018", ["2.14M IOPS", "needs 1 initiator core", "needs 8"]),
        ("hitachi-2018", ["2.16M IOPS", "99% of that with 1 initiator core", "is the drives"]),
        ("optane-2018", ["from 14.3 µs to 6.35 µs"]),
        ("optane-2018", ["150k IOPS"]),
    ],
)
def test_the_published_studies_main_results_are_on_page_one(report, parts):
    assert any(all(part in said for part in parts) for said in sentences(nl.load(report)))


def test_the_readme_shows_intels_page_one_as_it_is():
    said = pd.read_csv(ROOT / "figures/intel-23.01/summary.csv")["sentence"]
    readme = (ROOT / "README.md").read_text()
    assert [line[4:] for line in readme.splitlines() if line[:4] == "> - "] == list(said)
    for row in pd.read_csv(ROOT / "figures/intel-23.01/scorecard-1.csv").fillna("").to_numpy():
        assert f"> | {' | '.join(' '.join(cell.split()) for cell in row)} |" in readme


def test_many_systems_are_ranked_at_one_load():
    rows = [{"drive": "ash", "queue_depth": n, "iops": 100 * n} for n in (1, 8)]
    rows += [{"drive": "elm", "queue_depth": 1, "iops": 900}]
    rows += grid(drive=["fir", "oak", "yew"], queue_depth=8, iops=1600)
    rows[-1]["iops"] = 2400
    first = sentences(points(rows))[0]
    assert "elm" not in first and "yew 3.00 times" in first and "depth 8" in first


def test_a_sweep_of_block_sizes_gives_the_most_bandwidth():
    rates = {4: 100, 64: 900, 1024: 3000, 8192: 2000}
    rows = [{"block_kib": kib, "bw_mibps": n, "iops": 1024 * n / kib} for kib, n in rates.items()]
    assert "The most bandwidth is 3,000 MiB/s for 1 MiB random reads." in sentences(points(rows))


def first_table(rows):
    study = study_of(points(rows))
    return first_page(scorecard_of(study), study.say)[0].grid()


def test_page_one_keeps_a_system_that_ran_only_an_unusual_workload():
    rows = grid(drive=["ash", "elm", "fir", "oak", "yew"], block_kib=[1, 2, 4, 8, 16, 32], iops=9)
    rows.append({"drive": "pine", "block_kib": 24, "iops": 5})
    assert "pine" in [row[0] for row in first_table(rows).rows]


def test_a_system_that_ran_and_lacks_the_result_is_called_missing():
    rows = [{"drive": "elm", "bw_mibps": 900}, {"drive": "oak", "iops": 8000}]
    rows += [{"drive": drive, "iops": 100} | WRITES for drive in ("elm", "oak")]
    assert first_table(rows).rows[1][1:] == ["missing", "8,000 IOPS"]
