"""Any result against any column of any frame. Nothing is averaged."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nvmelab.analysis import naming
from nvmelab.analysis.curves import is_number
from nvmelab.analysis.selection import known, main_results, ordered, require
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import Key, groups, keys, values
from nvmelab.model.layers import LAYER_COLUMNS
from nvmelab.model.words import heading, listed, short
from nvmelab.present import axes, bars, fitting, legends, lines, style, theme, ticks
from nvmelab.present.series import (
    Columns,
    Series,
    Style,
    as_list,
    missing_note,
    plottable,
    styles_of,
)


class Shared(NamedTuple):
    """What the panels of a figure draw alike."""

    styles: dict[Key, Style]  # By the values of `hue`.
    categories: bars.Categories | None = None
    colours: dict[Key, str] | None = None  # Of bars, by category.


class Drawn(NamedTuple):
    x: str
    y: str
    rows: pd.DataFrame


DRAWN: "WeakKeyDictionary[Axes, Drawn]" = WeakKeyDictionary()  # What a `Page` indexes a panel as.


def plot(
    frame: pd.DataFrame,
    *,
    x: Columns,
    y: str,
    hue: Columns | None = None,
    ax: Axes | None = None,
    ratios: str = "",
) -> Axes:
    """`y` against `x`, with intervals: lines over a number, and bars over a category.

    `x` may be a result, and `x` and `hue` may each be several factors. Rows that share both are an
    `InputError`. `ratios` names a column to write above the points, as "3.0×".

    >>> points = nvmelab.load("intel-23.01").points
    >>> reads = points.query("experiment == 'connections' and pattern == 'randread'")
    >>> plot(reads, x="connections", y="iops_per_core", hue="target").get_ylabel()
    'IOPS per busy core'
    """
    xs = as_list(x)
    hues = [name for name in as_list(hue) if name not in xs]
    rows = plottable(frame, xs, y, hues)
    is_new = ax is None
    ax = ax or style.new_axes()
    # A user's own axes keep the user's settings.
    with theme.applied(ax.figure) if isinstance(ax, theme.ThemedAxes) else nullcontext():
        draw(ax, rows, xs, y, hues, Shared(styles_of(rows, hues)))
        if ratios in rows and is_curve(rows, xs):
            marked = rows[(rows[ratios] > 0) & rows[y].notna()]
            texts = [f"{each:.2f}×" for each in marked[ratios]]
            fitting.mark(ax, marked[xs[0]], marked[y], texts, [(0, 9), (0, -10), (0, 17)])
        entries = legends.entries([ax])
        fewest_entries = 1 if hues or missing_note(rows, y) else 2  # A lone series needs none.
        if ax is ax.figure.axes[0] and len(entries) >= fewest_entries:
            ax.legend(entries.values(), entries.keys())
    if is_new and isinstance(ax.figure, Figure):
        if not legends.fits_inside(ax):
            legends.one_legend(ax.figure)
        fitting.fit(ax.figure)
    return ax


def is_curve(rows: pd.DataFrame, xs: list[str]) -> bool:
    return len(xs) == 1 and is_number(rows, xs[0])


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
        if note := missing_note(rows, y):
            legends.add_key(ax, axes.literal(note))
    else:
        colours = shared.colours
        if not colours and len(shared.styles) == 1:
            colours = dict(zip(keys(rows, xs), style.stack_colours(rows), strict=True))
        along = bars.draw(
            ax, series, shared.categories or bars.categories_of(rows, xs), xs, y, colours
        )
        axes.fit(ax, along, rows, y, may_log=False)
    axes.link_ceiling(ax, along, rows, y)
    if along == "y":
        ax.set(xlabel="" if xs == ["system"] else x_label, ylabel=axes.literal(_y_label(rows, y)))
    else:
        ax.set_xlabel(axes.literal(_y_label(rows, y)))
    ticks.make_plain(ax)
    ticks.allow_log_scales(ax)
    DRAWN[ax] = Drawn(";".join(xs), y, rows)


def panels(
    frame: pd.DataFrame, results: Sequence[str] | None = None
) -> tuple[Figure, dict[str, Axes]]:
    """A figure as wide as the page, with a panel for each of the `results` that the rows know.

    By default they are throughput, latency and CPU. A sweep of block size leads with bandwidth.

    >>> list(panels(nvmelab.load("optane-2018").points, ["iops", "watts", "lat_mean_us"])[1])
    ['iops', 'lat_mean_us']
    """
    shown = drawable(frame, results)
    figure, all_axes = style.new_panels(len(shown), style.even_columns(len(shown)))
    return figure, dict(zip(shown, all_axes, strict=True))


@theme.applied()
def stack(frame: pd.DataFrame, *, parts: Sequence[str], unit: str) -> Figure:
    """A lying bar for each row, made of the columns `parts`.

    >>> points = nvmelab.load("optane-2018").points
    >>> stack(points, parts=["slat_mean_us", "clat_mean_us"], unit="µs").axes[0].get_xlabel()
    'µs'
    """
    require(frame, *parts)
    factors = naming.apart(frame)
    figure, (ax,) = style.new_figure(height_in=0.7)
    left = np.zeros(len(frame))
    fixed = {each.name: style.LAYER_COLOURS[layer] for layer, each in LAYER_COLUMNS.items()}
    for name, usual in zip(parts, style.OTHERS * 2, strict=False):
        widths = frame[name].astype(float).fillna(0).to_numpy()
        if widths.any():
            label, colour = heading(name, own_columns(frame)).split(" (")[0], fixed.get(name, usual)
            drawn = ax.barh(range(len(frame)), widths, 0.65, left, color=colour, label=label)
            style.HOVER.update({bar: [f"{label}: {short(bar.get_width())}"] for bar in drawn})
        left = left + widths
    axes.mark_doubts(ax, left, range(len(frame)), frame, axes.AT_END)
    fitting.name_rows(ax, [axes.literal(label) for label in naming.labels(frame, factors)], 0.24)
    ax.set(xlabel=unit, xlim=(0, left.max() * 1.06 or 1))
    DRAWN[ax] = Drawn(";".join(factors), ";".join(parts), frame)
    return figure


@theme.applied()
def underlay(ax: Axes, baseline: pd.DataFrame) -> None:
    """A baseline's curves in grey, under what `plot` drew."""
    x, y, rows = DRAWN[ax]
    if x in baseline and y in baseline and is_number(rows, x) and baseline[y].notna().any():
        parts, series = groups(baseline, ["curve"]), []
        for part, look in zip(parts, style.looks(parts), strict=True):
            name = f"baseline {naming.shared(part, ['dataset'])}, {part['curve'].iloc[0]}"
            label = axes.literal(name.rstrip(", "))
            series.append(Series(part, Style(label, look._replace(color=style.FAINT))))
        lines.draw(ax, series, x, y)
        # On a linear scale, a much larger baseline would flatten the user's curves.
        lines.scale(ax, pd.concat([rows, baseline]), x, y, may_log=True)


def drawable(frame: pd.DataFrame, results: Sequence[str] | None) -> list[str]:
    require(frame, *results or ())
    shown = known(frame, *results or main_results(frame))
    about = naming.common(frame, ["axis", "best_of"])
    if "best_of" in about:  # The best rows differ in their depth, so their latency makes no curve.
        shown = [name for name in shown if not name.endswith("_us")] or shown
    if about.get("axis") == "block_kib":
        shown.sort(key=lambda name: name != "bw_mibps")
    return (
        shown or [name for name in main_results(frame) if frame[name].notna().any()][:1] or ["iops"]
    )


def _y_label(rows: pd.DataFrame, y: str) -> str:
    bounded = (values(rows, f"{y}_interval") == "bounds").any()
    label = heading(y, own_columns(rows))
    return f"{label}, at most" if bounded else label
