"""SPDK's target, plugins and perf, in guests."""

import json

import pytest

import nvmelab
from tests.execution.running import write_plan
from tests.runners.hosts import rig_arguments, shell, under_load

pytestmark = [pytest.mark.guests, pytest.mark.spdk]


def measured(cli, guests, tmp_path, *cases, **keys):
    write_plan(tmp_path, *cases, queue_depth=4, **keys)
    done = cli(*rig_arguments(guests, tmp_path), timeout=3600)
    assert done.returncode == 0, done.stderr
    data = nvmelab.load(tmp_path / "out")
    assert (data.runs.iops > 0).all() and (data.runs.p99_us >= data.runs.p50_us).all()
    return data


def test_all_four_pairs_over_both_transports(cli, guests, tmp_path):
    pairs = {
        "transport": ["tcp", "rdma"],
        "target": ["kernel", "spdk"],
        "initiator": ["kernel", "spdk"],
    }
    options = {"max_queue_depth": 64}
    runs = measured(
        cli, guests, tmp_path, pairs, backing="null", runtime_s=6, transport_options=options
    ).runs
    assert len(runs.groupby(["transport", "target", "initiator"])) == 8
    on_spdk = runs[runs.target == "spdk"]
    assert set(on_spdk.queue_size) == {64}
    assert on_spdk.reactor_busy_pct.between(0, 100).all()
    assert runs[runs.target == "kernel"].reactor_busy_pct.isna().all()


def test_both_plugins_and_perf_locally_and_over_a_fabric(cli, guests, tmp_path):
    data = measured(
        cli,
        guests,
        tmp_path,
        {"transport": "pcie", "initiator": "spdk", "engine": ["spdk", "spdk_bdev"]},
        {"transport": "pcie", "initiator": ["spdk", "kernel"], "tool": "perf"},
        {"transport": "tcp", "initiator": "spdk", "engine": "spdk"},
        {"transport": "tcp", "initiator": ["spdk", "kernel"], "tool": "perf", "connections": 2},
        pattern="randrw",
        read_pct=70,
        runtime_s=6,
    )
    assert len(data.runs) == 7 and (data.runs.busy_cores > 0).all()
    assert set(data.runs.queue_depth) == {4}
    assert (data.runs.iops * data.runs.lat_mean_us / 1e6 <= 1.25 * 4 * 2).all()
    assert {"spdk", "spdk-fio"} <= set(data.inventory[data.inventory.kind == "tool"].name)


def test_the_three_layouts(cli, guests, tmp_path):
    layouts = {"one-subsystem": [1], "subsystem-per-device": [2], "process-per-device": [1, 1]}
    case = {"transport": "rdma", "target": "spdk", "layout": list(layouts), "target_cores": 2}
    data = measured(cli, guests, tmp_path, case, initiator="spdk", engine="spdk")
    assert set(data.runs.layout) == set(layouts)
    for run in data.runs.itertuples():
        configs = sorted((tmp_path / "out" / run.source).glob("target/target-*.json"))
        calls = [json.loads(path.read_text())["subsystems"][1]["config"] for path in configs]
        subsystems = [
            sum(call["method"] == "nvmf_create_subsystem" for call in each) for each in calls
        ]
        assert subsystems == layouts[run.layout]
    assert "media_errors" in set(data.counters.key)


def test_the_bdev_plugin_has_buffers_for_more_jobs_than_its_default_pools(cli, guests, tmp_path):
    case = {"transport": "pcie", "initiator": "spdk", "devices": 1, "jobs": 34}
    assert list(measured(cli, guests, tmp_path, case, runtime_s=5).runs.jobs) == [34]


def test_queues_reach_the_reactors_that_the_planner_expects(cli, guests, tmp_path):
    """Each of two CPUs loads one subsystem. Over TCP the admin queues shift the second's turn."""
    case = {"transport": ["rdma", "tcp"], "target": "spdk", "target_cores": 2, "connections": 1}
    data = measured(cli, guests, tmp_path, case, backing="null", devices=2, links=1, runtime_s=3)
    reactors = data.counters[data.counters.kind == "reactor"]
    idle = {}
    for run in data.runs.itertuples():
        served = reactors[reactors.source == run.source].value
        assert len(served) == 2
        idle[run.transport] = (served < 0.05 * served.sum()).sum()
    assert idle == {"rdma": 0, "tcp": 1}


def test_a_live_spdk_target_is_closed_and_takes_only_its_drives(guests, tmp_path):
    write_plan(tmp_path, {"transport": "tcp", "target": "spdk", "devices": 1}, runtime_s=800)
    with under_load(guests, tmp_path, rig_arguments(guests, tmp_path)) as process:
        assert shell(guests, "target", "ss -Htln sport 4420 | awk '{print $4}'") == "192.0.2.1:4420"
        nqn = shell(guests, "one", "cat /sys/class/nvme/*/subsysnqn")
        assert guests.run("one", f"nvme connect -t tcp -a 192.0.2.1 -s 4420 -n {nqn}").returncode
        serials = shell(guests, "target", "cat /sys/class/nvme/*/serial").split()
        assert sorted(serials) == [f"DRIVE{number}" for number in range(1, 8)]
        process.terminate()


def test_rates_tenants_and_verifying_under_both_plugins(cli, guests, tmp_path):
    stack = {"transport": "tcp", "target": "spdk", "initiator": "spdk", "devices": 1}
    tenants = {
        "victim": {"offered_iops": 50, "alone": False},
        "bully": {"pattern": "randwrite", "alone": False},
    }
    case = stack | {"engine": ["spdk_bdev", "spdk"], "tenants": tenants, "verify": True}
    runs = measured(cli, guests, tmp_path, case, runtime_s=5).runs
    victims, bullies = (runs[runs.tenant == name] for name in tenants)
    assert len(victims) == 2 and (victims.scheduled_p99_us >= victims.p99_us).all()
    assert (bullies.verified_ios > 0).all()
