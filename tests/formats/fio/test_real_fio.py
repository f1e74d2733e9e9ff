"""Each format that the installed fio writes, against the JSON of the same invocation."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import nvmelab
from nvmelab.datasets.campaign.load_output import summarise_load
from nvmelab.formats.detect import read_content
from nvmelab.model.columns import PERCENTILES
from nvmelab.stats.histogram import histogram
from tests.formats.made import pooled

CASES = {
    "one": ["--lat_percentiles=1", "--percentile_list=50:99:99.9:99.99:99.999", "--name=a"],
    "two-jobs": ["--name=a", "--rw=randrw", "--numjobs=2"],
    "grouped": ["--group_reporting", "--name=a", "--numjobs=3", "--iodepth=4"],
    "sections": ["--group_reporting", "--name=a", "--name=b", "--iodepth=8"],
    "stonewall": ["--name=a", "--name=b", "--stonewall", "--rw=write"],
    "new-group": ["--name=a", "--name=b", "--new_group", "--rw=write"],
    "unified": ["--unified_rw_reporting=both", "--name=a", "--rw=randrw"],
    "untimed": ["--gtod_reduce=1", "--name=a"],
    "interim": ["--status-interval=1", "--ramp_time=1500ms", "--runtime=3", "--name=a"],
    "interim-stonewall": [
        "--status-interval=1",
        "--name=a",
        "--name=b",
        "--stonewall",
        "--rw=write",
    ],
    "logged": ["--log_avg_msec=500", "--write_iops_log=x", "--name=a", "--numjobs=2"],
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """For each case its folder, and its output split by format."""

    def run(case, folder):
        command = ["fio", "--ioengine=null", "--size=1g", "--time_based", "--runtime=2"]
        command += ["--rate_iops=1000", "--eta=never", "--filename=null", "--terse-version=5"]
        command += ["--output-format=terse,json+,normal", "--output=all", *CASES[case]]
        subprocess.run(command, cwd=folder, check=True)
        parts, inside = {"json": "", "terse": "", "text": ""}, False
        for line in (folder / "all").read_text().splitlines(keepends=True):
            inside = inside or line == "{\n"
            parts["json" if inside else "terse" if line.startswith("5;") else "text"] += line
            inside = inside and line != "}\n"
        return folder, parts

    folders = [tmp_path_factory.mktemp(case) for case in CASES]
    with ThreadPoolExecutor(5) as pool:
        return dict(zip(CASES, pool.map(run, CASES, folders), strict=True))


def last_jobs(text):
    return json.loads(text[text.rfind('{\n  "fio version"') :])["jobs"]


def test_percentiles_equal_fios_own(outputs):
    text = outputs["one"][1]["json"]
    (row,) = pooled(text)
    latency = last_jobs(text)[0]["read"]["lat_ns"]
    bins = histogram([int(ns) for ns in latency["bins"]], list(latency["bins"].values()))
    running = dict(zip(bins.lat_us, bins.counts.cumsum(), strict=True))
    assert row["percentile_of"] == "lat"
    for name, pct in PERCENTILES.items():
        ours_ns = round(row[name] * 1000)
        is_tie = running[ours_ns] == pytest.approx(latency["N"] * pct / 100, abs=1e-6)
        assert is_tie or ours_ns == latency["percentile"][f"{pct:f}"]


@pytest.mark.parametrize("form", ["json", "text", "terse"])
@pytest.mark.parametrize("case", ["one", "two-jobs", "grouped", "unified", "interim"])
def test_each_format_gives_the_sum_of_jobs_and_directions(outputs, case, form):
    parts = outputs[case][1]
    sections = [job[name] for job in last_jobs(parts["json"]) for name in ("read", "write")]
    ios = sum(section["total_ios"] for section in sections)
    (row,) = pooled(parts[form])
    assert row["iops"] == pytest.approx(sum(section["iops"] for section in sections), rel=0.01)
    lat_ns = sum(section["lat_ns"]["mean"] * section["total_ios"] for section in sections) / ios
    assert row["lat_mean_us"] == pytest.approx(lat_ns / 1000, rel=0.02, abs=0.01)
    assert row["block_kib"] == 4


@pytest.mark.parametrize("form", ["json", "text", "terse"])
@pytest.mark.parametrize("case", ["stonewall", "interim-stonewall"])
def test_stonewalled_groups_are_separate_runs(outputs, case, form):
    text = outputs[case][1][form]
    assert [row["read_pct"] for row in pooled(text)] == [100, 0]
    assert "damaged-file" not in {finding.check for finding in read_content(text.encode()).findings}


@pytest.mark.parametrize("form", ["json", "text", "terse"])
def test_latency_that_was_not_measured_is_unknown(outputs, form):
    (row,) = pooled(outputs["untimed"][1][form])
    assert row["iops"] > 0
    assert row["lat_mean_us"] is None
    assert "p99_us" not in row


def test_groups_that_ran_together_are_one_run(outputs):
    (row,) = pooled(outputs["new-group"][1]["json"])
    assert row["read_iops"] > 0
    assert row["write_iops"] > 0


def test_depth_counts_all_jobs_of_a_group(outputs):
    point = nvmelab.load(outputs["grouped"][0] / "all").points.iloc[0]
    assert point[["jobs", "iodepth", "devices", "queue_depth"]].tolist() == [3, 4, 1, 12]


def test_depth_is_unknown_where_a_group_hides_other_sections(outputs):
    points = nvmelab.load(outputs["sections"][0] / "all").points
    assert points["jobs"].tolist() == [2]
    assert points["queue_depth"].isna().all()


def test_logs_become_the_timeline_of_their_run(outputs):
    data = nvmelab.load(outputs["logged"][0])
    assert data.runs["source"].tolist() == ["all"]
    assert data.timeline["iops"].iloc[0] == pytest.approx(data.runs["iops"].iloc[0], rel=0.5)


def test_summary_of_a_load(outputs, tmp_path):
    text = outputs["one"][1]["json"]
    (tmp_path / "fio.json").write_text(text)
    (job,) = last_jobs(text)
    summary = summarise_load(tmp_path)
    assert (summary.total_ios, summary.error) == (job["read"]["total_ios"], "")
    assert summary.start_s == (job["job_start"] / 1000 if "job_start" in job else None)
    (tmp_path / "fio.json").write_text(text[:900])
    assert "cut short" in summarise_load(tmp_path).error
    assert "no such file" in summarise_load(tmp_path / "absent").error
