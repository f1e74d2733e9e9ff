import ast
import json
import re
import statistics
from itertools import product

import pandas as pd
import pytest

import nvmelab
from nvmelab.present import page as page_module
from tests.analysis.made import (
    NOTEBOOKS,
    dataset,
    grid,
    is_parameters,
    published,
    repeated,
    run_notebooks,
)
from tests.project.checkout import ROOT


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


@pytest.mark.parametrize("name", PRINTED)
def test_every_printed_table_and_figure_is_indexed_under_its_own_number(name):
    """In the committed folders, which another test holds equal to a fresh build."""
    check_index(name, ROOT / "figures" / name)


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


@pytest.mark.parametrize("path", sorted(NOTEBOOKS[0].parent.glob("*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_is_short_cells_of_public_names_and_knows_no_report(path):
    cells = [cell for cell in json.loads(path.read_text())["cells"] if not is_parameters(cell)]
    cells = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    lengths = [len(cell.splitlines()) for cell in cells]
    assert max(lengths) <= 12 and statistics.median(lengths) <= 4, lengths
    code = "\n".join(cells)
    nodes = list(ast.walk(ast.parse(code)))
    assert not any(isinstance(node, ast.FunctionDef | ast.Lambda) for node in nodes)
    assert not re.search(r"nvmelab\.[a-z_.]+ import|import nvmelab\.", code)
    assert set(re.findall(r"\bnl\.(\w+)", code)) <= set(nvmelab.__all__)
    assert not any(word in code.lower() for word in ("intel", "hitachi", "optane", '"table '))


@pytest.mark.parametrize(
    "rows", [[{"repeats": 0}], [{"busy_cores": 2}], [{"iops": 0}], [{"iops": 5}]]
)
def test_a_single_point_is_listed_and_gets_no_figure(monkeypatch, tmp_path, rows):
    unknown = dict.fromkeys(["experiment", "pattern", "read_pct", "block_kib", "tool"])
    items = run_notebooks(monkeypatch, tmp_path, dataset(unknown | row for row in rows))
    assert shown_points(items) == {"p0"} and not said(items, "figure")


def test_an_empty_selection_is_called_that(monkeypatch, tmp_path):
    items = run_notebooks(monkeypatch, tmp_path, dataset(grid(jobs=[1, 2])), where="jobs > 2")
    assert [item["text"][:22] for item in items] == ["The selection is empty"] * len(NOTEBOOKS)


def test_a_sweep_in_which_every_point_failed_is_still_listed(monkeypatch, tmp_path):
    axes = ("target_cores", "jobs", "connections", "queue_depth", "own")
    data = dataset({"experiment": axis, axis: n, "repeats": 0} for axis in axes for n in (1, 2))
    items = run_notebooks(monkeypatch, tmp_path, data)
    assert shown_points(items) == set(data.points["point"]) and not said(items, "figure")


def test_a_csv_gets_each_of_its_factors_as_an_axis(monkeypatch, tmp_path):
    rows = grid(block_kib=[4, 16, 64], read_pct=[0, 70, 100], limit=["off", "on"], pattern="randrw")
    frame = pd.DataFrame(rows).eval("iops = 1e6 / block_kib + read_pct").eval("p95_us = block_kib")
    frame.eval("bw_mibps = iops * block_kib / 1024").to_csv(tmp_path / "mine.csv", index=False)
    items = run_notebooks(monkeypatch, tmp_path, str(tmp_path / "mine.csv"), only="10-")
    drawn = {item["x"]: item["y"] for item in items if item["kind"] == "figure"}
    assert drawn == {
        "block_kib": "bw_mibps;iops;p95_us",
        "read_pct": "iops;bw_mibps;p95_us",
        "limit": "iops;bw_mibps;p95_us",
    }
    assert said(items, "title") == ["Block size, read mix and limit"]


def test_what_is_not_drawn_is_counted_and_saved(monkeypatch, tmp_path):
    monkeypatch.setitem(page_module._MOST_EXTRA, "figure", 0)
    data = dataset(grid(block_kib=[1, 2, 4, 8, 16, 32], queue_depth=[1, 2], iops=9))
    items = run_notebooks(monkeypatch, tmp_path, data, only="08")
    (rest,) = (item for item in items if item.get("left_out"))
    assert (len(said(items, "figure")), rest["left_out"], len(rest["frame"])) == (3, 3, 6)
    assert "Scaling with depth: 4 KiB random read (trial)" in said(items, "figure")
    assert (
        len(said(run_notebooks(monkeypatch, tmp_path, data, only="08", full=True), "figure")) == 6
    )


def test_connections_can_be_restricted_to_writes(monkeypatch, tmp_path):
    items = run_notebooks(monkeypatch, tmp_path, "intel-23.01", only="05", where="read_pct == 0")
    (figure,) = (item for item in items if item["kind"] == "figure")
    assert (figure["labels"], figure["x"]) == (["Figure 12"], "connections")
    assert set(figure["points"]) == set(figure["frame"]["point"])
    table = next(item for item in items if item.get("labels") == ["Table 27"])
    assert all(row[0].endswith("†") for row in table["grid"]["rows"])


def test_a_range_over_intels_workloads_has_the_condition_of_its_writes(monkeypatch, tmp_path):
    (text,) = said(run_notebooks(monkeypatch, tmp_path, "intel-23.01", only="05"), "headline")
    assert "1.36 to 6.37 times" in text and "Some are of drives not preconditioned." in text
    assert text.endswith("†")


def test_a_doubt_follows_its_point_into_the_limits(monkeypatch, tmp_path):
    runs = {1: [50, 100, 150], 8: [799, 800, 801]}
    rows = [{"queue_depth": depth} | repeated("iops", iops) for depth, iops in runs.items()]
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows), only="09")
    table = next(item for item in items if item["text"] == "The limit of each point")
    assert table["grid"]["rows"][0][0].endswith("†")
    assert said(items, "headline")[-1].endswith("†")


def test_jobs_are_called_jobs_and_a_baseline_joins_the_table(monkeypatch, tmp_path):
    rows = [row | repeated("iops", [99, 100, 101]) for row in grid(jobs=[1, 2], own=["=a", "<b>"])]
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows), dataset(rows, name="old"), "03")
    (figure,) = (item for item in items if item["kind"] == "figure")
    assert figure["text"].startswith("Scaling with jobs") and said(items, "title") == ["Jobs"]
    assert figure["frame"]["dataset"].value_counts().to_dict() == {"made": 4, "old": 4}
    assert "baseline old" in (tmp_path / f"{figure['name']}.svg").read_text()


def test_templates_reach_the_baseline(monkeypatch, tmp_path):
    sample = ROOT / "tests/formats/samples/fio-3.41.txt"
    for number, (side, build) in enumerate(product(["old", "new"], ["a", "b"])):
        (tmp_path / side).mkdir(exist_ok=True)
        another_run = sample.read_text().replace(" 2026\n", f" {2022 + number}\n")
        (tmp_path / side / f"{build}.txt").write_text(another_run)
    sides = [str(tmp_path / side) for side in ("new", "old")]
    compare = [ROOT / "notebooks/compare.ipynb"]
    items = run_notebooks(monkeypatch, tmp_path, *sides, among=compare, names="{build}.txt")
    table = next(item for item in items if item["kind"] == "table")
    assert set(table["frame"]["build"]) == {"a", "b"}


def test_power_and_reactor_headroom_are_shown_where_recorded(monkeypatch, tmp_path):
    rows = grid(
        target="spdk", jobs=[1, 2], iops=900, watts=30, iops_per_watt=30, reactor_busy_pct=40
    )
    runs = [{"source": name, "status": "ok", "point": name} for name in ("p0", "p1")]
    cpu = grid(source=["p0", "p1"], role="target", busy=1, user=1, system=0, irq=0, softirq=0)
    data = dataset(rows, runs)
    data.cpu = pd.DataFrame(cpu).reindex(columns=data.cpu.columns)
    items = run_notebooks(monkeypatch, tmp_path, data, only="06")
    frames = {item["text"]: item["frame"] for item in items if item["kind"] == "figure"}
    assert list(frames["CPU time by kind"]["reactor_headroom_pct"]) == [60, 60]
    assert list(frames["IOPS per watt"]["iops_per_watt"]) == [30, 30]


def test_iops_over_time_leave_out_failed_runs(monkeypatch, tmp_path):
    runs = grid(point="p0", experiment="trial", status=["ok", "failed"])
    seconds = [("ok", 1, 80), ("ok", 2, 120), ("failed", 1, 0)]
    timeline = [dict(zip(("source", "second", "iops"), row, strict=True)) for row in seconds]
    data = dataset([{"iops": 100}], [r | {"source": r["status"]} for r in runs], timeline=timeline)
    items = run_notebooks(monkeypatch, tmp_path, data, only="11")
    drawn, summary = (item["frame"] for item in items if item["text"].startswith("IOPS over time"))
    assert list(drawn["iops"]) == [80, 120]
    assert list(summary.loc[0, ["slowest_iops", "fastest_iops"]]) == [80, 120]


def test_missing_iops_per_core_are_explained(monkeypatch, tmp_path):
    rows = [{"connections": 1, "iops": 9, "busy_cores": 1}, {"connections": 2, "iops": 9}]
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows), only="05")
    assert said(items, "note")[0].startswith("For 1 of 2 points the target's CPU time")


def test_findings_name_points_in_words_and_are_saved_whole(monkeypatch, tmp_path):
    rows = grid(jobs=[1, 2], queue_depth=32, devices=1, iops=1000, lat_mean_us=1000)
    runs = [
        row | {"point": f"p{n}", "source": f"runs/{n}", "status": "ok"}
        for n, row in enumerate(rows)
    ]
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows, runs), only="09")
    table = next(item for item in items if item["text"] == "Findings")
    found = table["frame"].query("check == 'queue-not-full'")
    assert list(found["about"]) == ["1 job", "2 jobs"]
    assert "only 3.1% of the 32 I/Os" in found["message"].iloc[0]


def test_real_verdicts_and_bounded_percentiles_reach_the_page(monkeypatch, tmp_path):
    rows = grid(target=["kernel", "spdk"], connections=[1, 4], repeat=[1, 2, 3], queue_depth=1)
    frame = (
        pd.DataFrame(rows).eval("iops = 1000 * connections + repeat").eval("p99_us = 9 + repeat")
    )
    frame["busy_cores"] = frame["lat_mean_us"] = frame["target"].map({"kernel": 4, "spdk": 2})
    frame.to_csv(path := tmp_path / "mine.csv", index=False)
    among = [*NOTEBOOKS[4:6], ROOT / "notebooks/compare.ipynb"]
    items = run_notebooks(monkeypatch, tmp_path, str(path), among=among)
    cells = {cell for item in items for row in item.get("grid", {}).get("rows", ()) for cell in row}
    assert {"better", "~"} <= cells
    assert "p99 (µs), at most" in next(tmp_path.glob("connections*.svg")).read_text()
    points = nvmelab.load(path).points
    tails = nvmelab.ratio(points, "p99_us", factor="target", base="kernel", new="spdk")
    assert tails["ratio_high"].tolist() == [pytest.approx(1.2, rel=0.1)] * 2
    assert nvmelab.size(points, at_most={"p99_us": 13})["met"].all()
    assert not nvmelab.size(points, at_most={"p99_us": 11})["met"].any()
