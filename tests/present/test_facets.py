"""Panels that share a legend."""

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
