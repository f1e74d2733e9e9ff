"""Loads that ran together, from imported files to page one."""

import pandas as pd
import pytest

import nvmelab
from tests.analysis.made import grid, points, repeated, run_notebooks
from tests.formats.made import job, report, write

BULLY = "bully (4 KiB sequential write, depth 8)"


def victim(ns, **options):
    return job({ns: 5000}, options={"iodepth": "1", **options}, jobname="victim")


def bully():
    options = {"rw": "write", "new_group": ""}
    return job({}, {2_000_000: 9000}, options=options, jobname="bully", groupid=1)


@pytest.fixture
def folder(tmp_path):
    files = {"quiet.json": report(victim(100_000)), "noisy.json": report(victim(800_000), bully())}
    return write(tmp_path / "results", files)


def test_rows_are_split_only_when_asked(folder):
    whole = nvmelab.load(folder).points
    assert "tenant" not in whole and whole["iops"].tolist() == [1400, 500]
    split = nvmelab.load(folder, per_tenant=True).points
    assert split[["tenant", "neighbours", "p99_us"]].to_numpy().tolist() == [
        ["victim", BULLY, 800],
        ["bully", "victim (4 KiB random read, depth 1)", 2000],
        ["victim", "none", 100],
    ]


@pytest.mark.parametrize("other", [{"iodepth": "2"}, {"filename": "/dev/b"}, {"rate_iops": "9"}])
def test_another_load_is_not_the_tenant_alone(folder, other):
    write(folder, {"quiet.json": report(victim(100_000, **other))})
    found = nvmelab.interference(nvmelab.load(folder, per_tenant=True).points)
    assert len(found) == 2 and found["ratio"].isna().all()


def test_page_one_sets_the_victim_beside_itself_alone(monkeypatch, tmp_path, folder):
    items = run_notebooks(monkeypatch, tmp_path, str(folder))
    first, *others = (item["text"] for item in items if item["kind"] == "headline")
    assert first.startswith(
        f"Beside {BULLY}, victim's p99 for 4 KiB random reads (1 job) rises 8 times, from 100 µs "
        "alone to 800 µs."
    )
    assert not any("1,400" in text for text in others)  # The sum is no workload's peak.
    figures = {item["name"]: item["frame"] for item in items if item["kind"] == "figure"}
    assert figures["summary-figure"]["p99_us"].tolist() == [100, 800]
    assert figures["tenants-victim"]["p99_us"].tolist() == [100, 800]


def test_a_victim_that_never_ran_alone_is_said_not_to_have(monkeypatch, tmp_path, folder):
    items = run_notebooks(monkeypatch, tmp_path, str(folder / "noisy.json"), only="00-")
    (said,) = (item["text"] for item in items if item["kind"] == "headline")
    assert "4 KiB random reads (1 job) is 800 µs; no run shows it alone." in said


def test_each_stack_is_set_against_its_own_run_alone():
    rows = grid(tenant="v", initiator=["kernel", "spdk"], neighbours=["none", "b"])
    tails = ([99, 100, 101], [890, 900, 910], [49, 50, 51], [30, 55, 80])
    frame = points(row | repeated("p99_us", own) for row, own in zip(rows, tails, strict=True))
    found = nvmelab.interference(frame)
    assert found["ratio"].tolist() == pytest.approx([9, 1.1])
    assert found["verdict"].tolist() == ["worse", "~"]
    worst, mildest = nvmelab.findings(frame, tenants=frame)["sentence"][:2]
    assert "rises 9 times" in worst and "kernel" in worst
    assert "SPDK" in mildest and mildest.endswith(
        "55 µs, against 50 µs alone; no difference was shown (0.36 to 3.4 times)."
    )


def test_a_run_alone_on_one_drive_says_nothing_of_another():
    rows = {"drive": ["a", "a", "b"], "case": ["quiet", "noisy", "noisy"], "p99_us": [1, 2, 3]}
    frame = pd.DataFrame(rows | {"tenant": "v", "neighbours": ["none", "b", "b"]})
    assert nvmelab.interference(frame)["ratio"].fillna(0).tolist() == [2, 0]
