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
