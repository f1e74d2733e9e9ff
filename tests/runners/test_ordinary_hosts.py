"""Virtual machines as people have them: with room for more CPUs, one offline, or in lockdown."""

import re
from pathlib import Path

import pytest

import nvmelab
from tests.runners.hosts import on_host, shell
from tests.vm.guests import booted

pytestmark = pytest.mark.guests
BRIEF = ("--set", "repeats=1", "--set", "ramp_s=0", "--set", "runtime_s=3")


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    spec = {
        "drive_mib": 16,
        "memory_mib": 1536,
        "hosts": [
            # Linux 6.12 does not count an emulated machine's empty sockets.
            {"name": "roomy", "kernel": "6.1", "possible_cpus": 8, "drives": ["ROOMY"]},
            {"name": "gapped", "cpus": 3, "drives": ["GAPPED"]},
        ],
        "links": [{"hosts": ["roomy", "gapped"], "addresses": ["192.0.2.1", "192.0.2.2"]}],
    }
    with booted(spec, tmp_path_factory.mktemp("machines")) as guests:
        shell(guests, "gapped", "echo 0 >/sys/devices/system/cpu/cpu1/online")
        for host, possible in (("roomy", "0-7"), ("gapped", "0-2")):
            assert shell(guests, host, "cat /sys/devices/system/cpu/possible") == possible
        yield guests


@pytest.mark.parametrize(("target", "initiator"), [("roomy", "gapped"), ("gapped", "roomy")])
def test_both_walks_run_on_the_rig_that_discover_wrote(cli, machines, tmp_path, target, initiator):
    hosts = ("--target", target, "--initiator", initiator, "--ssh-config", machines.ssh_config)
    found = cli("discover", *hosts, env={"SPDK_DIR": ""})
    assert sorted(re.findall(r'cores = "(.*)"', found.stdout)) == ["0,1", "0,2"]
    (tmp_path / "lab.toml").write_text(found.stdout.replace("= false", "= true"))
    for plan, experiment, more in (("drive", "driver", "queue_depth=1"), ("tcp", "jobs", "jobs=2")):
        chosen = ("--set", f"experiment={experiment}", "--set", more)
        done = cli("run", plan, "--rig", "lab.toml", *BRIEF, *chosen, env={"SPDK_DIR": ""})
        assert done.returncode == 0, done.stderr
        points = nvmelab.load(tmp_path / f"data/{plan}-lab").points
        assert points.iops.all() and (points.busy_cores.dropna() <= 2).all()
    assert set(points.transport) == {"pcie", "tcp"}


def test_a_guest_does_not_measure_the_rate_of_its_clock_as_it_boots(machines):
    """That goes wrong whenever QEMU is kept waiting. Each run above has checked the rate itself."""
    said = shell(machines, "roomy", "dmesg | grep 'tsc: '")
    bogomips = re.search(r"bogomips\s*: (\S+)", Path("/proc/cpuinfo").read_text())[1]
    assert f"tsc: Detected {float(bogomips) / 2:.3f} MHz" in said, said


def test_lockdown_without_an_iommu_is_refused_for_spdk(machines):
    """Last in this file, as only a boot ends a lockdown."""
    script = """rebind_requires ROOMY; echo $MISSING; mount -t securityfs none /sys/kernel/security
    echo integrity >/sys/kernel/security/lockdown; rebind_requires ROOMY; echo $MISSING"""
    done = on_host(machines, "roomy", script)
    assert done.stdout.split() == ["0", "1"] and "lockdown" in done.stderr, done.stderr
