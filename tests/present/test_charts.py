"""What `plot` and its kin draw."""

from xml.etree import ElementTree

import pytest
from matplotlib.colors import to_hex

import nvmelab as nl
from nvmelab.present import axes, legends, style
from tests.analysis.made import grid, points, repeated


def plot(rows, **columns):
    return nl.plot(points(rows), ax=style.new_figure()[1][0], **columns)


def test_a_number_gets_lines_with_units_and_intervals():
    rows = [{"block_kib": k} | repeated("bw_mibps", [9 * k, 10 * k, 11 * k]) for k in (8, 4)]
    ax = plot(rows, x="block_kib", y="bw_mibps")
    assert ax.lines[0].get_xydata().tolist() == [[4, 40], [8, 80]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Block size (KiB)", "Bandwidth (MiB/s)")
    whisker = ax.collections[0].get_segments()[0]
    assert whisker[:, 1] == pytest.approx([rows[1]["bw_mibps_low"], rows[1]["bw_mibps_high"]])
    assert ax.get_ylim()[0] == 0


def test_a_category_gets_bars_in_its_stacks_colour():
    ax = plot(
        [{"target": "spdk", "iops": 3}, {"target": "kernel", "iops": 2}], x="target", y="iops"
    )
    bars = [(bar.get_height(), to_hex(bar.get_facecolor())) for bar in ax.patches]
    assert bars == [(2, style.KERNEL), (3, style.SPDK)]


def test_latency_against_throughput_follows_the_load():
    rows = [{"queue_depth": d, "iops": i, "p99_us": d} for d, i in [(64, 90), (1, 10), (8, 90)]]
    assert plot(rows, x="iops", y="p99_us").lines[0].get_xdata().tolist() == [10, 90, 90]


def test_rows_that_share_a_place_are_refused_with_the_factor_that_parts_them():
    rows = grid(jobs=[1, 2], target=["kernel", "spdk"], governor=["a", "b"], iops=1)
    with pytest.raises(nl.InputError, match="They differ in governor"):
        plot(rows, x="jobs", y="iops", hue="target")


@pytest.mark.parametrize(
    ("rows", "y", "cause"),
    [
        ([], "iops", "selection is empty"),
        ([{"jobs": 1}], "iop", "iops"),
        ([{"jobs": 1}], "watts", "watts is missing"),
    ],
)
def test_what_cannot_be_drawn_says_why(rows, y, cause):
    with pytest.raises(nl.InputError, match=cause):
        plot(rows, x="jobs", y=y)


def test_colours_follow_the_values_and_seven_kernel_series_differ():
    rows = grid(jobs=[1, 2], initiator="kernel", build=[f"not-spdk-{n}" for n in range(7)], iops=1)
    lines = plot(rows, x="jobs", y="iops", hue="build").lines
    colours = [line.get_color() for line in lines]
    assert len(set(colours)) == len({line.get_marker() for line in lines}) == 7
    assert colours[0] == style.KERNEL and style.SPDK not in colours


def test_a_doubted_point_is_marked():
    frame = points(grid(jobs=[1, 2], iops=5)).assign(doubt=[None, "warning"])
    ax = nl.plot(frame, x="jobs", y="iops", ax=style.new_figure()[1][0])
    assert [(text.get_text(), text.xy) for text in ax.texts] == [("†", (2, 5))]
    assert axes.DOUBT in legends.entries([ax])


def test_each_point_has_its_values_for_the_pointer_and_a_users_text_stays_text():
    name = "_<b>$a$ & \\x"
    ax = plot(grid(jobs=[1, 2], own=[name], iops=1500), x="jobs", y="iops", hue="own")
    drawing = ElementTree.fromstring(style.render(ax.figure, "", "").svg)
    titles = [each.text for each in drawing.iter("{http://www.w3.org/2000/svg}title")]
    assert titles == [f"own={name}, Jobs {n}: 1,500 IOPS" for n in (1, 2)]


def test_a_matrix_has_a_cell_for_each_point():
    rows = grid(scheduler=list("abcde"), block_kib=[4, 8, 16])
    frame = points(row | {"iops": 100 + n} for n, row in enumerate(rows))
    (ax,) = nl.matrix(frame, x="scheduler", y="iops", hue="block_kib").axes
    assert [text.get_text() for text in ax.texts] == [str(100 + n) for n in range(15)]
    assert [tick.get_text() for tick in ax.get_yticklabels()] == list("abcde")
