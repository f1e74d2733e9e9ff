"""What is someone else's stays as it is."""

import pytest

import nvmelab
from tests.execution.running import write_plan
from tests.runners.hosts import (
    ADDRESSES,
    GUARD,
    SERIALS,
    THEIR_NQN,
    THEIR_UUID,
    node_of,
    rig_arguments,
    shell,
    snapshot,
    their_array,
    under_load,
)

pytestmark = pytest.mark.guests

PARTITION_TABLE = r"\x00\x00\x00\x00\x83\x00\x00\x00\x00\x08\x00\x00\x00\x08\x00\x00"
# What is done to a drive, how it is undone, and the refusal.
USES = [
    ("mkfs.ext4 -qF $d; mkdir -p /run/m; mount -o ro $d /run/m", "umount /run/m", "it is mounted"),
    ("mkswap $d; swapon $d", "swapoff $d", "it is in use as swap"),
    (
        'modprobe dm_mod; dmsetup create held --noudevsync --table "0 2048 linear $d 0"',
        "dmsetup remove --noudevsync held",
        "it is held by dm-",
    ),
    ("mkfs.ext4 -qF $d", ":", "it carries a filesystem or partition table (ext4)"),
    (
        f"printf '{PARTITION_TABLE}' | dd of=$d bs=1 seek=446; "
        "printf '\\x55\\xaa' | dd of=$d bs=1 seek=510",
        ":",
        "it carries a filesystem or partition table (dos)",
    ),
    (
        "setsid sleep 900 <$d >/dev/null 2>&1 & echo $! >/run/opener",
        "kill $(</run/opener)",
        "process ",
    ),
]


@pytest.mark.parametrize(
    "case",
    [
        {"transport": "tcp", "drive_state": "purged", "pattern": "randwrite"},
        pytest.param({"transport": "pcie", "initiator": "spdk"}, marks=pytest.mark.spdk),
    ],
    ids=["writing", "rebinding"],
)
def test_each_refusal_is_listed_and_leaves_the_bytes_unchanged(cli, guests, tmp_path, case):
    nodes = [node_of(guests, serial) for serial in SERIALS]
    checksums = f"sync; for d in {' '.join(nodes)}; do dd if=$d bs=4M iflag=direct | cksum; done"
    write_plan(tmp_path, case)
    shell(guests, "target", f"dd if=/dev/urandom of={nodes[6]} bs=64k count=1 seek=32")
    for node, (use, _, _) in zip(nodes, USES, strict=False):
        shell(guests, "target", f"d={node}; blkdiscard -f $d; {use}")
    try:
        with their_array(guests, nodes[6]):
            before = shell(guests, "target", checksums)
            done = cli(*rig_arguments(guests, tmp_path, [*SERIALS[:7], "ABSENT"]))
            after = shell(guests, "target", checksums)
    finally:
        for node, (_, undo, _) in zip(nodes, USES, strict=False):
            shell(guests, "target", f"d={node}; {undo}; blkdiscard -f $d")
    assert done.returncode == 2
    refusals = [refusal for _, _, refusal in USES] + [f"nvmet exports it in {THEIR_NQN}"]
    for serial, node, refusal in zip(SERIALS, nodes, refusals, strict=False):
        assert f"drive {serial} ({node}) is refused: {refusal}" in done.stderr
    assert "has the serial ABSENT" in done.stderr
    assert after == before
    assert not (tmp_path / "out").exists()


def test_a_drive_that_is_not_expendable_is_only_read(cli, guests, tmp_path):
    checksum = f"dd if={node_of(guests, 'DRIVE7')} bs=4M iflag=direct status=none | cksum"
    target = {"name": "target", "ssh": "target", "drives": [{"serial": "DRIVE7"}]}
    arguments = rig_arguments(guests, tmp_path, target=target)
    write_plan(tmp_path, {"transport": "pcie"})
    before = shell(guests, "target", checksum)
    for assignment in ("pattern=randwrite", "drive_state=purged"):
        assert "does not mark DRIVE7 as expendable" in cli(*arguments, "--set", assignment).stderr
    assert cli(*arguments).returncode == 0
    assert shell(guests, "target", checksum) == before


def test_their_subsystem_and_connection_survive_our_run_and_our_clean(cli, guests, tmp_path):
    write_plan(tmp_path, {"transport": "tcp", "devices": 1}, runtime_s=500)
    arguments = rig_arguments(guests, tmp_path)
    with their_array(guests, node_of(guests, "DRIVE6")):
        shell(
            guests,
            "one",
            f"modprobe nvme_tcp; nvme connect -t tcp -a 192.0.2.1 -s 4430 -n {THEIR_NQN}",
        )
        try:
            theirs = snapshot(guests)
            with under_load(guests, tmp_path, arguments) as process:
                for host in ("one", "target"):
                    guests.run(host, f"kill -KILL {GUARD}")
                process.kill()
            assert snapshot(guests) != theirs
            cleaned = cli("clean", "--rig", arguments[3])
            assert cleaned.returncode == 0, cleaned.stderr
            assert snapshot(guests) == theirs
            assert cli(*arguments, "--set", "runtime_s=1", "--out", "other").returncode == 0
            assert snapshot(guests) == theirs
            shell(
                guests,
                "one",
                "set -- /dev/nvme*n*; dd if=$1 of=/dev/null bs=4k count=1 iflag=direct",
            )
        finally:
            shell(guests, "one", f"nvme disconnect -n {THEIR_NQN}; rmmod nvme_tcp")


@pytest.mark.parametrize("initiator", ["kernel", pytest.param("spdk", marks=pytest.mark.spdk)])
def test_an_external_target_is_only_connected_to(cli, guests, tmp_path, initiator):
    node = node_of(guests, "DRIVE6")
    arguments = rig_arguments(
        guests,
        tmp_path,
        target=None,
        external={"namespaces": [{"nqn": THEIR_NQN, "id": THEIR_UUID.upper(), "expendable": True}]},
        initiators=[{"name": "one", "ssh": "one"}],
        links=[
            {"initiator": "one", "target_address": there, "initiator_address": here, "port": 4430}
            for _, (there, here) in ADDRESSES[:2]
        ],
    )
    brief = [
        "runtime_s=1",
        "ramp_s=0",
        "repeats=1",
        "queue_depth=4",
        "jobs=1",
        "pattern=randwrite",
        f"initiator={initiator}",
    ]
    qualify = [
        "run",
        "qualify",
        *arguments[2:],
        *(word for each in brief for word in ("--set", each)),
    ]
    decoy = f"dd if={node_of(guests, 'DRIVE7')} bs=4M iflag=direct | cksum"
    before = shell(guests, "target", f"mkswap --quiet {node}; {decoy}")
    with their_array(guests, node):
        refused = cli(*qualify)
        assert refused.returncode == 2 and "partition table (swap)" in refused.stderr
        shell(
            guests,
            "target",
            f"blkid -p {node} | grep -q swap; dd if=/dev/zero of={node} bs=4k count=1 oflag=direct",
        )
        done = cli(*qualify)
    assert done.returncode == 0, done.stderr
    assert shell(guests, "target", decoy) == before
    data = nvmelab.load(tmp_path / "out")
    assert set(data.inventory.host) == {"one"} and set(data.points.target) == {"external"}
    assert (data.points.iops > 0).all() and data.points.busy_cores.isna().all()
    assert (
        int(
            shell(
                guests,
                "target",
                f"dd if={node} bs=1M count=1 iflag=direct status=none | gzip | wc -c",
            )
        )
        > 1e6
    )
    if initiator == "kernel":
        states = data.stack[(data.stack.kind == "path") & (data.stack.key == "state")]
        assert list(states[states.source == data.runs.source[0]].value) == ["live", "live"]
