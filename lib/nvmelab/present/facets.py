"""A figure of titled panels that share one legend."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nvmelab.analysis.selection import known, ordered, stacked
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import Key, count, groups, keys
from nvmelab.model.words import heading, listed
from nvmelab.present import axes, bars, fitting, legends, lettering, panel, style, theme
from nvmelab.present.series import Columns, Style, as_list, group_labels, plottable, styles_of

MOST_PANELS = 36
_LEAST_HEIGHT_IN = 1.3


class Facet(NamedTuple):
    title: str
    rows: pd.DataFrame
    x: Columns
    y: str
    hue: Columns | None


def draw_facets(facets: Sequence[Facet], *, shown: bool = False) -> Figure:
    """A panel for each facet, as `plot` draws it. A value of `hue` looks the same in all."""
    if not facets:
        raise InputError("The selection is empty, so there is nothing to plot.")
    columns = style.even_columns(len(facets))
    lying = [_has_lying_bars(facet, theme.WIDTH_IN / columns) for facet in facets]
    height_in = None
    has_own_names = any(lying) and not _list_the_same(list(filter(_has_bars, facets)))
    if has_own_names:
        columns, height_in = 1, _LEAST_HEIGHT_IN
    elif any(lying) and not all(map(_has_bars, facets)):
        # Lying bars come first, so that they share their names and stretch few curves.
        facets = [facets[n] for n in sorted(range(len(facets)), key=lambda n: not lying[n])]
        columns = min(columns, 2)
    figure, panels = style.new_panels(len(facets), columns, height_in=height_in, shown=shown)
    fill_panels(panels, facets, lying=has_own_names)
    legends.one_legend(figure)
    return figure


def facets_by(
    points: pd.DataFrame, factors: list[str], xs: list[str], y: str, hues: list[str]
) -> list[Facet]:
    """A facet for each combination of the values of `factors`."""
    if twice := [name for name in factors if name in xs]:
        raise InputError(f"{listed(twice)} cannot be both x and panel.")
    rows = ordered(plottable(points, xs, y, [*hues, *factors]), factors)
    if (panels := count(rows, factors)) > MOST_PANELS:
        raise InputError(
            f"{listed(factors)} would make {panels} panels, and a figure holds {MOST_PANELS}. "
            "Select fewer values."
        )
    parts = zip(group_labels(rows, factors), groups(rows, factors), strict=True)
    return [Facet(title, part, xs, y, hues) for title, part in parts]


def fill_panels(panels: Sequence[Axes], facets: Sequence[Facet], *, lying: bool = False) -> None:
    """If any bars lie down, all do: the names beside them take width from the other panels too."""
    with theme.applied(panels[0].figure):
        shared = list(_shared(facets))
        panel_in = fitting.panel_width_in(panels[0])
        lying = lying or any(
            not bars.can_stand(each.categories, count(facet.rows, _hues(facet)), panel_in)
            for facet, each in zip(facets, shared, strict=True)
            if each.categories
        )
        for ax, facet, each in zip(panels, facets, shared, strict=True):
            ax.set_title(axes.literal(facet.title))
            xs, hues = as_list(facet.x), _hues(facet)
            if known(facet.rows, facet.y):
                rows = plottable(facet.rows, xs, facet.y, hues)
                panel.draw(ax, rows, xs, facet.y, hues, each._replace(lying=lying))
            else:
                _say_missing(ax, facet)


def _hues(facet: Facet) -> list[str]:
    return [name for name in as_list(facet.hue) if name not in as_list(facet.x)]


def _has_bars(facet: Facet) -> bool:
    return not panel.is_curve(facet.rows, as_list(facet.x))


def _shared(facets: Sequence[Facet]) -> Iterator[panel.Shared]:
    """For each facet, what it has in common with the others."""
    styles = {hues: _styles(facets, list(hues)) for hues in {tuple(_hues(f)) for f in facets}}
    has_bars = list(map(_has_bars, facets))
    with_bars = list(compress(facets, has_bars))
    of_all = _categories(with_bars) if with_bars and _list_the_same(with_bars) else None
    for facet, is_bars in zip(facets, has_bars, strict=True):
        shared = panel.Shared(styles[tuple(_hues(facet))])
        if is_bars:
            shared = shared._replace(categories=of_all or _categories([facet]))
        if is_bars and not _hues(facet) and _are_series(facet, facets):
            as_series = styles[tuple(as_list(facet.x))]
            shared = shared._replace(colours={key: s.look.color for key, s in as_series.items()})
        yield shared


def _categories(facets: Sequence[Facet]) -> bars.Categories:
    return bars.categories_of(stacked(facet.rows for facet in facets), as_list(facets[0].x))


def _values(facets: Iterable[Facet], factors: list[str]) -> set[Key]:
    return {key for facet in facets for key in keys(facet.rows, factors)}


def _list_the_same(facets: Sequence[Facet]) -> bool:
    """Whether these panels of bars all list all their categories: each has at least half."""
    xs = as_list(facets[0].x)
    if any(as_list(facet.x) != xs for facet in facets):
        return False
    total = len(_values(facets, xs))
    return all(2 * count(facet.rows, xs) >= total for facet in facets)


def _are_series(facet: Facet, facets: Sequence[Facet]) -> bool:
    """Whether some of its bars are series in other panels, whose colours they then take."""
    xs = as_list(facet.x)
    return bool(_values([facet], xs) & _values((f for f in facets if _hues(f) == xs), xs))


def _styles(facets: Sequence[Facet], hues: list[str]) -> dict[Key, Style]:
    """Over all the facets that have these series, be it as their hue or as their bars."""
    alike = [facet for facet in facets if _hues(facet) == hues]
    alike += [f for f in facets if as_list(f.x) == hues and _are_series(f, facets)]
    return styles_of(stacked(facet.rows for facet in alike), hues)


def _has_lying_bars(facet: Facet, panel_in: float) -> bool:
    return _has_bars(facet) and not bars.can_stand(_categories([facet]), 1, panel_in)


def _say_missing(ax: Axes, facet: Facet) -> None:
    result = heading(facet.y, own_columns(facet.rows))
    text = lettering.wrap(axes.literal(f"{result}: missing"), 1.2)
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes, in_layout=False)
    ax.set(xticks=[], yticks=[])
