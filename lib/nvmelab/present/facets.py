"""A figure of titled panels that share one legend."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from nvmelab.analysis.selection import stacked
from nvmelab.model.errors import InputError
from nvmelab.present import axes, charts, style, theme


class Facet(NamedTuple):
    title: str
    rows: pd.DataFrame
    x: str
    y: str
    hue: str | None


@theme.applied()
def draw_facets(facets: Sequence[Facet]) -> Figure:
    """A panel for each facet, as `plot` draws it. A value of `hue` looks the same in all."""
    if not facets:
        raise InputError("The selection is empty, so there is nothing to plot.")
    columns = 2 if len(facets) == 4 else min(3, len(facets))
    figure, panels = style.new_figure(columns, -(-len(facets) // columns), height_in=2.4)
    for facet, ax in zip(facets, panels, strict=False):
        hues = [facet.hue] if facet.hue and facet.hue != facet.x else []
        all_rows = stacked(other.rows for other in facets if other.hue == facet.hue)
        styles = charts.series_styles(all_rows, hues)
        charts.draw(ax, facet.rows, [facet.x], facet.y, hues, styles=styles)
        ax.set_title(axes.literal(axes.wrapped(facet.title, int(axes.room(ax)))))
    for spare in panels[len(facets) :]:
        spare.remove()
    axes.one_legend(figure)
    return figure
