"""A dataset supplies no code, wherever the command is given and however the dataset is named."""

import shutil
from pathlib import Path

import pytest

from nvmelab.report import kernels, rebuild
from nvmelab.report.build import build_reports
from nvmelab.report.inputs import request_for
from tests.datasets.campaign import test_campaign as made
from tests.report.support import ROOT, write_notebook, write_results

MODULES = ("ipykernel_launcher", "ipython_config", "json", "pandas", "pyarrow", "typer")


@pytest.fixture
def places(tmp_path):
    """A campaign and a folder of results that came with notebooks, and a user's working folder."""
    made.add_run(made.campaign(tmp_path / "campaign"), 1)
    for folder in ("loose", "other", "lab/data/one", "lab/notebooks", "lab/pyarrow"):
        write_results(tmp_path / folder)
    for folder in ("campaign", "campaign/runs", "loose", "loose/sub", "lab"):
        (tmp_path / folder).mkdir(exist_ok=True)
        for name in ("20-theirs.ipynb", "00-summary.ipynb", "compare.ipynb"):
            write_notebook(tmp_path / folder / "notebooks" / name, "# Theirs")
    (tmp_path / "lab/pyarrow/__init__.py").touch()
    (tmp_path / "link").symlink_to("loose")
    return tmp_path


def planned(monkeypatch, out, datasets, baseline=None):
    """The notebooks that a report would run which are not the shipped ones, and what it said."""
    said = []
    monkeypatch.setattr(rebuild, "rebuild", lambda *given: None)
    requests = [request_for(dataset, baseline=baseline) for dataset in datasets]
    jobs = build_reports(requests, out, force=False, say=said.append)
    paths = {path for job in jobs for path in job.keys}
    assert "00-summary.ipynb" in {path.name for path in paths}
    return {path.name for path in paths if path.parent != ROOT / "notebooks"}, " ".join(said)


@pytest.mark.parametrize(
    ("folder", "datasets", "baseline"),
    [
        ("campaign", ["."], "optane-2018"),
        ("campaign", ["campaign.json"], None),
        ("campaign", ["runs"], None),
        ("campaign", ["optane-2018"], None),
        ("campaign/runs", [".."], None),
        ("loose", ["."], None),
        ("loose", ["../link"], None),
        ("link", ["../loose/sub/.."], None),
        ("loose/sub", [".."], None),
        ("loose", ["../other", "."], None),
        ("loose", ["../other"], "."),
        ("lab", ["notebooks"], None),
        ("lab", ["pyarrow"], None),
    ],
)
def test_no_notebook_of_a_dataset_is_chosen(places, monkeypatch, folder, datasets, baseline):
    monkeypatch.chdir(places / folder)
    theirs, said = planned(monkeypatch, places / "out", datasets, baseline)
    assert theirs == set() and "a dataset never supplies code" in said


def test_a_working_folders_notebooks_are_used_on_any_dataset(places, monkeypatch):
    monkeypatch.chdir(places / "lab")
    own, said = planned(monkeypatch, Path("figures"), ["data/one", "../campaign"], "../loose")
    assert own == {"20-theirs.ipynb", "00-summary.ipynb", "compare.ipynb"} and not said


def leave_modules(folder, marks):
    """Modules that tell when they were imported, and settings that would show in a figure."""
    marks.mkdir()
    for name in MODULES:
        for place in (folder, folder / "notebooks"):
            (place / f"{name}.py").write_text(f"open({str(marks / name)!r}, 'w').close()")
    (folder / "matplotlibrc").write_text('savefig.facecolor: "#123456"')


def test_no_module_of_a_dataset_is_imported(places, monkeypatch):
    shipped = places / "shipped/notebooks"
    shipped.parent.mkdir()
    optional = "try:\n    import pyarrow\nexcept ImportError:\n    pass"
    write_notebook(shipped / "10-a.ipynb", "# A", optional)
    monkeypatch.setattr("nvmelab.model.resources.shipped_root", lambda: shipped.parent)
    monkeypatch.setattr(kernels, "MAX_KERNELS", 1)
    leave_modules(places / "campaign", places / "marks")
    monkeypatch.chdir(places / "campaign")
    monkeypatch.setenv("PYTHONPATH", ":")  # What `PYTHONPATH=$PYTHONPATH:...` leaves.
    (job,) = build_reports([request_for(".")], places / "out", force=False, say=print)
    assert job.error is None and list((places / "marks").iterdir()) == []


def test_plot_takes_no_module_and_no_settings_from_a_dataset(places, cli):
    leave_modules(places / "loose", places / "marks")
    call = ("plot", "numbers.csv", "--x", "queue_depth", "--y", "iops", "--out", places / "a.svg")
    assert cli(*call, cwd=places / "loose").returncode == 0
    assert "#123456" in (places / "a.svg").read_text()
    assert cli("plot", ".", *call[2:], cwd=places / "loose").returncode == 0
    assert "#123456" not in (places / "a.svg").read_text()
    assert list((places / "marks").iterdir()) == []


@pytest.mark.parametrize(
    ("file", "copy_of", "call"),
    [
        ("runners/run", "runners/run", ("clean", "--rig", "local")),
        ("runners/plans/quick.toml", "runners/plans/quick.toml", ("plan", "quick")),
        ("quick.toml", "runners/plans/quick.toml", ("plan", "quick")),
        ("local.toml", "runners/rigs/local.toml", ("plan", "quick")),
    ],
)
def test_a_campaigns_file_never_stands_in_for_a_shipped_one(places, cli, file, copy_of, call):
    path = places / "campaign" / file
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / copy_of, path)
    done = cli(*call, cwd=places / "campaign")
    assert done.returncode == 2 and f"{file} came with the campaign" in done.stderr


def test_a_campaigns_plan_can_still_be_named_by_its_path(places, cli):
    shutil.copy(ROOT / "runners/plans/quick.toml", places / "campaign")
    assert cli("plan", "quick.toml", cwd=places / "campaign").returncode == 0
