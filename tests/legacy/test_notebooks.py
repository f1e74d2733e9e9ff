"""The notebooks of release 0.1.0, of which users have copies, run unchanged."""

import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from tests.analysis import made
from tests.analysis.made import dataset, grid, repeated
from tests.analysis.test_notebooks import check_index

RELEASED = Path(__file__).with_name("notebooks")
NOTEBOOKS = sorted(RELEASED.glob("0[2-8]-*.ipynb"))
run_notebooks = partial(made.run_notebooks, among=NOTEBOOKS)


def said(items, kind):
    return [item["text"] for item in items if item["kind"] == kind]


def shown_points(items):
    frames = [item["frame"] for item in items if item.get("grid") and "point" in item["frame"]]
    return {point for frame in frames for point in frame["point"]}


def test_a_working_folder_with_the_released_notebooks_still_gives_its_report(cli, tmp_path):
    shutil.copytree(RELEASED, tmp_path / "notebooks")
    done = cli("report", "hitachi-2018", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "out" / "hitachi-2018"
    assert "set_apart" in (folder / "04-latency.ipynb").read_text()
    check_index("hitachi-2018", folder)
    assert pd.read_csv(folder / "cores-needed-local.csv")["agrees"].dropna().all()


@pytest.mark.parametrize(("name", "shown"), [("05", "6.37 [6.33, 6.42]"), ("compare", "Comparing")])
def test_those_that_hitachi_skips_run_on_intel(monkeypatch, tmp_path, name, shown):
    every = sorted(RELEASED.iterdir())
    items = made.run_notebooks(monkeypatch, tmp_path, "intel-23.01", only=name, among=every)
    assert shown in said(items, "headline")[0]


def test_the_released_explorer_draws(monkeypatch, tmp_path):
    items = made.run_notebooks(
        monkeypatch, tmp_path, "optane-2018", among=[RELEASED / "explore.ipynb"]
    )
    assert said(items, "figure") == ["IOPS against initiator: 4 KiB random read (latency)"]


@pytest.mark.parametrize("rows", [[], [{"repeats": 0}], [{"busy_cores": 2}], [{"iops": 0}]])
def test_with_next_to_no_data_each_notebook_skips_or_shows_it(monkeypatch, tmp_path, rows):
    unknown = dict.fromkeys(["experiment", "pattern", "read_pct", "block_kib", "tool"])
    data = dataset(unknown | row for row in rows)
    items = run_notebooks(monkeypatch, tmp_path, data)
    assert len(said(items, "skip")) == len(NOTEBOOKS) - len(rows)
    assert shown_points(items) == set(data.points["point"])


def test_a_sweep_in_which_every_point_failed_is_still_listed(monkeypatch, tmp_path):
    axes = ("target_cores", "jobs", "connections", "queue_depth")
    data = dataset({"experiment": axis, axis: n, "repeats": 0} for axis in axes for n in (1, 2))
    items = run_notebooks(monkeypatch, tmp_path, data)
    assert shown_points(items) == set(data.points["point"])
    assert not said(items, "headline") + said(items, "figure")


def test_a_users_jobs_are_called_jobs_and_a_baseline_joins_the_table(monkeypatch, tmp_path):
    rows = [row | repeated("iops", [99, 100, 101]) for row in grid(jobs=[1, 2], own=["=a", "<b>"])]
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows), dataset(rows, name="old"), "03")
    (figure,) = (item for item in items if item["kind"] == "figure")
    assert figure["text"].startswith("Scaling with jobs")
    assert figure["frame"]["dataset"].value_counts().to_dict() == {"made": 4, "old": 4}
    assert "scaling stops at 1 job, with 100 [98, 102] IOPS" in said(items, "headline")[0]


def test_power_and_reactor_headroom_are_shown_where_recorded(monkeypatch, tmp_path):
    point = {
        "target": "spdk",
        "iops": 900,
        "watts": 30,
        "iops_per_watt": 30,
        "reactor_busy_pct": 40,
    }
    run = {"source": "a", "status": "ok", "point": "p0", "experiment": "trial"}
    kinds = {"busy": 1, "user": 1, "system": 0, "irq": 0, "softirq": 0}
    data = dataset([point], [run], cpu=[{"source": "a", "role": "target", **kinds}])
    items = run_notebooks(monkeypatch, tmp_path, data, only="06")
    frames = {item["text"]: item["frame"] for item in items if item["kind"] == "figure"}
    assert list(frames["CPU time by kind"]["reactor_headroom_pct"]) == [60]
    assert list(frames["IOPS per watt"]["iops_per_watt"]) == [30]


def test_a_users_factor_may_share_its_name_with_a_derived_column(monkeypatch, tmp_path):
    data = dataset(grid(cores=["few", "many"], initiator_cores=[1, 2], iops=10))
    items = run_notebooks(monkeypatch, tmp_path, data, only="06")
    (table,) = (item for item in items if item["kind"] == "table")
    assert set(table["frame"]["own_cores"]) == {"few", "many"}
    assert set(table["frame"]["cores"]) == {1}


def test_iops_over_time_leave_out_failed_runs(monkeypatch, tmp_path):
    runs = grid(point="p0", experiment="trial", status=["ok", "failed"])
    seconds = [("ok", 1, 80), ("ok", 2, 120), ("failed", 1, 0)]
    timeline = [dict(zip(("source", "second", "iops"), row, strict=True)) for row in seconds]
    data = dataset([{"iops": 100}], [r | {"source": r["status"]} for r in runs], timeline=timeline)
    items = run_notebooks(monkeypatch, tmp_path, data, only="08")
    drawn, summary = (item["frame"] for item in items if item["text"].startswith("IOPS over time"))
    assert list(drawn["iops"]) == [80, 120]
    assert list(summary.loc[0, ["slowest_second_iops", "fastest_second_iops"]]) == [80, 120]


def test_missing_iops_per_core_are_explained(monkeypatch, tmp_path):
    rows = [{"connections": 1, "iops": 9, "busy_cores": 1}, {"connections": 2, "iops": 9}]
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows), only="05")
    assert said(items, "note")[0].startswith("For 1 of these 2 points the target's CPU time")


def test_initiator_scaling_over_a_fabric_shows_the_initiators_cpu(monkeypatch, tmp_path):
    rows = grid(transport="tcp", jobs=[1, 2], iops=9, busy_cores=8, initiator_busy_cores=1)
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows), only="03")
    (figure,) = (item for item in items if item["kind"] == "figure")
    assert [each for each in figure["grid"]["headings"] if "usy" in each] == [
        "Initiator busy cores"
    ]
