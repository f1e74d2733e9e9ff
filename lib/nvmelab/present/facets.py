"""A figure of titled panels that share one legend."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nvmelab.analysis.selection import known, ordered, require, stacked
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import Key, groups
from nvmelab.model.words import heading
from nvmelab.present import axes, bars, charts, legends, lettering, style, theme
from nvmelab.present.series import Columns, Style, as_list, group_labels, plottable, styles_of


class Facet(NamedTuple):
    title: str
    rows: pd.DataFrame
    x: Columns
    y: str
    hue: Columns | None


def draw_facets(facets: Sequence[Facet]) -> Figure:
    """A panel for each facet, as `plot` draws it. A value of `hue` looks the same in all."""
    if not facets:
        raise InputError("The selection is empty, so there is nothing to plot.")
    figure, panels = style.new_panels(len(facets), _columns(facets))
    fill_panels(panels, facets)
    legends.one_legend(figure)
    return figure


def facets_by(
    points: pd.DataFrame, factors: list[str], xs: list[str], y: str, hues: list[str]
) -> list[Facet]:
    """A facet for each combination of the values of `factors`."""
    require(points, *factors)
    rows = ordered(plottable(points, xs, y, [*hues, *factors]), factors)
    parts = zip(group_labels(rows, factors), groups(rows, factors), strict=True)
    return [Facet(title, part, xs, y, hues) for title, part in parts]


def fill_panels(panels: Sequence[Axes], facets: Sequence[Facet]) -> None:
    for facet, ax in zip(facets, panels, strict=True):
        with theme.applied(ax.figure):
            ax.set_title(axes.literal(facet.title))
            xs, hues = as_list(facet.x), _hues(facet)
            if known(facet.rows, facet.y):
                rows = plottable(facet.rows, xs, facet.y, hues)
                charts.draw(ax, rows, xs, facet.y, hues, _shared(facet, facets))
            else:
                _say_missing(ax, facet)


def _hues(facet: Facet) -> list[str]:
    return [name for name in as_list(facet.hue) if name not in as_list(facet.x)]


def _has_bars(facet: Facet) -> bool:
    return not charts.is_curve(facet.rows, as_list(facet.x))


def _shared(facet: Facet, facets: Sequence[Facet]) -> charts.Shared:
    xs, hues = as_list(facet.x), _hues(facet)
    styles = _styles(facets, hues)
    if not _has_bars(facet):
        return charts.Shared(styles)
    alike = [other for other in facets if as_list(other.x) == xs]
    categories = bars.categories_of(stacked(other.rows for other in alike), xs)
    if hues or not any(_hues(other) == xs for other in facets):
        return charts.Shared(styles, categories)
    # Its categories are the series of other panels, and take their colours.
    colours = {key: each.look.color for key, each in _styles(facets, xs).items()}
    return charts.Shared(styles, categories, colours)


def _styles(facets: Sequence[Facet], hues: list[str]) -> dict[Key, Style]:
    """Over all the facets that have these series, be it as their hue or as their bars."""
    alike = (facet for facet in facets if hues in (_hues(facet), as_list(facet.x)))
    return styles_of(stacked(facet.rows for facet in alike), hues)


def _columns(facets: Sequence[Facet]) -> int:
    """Three, unless panels of lying bars would each need names of their own."""
    columns = style.even_columns(len(facets))
    if len({tuple(as_list(facet.x)) for facet in facets}) == 1:
        return columns
    for facet in filter(_has_bars, facets):
        categories = bars.categories_of(facet.rows, as_list(facet.x))
        if not bars.can_stand(categories, 1, theme.WIDTH_IN / columns):
            return min(columns, 2)
    return columns


def _say_missing(ax: Axes, facet: Facet) -> None:
    result = heading(facet.y, own_columns(facet.rows))
    text = lettering.wrap(axes.literal(f"{result}: missing"), 1.2)
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes, in_layout=False)
    ax.set(xticks=[], yticks=[])
