"""What the notebook of other factors draws, and the tour."""

import pytest

from nvmelab.present import style
from tests.analysis.made import NOTEBOOKS, dataset, grid, run_notebooks
from tests.present.legibility import faults

TOUR = [NOTEBOOKS[0].with_name("tour.ipynb")]


@pytest.fixture
def figures(monkeypatch):
    """Each figure that is rendered."""
    rendered, render = [], style.render

    def keep(figure, title, footer):
        rendered.append(figure)
        return render(figure, title, footer)

    monkeypatch.setattr(style, "render", keep)
    return rendered


def test_named_workloads_of_different_block_sizes_are_no_sweep(monkeypatch, tmp_path, figures):
    workloads = [
        {"case": "database_pages", "block_kib": 4, "engine": "sync", "iops": 3300},
        {"case": "metadata_churn", "block_kib": 1, "engine": "libaio", "iops": 99000},
        {"case": "virtual_machines", "block_kib": 64, "engine": "psync", "iops": 990},
    ]
    systems = grid(volume=["mirrored", "striped"], cache=["none", "writeback"], log=["a", "b"])
    data = dataset(system | workload for system in systems for workload in workloads)
    items = run_notebooks(monkeypatch, tmp_path, data, only="10-")
    drawn = {item["x"]: len(item["frame"]) for item in items if item["kind"] == "figure"}
    assert drawn == {"volume": 24, "cache": 24, "log": 24}
    assert [faults(figure) for figure in figures] == [[], [], []]


def test_a_sweep_is_drawn_through_every_point(monkeypatch, tmp_path, figures):
    iops = [200, 200, 150, 100, 80, 70, 65, 62]
    data = dataset({"streams": n, "iops": each} for n, each in enumerate(iops, start=1))
    run_notebooks(monkeypatch, tmp_path, data, only="10-")
    (figure,) = figures
    assert figure.axes[0].lines[0].get_ydata().tolist() == iops


@pytest.mark.parametrize(("factor", "stops"), [("target", False), ("drive", True)])
def test_the_tour_takes_a_path_from_the_folder_that_jupyterlab_shows(
    monkeypatch, tmp_path, factor, stops
):
    rows = [
        f"{target},{pattern},{depth},{1000 * depth}"
        for target in ("kernel", "spdk")
        for pattern in ("randread", "randwrite")
        for depth in (1, 8)
    ]
    (tmp_path / "mine.csv").write_text("\n".join(["target,pattern,queue_depth,iops", *rows]))
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    items = run_notebooks(monkeypatch, tmp_path, "mine.csv", among=TOUR, factor=factor)
    style.reset()
    assert [item["text"][:19] for item in items] == (["drive does not vary"] if stops else [])
