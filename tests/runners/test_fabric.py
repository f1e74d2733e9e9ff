"""The keys of docs/fabric.md, in guests: on the kernel, and on SPDK where there is one."""

import os
import re
import subprocess

import pytest

import nvmelab
from tests.execution.running import eventually, write_plan
from tests.runners.hosts import (
    ADDRESSES,
    SERVER,
    THEIR_NQN,
    THEIR_UUID,
    node_of,
    on_host,
    rig_arguments,
    shell,
    their_array,
    under_load,
)

pytestmark = pytest.mark.guests
STACKS = ["kernel", pytest.param("spdk", marks=pytest.mark.spdk)]
SMALL = {"size_mib": 16}


def measured(cli, guests, tmp_path, *cases, rig=None, **keys):
    write_plan(tmp_path, *cases, **{"transport": "tcp", "devices": 1, "queue_depth": 8} | keys)
    arguments = rig_arguments(guests, tmp_path, scratch=SMALL, **(rig or {}))
    done = cli(*arguments, "--fit", timeout=3600)
    assert done.returncode == 0, done.stderr
    data = nvmelab.load(tmp_path / "out")
    assert (data.runs.iops > 0).all()
    return data


def found(data, name):
    """The values that the hosts showed in effect."""
    options = data.stack[(data.stack.kind == "option") & (data.stack.key == "found")]
    return set(options[options.name == name].value)


def spdk_version():
    call = [f"{os.environ['SPDK_DIR']}/build/bin/nvmf_tgt", "--version"]
    return subprocess.check_output(call, text=True).removeprefix("SPDK v")


def on_the_server_alone():
    """Only its kernel can authenticate."""
    host = {"name": SERVER, "ssh": SERVER}
    link = {"initiator": SERVER, "target_address": "127.0.0.1", "initiator_address": "127.0.0.1"}
    return {"target": host, "initiators": [{"name": SERVER}], "links": [link]}


@pytest.mark.parametrize("stack", STACKS)
def test_io_goes_on_through_each_fault_and_the_path_comes_back(cli, guests, tmp_path, stack):
    cases = {"fault": "link-down", "runtime_s": 40}, {"fault": ["port-closed", "ana"]}
    keys = {"target": stack, "initiator": stack, "backing": "null"}
    keys["runtime_s"] = 20 if stack == "kernel" else 30  # fio must have started by 40% of it.
    data = measured(cli, guests, tmp_path, *cases, **keys)
    runs = data.runs.set_index("fault")
    assert list(runs.io_errors) == [0, 0, 0] and found(data, "paths") == {"2"}
    # Silence is noticed only by a timeout, and a closed port or a changed state at once.
    assert runs.pause_ms["link-down"] > 2000 and (runs.pause_ms <= runs.slowest_io_ms + 10).all()
    for fault, run in runs.iterrows():
        broken, spared = map(int, run.path_shares_pct.split(" / "))
        assert 0 < broken < spared, fault
        event = data.faults[data.faults.source == run.source]
        assert event.second.min() < 0 and event[event.second > event.outage_s].iops.sum() > 0
    assert not {"drift", "kernel-errors", "fault-missed"} & set(nvmelab.check(data).check)
    assert cli("report", "out", "--out", "reports").returncode == 0
    assert "When a link goes down, " in (tmp_path / "reports/out/summary.csv").read_text()
    assert (tmp_path / "reports/out/failover-link-down.svg").exists()


def test_a_link_to_an_array_comes_back_with_its_routes_if_the_run_is_stopped(guests, tmp_path):
    write_plan(tmp_path, {"transport": "tcp", "fault": "link-down"}, runtime_s=45)
    external = {"namespaces": [{"nqn": THEIR_NQN, "id": THEIR_UUID}]}
    links = [
        {"initiator": host, "target_address": there, "initiator_address": here, "port": 4430}
        for host, (there, here) in ADDRESSES[:2]
    ]
    one = [{"name": "one", "ssh": "one"}]
    keys = {"target": None, "external": external, "initiators": one, "links": links}
    shell(guests, "one", "ip route add 198.51.100.0/24 via 192.0.2.1")
    routes = shell(guests, "one", "ip -4 route")
    with (
        their_array(guests, node_of(guests, "DRIVE6")),
        under_load(guests, tmp_path, rig_arguments(guests, tmp_path, **keys)) as process,
    ):
        eventually(lambda: "DOWN" in shell(guests, "one", "ip -brief link show link0"), period_s=1)
        process.terminate()
    assert shell(guests, "one", "ip -4 route; ip route delete 198.51.100.0/24") == routes


def test_the_link_that_carries_control_is_never_taken_down(guests):
    script = """FACTS=/dev/stdout; inventory_control 10.0.2.15; inventory_control 192.0.2.2
    link_down_requires 192.0.2.2 192.0.2.1 192.0.2.2; link_down 10.0.2.15 192.0.2.1"""
    done = on_host(guests, "one", script)
    assert [line.split()[-1] for line in done.stdout.splitlines()] == ["yes", "no"]
    assert "the path from 192.0.2.2 needs it too" in done.stderr
    assert done.returncode and "carries SSH" in done.stderr


def test_settings_are_in_effect_on_the_kernel_and_undone(cli, guests, tmp_path):
    seen = "cat /sys/class/net/link*/mtu /proc/sys/net/{core/busy_read,ipv4/tcp_rmem}"
    seen += " /sys/module/nvme/parameters/poll_queues"
    before = [shell(guests, host, seen) for host in ("target", "one", SERVER)]
    sysctls = {"net.core.busy_read": 20, "net.ipv4.tcp_rmem": "4096 262144 4194304"}
    data = measured(
        cli,
        guests,
        tmp_path,
        {"backing": "ram", "pattern": "randwrite", "verify": True, "digest": "header"},
        {"backing": "null", "poll_queues": 1, "mtu": 1500, "sysctls": sysctls, "auth": "none"},
        {"transport": "rdma", "backing": "null", "paths": 2, "path_policy": "numa"},
        {"transport": "pcie", "engine": "io_uring_cmd", "poll_queues": 1, "pattern": "randwrite"},
        {"backing": "null", "auth": "dhchap"},
    )
    assert before == [shell(guests, host, seen) for host in ("target", "one", SERVER)]
    assert "auth needs Linux 6.0 or later, built with" in " ".join(data.campaigns[0].fitted)
    ram, _, one_path, passed = data.points.itertuples()
    assert ram.verified_ios > 0 and set(one_path.path_shares_pct.split(" / ")) == {"100", "0"}
    assert "/dev/ng" in (tmp_path / f"out/runs/{passed.point}/1-1/target/load.tsv").read_text()
    wanted = {"digest": "header", "poll_queues": "1", "mtu": "1500", "path_policy": "numa"}
    wanted |= {"sysctl_net_ipv4_tcp_rmem": sysctls["net.ipv4.tcp_rmem"]}
    assert {name: found(data, name) for name in wanted} == {n: {v} for n, v in wanted.items()}
    assert not {"unverified", "not-as-asked"} & set(nvmelab.check(data).check)


def test_a_drive_whose_character_device_is_open_is_refused(guests):
    script = "need_device drive:DRIVE0; find_generic $NODE; exec 7<$GENERIC"
    done = on_host(guests, "target", f"{script}; load_device A drive:DRIVE0 writes")
    assert done.returncode and "has it open" in done.stderr


@pytest.mark.parametrize("stack", STACKS)
def test_authentication_is_in_effect_and_its_key_is_stored_nowhere(cli, guests, tmp_path, stack):
    case = {"target": ["kernel", stack], "initiator": ["kernel", stack], "auth": "dhchap"}
    data = measured(cli, guests, tmp_path, case, backing="null", rig=on_the_server_alone())
    pairs = 4 if stack == "spdk" and spdk_version() >= "24.05" else 1
    assert len(data.runs) == pairs and found(data, "auth") == {"dhchap"}
    files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not any(b"DHHC-1" in path.read_bytes() for path in files)


def test_a_wrong_key_is_refused(guests):
    host = "nqn.2020-01.example:host"
    script = f"""scope target; auth_key $(nvme gen-dhchap-key); nvme gen-dhchap-key >wrong
    cp key right; kernel_target_up tcp; kernel_target_subsystem {THEIR_NQN} {host}
    kernel_target_key {host}
    kernel_target_port addr_{{trtype=tcp,adrfam=ipv4,traddr=127.0.0.1,trsvcid=4420}} -- {THEIR_NQN}
    load_module nvme_tcp; scope initiator
    for file in wrong right; do
        auth_key_from $file
        (kernel_initiator_with_key tcp {THEIR_NQN} 127.0.0.1 --trsvcid=4420 --hostnqn={host}) &&
            echo accepted || echo refused
    done"""
    done = on_host(guests, SERVER, script)
    assert done.stdout.split() == ["refused", "accepted"], done.stderr


@pytest.mark.parametrize("stack", STACKS)
def test_the_cost_of_digests_shows_in_the_copy_and_checksum_layer(cli, guests, tmp_path, stack):
    keys = {"target": stack, "initiator": stack, "backing": "ram", "block_kib": 64}
    case = {"digest": ["none", "both"]}
    data = measured(cli, guests, tmp_path, case, profile=True, runtime_s=6, **keys)
    assert list(data.points.repeats) == [1, 1] and found(data, "digest") == {"both"}
    layers = nvmelab.cpu_layers(data, data.points).set_index(["role", "digest"])
    assert (layers.unmapped_pct < 10).all(), layers.unmapped_pct
    shares = layers.copy_us / layers.cpu_us
    assert all(shares[role, "both"] > shares[role, "none"] for role in ("target", "initiator"))
    target = layers.loc["target"]
    assert list(target.cpu_us) == pytest.approx(list(1e6 * target.busy_cores / target.iops))
    assert cli("report", "out", "--out", "reports").returncode == 0
    graphs = (tmp_path / "reports/out/layers-flame-graphs.html").read_text()
    assert re.search(r"crc32|fold_\w*128", graphs)  # Perf names ISA-L's CRC by its loops' labels.


@pytest.mark.spdk
def test_reactors_calls_and_digests_are_in_effect_on_spdk(cli, guests, tmp_path):
    calls = {
        "sock_impl_set_options": {"impl_name": "posix", "enable_quickack": True},
        "framework_monitor_context_switch": {"enabled": False},
    }
    data = measured(
        cli,
        guests,
        tmp_path,
        {"reactors": ["poll", "dynamic", "interrupt"], "target_cores": 2, "offered_iops": 20},
        {"target_rpcs": calls, "digest": "data", "initiator": "spdk", "engine": "spdk"},
        {"digest": "header", "initiator": "spdk", "tool": "perf"},
        {"transport": "rdma", "initiator": "spdk", "paths": 2, "path_policy": "queue-depth"},
        target="spdk",
        backing="null",
        runtime_s=8,
        ramp_s=3,
    )
    modes = {"poll", "dynamic", *["interrupt"] * (spdk_version() >= "24.09")}
    assert found(data, "reactors") == modes and found(data, "digest") == {"data", "header"}
    assert found(data, "rpc_sock_impl_set_options_enable_quickack") == {"on"}
    busy = data.points.set_index("reactors").busy_cores
    assert all(busy[mode] < busy["poll"] - 0.5 for mode in modes - {"poll"})
    assert "0" not in data.points.path_shares_pct.dropna().iloc[0].split(" / ")
