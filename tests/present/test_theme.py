"""Figures keep their look to themselves, and take a log scale."""

import io
import pickle
import subprocess
import sys

import matplotlib as mpl
import nbformat
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient

import nvmelab as nl
from nvmelab.present import style, theme

EVERY_FIGURE = """
import matplotlib as mpl, nvmelab as nl
mpl.use("agg")
before = dict(mpl.rcParams)
intel = nl.load("intel-23.01")
points = intel.points.query("experiment == 'latency'")
stacks = ["target", "initiator"]
nl.plot(points, x="pattern", y="iops", hue=stacks)
figure, _ = nl.panels(points)
nl.Page("mine", intel).figure("Title", figure, points)
nl.matrix(points, x="pattern", y="iops", hue=stacks)
nl.stack(points, parts=["lat_mean_us"], unit="us")
nl.plot_ratios(nl.compare(intel, intel, where="experiment=latency").query("metric == 'iops'"))
nl.Explorer("optane-2018")
changed = [key for key in before if mpl.rcParams[key] != before[key]]
assert not changed, changed
"""


@pytest.fixture(scope="module")
def reads():
    points = nl.load("intel-23.01").points
    return points.query("experiment == 'connections' and pattern == 'randread'")


@pytest.fixture(params=["pyplot", "panel", "the user's"])
def ax(request):
    yield {"panel": style.new_figure()[1][0], "the user's": Figure().subplots()}.get(request.param)
    style.reset()


def visible_ticks(axis):
    axis.figure.savefig(io.BytesIO())
    low, high = axis.get_view_interval()
    return [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]


def test_no_figure_changes_a_global_setting():
    done = subprocess.run([sys.executable, "-c", EVERY_FIGURE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("x", "along"), [("connections", "x"), ("connections", "y"), ("iops", "x"), ("target", "y")]
)
def test_a_log_scale_has_plain_ticks_and_is_filled_by_the_data(reads, ax, x, along):
    hue = "connections" if x == "target" else "target"
    ax = nl.plot(reads, x=x, y="iops_per_core", hue=hue, ax=ax)
    ax.set(**{f"{along}scale": "log"})
    axis, values = (ax.xaxis, reads[x]) if along == "x" else (ax.yaxis, reads["iops_per_core"])
    low, high = axis.get_view_interval()
    assert values.min() / 3 < low < values.min() and values.max() < high < 2 * values.max()
    texts = [label.get_text() for label in visible_ticks(axis)]
    assert len(texts) >= 3 and all(float(text.rstrip("kM")) > 0 for text in texts)


def test_log_ticks_follow_limits_that_are_set_later(reads, ax):
    ax = nl.plot(reads, x="connections", y="iops", hue="target", ax=ax)
    ax.set_yscale("log")
    ax.set_ylim(1e5, 1e8)
    assert [label.get_text() for label in visible_ticks(ax.yaxis)] == ["100k", "1M", "10M", "100M"]


def test_a_twin_axis_still_draws_its_mathtext():
    twin = style.new_figure()[1][0].twinx()
    twin.set(yscale="log", ylim=(1, 1e4))
    assert all(label.get_parse_math() for label in visible_ticks(twin.yaxis))


def test_what_is_added_or_saved_later_has_the_theme(reads):
    ax = nl.plot(reads, x="connections", y="iops", hue="target", ax=style.new_figure()[1][0])
    ax = pickle.loads(pickle.dumps(ax))
    assert ax.set_title("From $1 to $2").get_fontsize() == theme.SETTINGS["axes.titlesize"]
    assert not ax.legend().get_frame_on()
    ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert ">From $1 to $2</text>" in svg.getvalue()
    assert mpl.rcParams["svg.fonttype"] == "path"


def test_a_notebook_shows_our_figure_and_then_the_users():
    cells = [
        "import nvmelab as nl\npoints = nl.load('optane-2018').points\n"
        "ax = nl.plot(points, x='initiator', y='iops')",
        "from matplotlib import pyplot\nlines = pyplot.semilogy([1, 1000])",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook).execute()
    for cell in notebook.cells:
        assert sum("image/png" in output.get("data", {}) for output in cell.outputs) == 1
