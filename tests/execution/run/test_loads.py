"""Offered loads, limits, tenants, job files and verifying, with real fio on a scratch file."""

import json
import re
import shutil

import pandas as pd
import pytest

import nvmelab
from nvmelab.model.campaign_reading import read_campaign
from tests.execution.running import (
    digests,
    edit_json,
    eventually,
    runs_of,
    start,
    write_plan,
    write_toml,
)

RUN = ("run", "plan.toml", "--rig", "rig.toml", "--out", "out")
JOB = """
[global]
ioengine=io_uring
runtime=300

[table]
rw=randrw
rwmixread=70
bssplit=4k/80:16k/20
iodepth=4
numjobs=2

[log]
rw=write
bs=64k
size=4m
"""


def rig(folder, around_fio=""):
    """`around_fio` is a script that stands before the real one, `$FIO`, to cause a fault."""
    host = {"name": "here"}
    if around_fio:
        (script := folder / "bin/fio").parent.mkdir()
        script.write_text(f"#!/usr/bin/env bash\nFIO={shutil.which('fio')}\n{around_fio}")
        script.chmod(0o755)
        host["path"] = [str(script.parent)]
    write_toml(folder / "rig.toml", target=host, scratch={"size_mib": 8})


def measured(cli, folder):
    done = cli(*RUN)
    assert done.returncode == 0, done.stderr
    return nvmelab.load(folder / "out")


def test_the_rate_is_the_total_and_keeps_the_mix(cli, tmp_path):
    rig(tmp_path)
    case = {"pattern": "randrw", "read_pct": 70, "jobs": 2, "queue_depth": 8}
    write_plan(tmp_path, case, offered_iops=[100, 10**9], runtime_s=4)
    met, missed = measured(cli, tmp_path).points.itertuples()
    assert (met.read_iops, met.write_iops) == pytest.approx((70, 30), rel=0.1)
    assert (missed.offered_iops, missed.fell_behind) == (10**9, "true")
    assert missed.scheduled_p50_us > 1e6


def test_a_second_for_which_fio_is_frozen_shows_in_the_scheduled_tail(cli, tmp_path):
    freeze = """[[ $* == *job.fio ]] && grep -q rate_iops job.fio || exec "$FIO" "$@"
        "$FIO" "$@" &
        until [[ $(ls /proc/$!/task | wc -l) -ge 3 ]]; do sleep 0.05; done
        sleep 1.5; kill -STOP $!; sleep 1; kill -CONT $!; wait $!"""
    rig(tmp_path, freeze)
    write_plan(tmp_path, {"offered_iops": 500, "queue_depth": 1}, runtime_s=6)
    (point,) = measured(cli, tmp_path).points.itertuples()
    assert point.scheduled_p99_us > 800_000 > point.p99_us


def test_a_detached_campaign_lets_go_of_the_callers_pipes(cli, tmp_path):
    gate = tmp_path / "gate"
    wait = f"[[ $* != *.fio* ]] || until [[ -e '{gate}' ]]; do sleep 0.1; done"
    rig(tmp_path, f'{wait}\nexec "$FIO" "$@"')
    write_plan(tmp_path, {})
    try:
        assert cli(*RUN, "--detach").returncode == 0  # It has read both pipes to their ends.
        assert ": running, 0 of 1" in cli("status", "out").stdout
    finally:
        gate.touch()
    eventually(lambda: "complete, 1 of 1" in cli("status", "out").stdout)


@pytest.mark.parametrize(("limit_us", "verdict"), [(0.01, "none"), (1e8, "peak")])
def test_a_limit_that_no_load_or_every_load_keeps_says_so(cli, tmp_path, limit_us, verdict):
    rig(tmp_path)
    write_plan(tmp_path, {}, limit={"p99_us": limit_us})
    points = measured(cli, tmp_path).points
    peak = points.iloc[0]
    assert peak["limit_verdict"] == verdict
    assert (peak["iops_at_limit"] == peak["iops"]) == (len(points) == 1) == (verdict == "peak")
    said = {"none": "no load that was tried keeps p99 ≤ 0.01 µs", "peak": "IOPS (full speed)"}
    assert said[verdict] in nvmelab.findings(points)["sentence"][0]
    said = {"none": "no load keeps the limit", "peak": f"peak of {peak['iops']:,.0f} IOPS keeps"}
    assert said[verdict] in cli("status", "out").stdout
    assert said[verdict] in cli(*RUN).stderr
    assert "limit_verdict" in cli("table", "out").stdout


def test_a_search_that_is_stopped_resumes_and_every_probe_is_on_the_curve(cli, tmp_path):
    rig(tmp_path)
    write_plan(tmp_path, {"queue_depth": 4}, limit={"scheduled_p50_us": 20_000})
    out = tmp_path / "out"
    process = start(tmp_path, *RUN)
    eventually(lambda: len(runs_of(out)) >= 2)
    process.terminate()
    assert process.wait() == 1
    assert nvmelab.load(out).points["limit_verdict"][0] == "unfinished"
    before = digests(out)
    points = measured(cli, tmp_path).points
    assert before.items() <= digests(out).items()
    peak, curve = points.iloc[0], nvmelab.load_curves(points)
    assert len(curve) == len(read_campaign(out).points) - 1 <= 10
    assert peak["iops_at_limit_low"] <= peak["iops_at_limit"] <= peak["iops_at_limit_high"]
    kept = curve.loc[(curve["offered_iops"] - peak["iops_at_limit"]).abs().idxmin()]
    assert (curve.loc[curve["repeats"] >= 3, "offered_iops"] >= kept["offered_iops"]).any()


def test_each_tenant_has_its_own_results_and_the_victim_is_set_beside_itself(cli, tmp_path):
    rig(tmp_path)
    bully = {"pattern": "write", "block_kib": 64, "queue_depth": 4, "jobs": 2, "alone": False}
    tenants = {"victim": {"offered_iops": 100}, "bully": bully}
    write_plan(tmp_path, {}, tenants=tenants, repeats=2, verify=True)
    data = measured(cli, tmp_path)
    points = data.points
    assert list(points["tenant"]) == ["victim", "victim", "bully"]
    assert list(points["bw_mibps"] / points["iops"] * 1024) == pytest.approx([4, 4, 64], rel=0.1)
    assert list(points["scheduled_p99_us"].notna()) == [True, True, False]
    assert list(points["verified_ios"] > 0) == [False, False, True]
    together = data.runs[data.runs["tenant"] == "bully"].iloc[0]
    report = tmp_path / "out" / together["source"].removesuffix("#bully") / "here/fio.json"
    jobs = json.loads(report.read_text())["jobs"]
    assert together["iops"] == pytest.approx(sum(job["write"]["iops"] for job in jobs))
    (found,) = nvmelab.interference(points).dropna(subset="ratio").itertuples()
    assert (found.alone_us, found.beside_us) == tuple(points["scheduled_p99_us"][:2])
    assert "missing-runs" not in set(nvmelab.check(data)["check"])
    shown = re.findall(r"^    (\w+) +([\d,]+) IOPS", cli("status", "out").stdout, re.M)
    assert dict(shown) == {each.tenant: f"{each.iops:,.0f}" for each in points[1:].itertuples()}
    assert "2 points, 4 runs" in cli("plan", "out").stdout


@pytest.mark.parametrize("apart", [False, True])
def test_a_job_file_runs_as_written_and_its_campaign_repeats_without_it(cli, tmp_path, apart):
    rig(tmp_path)
    (tmp_path / "my.fio").write_text(JOB + "new_group\n" * apart)
    write_plan(tmp_path, {}, job_file="my.fio", engine="libaio", verify=True)
    points = measured(cli, tmp_path).points
    assert list(points["jobs"]) == ([2, 1] if apart else [3])
    assert (points["verified_ios"] > 0).all() and (points["p99_us"] > 0).all()
    if apart:
        assert list(points["block_kib"].fillna(0)) == [0, 64]
        assert 5 < (points["bw_mibps"] / points["iops"])[0] * 1024 < 8

    (tmp_path / "my.fio").unlink()
    assert "bssplit=4k/80:16k/20" in cli("run", "out", "--out", "again", "--dry-run").stdout
    edit_json(
        tmp_path / "out/campaign.json", lambda c: c["points"][0]["settings"].update(job_file="x")
    )
    assert "names a job file" in cli("run", "out", "--out", "again", "--dry-run").stderr


def test_verify_reads_back_each_pattern_outside_the_measurement(cli, tmp_path):
    rig(tmp_path)
    patterns = ["randwrite", "write", "randrw", "rw", "randread"]
    case = {"pattern": patterns, "read_pct": 50, "jobs": 2, "queue_depth": 8}
    write_plan(tmp_path, case, verify=True, ramp_s=1)
    points = measured(cli, tmp_path).points
    assert list(points["verified_ios"] > 0) == [True] * 4 + [False]
    assert list(points["read_iops"][:2]) == [0, 0]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ('printf x | dd of="$DEVICE0" bs=1 seek=99 conv=notrunc,fsync', "offset 0"),
        ('dd if="$DEVICE0" of="$DEVICE0" bs=4k skip=1 count=1 conv=notrunc,fsync', "offset 0"),
        ("sed -i s/do_verify=1/do_verify=0/ verify.fio", "no block was read back"),
    ],
    ids=["a wrong byte", "a misplaced block", "nothing read"],
)
def test_verify_fails_the_run(cli, tmp_path, fault, said):
    rig(tmp_path, f'[[ $* != *verify.fio ]] || {fault} 2>/dev/null\nexec "$FIO" "$@"')
    write_plan(tmp_path, {"pattern": "write"}, verify=True)
    assert cli(*RUN).returncode == 1
    (run,) = runs_of(tmp_path / "out")
    assert run.status == "failed" and "verify" in run.reason and said in run.reason


@pytest.mark.parametrize(
    ("plan", "notebook", "said"),
    [("load-curve", "12-load.ipynb", "scheduled p99"), ("neighbour", "13-tenants.ipynb", "victim")],
)
def test_a_shipped_plan_has_its_notebook_and_leads_page_one(cli, tmp_path, plan, notebook, said):
    rig(tmp_path)
    brief = [f"--set={each}" for each in ("repeats=1", "runtime_s=1", "ramp_s=0")]
    done = cli("run", plan, *RUN[2:], "--fit", *brief)
    assert done.returncode == 0, done.stderr
    assert cli("report", "out", "--out", "reports").returncode == 0
    assert notebook in set(pd.read_csv(tmp_path / "reports/out/index.csv")["notebook"])
    assert said in pd.read_csv(tmp_path / "reports/out/summary.csv")["sentence"][0]


def test_flushes_are_timed_whether_the_key_or_fios_option_asks_for_them(cli, tmp_path):
    rig(tmp_path)
    cases = ({"flush": ["none", "fdatasync"]}, {"fio_options": {"fsync": 4}})
    write_plan(tmp_path, *cases, pattern="randwrite", engine="psync")
    points = measured(cli, tmp_path).points
    assert list(points["flush"]) == ["none", "fdatasync", "fsync every 4"]
    assert list(points["flush_p99_us"] > 0) == [False, True, True]
