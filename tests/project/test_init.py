import shutil

import nbformat
import pytest

from nvmelab.cli.init import init
from nvmelab.model import resources
from nvmelab.planning.spec.locating import locate
from nvmelab.planning.spec.plan_file import read_plan
from tests.project.checkout import ROOT

PLAN = "runners/plans/quick.toml"
NOTEBOOK = "notebooks/10-a.ipynb"


def write_plan(path, experiment):
    path.write_text(f'[[experiment]]\nname = "{experiment}"\n')


def write_notebook(path, code):
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), path)


def experiments(plan):
    return [experiment.name for experiment in read_plan(plan).experiments]


def replace_in(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """A release that was upgraded after `init` had filled the working folder."""
    shipped, lab = tmp_path / "shipped", tmp_path / "lab"
    for folder in ("notebooks", "runners/plans", "runners/rigs"):
        (shipped / folder).mkdir(parents=True)
    for module in ("model.resources", "cli.init"):
        monkeypatch.setattr(f"nvmelab.{module}.shipped_root", lambda: shipped)
    (shipped / "runners/plans/all.toml").write_text('include = ["quick"]\n')
    for release in ("old", "new"):
        write_plan(shipped / PLAN, release)
        write_notebook(shipped / NOTEBOOK, release)
        (shipped / "runners/rigs/local.toml").write_text(f"# {release}\n")
        if release == "old":
            init(lab)
    monkeypatch.chdir(lab)
    return shipped


@pytest.fixture
def lab(shipped):
    return shipped.with_name("lab")


def test_unedited_copies_hide_nothing(shipped, lab):
    replace_in(lab / PLAN, "\n", "\r\n")
    assert experiments("quick") == experiments("all") == ["new"]
    assert locate("rig", "local") == shipped / "runners/rigs/local.toml"
    assert resources.find_all("notebooks", "*.ipynb") == [shipped / NOTEBOOK]
    assert experiments(PLAN) == ["old"]


def test_running_and_saving_a_notebook_is_no_edit(shipped, lab):
    notebook = nbformat.read(lab / NOTEBOOK, as_version=4)
    notebook.metadata["language_info"] = {"name": "python", "version": "3.99"}
    output = nbformat.v4.new_output("stream", text="ran")
    notebook.cells[0].update(execution_count=7, outputs=[output], id="other")
    notebook.cells[0].metadata.update(scrolled=True, tags=[])
    notebook.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(notebook, lab / NOTEBOOK)
    assert resources.find(NOTEBOOK) == shipped / NOTEBOOK

    notebook.cells[0].metadata.tags = ["report"]
    nbformat.write(notebook, lab / NOTEBOOK)
    assert resources.find(NOTEBOOK) == lab / NOTEBOOK


def test_edited_copies_are_used_and_never_overwritten(lab, capsys):
    for name in (PLAN, NOTEBOOK):
        replace_in(lab / name, '"old"', '"mine"')
    init(lab)
    assert experiments("quick") == experiments("all") == ["mine"]
    assert resources.find_all("notebooks", "*.ipynb") == [lab / NOTEBOOK]
    assert '"mine"' in (lab / NOTEBOOK).read_text()
    assert f"Kept {lab / PLAN}" in capsys.readouterr().err


def test_an_edited_plan_includes_the_newer_shipped_one(lab):
    replace_in(lab / "runners/plans/all.toml", "include", "repeats = 2\ninclude")
    assert locate("plan", "all").parent == lab / "runners/plans"
    assert experiments("all") == ["new"]


def test_a_renamed_copy_is_the_users_and_a_withdrawn_notebook_is_not_run(shipped, lab):
    mine = shutil.copy(lab / NOTEBOOK, lab / "notebooks/20-mine.ipynb")
    (shipped / NOTEBOOK).unlink()
    assert resources.find_all("notebooks", "*.ipynb") == [mine]


def test_init_renews_unedited_copies_once(shipped, lab, capsys):
    init(lab)
    assert "Renewed 3 " in capsys.readouterr().err
    assert experiments(PLAN) == ["new"]
    assert nbformat.read(lab / NOTEBOOK, as_version=4).cells[0].source == "new"
    assert resources.find(NOTEBOOK) == shipped / NOTEBOOK
    init(lab)
    assert capsys.readouterr().err == "Copied 0 files.\n"


def test_init_adds_what_is_missing_and_overwrites_nothing_of_the_users(cli, tmp_path):
    folder = tmp_path / "new" / "my lab é"
    assert cli("init", folder).returncode == 0
    notebook = next(folder.glob("notebooks/*.ipynb"))
    notebook.write_text("mine")
    (folder / PLAN).unlink()
    link = next(folder.glob("runners/rigs/*.toml"))
    link.unlink()
    link.symlink_to(tmp_path / "elsewhere")

    done = cli("init", folder)
    assert done.returncode == 0
    assert "Copied 1 " in done.stderr
    assert notebook.read_text() == "mine"
    assert (folder / PLAN).read_bytes().endswith((ROOT / PLAN).read_bytes())
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_in_the_way_is_named_before_anything_is_copied(cli, tmp_path):
    (tmp_path / "runners").write_text("mine")
    done = cli("init", ".")
    assert done.returncode == 2
    assert "runners is not a folder" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["runners"]
