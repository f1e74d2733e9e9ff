"""Output as people paste it. cases/expected.json holds the right readings, model-labelled."""

import json
import math
from pathlib import Path

import pytest

import nvmelab
from nvmelab.datasets.loading import load_dataset
from nvmelab.formats.detect import read_content
from tests.formats.made import job, pooled, report, sample, write

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def case(name):
    return (CASES / name).read_text()


@pytest.mark.parametrize("name", EXPECTED)
def test_each_case_gives_its_right_values(name):
    runs, right = nvmelab.load(CASES / name).runs, EXPECTED[name]
    if right.get("failed"):
        assert runs["status"].tolist() == ["failed"]
        return
    for (_, run), row in zip(runs.iterrows(), right["rows"], strict=True):
        for key, value in row.items():
            meant = math.nan if value is None else value
            if not isinstance(meant, str):
                meant = pytest.approx(meant, rel=right["tolerance"], nan_ok=True)
            assert run[key] == meant, key


@pytest.mark.parametrize(
    "prefix",
    [
        "> ",
        "# ",
        "fio-1  | ",
        "Mar  4 10:00:{second:02} lab fio[812]: ",
        "[2025-03-04T10:00:{second:02}.250Z] ",
        "[{second:5}.123456] ",
        "{line:4}  ",
    ],
)
@pytest.mark.parametrize(
    "name", ["fio-3.41.txt", "fio-3.41-plus.json", "perf-17.txt", "bdevperf-shutdown.txt"]
)
def test_a_prefix_on_each_line_changes_nothing(prefix, name):
    lines = sample(name).splitlines(keepends=True)
    text = "".join(prefix.format(second=n // 9, line=n + 1) + line for n, line in enumerate(lines))
    assert pooled(text) == pooled(sample(name))


def test_the_mixed_lines_of_two_hosts_are_two_runs():
    texts = [case("pasted/lost-carry-iops.txt"), case("pasted/lost-carry-bw.txt")]
    pairs = zip(*map(str.splitlines, texts), strict=True)
    mixed = "".join(f"node1: {first}\nnode2: {second}\n" for first, second in pairs)
    assert [row["iops"] for row in pooled(mixed)] == [10980, 3320]


def test_an_excerpt_without_counts_gets_its_carry_back():
    lines = case("pasted/lost-carry-iops.txt").splitlines(keepends=True)
    assert pooled("".join(lines[4:7]))[0]["iops"] == pytest.approx(10980, rel=0.002)


def test_a_round_rate_that_lost_nothing_stays():
    text = case("pasted/lost-carry-bw.txt").replace("(13.6MB/s)(259MiB", "(12.6MB/s)(240MiB")
    assert pooled(text)[0]["bw_mibps"] == 12


def test_one_run_in_two_formats_counts_once():
    json_part = case("pasted/two-formats.log").partition("\n}\n")[0] + "\n}\n"
    text_part = case("pasted/bold-rate.md")
    assert [row["iops"] for row in pooled(text_part + json_part)] == [8200.5]


def test_a_failed_connection_is_quoted():
    (load,) = read_content(case("pasted/perf-connect-failed.txt").encode()).loads
    assert "RDMA connect error -110" in load.reason


def test_iostats_mean_since_boot_is_left_out(tmp_path):
    text = case("pasted/iostat.txt").replace(" -y", "")
    text = text.replace("6.00    0.00   19.00    5.00    0.00   70.00", "1 0 0 0 0 99", 1)
    assert nvmelab.load(write(tmp_path, {"io": text})).points["busy_cores"].tolist() == [2]


def test_garbled_completion_latency_is_an_error_and_iops_stands():
    data = nvmelab.load(CASES / "findings/impossible-clat.json")
    point = data.points.iloc[0]
    assert point[["iops", "lat_mean_us"]].tolist() == pytest.approx([36331.67, 109.1031])
    assert point[["clat_mean_us", "p50_us", "p99_us"]].isna().all()
    assert data.findings[["severity", "check"]].to_numpy().tolist() == [
        ["error", "impossible-clat"]
    ]


def test_a_reader_beside_writers_asked_for_no_mix():
    data = nvmelab.load(CASES / "findings/false-mix-warning.json")
    assert data.points["read_pct"].isna().all()
    assert data.findings["check"].tolist() == ["jobs-overlap"]


def test_tenants_have_a_row_each_and_no_percentile_together():
    path = CASES / "findings/two-tenants.json"
    assert nvmelab.load(path).points["p99_us"].isna().all()
    points = load_dataset(path, names=["auto"], per_tenant=True).points
    assert points[["tenant", "pattern", "block_kib", "p99_us"]].to_numpy().tolist() == [
        ["victim", "randread", 4, 175.104],
        ["bully", "write", 128, 244.736],
    ]
    assert "job" not in points


def test_jobs_are_not_cores_under_sqthread_poll(tmp_path):
    write(tmp_path, {"t1.json": report(job({1000: 5000}, options={"sqthread_poll": "1"}))})
    assert nvmelab.load(tmp_path, names="t{jobs}.json").findings.empty
    findings = nvmelab.load(tmp_path, names="t{initiator_cores}.json").findings
    assert findings["check"].tolist() == ["jobs-as-cores"]
