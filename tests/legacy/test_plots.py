import pytest

from nvmelab.analysis import efficiency, latency, scaling, sweeps
from nvmelab.present import plots, theme
from nvmelab.present.plots import marks
from tests.analysis.made import grid, points, published, repeated


@pytest.fixture(scope="module")
def intel():
    return published("intel-23.01")


def line(ax, label):
    (found,) = (each for each in ax.lines if label in each.get_label())
    return found


def whiskers(ax):
    drawn = (each for each in ax.collections if each.get_label() == marks.WHISKERS)
    return [segment.tolist() for each in drawn for segment in each.get_segments()]


def jobs(*rows):
    (sweep,) = scaling.initiator_sweeps(points({"jobs": n} | row for n, row in enumerate(rows, 1)))
    return scaling.growth(sweep)


def test_figure_2_draws_table_6_with_its_link_and_its_stop(intel):
    sweep = scaling.growth(scaling.target_sweeps(intel.points)[0])
    rate, delay = plots.scaling(sweep).axes
    assert list(line(rate, "SPDK").get_xdata()) == [1, 2, 3, 4, 5, 6, 8, 10]
    assert line(rate, "SPDK").get_ydata()[0] == 1_599_000
    assert line(delay, "n = 3").get_ydata()[0] == 1680.8
    assert line(rate, "stops").get_xydata().tolist() == [[6, 10_425_700]]
    (ceiling,) = rate.texts
    assert (ceiling.get_text(), round(ceiling.xy[1])) == ("400 Gb/s line rate", 12_207_031)
    assert rate.get_ylim()[0] == 0 < ceiling.xy[1] < rate.get_ylim()[1]
    assert not whiskers(rate)


def test_figure_11_keeps_the_stacks_colours_and_labels_the_ratios(intel):
    sweep = scaling.connection_sweeps(intel.points)[0]
    ax = plots.per_core(
        efficiency.with_ratios(sweep, efficiency.per_core_ratios(intel.points))
    ).axes[1]
    assert (line(ax, "SPDK").get_color(), line(ax, "kernel").get_color()) == (
        theme.SPDK,
        theme.KERNEL,
    )
    assert [text.get_text() for text in ax.texts] == ["1.37×", "2.95×", "4.98×", "6.37×", "6.00×"]


def test_figure_8_has_bars_from_zero(intel):
    (ax,) = plots.side_by_side(latency.savings(latency.lightest(intel.points), "target")).axes
    assert [bar.get_width() for bar in ax.patches] == [12.29, 11.40, 12.04, 9.28, 7.58, 8.87]
    assert ax.get_xlim()[0] == 0


def test_each_nine_of_a_tail_is_an_equal_step(intel):
    (ax,) = plots.tails(latency.tails(intel)[0]).axes
    assert list(line(ax, "kernel pair").get_xdata()) == pytest.approx([2, 3, 4, 5])
    assert list(line(ax, "kernel pair").get_ydata()) == [16.1, 21.7, 27.7, 104.3]


def test_intervals_are_drawn_where_they_are_on_the_given_axes():
    first = repeated("iops", [99, 100, 101])
    _, (ax,) = theme.new_figure()
    assert plots.curves(jobs(first, {"iops": 120}), "iops", ax=ax) is ax
    assert whiskers(ax) == [[[1, first["iops_low"]], [1, first["iops_high"]]]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Jobs", "IOPS")


def test_a_very_wide_interval_is_marked_and_does_not_flatten_the_curve():
    ax = plots.curves(jobs(repeated("iops", [50, 150]), {"iops": 120}), "iops")
    assert ax.get_ylim()[1] < 240
    assert line(ax, marks.OFF_SCALE).get_xydata().tolist() == [[1, ax.get_ylim()[1]]]


def test_a_distant_ceiling_is_named_and_not_drawn():
    ax = plots.curves(jobs(*grid(iops=[100, 200], link_gbps=100)), "iops")
    assert ax.get_title("left") == "100 Gb/s line rate: 3.05M IOPS"
    assert ax.get_ylim()[1] < 300


def test_a_baseline_lies_under_the_curve_on_a_scale_that_shows_both(intel):
    own = scaling.target_sweeps(points(grid(target="spdk", target_cores=[1, 2], iops=900)))
    (sweep,) = sweeps.with_baseline(own, scaling.target_sweeps(intel.points))
    ax = plots.curves(sweep, "iops")
    under = line(ax, "baseline intel-23.01")
    assert under.get_ydata()[0] == 1_599_000
    assert under.get_zorder() < line(ax, "n = 1").get_zorder()
    assert ax.get_yscale() == "log"


def test_a_failed_point_is_named_and_has_no_bar():
    (sweep,) = sweeps.arrange(points([{"engine": "a", "iops": 7}, {"engine": "b", "repeats": 0}]))
    (ax,) = plots.point_bars(sweep).axes
    assert [label.get_text().split()[0] for label in ax.get_yticklabels()] == ["a", "b"]
    assert [(text.get_text(), text.get_position()[1]) for text in ax.texts] == [(" no result", 1)]


def test_awkward_labels_stay_in_the_legend_and_on_the_page():
    values = ["_hidden", "$\\broken{$", "two\nlines", "W" * 300, "W" * 301]
    (sweep,) = scaling.initiator_sweeps(points(grid(own=values, jobs=[1, 2], iops=5)))
    figure = plots.scaling(sweep)
    theme.render(figure, "Title", "Footer")
    (legend,) = figure.legends
    assert len({text.get_text() for text in legend.texts}) == len(values)
    box = legend.get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.width
    assert box.y1 <= figure.axes[0].get_tightbbox().y0


def test_a_line_rate_that_a_baseline_crosses_is_named_in_the_legend():
    own = jobs(*({"iops": iops, "link_gbps": 1} for iops in (20e3, 25e3)))
    (sweep,) = sweeps.with_baseline([own], [jobs({"iops": 30e3}, {"iops": 60e3})])
    figure = plots.scaling(sweep)
    assert not figure.axes[0].texts
    assert "1 Gb/s line rate" in [text.get_text() for text in figure.legends[0].texts]


def test_many_curves_of_one_stack_share_a_colour_in_pairs_at_most():
    colours = [look.color for look in theme.styles(f"kernel {n}" for n in range(6)).values()]
    assert colours[:2] == [theme.KERNEL] * 2 and len(set(colours)) == 3


@pytest.mark.parametrize(("first", "side"), [(400, "center"), (10, "left")])
def test_a_ratio_stands_beside_its_point_only_where_the_line_climbs_steeply(first, side):
    each = {"kernel": [1300, 1400, 1400], "spdk": [first, 500, 500]}
    rows = points(
        {"target": target, "connections": count, "iops": value, "iops_per_core": value}
        for target, values in each.items()
        for count, value in zip((1, 2, 8), values, strict=True)
    )
    (sweep,) = scaling.connection_sweeps(rows)
    figure = plots.per_core(efficiency.with_ratios(sweep, efficiency.per_core_ratios(rows)))
    assert [text.get_ha() for text in figure.axes[1].texts] == [side, "center", "center"]
