"""Curves: a result over a number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nvmelab.analysis.conditions import fell_behind
from nvmelab.model.columns import results_among
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import Design, values
from nvmelab.model.words import heading, short
from nvmelab.present import axes, fitting, legends, style, theme
from nvmelab.present.series import Series, hover_texts

LEVEL = "where scaling stops"
BEHIND = "fell behind the load offered"
FEW_IOS = 10
THIN = f"under {FEW_IOS} I/Os beyond it"

_MOST_MARKERS = 40


def draw(ax: Axes, series: Sequence[Series], x: str, y: str) -> None:
    against_result = x in results_among(series[0].rows.columns)
    # Earlier markers are larger, so that they show around those drawn over them.
    sizes = np.linspace(6, 3.5, len(series)) if len(series) > 2 else (5.5, 4.5)
    for (rows, (label, look, _)), size in zip(series, sizes, strict=False):
        path = Design(rows).independent if against_result else [x]
        rows = rows.dropna(subset=[x, y]).sort_values(path or [x], kind="stable")
        if rows.empty:
            continue
        line_style: dict[str, Any] = look._asdict()
        if len(path) > 1:  # Points that differ in several factors lie on no one curve.
            line_style["linestyle"] = ""
        elif len(rows) > _MOST_MARKERS:
            line_style |= {"marker": "", "linewidth": 1}
        (line,) = ax.plot(
            rows[x].to_numpy(), rows[y].to_numpy(), label=label, ms=size, **line_style
        )
        digits = 3 if against_result else 9  # A factor's value is exact.
        at = [f"{heading(x, own_columns(rows))} {short(each, digits)}" for each in rows[x]]
        style.HOVER[line] = hover_texts(rows, at, label, y)
        axes.whiskers(ax, "y", rows[x], rows, y, look.color)
        if against_result:
            axes.whiskers(ax, "x", rows[y], rows, x, look.color)
        axes.mark_doubts(ax, rows[x], rows[y], rows, axes.AROUND)
        if y == "iops":
            _ring(ax, rows.loc[values(rows, "levels_off").eq(True), [x, y]], LEVEL, "o")
        _ring(ax, rows.loc[fell_behind(rows).eq(True), [x, y]], BEHIND, "s")
        _ring(ax, rows.loc[values(rows, "ios_beyond") < FEW_IOS, [x, y]], THIN, "X")


def scale(ax: Axes, rows: pd.DataFrame, x: str, y: str, *, may_log: bool = False) -> None:
    axes.fit(ax, "y", rows, y, may_log=may_log or y.endswith("_us"))
    if x in results_among(rows.columns) or x in ("second", "offered_iops"):
        axes.fit(ax, "x", rows, x, may_log=may_log)
        if ax.get_xscale() == "linear":
            most_ticks = max(3, int(fitting.panel_width_in(ax) / 0.7))
            ax.xaxis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
    elif x == "percentile":
        axes.percentile_axis(ax, rows[x])
    else:
        axes.count_axis(ax, x, values(rows, x))


def _ring(ax: Axes, places: pd.DataFrame, meaning: str, marker: str) -> None:
    """An outline around each point, whose x and y are the two columns of `places`."""
    if len(places):
        xs, ys = places.to_numpy().T
        ax.scatter(xs, ys, 110, "none", marker=marker, edgecolors=theme.INK)
        legends.add_key(ax, meaning, marker=marker, ms=9, color=theme.INK, markerfacecolor="none")
