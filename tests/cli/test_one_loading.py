"""A folder gives the same points in every command, and the two sides of a comparison match."""

import csv
import io
import json
import tomllib

import pytest

import nvmelab as nl
from nvmelab.report.in_kernel import print_summary
from tests.formats.made import START_S, job, report, write


def result(iops, *, depth=32, turn=0):
    """A run of 10 s. Those with the same `turn` ran together."""
    ran = job({100_000: 10 * iops}, options={"iodepth": str(depth)})
    return report(ran, end_s=START_S + 20 * turn)


def sweep(name, scale=1.0, noise=(1, 1.002, 0.998)):
    """Two depths. `name` is a format for a file's name."""
    return {
        name.format(depth=depth, run=run): result(
            round(1000 * depth * scale * share), depth=depth, turn=10 * depth + run
        )
        for depth in (1, 32)
        for run, share in enumerate(noise, start=1)
    }


@pytest.fixture
def clients(tmp_path):
    files = {"client1.json": result(201_000), "client2.json": result(202_000)}
    return write(tmp_path / "clients", files)


def iops_in(done):
    return [float(row["iops"]) for row in csv.DictReader(io.StringIO(done.stdout))]


@pytest.mark.parametrize("command", [["table"], ["size", "--at-least", "iops=1k"]])
def test_clients_that_ran_together_add_up_unless_names_is_none(cli, clients, command):
    assert iops_in(cli(*command, clients, "--format", "csv")) == [403_000]
    apart = iops_in(cli(*command, clients, "--format", "csv", "--names", "none"))
    assert apart == [201_000, 202_000]


def test_every_other_way_in_adds_them_up_too(cli, clients, tmp_path, capsys):
    assert nl.load(clients).points["iops"].tolist() == [403_000]
    assert nl.Page("page", clients).data.points["iops"].tolist() == [403_000]
    assert "403000" in cli("check", clients).stdout

    compared = cli("compare", clients, clients, "--metric", "iops", "--format", "json")
    assert [(row["base"], row["new"]) for row in json.loads(compared.stdout)] == [(403e3, 403e3)]

    [rule] = tomllib.loads(cli("describe", clients).stdout)["files"]
    assert rule["names"] == ["client{host}.json"]

    figure = ("--x", "iops", "--y", "lat_mean_us", "--out", tmp_path / "figure.svg")
    assert cli("plot", clients, *figure, "--where", "initiators=2").returncode == 0

    capsys.readouterr()
    print_summary(str(clients), "", [], "")
    [row] = csv.DictReader(io.StringIO(json.loads(capsys.readouterr().out)["points_csv"]))
    assert float(row["iops"]) == 403_000


def test_none_ends_the_templates_that_are_tried(clients):
    write(clients, {"dataset.toml": 'names = ["client{host}.json"]'})
    assert nl.load(clients, names="none").points["iops"].tolist() == [201_000, 202_000]
    write(clients, {"dataset.toml": 'names = ["none"]'})
    assert nl.load(clients).points["iops"].tolist() == [201_000, 202_000]
    assert len(nl.load("optane-2018", names="none").points) == 2


def test_the_gate_sees_the_repeats_that_are_there(cli, tmp_path):
    before = write(tmp_path / "before", sweep("qd{depth}_run{run}.json"))
    after = write(tmp_path / "after", sweep("qd{depth}_run{run}.json", 0.7))
    done = cli("compare", before, after, "--fail-over", 5, "--metric", "iops", "--format", "json")
    rows = [(row["ratio"], row["n_base"], row["n_new"]) for row in json.loads(done.stdout)]
    assert rows == [(pytest.approx(0.7, abs=0.001), 3, 3)] * 2
    assert done.returncode == 1
    assert "repeats to tell" not in done.stderr


XFS, EXT4 = "xfs_qd{depth}_run{run}.json", "ext4_qd{depth}_run{run}.json"
BARE = "qd{depth}_{run}.json"
SIDES = {
    "the base has more": (sweep(XFS) | sweep(EXT4, 2), sweep(XFS, 0.7)),
    "the new side has more": (sweep(XFS), sweep(XFS, 0.7) | sweep(EXT4, 2)),
    "noise hides the repeats": (sweep(BARE), sweep(BARE, 0.7, noise=(0.8, 1, 1.2))),
    "the new side has more repeats": (sweep(BARE), sweep(BARE, 0.7, noise=[1] * 5)),
    "the names hold the change": (sweep(f"old_{BARE}"), sweep(f"new_{BARE}", 0.7)),
    "the change is a transport": (sweep(f"rdma_{BARE}"), sweep(f"tcp_{BARE}", 0.7)),
    "each has its date": (sweep(f"2026-01-05_{BARE}"), sweep(f"2026-01-06_{BARE}", 0.7)),
}


@pytest.mark.parametrize(("base", "new"), SIDES.values(), ids=SIDES)
def test_two_sides_are_inferred_so_that_they_match(tmp_path, base, new):
    base, new = write(tmp_path / "base", base), write(tmp_path / "new", new)
    page = nl.Page("page", new, baseline=base)
    for sides in ((base, new), (page.baseline, page.data)):
        rows = nl.compare(*sides, metrics="iops")
        assert rows["ratio"].tolist() == pytest.approx([0.7, 0.7], abs=0.001)
        assert rows[["n_base", "n_new"]].min(axis=None) == 3
