"""One panel of a figure: curves over a number, or bars over a category."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import pandas as pd
from matplotlib.axes import Axes

from nvmelab.analysis import naming
from nvmelab.analysis.curves import is_continuous
from nvmelab.analysis.selection import ordered
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import Key, groups, keys, values
from nvmelab.model.words import heading, listed
from nvmelab.present import axes, bars, legends, lines, style, ticks
from nvmelab.present.series import Series, Style, missing_note


class Shared(NamedTuple):
    """What the panels of a figure draw alike."""

    styles: dict[Key, Style]  # By the values of `hue`.
    categories: bars.Categories | None = None
    colours: dict[Key, str] | None = None  # Of bars, by category.
    lying: bool = False  # Bars lie down even if they could stand.


class Drawn(NamedTuple):
    x: str
    y: str
    rows: pd.DataFrame


DRAWN: "WeakKeyDictionary[Axes, Drawn]" = WeakKeyDictionary()  # What a `Page` indexes a panel as.


def is_curve(rows: pd.DataFrame, xs: list[str]) -> bool:
    return len(xs) == 1 and is_continuous(rows, xs[0])


def draw(
    ax: Axes, rows: pd.DataFrame, xs: list[str], y: str, hues: list[str], shared: Shared
) -> None:
    """One panel of `plottable` rows, without its legend."""
    rows = ordered(rows, [*hues, *xs])
    series = [Series(part, shared.styles[keys(part, hues)[0]]) for part in groups(rows, hues)]
    x_factors = naming.with_companions(rows, xs) if len(xs) == 1 else []
    x_label = axes.literal(listed([heading(name, own_columns(rows)) for name in x_factors]))
    along: axes.Direction = "y"
    if is_curve(rows, xs):
        lines.draw(ax, series, xs[0], y)
        lines.scale(ax, rows, xs[0], y)
        if note := missing_note(rows, y, hues):
            legends.add_key(ax, ": ".join(filter(None, [ax.get_title(), axes.literal(note)])))
    else:
        colours = shared.colours
        if not colours and len(shared.styles) == 1:
            colours = dict(zip(keys(rows, xs), style.stack_colours(rows), strict=True))
        categories = shared.categories or bars.categories_of(rows, xs)
        along = bars.draw(ax, series, categories, xs, y, colours, lying=shared.lying)
        axes.fit(ax, along, rows, y, may_log=False)
    axes.link_ceiling(ax, along, rows, y)
    if along == "y":
        ax.set(xlabel="" if xs == ["system"] else x_label, ylabel=axes.literal(_y_label(rows, y)))
    else:
        ax.set_xlabel(axes.literal(_y_label(rows, y)))
    ticks.make_plain(ax)
    ticks.allow_log_scales(ax)
    DRAWN[ax] = Drawn(";".join(xs), y, rows)


def _y_label(rows: pd.DataFrame, y: str) -> str:
    bounded = (values(rows, f"{y}_interval") == "bounds").any()
    label = heading(y, own_columns(rows))
    return f"{label}, at most" if bounded else label
