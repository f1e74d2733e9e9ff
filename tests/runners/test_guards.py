"""A drive in use is refused under any name, and a guard that cannot find out refuses."""

import shlex

import pytest

from tests.execution.running import write_plan
from tests.runners.hosts import (
    ALL_AT_ONCE,
    LIBRARY,
    OTHER_PATH,
    SERVER,
    node_of,
    on_host,
    other_drives,
    server_arguments,
    shell,
)

pytestmark = pytest.mark.guests

# As a container does, this gives the drive $d a second name, in a /dev that we cannot see.
IN_A_CONTAINER = """setsid unshare --mount sh -ec '
    mount -t tmpfs none /var/tmp; cp -a $0 /var/tmp/data; {use}; echo $$ >/run/user; exec sleep 900
' {node} </dev/null >/dev/null 2>&1 & until [ -s /run/user ]; do sleep 0.1; done"""
END_CONTAINER = "kill $(</run/user); rm /run/user"
OPEN = "exec 7</var/tmp/data"
LIO = "/sys/kernel/config/target/core"
# LIO loads all its backstores, and one of them brings uio along.
END_LIO = f"rmdir {LIO}/*/disk {LIO}/*_0; modprobe --remove target_core_user"
NVMET = "/sys/kernel/config/nvmet/subsystems/theirs"
CONTROLLER = "/dev/$(basename $(realpath /sys/block/${d##*/}/device))"
# How a drive $d comes to be used, how that ends, and the refusal. None leaves a signature to find.
USES = {
    "open in a container": (
        IN_A_CONTAINER.format(use=OPEN, node="$d"),
        END_CONTAINER,
        "has it open",
    ),
    "its controller open in a container": (
        IN_A_CONTAINER.format(use=OPEN, node=CONTROLLER),
        END_CONTAINER,
        "has it open",
    ),
    "LIO": (
        f"modprobe target_core_iblock; mkdir -p {LIO}/iblock_0/disk; cd {LIO}/iblock_0/disk; "
        "echo udev_path=$d >control; echo 1 >enable",
        END_LIO,
        "the kernel has claimed it",
    ),
    "LIO as a file": (
        f"modprobe target_core_file; mkdir -p {LIO}/fileio_0/disk; cd {LIO}/fileio_0/disk; "
        "echo fd_dev_name=$d >control; echo 1 >enable",
        END_LIO,
        "LIO exports it as disk",
    ),
    "nvmet under another name": (
        f"modprobe nvmet; cp -a $d /dev/other; mkdir -p {NVMET}/namespaces/1; "
        f"cd {NVMET}/namespaces/1; printf /dev/other >device_path; echo 1 >enable",
        f"rmdir {NVMET}/namespaces/1 {NVMET}; rm /dev/other; rmmod nvmet",
        "nvmet exports it in theirs",
    ),
    "nvmet under a name that is gone": (
        f"modprobe nvmet; cp -a $d /dev/other; mkdir -p {NVMET}/namespaces/1; "
        f"cd {NVMET}/namespaces/1; printf /dev/other >device_path; echo 1 >enable; rm /dev/other",
        f"rmdir {NVMET}/namespaces/1 {NVMET}; rmmod nvmet",
        "nvmet may export it in theirs",
    ),
    "nvmet's passthru": (
        f"modprobe nvmet; mkdir {NVMET}; cd {NVMET}/passthru; "
        f"printf {CONTROLLER} >device_path; echo 1 >enable",
        f"rmdir {NVMET}; rmmod nvmet",
        "nvmet exports it in theirs",
    ),
    "a loop device": (
        "modprobe loop; losetup /dev/loop0 $d",
        "losetup --detach /dev/loop0",
        "it backs loop0",
    ),
}


@pytest.mark.parametrize(("use", "end", "refusal"), USES.values(), ids=USES)
def test_a_drive_in_use_is_refused_whatever_its_user_calls_it(booted_guests, use, end, refusal):
    guests = booted_guests  # The next snapshot does for these too.
    drive = f"d={node_of(guests, 'BLOCK4K', SERVER)}"
    check = "need_free_device drive:BLOCK4K"
    try:
        shell(guests, SERVER, f"{drive}; {use}")
        refused = on_host(guests, SERVER, check)
    finally:
        shell(guests, SERVER, f"{drive}; {end}")
    assert refused.returncode == 1 and refusal in refused.stderr, refused.stderr
    passed = on_host(guests, SERVER, check)
    assert passed.returncode == 0, passed.stderr


@pytest.mark.parametrize(
    ("blinding", "refusal"),
    [
        ("find() { return 1; }; timeout() { return 124; }", "could not be listed"),
        ("perl() { return 127; }", "exclusive open"),
        ("blkid() { return 4; }", "of an unclear kind"),
        ("dd() { return 1; }", "cannot be read"),
    ],
    ids=["open files", "claims", "signatures", "bytes"],
)
def test_a_drive_that_cannot_be_looked_at_is_refused(booted_guests, blinding, refusal):
    done = on_host(booted_guests, SERVER, f"{blinding}; need_free_device drive:BLOCK4K")
    assert done.returncode == 1 and refusal in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("container", "names", "refusal"),
    [
        ("--pid --fork --mount-proc", ":", "cannot see the host's processes"),
        ("setpriv --bounding-set=-sys_ptrace", ":", "cannot see the host's processes"),
        ("--mount", "mount --bind {other} {node}", "is not the device that the kernel calls"),
    ],
    ids=["its own processes", "no right to look at others", "its own names"],
)
def test_a_container_that_hides_the_host_is_refused(booted_guests, container, names, refusal):
    node, other = (node_of(booted_guests, serial, SERVER) for serial in ("BLOCK4K", "TWIN0"))
    inside = f"""{LIBRARY}; host_settings test; {names.format(node=node, other=other)}
    need_free_device drive:BLOCK4K"""
    done = booted_guests.run(SERVER, f"unshare {container} bash -ec {shlex.quote(inside)}")
    assert done.returncode == 1 and refusal in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("ways", "refusal"),
    [
        ("listing='exit 1'", "does not list them"),
        ("listing='exit 0'", "does not list them"),
        ("default=--output-format=json", "has others (2)"),
        ("""[[ $* != list-ns*--output-format* ]] || exit 1""", "has others (2)"),
    ],
    ids=["failing", "silent", "JSON by default", "text only, as up to 1.14"],
)
def test_a_format_needs_a_list_of_the_namespaces_that_it_erases(booted_guests, ways, refusal):
    one_port = """identity+='; s/"cmic":[0-9]+/"cmic":0/'"""
    other_drives(booted_guests, "\n".join([ALL_AT_ONCE, one_port, ways]))
    script = "PATH=/run/other:$PATH; purge_method_requires drive:DETACHED; echo $MISSING"
    done = on_host(booted_guests, SERVER, script)
    assert done.stdout == "1\n" and refusal in done.stderr, done.stderr


def test_metadata_is_seen_whatever_nvme_cli_prints_by_default(booted_guests):
    other_drives(booted_guests, "default=--output-format=json")
    script = """PATH=/run/other:$PATH; spdk_format_requires METADATA; spdk_format_requires BLOCK4K
    nvme() { return 1; }; spdk_format_requires TWIN0; echo $MISSING"""
    done = on_host(booted_guests, SERVER, script)
    assert done.stdout == "2\n", done.stderr
    assert "8 bytes of separate metadata" in done.stderr
    assert "drive TWIN0: its block format cannot be read" in done.stderr


def test_a_block_format_above_15_needs_only_a_new_nvme_cli(booted_guests):
    script = """format_options() { echo --lbaf=17; }
    nvme() { if [[ $1 == version ]]; then echo "$says"; else command nvme "$@"; fi; }
    for version in 1.16 2.9.1 2.10 2.16 3.0-b.5 ''; do
        says="nvme version $version (git $version)"$'\\n''libnvme version 1.10 (git 1.10)'
        find_purge_method drive:BLOCK4K; echo $METHOD
    done"""
    done = on_host(booted_guests, SERVER, script)
    assert done.stdout.split() == ["none", "none", "format", "format", "format", "none"]


def test_a_drive_with_virtual_functions_is_never_rebound(cli, guests):
    drive = "cd $(dirname $(grep -l '^SRIOV ' /sys/class/nvme/*/serial))/device"
    check = """find_device drive:SRIOV; rebind_requires SRIOV; echo $MISSING
    (drive_to_spdk SRIOV $(<$CONTROLLER/address)) || echo kept
    (drive_poll_queues 1 SRIOV) || echo kept; cat $CONTROLLER/device/sriov_numvfs"""
    shell(guests, SERVER, f"{drive}; echo 0 >sriov_drivers_autoprobe; echo 1 >sriov_numvfs")
    try:
        done = on_host(guests, SERVER, check)
        shell(
            guests,
            SERVER,
            f"""{drive}; modprobe vfio_pci; echo vfio-pci >virtfn0/driver_override
            basename $(realpath virtfn0) >/sys/bus/pci/drivers/vfio-pci/bind""",
        )
        found = cli("discover", "--target", SERVER, "--ssh-config", guests.ssh_config)
    finally:
        unload = "rmmod $(grep -o '^vfio[a-z0-9_]*' /proc/modules) || true"
        shell(guests, SERVER, f"{drive}; echo 0 >sriov_numvfs; {unload}")
    assert done.stdout.split() == ["1", "kept", "kept", "1"], done.stderr
    assert done.stderr.count("virtual functions") == 3
    lines = found.stdout.splitlines()
    (sriov,), (zoned,) = ([line for line in lines if name in line] for name in ("SRIOV", "ZONED"))
    assert sriov.lstrip().startswith("#") and "a virtual machine may" in sriov
    assert zoned.lstrip().startswith("#") and "it is zoned" in zoned
    assert "is bound to vfio-pci" in found.stdout and "back to the kernel" not in found.stdout


def test_the_first_check_lists_what_would_fail_run_after_run(cli, guests, tmp_path):
    other_drives(guests, "")
    write_plan(tmp_path, {"transport": "pcie", "pattern": "randwrite"})
    zoned = cli(*server_arguments(guests, tmp_path, ["ZONED"], path=OTHER_PATH))
    assert zoned.returncode == 2 and "drive ZONED cannot be written to: it is zoned" in zoned.stderr

    write_plan(tmp_path, {"transport": "tcp", "connect_options": {"tls": True, "tos": 8}})
    old = cli(*server_arguments(guests, tmp_path, ["BLOCK4K"]))
    assert old.returncode == 2 and "has no option --tls" in old.stderr and "--tos" not in old.stderr

    write_plan(tmp_path, {"transport": "pcie", "engine": "io_uring"})
    shell(guests, SERVER, "echo 2 >/proc/sys/kernel/io_uring_disabled")
    try:
        switched_off = cli(*server_arguments(guests, tmp_path, ["BLOCK4K"]))
    finally:
        shell(guests, SERVER, "echo 0 >/proc/sys/kernel/io_uring_disabled")
    assert switched_off.returncode == 2 and "kernel.io_uring_disabled" in switched_off.stderr
    assert not (tmp_path / "out").exists()
