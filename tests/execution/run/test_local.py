"""Real fio and sar on a scratch file."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest

import nvmelab
from nvmelab.execution.run.windows import overlap
from tests.execution.running import (
    digests,
    eventually,
    kinds_of,
    processes_with,
    runs_of,
    start,
    write_plan,
    write_toml,
)

ODD = "a b'\"$(touch pwned);é:%h"


@pytest.fixture
def run(tmp_path):
    """The arguments that run tmp_path's plan. Afterwards nothing may be left behind."""
    scratch = tmp_path / ODD
    scratch.mkdir()
    rig = write_toml(
        tmp_path / "rig.toml", target={"name": "here"}, scratch={"dir": str(scratch), "size_mib": 4}
    )
    yield ("run", tmp_path / "plan.toml", "--rig", rig, "--out", tmp_path / "out")
    eventually(lambda: not processes_with(f"NVMELAB_STATE_DIR={tmp_path}/state\0"), 120)
    assert not [*scratch.iterdir(), *tmp_path.glob("state/*"), *tmp_path.rglob("pwned")]


def with_fio(tmp_path, script):
    """Puts a script before the real fio, which it may call."""
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "fio").write_text(f'#!/bin/sh\nfio() {{ "{shutil.which("fio")}" "$@"; }}\n{script}\n')
    (tools / "fio").chmod(0o755)
    rig = tmp_path / "rig.toml"
    rig.write_text(rig.read_text().replace('name = "here"', f'name = "here", path = ["{tools}"]'))


def is_loading(tmp_path):
    return list(tmp_path.glob("state/*/call.*/load.log")) and kinds_of(tmp_path / "out")[-1:] == [
        "measure"
    ]


def test_a_campaign_keeps_the_raw_files_and_loads_to_what_fio_said(cli, run, tmp_path):
    write_plan(tmp_path, {"queue_depth": [1, 4]}, runtime_s=5, labels={"note": ODD})
    done = cli(*run, "--out", tmp_path / f"{ODD} out")
    assert done.returncode == 0, done.stderr
    campaign = tmp_path / f"{ODD} out"
    assert done.stdout.strip() == str(campaign)
    data = nvmelab.load(campaign)
    assert list(data.points.queue_depth) == [1, 4]
    assert set(data.points.note) == {ODD}
    for _, row in data.runs.iterrows():
        raw = campaign / row.source / "here"
        (job,) = json.loads((raw / "fio.json").read_text())["jobs"]
        assert row.iops == pytest.approx(job["read"]["iops"])
        assert job["job options"]["iodepth"] == str(int(row.queue_depth))
        assert 0 < row.busy_cores <= os.cpu_count()
        assert "${DEVICE0}" in (raw / "job.fio").read_text()
    assert not data.timeline.empty
    assert {"kernel", "version", "filesystem"} <= set(data.inventory.key)
    assert "complete, 2 of 2 runs" in cli("status", campaign).stdout


def test_a_dry_run_touches_nothing_and_an_example_rig_can_only_be_dry_run(cli, tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("run", "intel-all", "--rig", "intel-23.01", "--dry-run", env=ascii_only)
    assert "306 runs  30 h 51 min" in done.stdout  # With three times five rounds to steady.
    assert "target$ drive_to_spdk EXAMPLE14" in done.stdout
    assert not list(tmp_path.iterdir())
    rig = write_toml(tmp_path / "rig.toml", example=True, target={"name": "here"})
    refused = cli("run", "quick", "--rig", rig)
    assert refused.returncode == 2 and "only be used with --dry-run" in refused.stderr


def test_all_that_is_missing_is_listed_before_anything_is_written(cli, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "fio").symlink_to(shutil.which("false"))
    target = {"name": "here", "path": [str(tools)], "cores": "8000"}
    rig = write_toml(tmp_path / "rig.toml", target=target, scratch={"dir": "/no/such/folder"})
    done = cli("run", "quick", "--rig", rig)
    assert done.returncode == 2
    for cause in (
        "fio has no engine libaio",
        "/no/such/folder is not there",
        "cores 8000 are not online",
    ):
        assert cause in done.stderr
    assert not (tmp_path / "data").exists()


def test_a_folder_that_is_no_campaign_is_left_alone(cli, run, tmp_path):
    write_plan(tmp_path, {})
    done = cli(*run, "--out", tmp_path)
    assert done.returncode == 2 and "is no campaign" in done.stderr


def test_ctrl_c_twice_keeps_the_run_as_interrupted_and_others_are_kept_out(cli, run, tmp_path):
    write_plan(tmp_path, {}, runtime_s=500)
    process = start(tmp_path, *run)
    try:
        eventually(lambda: is_loading(tmp_path))
        assert "running, 0 of 1 runs" in cli("status", tmp_path / "out").stdout
        assert "at work on this campaign" in cli(*run).stderr
        assert "another nvmelab run is using this host" in cli(*run, "--out", "other").stderr
        assert cli("clean", "--rig", run[3]).returncode == 1
        assert is_loading(tmp_path)
    finally:
        process.send_signal(signal.SIGINT)
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.wait() == 1
    assert [each.status for each in runs_of(tmp_path / "out")] == ["interrupted"]
    assert nvmelab.load(tmp_path / "out").points.iops.isna().all()


def test_a_failed_run_is_kept_the_rest_goes_on_and_resuming_retries_it(cli, run, tmp_path):
    fault = f'grep -qs iodepth=2$ job.fio && [ -e {tmp_path}/broken ] && echo "io error" && exit 3'
    with_fio(tmp_path, f'{fault}\nfio "$@"')
    (tmp_path / "broken").touch()
    write_plan(tmp_path, {"queue_depth": [2, 4]})
    assert cli(*run).returncode == 1
    (failed,) = (each for each in runs_of(tmp_path / "out") if each.status == "failed")
    assert "fio exited with status 3: io error" in failed.reason
    assert "Failed: queue_depth=2" in cli("status", tmp_path / "out").stdout
    (tmp_path / "broken").unlink()
    assert cli(*run).returncode == 0
    ended = {
        (each.factors["queue_depth"], each.attempt, each.status)
        for each in runs_of(tmp_path / "out")
    }
    assert ended == {(2, 1, "failed"), (2, 2, "ok"), (4, 1, "ok")}


def test_cpu_use_is_cut_to_the_window_of_a_fio_that_tells_no_start(cli, run, tmp_path):
    with_fio(tmp_path, 'fio "$@" || exit\n[ ! -e fio.json ] || sed -i /job_start/d fio.json')
    write_plan(tmp_path, {}, runtime_s=5)
    assert cli(*run).returncode == 0
    assert "job_start" not in next(tmp_path.glob("out/runs/*/*/here/fio.json")).read_text()
    assert nvmelab.load(tmp_path / "out").points.busy_cores[0] > 0


def test_a_changed_plan_kernel_or_tool_is_not_resumed(cli, run, tmp_path):
    write_plan(tmp_path, {})
    assert cli(*run).returncode == 0
    before = digests(tmp_path / "out")
    refused = cli(*run, "--set", "runtime_s=2")
    assert refused.returncode == 2 and "runtime_s was 1, and is 2" in refused.stderr
    inventory = tmp_path / "out/hosts/1/here/inventory.tsv"
    older = (
        inventory.read_text()
        .replace("kernel\t", "kernel\told-")
        .replace("fio\tversion\t", "fio\tversion\t0.")
    )
    inventory.write_text(older)
    refused = cli(*run)
    assert refused.returncode == 2
    assert (
        "system kernel was old-" in refused.stderr and "tool fio version was 0." in refused.stderr
    )
    assert digests(tmp_path / "out") == before


def test_fifty_kills_lose_no_run_and_count_none_twice(cli, run, tmp_path):
    write_plan(tmp_path, {"queue_depth": [1, 2, 4]}, repeats=4)
    moments, out, kept = random.Random(7), tmp_path / "out", {}
    tag = f"NVMELAB_STATE_DIR={tmp_path}/state\0"

    def has_said(text):
        return lambda: text in (tmp_path / "stderr").read_text()

    # Each moment counts from a stage of the campaign, so that a slow machine reaches them all.
    stages = [
        has_said("Checking"),
        has_said("to go"),
        lambda: is_loading(tmp_path),
        has_said("IOPS"),
    ]
    for stage in moments.choices(stages, weights=[3, 3, 2, 1], k=50):
        process = start(tmp_path, *run)
        eventually(lambda: stage() or process.poll() is not None)  # noqa: B023
        time.sleep(moments.uniform(0, 1) ** 2)
        victims = moments.choice([[process.pid], processes_with(tag)])
        for pid in victims if process.poll() is None else ():
            subprocess.run(["kill", "-KILL", str(pid)], capture_output=True)
        assert process.wait() in (0, 1, -signal.SIGKILL), (tmp_path / "stderr").read_text()
        now = digests(out)
        assert kept.items() <= now.items()
        kept = now
    done = cli(*run)
    assert done.returncode == 0, done.stderr
    assert kept.items() <= digests(out).items()
    runs = runs_of(out)
    good = Counter((each.point, each.repeat) for each in runs if each.status == "ok")
    assert len(good) == 12 and set(good.values()) == {1}
    assert any(each.status == "interrupted" for each in runs)
    assert list(nvmelab.load(out).points.repeats) == [4, 4, 4]


def test_a_detached_campaign_goes_on_alone(cli, run, tmp_path):
    write_plan(tmp_path, {})
    assert (
        "not there"
        in cli(
            *run,
            "--detach",
            "--rig",
            write_toml(tmp_path / "bad.toml", target={"name": "t"}, scratch={"dir": "/no/such"}),
        ).stderr
    )
    assert cli(*run, "--detach").returncode == 0
    eventually(lambda: "complete, 1 of 1" in cli("status", tmp_path / "out").stdout)
    assert "IOPS" in (tmp_path / "out/console.log").read_text()


def test_a_full_disk_loses_no_finished_run(cli, run, tmp_path):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs user namespaces")
    write_plan(tmp_path, {}, repeats=8)
    (tmp_path / "small").mkdir()
    script = """mount -t tmpfs -o size=160k none small && "$@" --out small/out
        status=$?; cp -r small/out out; exit $status"""
    done = subprocess.run(
        [*private, "sh", "-c", script, "-", sys.executable, "-m", "nvmelab", *run],
        cwd=tmp_path,
        env=os.environ | {"NVMELAB_STATE_DIR": str(tmp_path / "state")},
        capture_output=True,
        text=True,
    )
    assert done.returncode and "No space left" in done.stderr and "Traceback" not in done.stderr
    assert "small/out/" in done.stderr.splitlines()[-1]
    kept = digests(tmp_path / "out")
    assert kept
    assert cli(*run).returncode == 0
    assert kept.items() <= digests(tmp_path / "out").items()
    assert list(nvmelab.load(tmp_path / "out").points.repeats) == [8]


def test_decimal_commas_and_a_far_time_zone_change_nothing(cli, run, tmp_path):
    make = ["localedef", "--inputfile=de_DE", "--charmap=UTF-8", tmp_path / "de_DE.UTF-8"]
    if not shutil.which(make[0]) or subprocess.run(make, capture_output=True).returncode:
        pytest.skip("install the package locales")
    write_plan(tmp_path, {}, runtime_s=5)
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8", "TZ": "FAR-13:45"}
    assert cli(*run, env=german).returncode == 0
    (row,) = json.loads(cli("table", tmp_path / "out", "--format", "json", env=german).stdout)
    assert row["busy_cores"] > 0


def test_windows_overlap_by_what_all_share():
    assert overlap([(0, 10), (2, 12), (1, 9)]) == ((2, 9), 70)
    assert overlap([(0, 10), (10, 20)]) == (None, 0)
