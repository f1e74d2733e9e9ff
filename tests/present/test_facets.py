"""Panels that share a legend."""

from matplotlib.colors import to_hex

from nvmelab.present.facets import Facet, draw_facets
from tests.analysis.made import grid, points


def systems(names, **factors):
    frame = points(grid(drive=list(names), iops=100, bw_mibps=5, **factors))
    return frame.assign(system=frame["drive"])


def test_a_system_looks_the_same_in_every_panel_and_is_named_once():
    figure = draw_facets(
        [
            Facet("reads", systems("ab", jobs=[1, 2]), "jobs", "iops", "system"),
            Facet("writes", systems("bc", jobs=[1, 2]), "jobs", "bw_mibps", "system"),
        ]
    )
    (a, b), (b_again, c) = (
        [(line.get_color(), line.get_marker()) for line in ax.lines] for ax in figure.axes
    )
    assert b == b_again and len({a, b, c}) == 3
    assert [text.get_text() for text in figure.legends[0].texts] == ["a", "b", "c"]
    assert [ax.get_title() for ax in figure.axes] == ["reads", "writes"]


def bars_of(*groups):
    facets = [Facet("", systems(group), "system", "iops", None) for group in groups]
    return draw_facets(facets).axes


def test_panels_of_the_same_systems_list_them_all_and_mark_a_gap():
    first, second = bars_of("abc", "ac")
    assert [label.get_text() for label in second.get_xticklabels()] == ["a", "b", "c"]
    assert [(text.get_text(), text.xy[0]) for text in second.texts] == [("–", 1)]
    assert not first.texts


def test_panels_of_other_systems_list_only_their_own():
    ticks = [[label.get_text() for label in ax.get_xticklabels()] for ax in bars_of("abc", "de")]
    assert ticks == [["a", "b", "c"], ["d", "e"]]


def test_a_systems_bar_has_the_colour_of_its_curve():
    curves, bars = draw_facets(
        [
            Facet("reads", systems("ab", jobs=[1, 2]), "jobs", "iops", "system"),
            Facet("writes", systems("b"), "system", "iops", None),
        ]
    ).axes
    assert to_hex(bars.patches[0].get_facecolor()) == curves.lines[1].get_color()
