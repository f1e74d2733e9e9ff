import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.vm.guests import DEFAULTS, GUESTS, booted, skip_reason

needs_qemu = pytest.mark.skipif(bool(skip_reason()), reason=skip_reason())
PAIR = [{"name": "a", "drives": ["S1"]}, {"name": "b"}]


def link(*addresses, hosts=("a", "b")):
    return {"links": [{"hosts": hosts, "addresses": addresses}]}


def refusal(folder, spec, **env):
    """What `guests run` says when it fails, with its standard input held open."""
    (folder / "guests.json").write_text(json.dumps(DEFAULTS | {"hosts": PAIR} | spec))
    with subprocess.Popen(
        [GUESTS, "run", folder],
        env=os.environ | env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout.readline() == ""
        assert process.wait() == 1
        return process.stderr.read()


@needs_qemu
@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"cpus": 0}, "cpus must be a whole number"),
        ({"memory_mib": "1G"}, "memory_mib must be a whole number"),
        ({"hosts": []}, "at least one host"),
        ({"hosts": [{"name": "../a"}]}, "cannot be a host's name"),
        ({"hosts": [{"name": "a"}] * 2}, "host a is listed twice"),
        ({"hosts": [{"name": "a", "drives": ["S" * 21]}]}, "1 to 20"),
        ({"hosts": [{"name": "a", "drives": ["S", "S"]}]}, "serial S is listed twice"),
        (link("192.0.2.1", "192.0.2.2", hosts=("a", "c")), "must join two of the hosts"),
        (link("192.0.2.2", "192.0.2.3"), "one /30"),
        (link("192.0.2.1", "192.0.2"), "one /30"),
    ],
)
def test_a_bad_description_is_refused_before_anything_is_made(tmp_path, spec, said):
    assert said in refusal(tmp_path, spec)
    assert [path.name for path in tmp_path.iterdir()] == ["guests.json"]


@needs_qemu
@pytest.mark.parametrize(
    ("spec", "deadline_s", "said"),
    [
        ({"cpus": 9999}, "300", ["a vanished before", "9999"]),
        ({}, "0", ["a did not", "in 0 s"]),
    ],
)
def test_a_failed_boot_says_how_and_leaves_only_logs(tmp_path, spec, deadline_s, said):
    message = refusal(tmp_path, spec, NVMELAB_BOOT_DEADLINE_S=deadline_s)
    assert all(words in message for words in said), message
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".log"}


def test_check_names_every_missing_package(tmp_path):
    for tool in ("uname", "basename", "sort"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    script = 'source "$1"; PATH=$2; list_missing'
    call = ["bash", "-c", script, "-", GUESTS.with_name("requires.sh"), tmp_path]
    said = subprocess.run(call, capture_output=True, text=True).stdout
    if os.uname().machine != "x86_64":
        assert "x86-64" in said
        return
    for package in ("qemu-system-x86", "openssh-server", "nvme-cli", "busybox", "linux-image"):
        assert f"install {package}" in said


# Each write makes Linux patch its scheduler's code, which the other CPU is busy running.
PATCH_RUNNING_CODE = """
taskset --cpu-list 1 timeout 60 sh -c 'yes | cat' &>/dev/null &
taskset --cpu-list --pid 0 $$
for round in {1..400}; do echo $((round % 2)) >/proc/sys/kernel/sched_schedstats || exit; done
"""


@needs_qemu
@pytest.mark.guests
def test_a_guest_survives_as_its_kernel_patches_itself(tmp_path):
    with booted({"hosts": [{"name": "a"}]}, tmp_path) as guests:
        done = guests.run("a", PATCH_RUNNING_CODE)
    assert done.returncode == 0, (tmp_path / "a.console.log").read_text()


@needs_qemu
@pytest.mark.guests
def test_a_guest_is_shut_in_and_dies_with_its_parent(tmp_path):
    shared = tmp_path / "shared $(x)"
    shared.mkdir()
    (shared / "file").write_text("seen")
    folder = tmp_path / "a b,%d 'é\""
    spec = {"hosts": [{"name": "a", "drives": ["S 1,x"]}], "share": [str(shared)]}
    with booted(spec, folder) as guests:
        assert guests.run("a", "cat /sys/block/nvme0n1/device/serial").stdout.strip() == "S 1,x"
        assert guests.run("a", f"cat '{shared}/file'").stdout == "seen"
        assert guests.run("a", "command -v fio").stdout.strip() == shutil.which("fio")
        for place in ("/etc", shared):
            assert "Read-only" in guests.run("a", f"LC_ALL=C touch '{place}/new'").stderr
        assert guests.run("a", "touch {/run,/tmp,/var/tmp,/dev/shm}/new").returncode == 0
        routes = guests.run("a", "ip route").stdout.splitlines()
        assert [route.split()[0] for route in routes] == ["10.0.2.0/24"]
        assert "already running" in refusal(folder, spec)

        (qemu,) = (p for p in Path("/proc").glob("[0-9]*") if is_qemu_in(p, folder))
        assert "restrict=on" in (qemu / "cmdline").read_text()
        assert "hostfwd=tcp:127.0.0.1:" in (qemu / "cmdline").read_text()
        guests.process.kill()
        deadline = time.monotonic() + 120
        while is_qemu_in(qemu, folder):
            assert time.monotonic() < deadline
            time.sleep(0.1)


def is_qemu_in(process, folder):
    try:
        return (process / "cwd").samefile(folder) and "qemu" in (process / "comm").read_text()
    except OSError:
        return False
