"""A second report loses no edit, and misses no change to what it is made from."""

import os
import py_compile
import shutil

import pytest

import nvmelab as nl
from nvmelab.formats import files
from nvmelab.report import inputs
from tests.datasets.campaign import test_campaign as made
from tests.report.support import read_rows, snapshot, write_notebook, write_results

TABLE = 'page.table("Rates", points, columns=["queue_depth", "iops"])'
WRITE = """import pathlib
path = pathlib.Path(out, {!r})
path.parent.mkdir(exist_ok=True)
path.write_text({})"""


def append(path, text="\n\n"):
    with path.open("a") as file:
        file.write(text)
    return path.read_bytes()


def edit_in_place(path, old, new):
    """Keeps the file's size, inode and time of modification."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(path.read_bytes().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_what_the_user_changed_in_a_report_is_moved_aside_and_nothing_else_is(tmp_path, build):
    data, folder = write_results(tmp_path / "one"), tmp_path / "figures/one"
    notebook = tmp_path / "notebooks/10-a.ipynb"
    first = [WRITE.format(name, "'ours'") for name in ("gone.txt", "stale.txt", "more/a.txt")]
    write_notebook(notebook, "# A", TABLE, *first)
    build(data)
    names = ("report.html", "report.pdf", "10-a.ipynb", "stale.txt", "more/a.txt", "new.txt")
    edits = {name: append(folder / name) for name in names}
    index = append(folder.parent / "index.html")

    write_results(data, iops=2000)
    write_notebook(notebook, "# A", TABLE, WRITE.format("new.txt", "'ours'"))
    (job,) = build(data)
    assert job.error is None and read_rows(folder / "a-rates.csv")[0]["iops"] == "2000"
    assert snapshot(folder / "edited-1") == edits
    assert snapshot(folder.parent / "edited-1") == {"index.html": index}
    assert not (folder / "gone.txt").exists() and (folder / "new.txt").read_text() == "ours"

    again = append(folder / "report.html", "more")
    write_results(data, iops=3000)
    build(data, force=True)
    assert snapshot(folder / "edited-1") == edits
    assert snapshot(folder / "edited-2") == {"report.html": again}
    assert not (folder.parent / "edited-2").exists()

    # Without the record, as in a clone, only what would come out the same is known to be no loss.
    (folder / ".build.json").unlink()
    table = append(folder / "a-rates.csv")
    build(data)
    assert snapshot(folder / "edited-1") == edits | {"a-rates.csv": table}


def test_a_notebook_run_alone_keeps_the_edits_in_its_folder(tmp_path, capsys):
    out, saved = tmp_path / "tables", tmp_path / "tables/mine-rates.csv"

    def run(iops):
        page = nl.Page("mine", write_results(tmp_path / "one", iops), out=out)
        page.table("Rates", page.points, columns=["iops"])
        assert read_rows(saved)[0]["iops"] == str(iops)

    run(1000)
    edited = append(saved, "a note")
    run(2000)
    assert snapshot(out / "edited-1") == {saved.name: edited}
    assert "edited-1" in capsys.readouterr().out
    try:
        os.setxattr(out, "user.test", b"")
    except OSError:
        pytest.skip("this filesystem has no extended attributes")
    run(3000)
    assert not (out / "edited-2").exists()


@pytest.mark.parametrize("named", ["folder", "file", "folder, with a file too large to read"])
def test_an_edit_that_keeps_a_large_files_size_and_time_is_seen(tmp_path, monkeypatch, named):
    path = write_results(tmp_path / "one") / "numbers.csv"
    append(path, "\n" * (5 << 20))
    if "too large" in named:
        monkeypatch.setattr(files, "MAX_FILE_BYTES", 1 << 20)
    request = inputs.request_for(str(path if named == "file" else path.parent))
    before = inputs.data_digest(request)
    assert inputs.data_digest(request) == before
    edit_in_place(path, b"1000", b"2000")
    assert inputs.data_digest(request) != before


@pytest.mark.parametrize("named", ["", "campaign.json"])
@pytest.mark.parametrize("linked", ["runs", "runs/p", "runs/p/1-1", "runs/p/1-1/t"])
def test_every_file_that_a_campaign_is_read_from_is_watched(tmp_path, named, linked):
    data = tmp_path / "data"
    made.add_run(made.campaign(data), 1)
    (data / linked).symlink_to(shutil.move(data / linked, tmp_path / "elsewhere"))
    (data / "runs/p/1-1/circle").symlink_to(data)
    request = inputs.request_for(str(data / named))
    before = inputs.data_digest(request)
    edit_in_place(data / "runs/p/1-1/t/power.tsv", b"\t200\t", b"\t300\t")
    assert list(nl.load(data / named).points.watts) == [300]
    assert inputs.data_digest(request) != before


def test_a_module_edited_with_its_size_and_time_kept_is_compiled_again(tmp_path, build):
    data, module = write_results(tmp_path / "one"), tmp_path / "helper.py"
    module.write_text("word = 'old'")
    py_compile.compile(module)
    edit_in_place(module, b"old", b"new")
    cells = "import helper", WRITE.format("word.txt", "helper.word")
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A", *cells)
    (job,) = build(data)
    assert (job.folder / "word.txt").read_text() == "new"
