"""Bars: a result for each category. They lie down where their names would not fit below them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nvmelab.analysis.selection import ordered
from nvmelab.model.factors import Key, keys
from nvmelab.present import axes, fitting, lettering, style, theme
from nvmelab.present.series import Series, group_labels, hover_texts

BAR_IN = 0.14  # A bar is thick enough for a mark beside it.

_GROUP_SHARE = 0.8  # Of the room for a category, its bars take this much.
_AXIS_IN = 0.8  # What the y axis takes of a panel's width, at most.
_MOST_LINES = 3

Categories = dict[Key, str]


def categories_of(rows: pd.DataFrame, xs: list[str]) -> Categories:
    """The name of each category, by its values of `xs`."""
    rows = ordered(rows, xs)
    names = map(axes.literal, group_labels(rows, xs, bare=True))
    return dict(zip(dict.fromkeys(keys(rows, xs)), names, strict=True))


def can_stand(categories: Categories, per_category: int, panel_in: float) -> bool:
    room_in = _room_in(categories, panel_in)
    return _GROUP_SHARE * room_in >= per_category * BAR_IN and all(
        lettering.widest_word_in(name) <= room_in
        and lettering.wrap(name, room_in).count("\n") < _MOST_LINES
        for name in categories.values()
    )


def draw(
    ax: Axes,
    series: Sequence[Series],
    categories: Categories,
    xs: list[str],
    y: str,
    colours: dict[Key, str] | None = None,
) -> axes.Direction:
    """Gives the axis of the result. `colours` go by category, in place of the series' own."""
    places = {key: place for place, key in enumerate(categories)}
    panel_in = fitting.panel_width_in(ax)
    along: axes.Direction = "y" if can_stand(categories, len(series), panel_in) else "x"
    thickness = _GROUP_SHARE / len(series)
    for number, (rows, (label, look, hatch)) in enumerate(series):
        row_keys = keys(rows, xs)
        shift = (number - (len(series) - 1) / 2) * thickness
        middles = [places[key] + shift for key in row_keys]
        fill: dict[str, Any] = {"color": look.color, "hatch": hatch, "label": label}
        if colours:
            fill = {"color": [colours[key] for key in row_keys]}
        add_bars = ax.bar if along == "y" else ax.barh
        bars = add_bars(middles, rows[y].to_numpy(), thickness * 0.92, hatchcolor="white", **fill)
        texts = hover_texts(rows, [categories[key] for key in row_keys], label, y)
        style.HOVER.update({bar: [text] for bar, text in zip(bars, texts, strict=True)})
        axes.whiskers(ax, along, middles, rows, y, theme.INK)
        _mark(ax, along, middles, rows, y)
    if along == "y":
        names = [lettering.wrap(n, _room_in(categories, panel_in)) for n in categories.values()]
        ax.set_xticks(range(len(names)), names)
        ax.set_xlim(-0.5, len(names) - 0.5)
        ax.grid(False, axis="x")
    else:
        fitting.name_rows(ax, list(categories.values()), len(series) * BAR_IN / _GROUP_SHARE)
    return along


def _room_in(categories: Categories, panel_in: float) -> float:
    """For each name below a standing bar."""
    return (panel_in - _AXIS_IN) / len(categories) - 0.05


def _mark(
    ax: Axes, along: axes.Direction, middles: list[float], rows: pd.DataFrame, y: str
) -> None:
    """A † at the end of a doubted bar, and a word where there is none, lest it read as zero."""
    gaps = ["missing" if is_missing else "" for is_missing in rows[y].isna()]
    measured = rows[y].notna().to_numpy()
    at, rows, zeros = np.array(middles)[measured], rows[measured], np.zeros(len(rows))
    if along == "y":
        axes.mark_doubts(ax, at, rows[y], rows, [(4, 6), (-4, 6), (0, -6)])
        fitting.mark(ax, middles, zeros, gaps, [(0, 3)], rotation=90, va="bottom")
    else:
        axes.mark_doubts(ax, rows[y], at, rows, axes.AT_END)
        fitting.mark(ax, zeros, middles, gaps, [(3, 0)], ha="left")
