"""`nvmelab scorecard`, and the ways to tell it the question."""

import csv
import io
import json

import pytest

import nvmelab as nl
from tests.formats.made import START_S, job, report, write

TABLE = """drive,filesystem,pattern,block_kib,queue_depth,iops
elm,ext4,randread,4,8,100000
elm,xfs,randread,4,8,120000
oak,ext4,randread,4,8,50000
oak,xfs,randread,4,8,75000
"""


@pytest.fixture
def study(tmp_path):
    return write(tmp_path / "study", {"results.csv": TABLE})


def ratios(rows):
    return {row["system"]: round(float(row["ratio"]), 2) for row in rows if row["ratio"]}


def test_the_text_has_every_system_and_says_what_the_ratio_is_of(cli, study):
    done = cli("scorecard", study)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert lines[0] == "Throughput at depth 8"
    assert {"elm, ext4 100k IOPS", "oak, xfs 75k IOPS 0.75×"} <= set(lines)
    assert "× is the ratio to “elm, ext4”." in lines


def test_csv_json_and_the_frame_agree(cli, study):
    asked = ("scorecard", study, "--by", "filesystem", "--base", "xfs", "--format")
    expected = {"elm, ext4": 0.83, "oak, ext4": 0.67}
    assert ratios(csv.DictReader(io.StringIO(cli(*asked, "csv").stdout))) == expected
    assert ratios(json.loads(cli(*asked, "json").stdout)) == expected
    frame = nl.scorecard(nl.load(study), by="filesystem", base="xfs")
    assert ratios(frame.dropna(subset="ratio").to_dict("records")) == expected


def test_a_wrong_base_exits_2_and_lists_the_systems(cli, study):
    done = cli("scorecard", study, "--base", "yew")
    assert done.returncode == 2 and "elm, ext4; elm, xfs" in done.stderr


def cells(study, **options):
    return ratios(nl.scorecard(nl.load(study), **options).dropna(subset="ratio").to_dict("records"))


def test_a_description_states_the_question_and_a_call_overrides_it(study):
    write(study, {"dataset.toml": 'by = "drive"\nbase = "oak"\n'})
    assert cells(study) == {"elm, ext4": 2, "elm, xfs": 1.6}
    assert cells(study, by="filesystem") == {"elm, xfs": 1.2, "oak, xfs": 1.5}


def test_a_description_states_a_factors_kind(study):
    write(study, {"dataset.toml": '[kinds]\nfilesystem = "workload"\n'})
    frame = nl.scorecard(nl.load(study))
    assert set(frame["system"]) == {"elm", "oak"}
    assert set(frame["workload"]) == {"4 KiB random read, ext4", "4 KiB random read, xfs"}


def test_a_plan_states_the_question(cli, tmp_path):
    plan = """by = "engine"
base = "psync"
runtime_s = 1
ramp_s = 0
repeats = 1
[[experiment]]
name = "engines"
transport = "file"
engine = ["libaio", "psync"]
"""
    write(tmp_path, {"engines.toml": plan})
    assert cli("run", "engines.toml", "--out", "out").returncode == 0
    assert set(cells(tmp_path / "out")) == {"libaio"}


def test_a_file_whose_name_says_read_and_that_holds_writes_is_warned_of(tmp_path):
    def run(depth, is_write):
        bins = {100_000: 100_000 * depth}
        options = {"iodepth": str(depth), "rw": "randwrite" if is_write else "randread"}
        ran = job({} if is_write else bins, bins if is_write else {}, options=options)
        return report(ran, end_s=START_S + 20 * depth)

    files = {f"random-read-{depth}.json": run(depth, depth == 8) for depth in (1, 2, 4, 8)}
    data = nl.load(write(tmp_path, files))
    assert list(data.findings.query("check == 'misnamed-file'")["where"]) == ["random-read-8.json"]
    peaks = nl.scorecard(data, result="iops").set_index("workload")
    assert peaks["value"].to_dict() == {"4 KiB random read": 40_000, "4 KiB random write": 80_000}
    assert list(peaks["doubted"]) == [False, True]
