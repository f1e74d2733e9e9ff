"""Any result against any column of any frame. Nothing is averaged."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import overload

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nvmelab.analysis import naming
from nvmelab.analysis.curves import is_number
from nvmelab.analysis.selection import known, main_results, require
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import groups
from nvmelab.model.layers import LAYER_COLUMNS
from nvmelab.model.words import heading, short
from nvmelab.present import axes, fitting, legends, lines, style, theme
from nvmelab.present.facets import draw_facets, facets_by
from nvmelab.present.panel import DRAWN, Drawn, Shared, draw, is_curve
from nvmelab.present.series import Columns, Series, Style, as_list, plottable, styles_of


@overload
def plot(
    frame: pd.DataFrame,
    *,
    x: Columns,
    y: str,
    hue: Columns | None = None,
    ax: Axes | None = None,
    ratios: str = "",
) -> Axes: ...


@overload
def plot(
    frame: pd.DataFrame, *, x: Columns, y: str, hue: Columns | None = None, panel: Columns
) -> list[Axes]: ...


def plot(
    frame: pd.DataFrame,
    *,
    x: Columns,
    y: str,
    hue: Columns | None = None,
    panel: Columns | None = None,
    ax: Axes | None = None,
    ratios: str = "",
) -> Axes | list[Axes]:
    """`y` against `x`, with intervals: lines over a number, and bars over a category.

    `x` may be a result, and `x`, `hue` and `panel` may each be several factors. Rows that share all
    three are an `InputError`. With `panel` it gives a list of axes, one for each value. `ratios`
    names a column to write above the points, as "3.0×".

    >>> points = nvmelab.load("intel-23.01").points.query("experiment == 'connections'")
    >>> reads = points.query("pattern == 'randread'")
    >>> plot(reads, x="connections", y="iops_per_core", hue="target").get_ylabel()
    'IOPS per busy core'
    >>> len(plot(points, x="connections", y="iops", hue="target", panel="pattern"))
    3
    """
    xs = as_list(x)
    hues = [name for name in as_list(hue) if name not in xs]
    if panel is not None:
        if ax or ratios:
            raise InputError("panel makes a figure of its own, which takes neither ax nor ratios.")
        figure = draw_facets(facets_by(frame, as_list(panel), xs, y, hues), shown=True)
        fitting.fit(figure)
        return figure.axes
    rows = plottable(frame, xs, y, hues)
    if ax:
        _plot_on(ax, rows, xs, y, hues, ratios)
        return ax
    figure, (ax,) = style.new_figure(height_in=3.2, shown=True)
    _plot_on(ax, rows, xs, y, hues, ratios)
    if not legends.fits_inside(ax):
        legends.one_legend(figure)
    fitting.fit(figure)
    return ax


def _plot_on(
    ax: Axes, rows: pd.DataFrame, xs: list[str], y: str, hues: list[str], ratios: str
) -> None:
    # A user's own axes keep the user's settings.
    with theme.applied(ax.figure) if isinstance(ax, theme.ThemedAxes) else nullcontext():
        draw(ax, rows, xs, y, hues, Shared(styles_of(rows, hues)))
        if ratios in rows and is_curve(rows, xs):
            marked = rows[(rows[ratios] > 0) & rows[y].notna()]
            texts = [f"{each:.2f}×" for each in marked[ratios]]
            fitting.mark(ax, marked[xs[0]], marked[y], texts, [(0, 9), (0, -10), (0, 17)])
        entries = legends.entries([ax])
        is_lone_series = not hues and len(entries) < 2 and not legends.has_remark(ax)
        if ax is ax.figure.axes[0] and entries and not is_lone_series:
            ax.legend(entries.values(), entries.keys())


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
