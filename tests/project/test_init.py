import shutil

from tests.project.checkout import ROOT

PLAN = "runners/plans/quick.toml"


def test_init_adds_what_is_missing_and_overwrites_nothing(cli, tmp_path):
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
    assert (folder / PLAN).read_bytes() == (ROOT / PLAN).read_bytes()
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_in_the_way_is_named_before_anything_is_copied(cli, tmp_path):
    (tmp_path / "runners").write_text("mine")
    done = cli("init", ".")
    assert done.returncode == 2
    assert "runners is not a folder" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["runners"]


def test_init_names_the_copies_that_are_unedited_and_out_of_date(cli, tmp_path):
    folder = tmp_path / "lab" / "notebooks"
    shutil.copytree(ROOT / "tests/legacy/notebooks", folder)
    edited, run = folder / "04-latency.ipynb", folder / "05-connections.ipynb"
    edited.write_text(edited.read_text().replace("# Latency", "# Our latency"))
    run.write_text(run.read_text().replace('"execution_count": 2', '"execution_count": 22'))
    (folder / "07-layouts.ipynb").write_text("no longer JSON")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    said = cli("init", "lab").stderr
    stale = {path.name for path in before if f"{path.name} is unedited and out of date" in said}
    assert stale == {path.name for path in before} - {edited.name, "07-layouts.ipynb"}
    assert before == {path: path.read_bytes() for path in before}
    run.unlink()
    assert run.name not in cli("init", "lab").stderr + cli("init", "lab").stderr
