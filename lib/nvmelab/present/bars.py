"""Bars: a result for each category. They lie down where their names would not fit below them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nvmelab.analysis.selection import ordered
from nvmelab.model.factors import Key, keys
from nvmelab.model.words import short
from nvmelab.present import axes, fitting, legends, lettering, style, theme
from nvmelab.present.items import MARK
from nvmelab.present.series import Series, group_labels, hover_texts

BAR_IN = 0.14  # A bar is thick enough for a mark beside it.

_GROUP_SHARE = 0.8  # Of the room for a category, its bars take this much.
_AXIS_IN = 0.8  # What the y axis takes of a panel's width, at most.
_MOST_LINES = 3
_LEAST_SEEN_SHARE = 0.02  # Of the longest bar. A shorter one has its value written.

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
    *,
    lying: bool = False,
) -> axes.Direction:
    """Gives the axis of the result. `colours` go by category, in place of the series' own."""
    places = {key: place for place, key in enumerate(categories)}
    panel_in = fitting.panel_width_in(ax)
    stands = not lying and can_stand(categories, len(series), panel_in)
    along: axes.Direction = "y" if stands else "x"
    thickness = _GROUP_SHARE / len(series)
    longest = max(rows[y].max() for rows, _ in series if rows[y].notna().any())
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
        _mark(ax, along, middles, rows, y, longest)
    drawn = {key for rows, _ in series for key in keys(rows, xs)}
    gaps = [place for key, place in places.items() if key not in drawn]
    _write_at_base(ax, along, gaps, ["–"] * len(gaps))  # An empty place would read as zero.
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
    ax: Axes,
    along: axes.Direction,
    middles: list[float],
    rows: pd.DataFrame,
    y: str,
    longest: float,
) -> None:
    """A † at the end of a doubted bar, and words for a bar that cannot be seen."""
    amounts, places = rows[y].to_numpy(float, na_value=np.nan), np.array(middles)
    is_seen = np.abs(amounts) >= _LEAST_SEEN_SHARE * longest
    texts = [
        "missing" if np.isnan(amount) else short(amount) + mark
        for amount, mark in zip(amounts[~is_seen], axes.doubts(rows[~is_seen]), strict=True)
    ]
    _write_at_base(ax, along, list(places[~is_seen]), texts)
    if any(text.endswith(MARK) for text in texts):
        legends.add_key(ax, axes.DOUBT)
    at, ends, rows = places[is_seen], amounts[is_seen], rows[is_seen]
    if along == "y":
        axes.mark_doubts(ax, at, ends, rows, [(4, 6), (4, 4), (-4, 4), (0, -6)])
    else:
        axes.mark_doubts(ax, ends, at, rows, axes.AT_END)


def _write_at_base(ax: Axes, along: axes.Direction, places: list[Any], texts: list[str]) -> None:
    zeros = [0] * len(places)
    if along == "y":
        rotation = 90 if any(len(text) > 1 for text in texts) else 0
        fitting.mark(ax, places, zeros, texts, [(0, 4)], rotation=rotation, va="bottom")
    else:
        fitting.mark(ax, zeros, places, texts, [(5, 0)], ha="left")
