"""A new user's way from `discover` to results, on one drive and over TCP."""

import pytest

import nvmelab
from nvmelab.planning.spec.rig_file import read_rig
from tests.runners.hosts import ADDRESSES, SERIALS, node_of, shell

pytestmark = pytest.mark.guests
BRIEF = ("--set", "repeats=1", "--set", "ramp_s=0")


def test_a_discovered_rig_reads_as_it_is_and_writes_after_one_word(cli, guests, tmp_path):
    taken = node_of(guests, SERIALS[0])
    shell(guests, "target", f"mkswap {taken}")
    try:
        hosts = ("--target", "target", "--initiator", "one", "--ssh-config", guests.ssh_config)
        found = cli("discover", *hosts)
    finally:
        shell(guests, "target", f"wipefs --all {taken}")
    assert found.returncode == 0, found.stderr
    assert f"# {SERIALS[0]}, QEMU NVMe Ctrl" in found.stdout and "(swap)" in found.stdout
    lab = tmp_path / "lab.toml"
    lab.write_text(found.stdout)
    rig = read_rig(str(lab))
    assert {drive.serial for drive in rig.target.drives} == set(SERIALS[1:])
    assert [[link.target_address, link.initiator_address] for link in rig.links] == [
        pair for host, pair in ADDRESSES if host == "one"
    ]
    assert "TCP and RDMA" in found.stdout
    # SPDK has tests of its own.
    lines = [line for line in found.stdout.splitlines() if not line.startswith("spdk_dir")]
    lab.write_text("\n".join(lines))

    def run(plan, *more):
        done = cli("run", plan, "--rig", lab, *BRIEF, *more, env={"SPDK_DIR": ""})
        assert done.returncode == 0, done.stderr
        return done.stderr, nvmelab.load(tmp_path / f"data/{plan}-lab")

    said, data = run("tcp", "--set", "experiment=latency", "--set", "runtime_s=1")
    assert "is not expendable, so it is only read" in said and "destroyed" not in said
    assert list(data.points.transport) == ["pcie", "tcp"] and data.points.iops.all()
    assert "never written" in data.caveats[0]

    spare = rig.target.drives[0].serial
    lab.write_text(lab.read_text().replace("expendable = false", "expendable = true", 1))
    said, data = run("drive", "--set", "experiment=fresh-to-steady")
    assert said.index(f"All data is destroyed on 1 drive: {spare}.") < said.index(" to go")
    blocks = (16 << 20) / 4096
    # The first of three jobs to have written the drive's size ends the run.
    assert blocks <= data.runs.total_ios[0] <= 3 * blocks and not data.caveats
