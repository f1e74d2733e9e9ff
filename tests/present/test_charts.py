"""What `plot` and its kin draw."""

import re
from xml.etree import ElementTree

import pandas as pd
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
    assert [text.strip() for text in titles] == [f"{name}, Jobs {n}: 1,500 IOPS" for n in (1, 2)]


def test_a_matrix_has_a_cell_for_each_point():
    rows = grid(scheduler=list("abcde"), block_kib=[4, 8, 16])
    frame = points(row | {"iops": 100 + n} for n, row in enumerate(rows))
    (ax,) = nl.matrix(frame, x="scheduler", y="iops", hue="block_kib").axes
    assert [text.get_text() for text in ax.texts] == [str(100 + n) for n in range(15)]
    assert [tick.get_text() for tick in ax.get_yticklabels()] == list("abcde")


def test_panel_gives_axes_for_each_value_and_says_where_the_result_is_missing():
    rows = grid(jobs=[1, 2], target=["kernel", "spdk"], drive=["a", "b"], iops=5)
    frame = points([*rows, {"jobs": 1, "target": "spdk", "drive": "c"}])
    a, b, c = nl.plot(frame, x="jobs", y="iops", hue="target", panel="drive")
    style.reset()
    assert [ax.get_title()[-1] for ax in (a, b, c)] == ["a", "b", "c"]
    assert [len(ax.lines) for ax in (a, b, c)] == [2, 2, 0]
    assert [text.get_text() for text in c.texts] == ["IOPS: missing"]
    assert len(a.figure.legends[0].texts) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"panel": "jobs"}, "both x and panel"),
        ({"panel": "driev"}, "drive"),
        ({"panel": "drive"}, "would make 40 panels"),
        ({"panel": "drive", "ratios": "ratio"}, "neither ax nor ratios"),
    ],
)
def test_a_panel_that_cannot_be_drawn_says_why(options, cause):
    frame = points(grid(jobs=[1, 2], drive=[f"d{n}" for n in range(40)], iops=5))
    with pytest.raises(nl.InputError, match=cause):
        nl.plot(frame, x="jobs", y="iops", **options)


@pytest.mark.parametrize(
    ("lacking", "note"),
    [([0], "IOPS is missing at 1 of 4 points"), ([0, 1], "IOPS is missing for kernel target")],
)
def test_the_legend_says_which_points_of_a_curve_are_missing(lacking, note):
    rows = grid(target=["kernel", "spdk"], jobs=[1, 2])
    rows = [row if n in lacking else row | {"iops": 5} for n, row in enumerate(rows)]
    legend = plot(rows, x="jobs", y="iops", hue="target").get_legend()
    assert legend.texts[-1].get_text() == note


def test_a_bar_that_cannot_be_seen_is_given_in_words():
    rows = [{"drive": "a", "iops": 1e5}, {"drive": "b", "iops": 312}, {"drive": "c"}]
    frame = points(rows).assign(doubt=[None, "warning", None])
    ax = nl.plot(frame, x="drive", y="iops", ax=style.new_figure()[1][0])
    assert [text.get_text() for text in ax.texts] == ["312†", "missing"]


def test_long_names_get_lying_bars():
    rows = [{"drive": f"{n} drives in a mirrored volume", "iops": 10 * n} for n in range(1, 10)]
    ax = plot(rows, x="drive", y="iops")
    assert [bar.get_width() for bar in ax.patches] == [row["iops"] for row in rows]


def test_a_number_that_only_changes_with_a_named_case_makes_no_curve():
    cases = {"pages": 4, "churn": 1, "guests": 64}
    rows = [{"case": case, "block_kib": size, "iops": 9} for case, size in cases.items()]
    ax = plot(rows, x="block_kib", y="iops")
    assert not ax.lines and len(ax.patches) == 3
    assert re.fullmatch(r"1 KiB,\s.*churn", ax.get_xticklabels()[0].get_text())
    loads = [{"case": case, "jobs": jobs, "iops": 9} for case, jobs in cases.items()]
    assert len(plot(loads, x="jobs", y="iops").lines) == 1


def test_a_doubted_ratio_is_marked():
    rows = pd.DataFrame({"where": ["a", "b"], "ratio": [1.0, 2.0], "doubted_by": [None, "noisy"]})
    figure = nl.plot_ratios(rows.assign(verdict="better", verdict_low=1, verdict_high=3))
    assert [(text.get_text(), text.xy) for text in figure.axes[0].texts] == [("†", (2, 1))]
