"""What is rebuilt, what is refused, and what survives a failure."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from html import unescape
from pathlib import Path

import nbformat
import pytest

from nvmelab.model.errors import InputError
from nvmelab.report import folders, inputs
from nvmelab.report.notebooks import NotebookError
from tests.report.support import ROOT, read_rows, snapshot, write_notebook, write_results

TABLE = 'page.table("Rates", points, columns=["queue_depth", "iops"])'
FIGURE = """figure, panels = nl.panels(points, ["iops"])
ax = panels["iops"]
ax.plot(points["queue_depth"], points["iops"], label=page.data.name)
ax.legend()
page.figure(page.data.name, figure, points, columns=["dataset", "iops"], label=["Figure 1", "F 2"])
page.headline(page.data.name)"""
LOG = 'with open("ran.log", "a") as log: log.write("{} " + page.data.name + "\\n")'


def ran(tmp_path):
    """Which notebooks ran on which datasets since this was last asked."""
    log = tmp_path / "ran.log"
    lines = sorted(log.read_text().splitlines()) if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


def test_a_change_rebuilds_just_what_it_touches(tmp_path, build):
    one, two = write_results(tmp_path / "one"), write_results(tmp_path / "two")
    (tmp_path / "helper.py").write_text("")
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A", TABLE, LOG.format("a"))
    write_notebook(
        tmp_path / "notebooks/11-b.ipynb", "# B", TABLE, LOG.format("b"), "import helper"
    )
    build(one, two)
    assert ran(tmp_path) == ["a one", "a two", "b one", "b two"]
    (one / "numbers.csv").touch()
    build(one, two)
    assert ran(tmp_path) == []

    write_results(one, iops=2000)
    (tmp_path / "helper.py").write_text("changed = True")
    (tmp_path / "figures/two/mine.txt").write_text("a note of the user's")
    build(one, two)
    assert ran(tmp_path) == ["a one", "b one", "b two"]
    assert read_rows(tmp_path / "figures/one/a-rates.csv")[0]["iops"] == "2000"
    assert (tmp_path / "figures/two/mine.txt").read_text() == "a note of the user's"

    write_notebook(tmp_path / "notebooks/11-b.ipynb", "# B", LOG.format("b"), 'page.skip("No.")')
    (tmp_path / "figures/one/a-rates.csv").unlink()
    build(one, two)
    assert ran(tmp_path) == ["a one", "b one", "b two"]
    assert not (tmp_path / "figures/two/b-rates.csv").exists()
    assert "<strong>B.</strong> No." in (tmp_path / "figures/two/report.html").read_text()

    partly_rebuilt = snapshot(tmp_path / "figures")
    build(one, two, force=True)
    assert len(ran(tmp_path)) == 4
    assert snapshot(tmp_path / "figures") == partly_rebuilt


@pytest.mark.parametrize(
    ("changed", "notebooks", "layout"),
    [
        ("stats/histogram.py", {"01-setup", "02-target-scaling"}, True),
        ("report/templates/report.typ", set(), True),
        ("py.typed", set(), False),
    ],
)
def test_a_change_to_the_library_touches_its_users(
    tmp_path, monkeypatch, changed, notebooks, layout
):
    library = tmp_path / "nvmelab"
    shutil.copytree(ROOT / "lib/nvmelab", library, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(inputs, "_LIBRARY", library)
    paths = [ROOT / "notebooks" / f"{name}.ipynb" for name in ("01-setup", "02-target-scaling")]
    before = inputs.Code()
    digests, layout_digest = {p: before.notebook_digest(p) for p in paths}, before.layout_digest
    with (library / changed).open("a") as file:
        file.write("\n\n")
    after = inputs.Code()
    assert {p.stem for p in paths if after.notebook_digest(p) != digests[p]} == notebooks
    assert (after.layout_digest != layout_digest) == layout


def test_the_question_reaches_a_notebook_and_its_refusal_is_plain(tmp_path, build):
    asking = """if "size" in by: raise nl.InputError("There is no factor 'size'.")
page.headline(f"By {by} against {base!r}.")"""
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A", asking)
    data = write_results(tmp_path / "one")
    for by, base in [(["target"], "4"), (["target"], "old"), (["target", "fs"], "old")]:
        (job,) = build(data, by=by, base=base)
        assert f"By {by} against {base!r}." in unescape((job.folder / "report.html").read_text())
    (job,) = build(data, by=["size"])
    assert isinstance(job.error, InputError) and str(job.error) == "There is no factor 'size'."


def test_a_notebook_inherits_nothing_from_the_one_before(tmp_path, build):
    meddling = """import os, matplotlib, pandas
left = 1
points["iops"] = 0
matplotlib.rcParams["lines.linestyle"] = ":"
pandas.set_option("display.precision", 1)
os.chdir("notebooks")"""
    checking = """import os, matplotlib, pandas
assert "left" not in globals() and points["iops"].max() == 5000 and os.path.isdir("notebooks")
assert matplotlib.rcParams["lines.linestyle"] == "-"
assert pandas.get_option("display.precision") > 1"""
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A", meddling)
    write_notebook(tmp_path / "notebooks/11-b.ipynb", "# B", checking)
    (job,) = build(write_results(tmp_path / "one"))
    assert job.error is None


def test_a_notebook_may_end_early_and_keeps_no_older_output(tmp_path, build):
    path = tmp_path / "notebooks/10-a.ipynb"
    ending = 'page.skip("No.")\nraise type("SystemExit", (Exception,), {})'
    write_notebook(path, "# A", ending, LOG.format("a"))
    notebook = nbformat.read(path, 4)
    notebook.cells[-1].update(
        execution_count=7, outputs=[nbformat.v4.new_output("stream", text="7")]
    )
    nbformat.write(notebook, path)
    write_notebook(tmp_path / "notebooks/11-b.ipynb", "# B", TABLE, LOG.format("b"))
    (job,) = build(write_results(tmp_path / "one"))
    assert job.error is None and ran(tmp_path) == ["b one"]
    *_, ended, after = nbformat.read(job.folder / path.name, 4).cells
    assert [output.output_type for output in ended.outputs] == ["display_data"]
    assert (after.execution_count, after.outputs) == (None, [])
    assert "<strong>A.</strong> No." in (job.folder / "report.html").read_text()


def test_the_manuals_notebook_gives_a_section(tmp_path, build):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reports.md").read_text(), re.S)
    write_notebook(tmp_path / "notebooks/20-bandwidth.ipynb", "# Bandwidth", "where = ''", example)
    (tmp_path / "one.csv").write_text("queue_depth,iops,bw_mibps\n1,5120,20\n8,25600,100\n")
    (job,) = build("one.csv")
    assert job.error is None
    assert "Bandwidth peaks at 100 MiB/s." in (job.folder / "report.html").read_text()
    figure = read_rows(job.folder / "index.csv")[0]
    assert (figure["x"], figure["y"]) == ("queue_depth", "bw_mibps")


def test_every_point_of_a_large_dataset_is_in_the_table_of_all_points(tmp_path, build):
    rows = [f"drive {n // 50},{n % 50 + 1},{1000 + n}" for n in range(3000)]
    (tmp_path / "large.csv").write_text("\n".join(["drive,queue_depth,iops", *rows]))
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A")
    (job,) = build("large.csv")
    assert len(read_rows(job.folder / "points.csv")) == 3000
    assert (job.folder / "report.html").read_text().count("<tr><td") == 3000


def test_no_process_of_a_report_on_many_long_names_takes_a_third_of_1_gb(tmp_path):
    rows = (
        f"drive-{number * 7919:x}-{'of-a-long-name' * 2},{9000 + number}" for number in range(600)
    )
    (tmp_path / "many.csv").write_text("\n".join(["drive,iops", *rows]))
    # A child's peak starts from its parent's size, so a small process must be the parent.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, "-m", "nvmelab", "report", "many.csv"]
    peak_kib = int(subprocess.check_output(command, cwd=tmp_path).split()[-1])
    assert peak_kib * 1024 < 1e9 / 3
    (figure,) = (tmp_path / "figures/many").glob("factors-*.svg")
    assert "first 40 of 600 rows" in figure.read_text()
    assert len(read_rows(figure.with_suffix(".csv"))) == 600


def test_a_notebook_is_the_users_own_once_its_cells_differ(tmp_path):
    copy = Path(shutil.copy(ROOT / "notebooks/04-latency.ipynb", tmp_path))
    assert not inputs.is_own(copy)
    assert inputs.is_own(Path(shutil.copy(copy, tmp_path / "20-mine.ipynb")))
    write_notebook(copy, "# Latency")
    assert inputs.is_own(copy)


def test_failures_leave_the_earlier_report_whole_and_spare_the_others(tmp_path, build):
    sets = [write_results(tmp_path / name) for name in ("raises", "dies", "good")]
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A", TABLE)
    build(*sets)
    earlier = snapshot(tmp_path / "figures/raises"), snapshot(tmp_path / "figures/dies")
    fault = 'import os\nif "raises" in dataset: 1 / 0\nif "dies" in dataset[-4:]: os._exit(1)'
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# New", TABLE, fault)
    (tmp_path / "empty").mkdir()
    raises, dies, good, empty = build("raises", "dies", "good", "empty")
    assert isinstance(raises.error, NotebookError)
    assert "10-a.ipynb failed with ZeroDivisionError" in str(raises.error)
    assert "1 / 0" in str(raises.error)
    assert "10-a.ipynb: its kernel died: exit status 1." in str(dies.error)
    assert isinstance(empty.error, InputError) and not empty.folder.exists()
    assert (snapshot(raises.folder), snapshot(dies.folder)) == earlier
    assert good.error is None and "New" in (good.folder / "report.html").read_text()


def test_an_error_without_a_message_still_names_its_cause(tmp_path, build):
    faults = {
        "memory": ("bytearray(1 << 60)", "failed with MemoryError: out of memory"),
        "silent": ("import queue; queue.Queue().get_nowait()", "raised in Queue.get ("),
        "killed": ("import os; os.kill(os.getpid(), 9)", "killed, as Linux does when memory"),
    }
    cells = [f"if dataset == {name!r}: {code}" for name, (code, _) in faults.items()]
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A", *cells)
    jobs = build(*(write_results(tmp_path / name).name for name in faults))
    for job, (_, cause) in zip(jobs, faults.values(), strict=True):
        assert cause in str(job.error)


def test_bad_input_that_a_notebook_meets_is_refused_as_by_any_command(tmp_path):
    write_results(tmp_path / "lab")
    scorecard, report = (
        subprocess.run(
            [sys.executable, "-m", "nvmelab", command, "lab", "--by", "colour"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        for command in ("scorecard", "report")
    )
    assert scorecard.returncode == report.returncode == 2
    assert "colour" in scorecard.stderr and report.stderr.endswith(scorecard.stderr)
    assert not (tmp_path / "figures/lab").exists()


def test_a_users_text_stays_text_and_their_folder_is_untouched(tmp_path, build):
    name = '=<b>$x^$ #panic("no") {{ 7*7 }} {a} é 日本'
    data = write_results(tmp_path / "it's $(here) {b}")
    (data / "dataset.toml").write_text(f"name = {json.dumps(name)}\ncaveats = [{json.dumps(name)}]")
    before = snapshot(data)
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A\n\nSome *prose* <i>", FIGURE)
    (job,) = build(data, out="out {c}")
    assert job.error is None and snapshot(data) == before

    for page in (job.folder / "report.html", job.folder.parent / "index.html"):
        assert "<b>" not in page.read_text() and "=&lt;b&gt;$x^$ #panic(" in page.read_text()
    assert "Some <em>prose</em> &lt;i&gt;" in (job.folder / "report.html").read_text()
    index = read_rows(job.folder / "index.csv")
    assert [row["label"] for row in index] == ["Figure 1", "F 2", ""]
    assert index[0]["title"] == read_rows(job.folder / index[2]["file"])[0]["dataset"] == f"'{name}"
    assert "=&lt;b&gt;$x^$" in (job.folder / index[0]["file"]).read_text()
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", job.folder / "report.pdf", "-"], text=True)
        assert '=<b>$x^$ #panic("no") {{ 7*7 }} {a} é' in text


def test_only_a_report_of_the_same_source_is_replaced(tmp_path, build):
    write_notebook(tmp_path / "notebooks/10-a.ipynb", "# A", TABLE)
    first, second = write_results(tmp_path / "a/run"), write_results(tmp_path / "b/run")
    (tmp_path / "figures/notes").mkdir(parents=True)
    (tmp_path / "figures/notes/mine.txt").write_text("mine")
    (tmp_path / "figures/index.html").write_text("mine")
    build(first)
    assert (tmp_path / "figures/index.html").read_text() == "mine"
    before = snapshot(tmp_path)
    for datasets, out, cause in [
        ([second], "figures", "another dataset of the same name"),
        ([first, second], "other", "both named 'run'"),
        ([tmp_path / "figures/notes"], "figures", "never written to"),
        ([first], first / "figures", "never written to"),
        ([first], tmp_path / "a", "never written to"),
        ([first], tmp_path / "b", "did not make it"),
    ]:
        with pytest.raises(InputError, match=cause):
            build(*datasets, out=out, force=True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["..", ".", "../up", "/etc", "a\nb", "é" * 300])
def test_no_name_leads_out_of_the_output_folder(tmp_path, name):
    folder = folders.folder_for(name, tmp_path)
    folder.mkdir()
    assert folder.resolve().parent == tmp_path and not folder.name.startswith(".")


def test_a_report_that_was_set_aside_when_the_command_died_comes_back(tmp_path):
    write_results(tmp_path / ".nvmelab-staging/replaced/one")
    with folders.locked(tmp_path, print):
        assert list(snapshot(tmp_path)) == ["one/numbers.csv"]


def test_a_users_notebook_is_picked_up_and_an_interrupt_loses_nothing(tmp_path, cli):
    write_results(tmp_path / "one")
    wait = """import os, pathlib, time
if os.path.exists("hang"):
    pathlib.Path("pid.tmp").write_text(str(os.getpid()))
    os.rename("pid.tmp", "pid")
    time.sleep(3600)"""
    write_notebook(tmp_path / "notebooks/10-mine.ipynb", "# My question", TABLE, wait)
    done = cli("report", "one")
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [
        f"figures/{name}" for name in ("one/report.html", "one/report.pdf", "index.html")
    ]
    assert "skipped 02-target-scaling.ipynb" in done.stderr
    page = (tmp_path / "figures/one/report.html").read_text()
    assert page.rindex("My question") < page.rindex("Validity") < page.rindex("Set-up")

    earlier, report = snapshot(tmp_path / "figures"), snapshot(tmp_path / "figures/one")
    (tmp_path / "hang").touch()
    write_notebook(tmp_path / "notebooks/10-mine.ipynb", "# Changed", TABLE, wait)
    for ending in (signal.SIGKILL, signal.SIGTERM):
        command = [sys.executable, "-m", "nvmelab", "report", "one"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            while not (tmp_path / "pid").exists():
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(ending)
            assert "Traceback" not in process.communicate()[1]
        assert_ends(int((tmp_path / "pid").read_text()))
        (tmp_path / "pid").unlink()
        assert snapshot(tmp_path / "figures/one") == report
    assert snapshot(tmp_path / "figures") == earlier


def assert_ends(pid):
    deadline = time.monotonic() + 120
    while True:
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z"):
                return
        except OSError:
            return
        assert time.monotonic() < deadline, "the kernel outlived its report"
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["intel-2301"], "Did you mean 'intel-23.01'?"),
        (["intel-23.01", "--baseline", "no/such"], "no/such"),
        (["--names", "{a}.json"], "need a DATASET"),
        (["."], "never written to"),
    ],
)
def test_a_bad_call_is_refused_and_writes_nothing(tmp_path, cli, arguments, cause):
    done = cli("report", *arguments)
    assert done.returncode == 2 and cause in done.stderr
    assert list(tmp_path.iterdir()) == []
