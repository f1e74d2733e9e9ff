"""What all figures share: the scale of an axis, whiskers, and marks of doubt."""

from itertools import pairwise
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nvmelab.analysis.rates import with_traffic
from nvmelab.model.columns import DOUBT_COLUMNS
from nvmelab.model.words import short, value_text
from nvmelab.present import fitting, legends, style, theme
from nvmelab.present.items import MARK
from nvmelab.present.ticks import keep_apart, log_margin

Direction = Literal["x", "y"]

WHISKERS = "95% confidence interval"
DOUBT = f"{MARK} has a warning or an error"
LOG_SPAN = 30  # Values that span more than this factor may get a logarithmic axis.
AROUND = ((6, 5), (-6, 5), (6, -5), (-6, -5))  # Where a † may stand, in points from its own.
AT_END = ((6, 0), (-6, 0))

_REACH = 1.6  # An axis grows by at most this factor for a whisker. Two repeats give long ones.
_CEILING_REACH = 2  # A ceiling further above the data than this factor is not drawn.


def literal(text: str) -> str:
    """A user's "$" is a dollar sign, and a legend must not hide a leading underscore."""
    text = text.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else text
    return f" {text}" if text.startswith("_") else text


def ends(rows: pd.DataFrame, result: str) -> tuple[Any, Any]:
    """The ends of the intervals over repeats. Rounding is too small to draw."""
    if f"{result}_interval" not in rows:
        return np.full(len(rows), np.nan), np.full(len(rows), np.nan)
    drawn = rows[f"{result}_interval"].isin(["ci95"]).to_numpy()
    low, high = (rows[f"{result}_{end}"].to_numpy(float) for end in ("low", "high"))
    return np.where(drawn, low, np.nan), np.where(drawn, high, np.nan)


def fit(ax: Axes, along: Direction, rows: pd.DataFrame, result: str, *, may_log: bool) -> None:
    """Start at zero, or use a logarithmic scale, and leave room for whiskers of a sane length."""
    values = rows[result].dropna().to_numpy(float)
    if not len(values) or values.min() < 0 or not 0 < values.max() < np.inf:
        return
    low, high = ends(rows, result)
    least = values[values > 0].min()
    top = min(np.nanmax([values.max(), *high]), values.max() * _REACH)
    is_log = getattr(ax, f"get_{along}scale")() == "log"
    if is_log or (may_log and values.max() > LOG_SPAN * least):
        bottom = max(np.nanmin([least, *low]), least / _REACH)
        margin = log_margin(bottom, top)
        ax.set(**{f"{along}scale": "log", f"{along}lim": (bottom / margin, top * margin)})
    else:
        ax.set(**{f"{along}lim": (0, top * 1.12)})


def count_axis(ax: Axes, name: str, counts: "pd.Series[float]") -> None:
    """Ticks at the values that were tried, as far as they fit, evenly spaced where those double."""
    ticks = sorted(counts.dropna().unique())
    doubling = len(ticks) > 3 and all(later >= 2 * tick for tick, later in pairwise(ticks))
    log = ticks[0] > 0 and (doubling or ticks[-1] > LOG_SPAN * ticks[0])
    scale = np.log2 if log else float
    first, last = scale(ticks[0]), scale(ticks[-1])
    width = last - first or 1
    limits = np.array([first - 0.07 * width, last + 0.07 * width])
    if log:
        ax.set_xscale("log", base=2)
        powers = [tick for tick in ticks if np.log2(tick).is_integer()]
        ticks = powers if len(powers) > 3 else ticks
    texts = [short(tick) if tick >= 1e5 else value_text(name, float(tick)) for tick in ticks]
    ax.set_xticks(ticks, texts)
    keep_apart(ax.xaxis)
    ax.set_xlim(*(2**limits if log else limits))


def percentile_axis(ax: Axes, percents: "pd.Series[float]") -> None:
    """Each further nine is an equal step."""
    steps = (lambda p: -np.log10(np.maximum(1 - p / 100, 1e-12)), lambda n: 100 - 100 * 10.0**-n)
    ax.set_xscale("function", functions=steps)
    ticks = [p for p in (50, 90, 99, 99.9, 99.99, 99.999) if percents.min() <= p <= percents.max()]
    ax.set_xticks(ticks, [f"p{percent:g}" for percent in ticks])
    keep_apart(ax.xaxis)
    ax.set_xlim(
        *steps[1](steps[0](percents.agg(["min", "max"]).to_numpy()) + np.array([-0.1, 0.1]))
    )


def whiskers(
    ax: Axes, along: Direction, at: Any, rows: pd.DataFrame, name: str, colour: str
) -> None:
    """Each row's interval, at its place on the other axis."""
    low, high = ends(rows, name)
    if (drawn := ~np.isnan(high)).any():
        spans = np.maximum(low[drawn], 1e-9), np.minimum(high[drawn], 1e15)
        lines = ax.hlines if along == "x" else ax.vlines
        lines(np.asarray(at)[drawn], *spans, color=colour, linewidth=1.1, zorder=3)
        legends.add_key(ax, WHISKERS, color=theme.INK, marker="|", markersize=10)


def mark_doubts(ax: Axes, xs: Any, ys: Any, rows: pd.DataFrame, offsets: fitting.Offsets) -> None:
    if any(marks := doubts(rows)):
        fitting.mark(ax, xs, ys, marks, offsets)
        legends.add_key(ax, DOUBT)


def doubts(rows: pd.DataFrame) -> list[str]:
    """For each row, the mark of doubt or nothing."""
    is_doubted = rows.filter(list(DOUBT_COLUMNS)).notna().any(axis="columns")
    return [MARK if each else "" for each in is_doubted]


def link_ceiling(ax: Axes, along: Direction, rows: pd.DataFrame, result: str) -> None:
    """The line rate, if one holds for all the rows and they come near it."""
    if result not in ("iops", "bw_mibps") or not {"link_gbps", "read_pct", "block_kib"} <= {*rows}:
        return
    rows = rows[rows["link_gbps"] > 0]
    most = with_traffic(rows)["link_iops"] * (1 if result == "iops" else rows["block_kib"] / 1024)
    bottom, top = ax.get_xlim() if along == "x" else ax.get_ylim()
    if most.round().nunique() == 1 and (rate := float(most.max())) <= _CEILING_REACH * top:
        look: dict[str, Any] = {"color": style.MUTED, "linestyle": "--", "linewidth": 1}
        if along == "x":
            ax.vlines(rate, 0, 1, transform=ax.get_xaxis_transform(), **look)
        else:
            ax.hlines(rate, 0, 1, transform=ax.get_yaxis_transform(), **look)
        legends.add_key(ax, f"{rows['link_gbps'].max():g} Gb/s line rate", **look)
        ax.set(**{f"{along}lim": (bottom, max(top, rate * (1.05 if bottom == 0 else 1.5)))})
