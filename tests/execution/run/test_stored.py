"""Campaigns as people keep them: copied, converted and damaged."""

import os
import shutil

import pytest

import nvmelab
from nvmelab.execution.run import folder as campaign_folder
from nvmelab.model.step import Outcome
from tests.execution.running import runs_of


def copy(path, name):
    shutil.copytree(path, path.with_name(name))


def test_copies_of_runs_and_of_the_campaign_count_once(cli, out, resume, tmp_path):
    before = nvmelab.load(out).points
    (point,) = out.glob("runs/*")
    copy(point / "1-1", "1-1 (1)")
    copy(point / "2-1", "3-1")
    copy(point / "2-1", ".2-1 (1)")
    copy(point, f"{point.name} copy")
    copy(out / "hosts/1", "1 (1)")
    data = nvmelab.load(out)
    assert data.points.equals(before)
    assert list(data.runs.source) == [f"runs/{point.name}/{name}" for name in ("1-1", "2-1")]
    assert set(data.findings.query("check == 'duplicate'").severity) == {"note"}
    assert "complete, 2 of 2 runs" in cli("status", out).stdout
    resumed = resume()
    assert resumed.returncode == 0 and "0 runs to go" in resumed.stderr
    shutil.copytree(out, tmp_path / "both/monday")
    copy(tmp_path / "both/monday", "monday (1)")
    both = nvmelab.load(tmp_path / "both")
    columns = ["point", "repeats", "iops", "iops_low"]
    assert both.points[columns].equals(before[columns])
    assert len(both.campaigns) == 1
    assert len(both.cpu) == len(data.cpu) and len(both.timeline) == len(data.timeline)


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_windows_line_ends_change_nothing(out, resume, mark):
    before = nvmelab.load(out)
    for path in filter(os.path.isfile, out.rglob("*")):
        if text := path.read_bytes():  # An older fio leaves the log of so short a run empty.
            path.write_bytes(mark + text.replace(b"\n", b"\r\n"))
    after = nvmelab.load(out)
    for frame in ("points", "inventory", "stack", "counters", "timeline", "findings"):
        assert getattr(after, frame).equals(getattr(before, frame)), frame
    resumed = resume()
    assert resumed.returncode == 0 and "0 runs to go" in resumed.stderr


@pytest.mark.parametrize(("name", "kept"), [("here/fio.json", 0), ("run.json", 40)])
def test_a_damaged_run_is_kept_and_measured_again(cli, out, resume, name, kept):
    (damaged,) = out.glob(f"runs/*/1-1/{name}")
    damaged.write_bytes(damaged.read_bytes()[:kept])
    assert "error" in set(nvmelab.load(out).findings.severity)
    said = cli("status", out).stdout
    assert "stopped, 1 of 2 runs" in said and damaged.name in said
    assert resume().returncode == 0
    assert damaged.stat().st_size == kept
    assert sorted(path.name for path in out.glob("runs/*/*")) == ["1-1", "1-2", "2-1"]
    data = nvmelab.load(out)
    assert list(data.points.repeats) == [2]
    assert "error" not in set(data.findings.severity)


def test_a_stray_unfinished_run_is_left_alone(out, resume):
    (point,) = out.glob("runs/*")
    shutil.copytree(point / "1-1", out / "runs" / f"{point.name} (1)" / ".3-1")
    assert resume().returncode == 0
    assert len(runs_of(out)) == 2


def test_a_full_disk_names_the_file(tmp_path):
    (tmp_path / "steps.jsonl").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*steps\.jsonl"):
        campaign_folder.log(tmp_path, Outcome())
