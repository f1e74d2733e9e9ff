import ast
import json

import pandas as pd
import pytest

from tests.analysis.made import (
    NOTEBOOKS,
    dataset,
    grid,
    is_parameters,
    published,
    repeated,
    run_notebooks,
)


def numbered(kind, *ranges):
    return [f"{kind} {n}" for first, last in ranges for n in range(first, last + 1)]


PRINTED = {
    "intel-23.01": numbered("Table", (6, 11), (13, 15), (17, 22), (24, 29))
    + numbered("Figure", (2, 13)),
    "hitachi-2018": numbered("Table", (4, 5), (10, 16)) + numbered("Figure", (5, 8)),
    "optane-2018": ["Table 1", "Percentiles"],
}


def said(items, kind):
    return [item["text"] for item in items if item["kind"] == kind]


def shown_points(items):
    frames = [item["frame"] for item in items if item.get("grid") and "point" in item["frame"]]
    return {point for frame in frames for point in frame["point"]}


def test_every_printed_table_and_figure_is_indexed_under_its_own_number(cli, tmp_path):
    done = cli("report", *PRINTED, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    for name in PRINTED:
        check_index(name, tmp_path / "out" / name)


def check_index(name, folder):
    index = pd.read_csv(folder / "index.csv").dropna(subset="label")
    ours = index[index["notebook"].str.contains("0[2-8]-")]
    assert sorted(ours["label"]) == sorted(PRINTED[name])
    files = dict(zip(ours["label"], ours["file"], strict=True))
    assert all((folder / file).stat().st_size for file in files.values())
    for labels, rows in published(name).points.groupby("label"):
        for label in labels.split("; "):
            saved = pd.read_csv(folder / files[label])
            points = {*saved["point"], *saved.get("base_point", ())}
            assert points == set(rows["point"]), label


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_defines_no_function_and_knows_no_report(path):
    cells = [cell for cell in json.loads(path.read_text())["cells"] if not is_parameters(cell)]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert not any(
        isinstance(node, ast.FunctionDef | ast.Lambda) for node in ast.walk(ast.parse(code))
    )
    assert not any(word in code.lower() for word in ("intel", "hitachi", "optane", '"table '))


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
