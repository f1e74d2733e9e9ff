from pathlib import Path

import msgspec
import pytest

import nvmelab
from nvmelab.model.campaign import Campaign, HostRecord, Point, Run
from nvmelab.model.errors import InputError
from nvmelab.model.rig import Rig
from nvmelab.stats.intervals import t_interval
from tests.formats.made import START_S, job, report, sadf, sample, write

FACTORS = {"transport": "tcp", "queue_depth": 8, "governor": "performance"}
# The target's clock is an hour ahead.
AHEAD_S = START_S + 3600
REACTORS = '{"time_s":%d,"process":0,"result":{"reactors":[{"lcore":0,"busy":%d,"idle":%d}]}}\n'


def campaign(folder, ids=("p",), **settings):
    points = [Point(id=id_, experiment=id_, factors=FACTORS, settings=settings) for id_ in ids]
    record = Campaign(nvmelab="0", origin="emulated", plan="x", rig=Rig(name="vm"), points=points)
    inventory = "system\t\tkernel\t6.1\n"
    files = {"campaign.json": msgspec.json.encode(record), "hosts/1/t/inventory.tsv": inventory}
    return write(folder, files)


def add_run(folder, repeat, fast_ios=9000, point="p", status="ok", **fields):
    hosts = {
        name: HostRecord(role="initiator", devices=1, window_s=(START_S, START_S + 10))
        for name in "ab"
    }
    hosts["t"] = HostRecord(role="target", window_s=(AHEAD_S, AHEAD_S + 10))
    place = {"point": point, "experiment": point, "repeat": repeat, "attempt": 1, "invocation": 1}
    run = Run(
        status=status, factors=FACTORS, context={"link_gbps": 25}, hosts=hosts, **place, **fields
    )
    shape = [0] * 5 + [50] * 10 + [0] * 5
    files = {
        "run.json": msgspec.json.encode(run),
        "a/fio.json": report(job({10_000: fast_ios})),
        "b/fio.json": report(job({100_000: 1000})),
        "t/sar.json": sadf(shape, AHEAD_S - 5),
        "t/reactors.jsonl": REACTORS % (AHEAD_S + 1, 0, 0) + REACTORS % (AHEAD_S + 9, 30, 70),
        "t/power.tsv": f"{AHEAD_S + 2}\tipmi\twatts\t200\t\n",
        "t/counters-before.tsv": "tcp\t\tRetransSegs\t5\n",
        "t/counters-after.tsv": "tcp\t\tRetransSegs\t12\nnic\teth0\trx_errors\t1\n",
        "t/kernel.log": "<3>[   12.5] nvmet: ctrl 1 fatal error\n",
        "t/stack.tsv": "cores\ttarget\tcpus\t0-1\n",
    }
    for host in "ab":
        files[f"{host}/sar.json"] = sadf(shape, START_S - 5, cpus=2)
        files[f"{host}/second_iops.1.log"] = "1000, 400, 0, 0, 0\n2000, 600, 0, 0, 0\n"
    return write(folder / "runs" / point / f"{repeat}-1", files)


def test_a_run_pools_its_initiators_and_cuts_each_monitor_to_its_own_clock(tmp_path):
    add_run(campaign(tmp_path), 1)
    data = nvmelab.load(tmp_path)
    right = {"source": "runs/p/1-1", "origin": "emulated", "governor": "performance"}
    right |= {"iops": 1000, "lat_mean_us": 19, "p50_us": 10, "p99_us": 100, "link_gbps": 25}
    right |= {"busy_cores": 2, "initiator_busy_cores": 2, "iops_per_core": 500}
    right |= {"reactor_busy_pct": 30, "watts": 200, "iops_per_watt": 5}
    assert data.runs[list(right)].to_dict("records") == [right]
    assert data.points["iops_low"].isna().all()
    assert data.parts["iops"].tolist() == [900, 100]
    assert data.timeline["iops"].tolist() == [800, 1200]
    assert data.cpu["peak_core_pct"].tolist() == [50] * 3
    assert data.counters[["key", "value"]].to_numpy().tolist() == [["RetransSegs", 7]]
    assert data.messages[["level", "text"]].to_numpy().tolist() == [
        [3, "nvmet: ctrl 1 fatal error"]
    ]
    assert (data.stack["value"].tolist(), data.inventory["value"].tolist()) == (["0-1"], ["6.1"])
    assert data.histograms["count"].tolist() == [9000, 1000]


def test_perf_output_is_read_too(tmp_path):
    write(
        add_run(campaign(tmp_path), 1), {f"{host}/perf.txt": sample("perf-17.txt") for host in "ab"}
    )
    assert nvmelab.load(tmp_path).points["iops"].tolist() == [800_000]


def test_bad_runs_stay_listed_and_count_in_no_result(tmp_path):
    campaign(tmp_path, ids=("p", "q", "unmeasured"))
    add_run(tmp_path, 1)
    add_run(tmp_path, 2, fast_ios=5, status="interrupted")
    write(add_run(tmp_path, 3), {"b/fio.json": "{"})
    add_run(tmp_path, 1, point="q", status="failed", reason="the target died")
    data = nvmelab.load(tmp_path)
    assert data.runs["status"].tolist() == ["ok", "interrupted", "failed", "failed"]
    assert data.points["repeats"].tolist() == [1, 0, 0]
    assert data.points["iops"].dropna().tolist() == data.runs["iops"].dropna().tolist() == [1000]
    assert data.points["reason"].dropna().tolist() == ["the target died"]
    assert data.findings[["severity", "where"]].to_numpy().tolist() == [["error", "runs/p/3-1"]]


def test_the_stopping_rule_widens_intervals_and_leaves_its_record(tmp_path):
    campaign(tmp_path, precision_pct=2)
    add_run(tmp_path, 1, warmed_up=False, warm_up="still drifting")
    add_run(tmp_path, 2, fast_ios=9100, stop="no more repeats are allowed", converged=False)
    data = nvmelab.load(tmp_path)
    point = data.points.iloc[0]
    assert point["iops_high"] == t_interval([1000, 1010], 0.97).high
    assert point["reason"] == "no more repeats are allowed"
    assert data.findings["check"].tolist() == ["not-warmed-up", "not-converged"]


def test_campaigns_add_repeats_only_to_the_same_point(tmp_path):
    for name, runtime_s in {"monday": 10, "tuesday": 10, "longer": 60}.items():
        add_run(campaign(tmp_path / name, runtime_s=runtime_s), 1, fast_ios=9000 + len(name))
    data = nvmelab.load(write(tmp_path, {"stray.json": "{}"}))
    assert data.points.set_index("point")["repeats"].to_dict() == {"longer/p": 1, "monday/p": 2}
    assert data.points["variant"].tolist() == ["longer", "monday"]
    assert (
        data.invocations["invocation"].tolist()
        == data.inventory["invocation"].tolist()
        == [1, 2, 3]
    )
    assert data.findings["where"].tolist() == ["stray.json"]


def test_a_campaign_takes_no_templates(tmp_path):
    with pytest.raises(InputError, match="states its own factors"):
        nvmelab.load(campaign(tmp_path), names="{x}")


def test_cpu_time_without_a_window_is_left_out_with_a_note(tmp_path):
    campaign(tmp_path)
    record = add_run(tmp_path, 1) / "run.json"
    run = msgspec.json.decode(record.read_bytes())
    del run["hosts"]["t"]["window_s"]
    record.write_bytes(msgspec.json.encode(run))
    data = nvmelab.load(tmp_path)
    assert data.points["busy_cores"].isna().all()
    assert data.findings["check"].tolist() == ["cpu-window"]


def test_ios_that_fail_under_a_fault_are_no_iops():
    """In this run the only path was closed, and `fast_io_fail_tmo` was 1 s."""
    data = nvmelab.load(Path(__file__).with_name("failed-ios.tar.gz"))
    (point,) = data.points.itertuples()
    assert point.io_errors == 373_348
    assert point.iops == pytest.approx(point.bw_mibps * 1024 / 4, rel=0.01)
    assert set(nvmelab.check(data)["severity"]) == {"note"}
    assert nvmelab.findings(nvmelab.with_doubts(data))["sentence"][0].endswith("373k I/Os fail.")
