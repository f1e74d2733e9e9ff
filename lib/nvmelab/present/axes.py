"""What all figures share: the scale of an axis, whiskers, marks of doubt, and the legend."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nvmelab.analysis.rates import with_traffic
from nvmelab.model.words import short, value_text
from nvmelab.present import style, theme
from nvmelab.present.ticks import log_margin

Direction = Literal["x", "y"]

WHISKERS = "95% confidence interval"
LEVEL = "where scaling stops"
BEHIND = "fell behind the load offered"
FEW_IOS = 10
THIN = f"under {FEW_IOS} I/Os beyond it"
DOUBT = "† has a warning or an error"
LOG_SPAN = 30  # Values that span more than this factor may get a logarithmic axis.

_REACH = 1.6  # An axis grows by at most this factor for a whisker. Two repeats give long ones.
_CEILING_REACH = 2  # A ceiling further above the data than this factor is not drawn.
_LEGEND_CHARACTERS = 130
_CHARACTERS_PER_INCH = 13


def literal(text: str) -> str:
    """A user's "$" is a dollar sign, and a legend must not hide a leading underscore."""
    text = text.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else text
    return f" {text}" if text.startswith("_") else text


def room(ax: Axes) -> float:
    """About how many characters fit along the panel."""
    figure: Any = ax.figure
    return float(ax.get_position().width * figure.get_figwidth() * _CHARACTERS_PER_INCH)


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
    texts = {tick: short(tick) if tick >= 1e5 else value_text(name, float(tick)) for tick in ticks}
    widest = max(map(len, texts.values()))
    kept = ticks[:1]
    for tick in ticks[1:]:
        if scale(tick) - scale(kept[-1]) >= width / room(ax) * (widest + 0.8):
            kept.append(tick)
    ax.set_xticks(kept, [texts[tick] for tick in kept])
    ax.set_xlim(*(2**limits if log else limits))


def percentile_axis(ax: Axes, percents: "pd.Series[float]") -> None:
    """Each further nine is an equal step."""
    steps = (lambda p: -np.log10(np.maximum(1 - p / 100, 1e-12)), lambda n: 100 - 100 * 10.0**-n)
    ax.set_xscale("function", functions=steps)
    ticks = [p for p in (50, 90, 99, 99.9, 99.99, 99.999) if percents.min() <= p <= percents.max()]
    ax.set_xticks(ticks, [f"p{percent:g}" for percent in ticks])
    ax.set_xlim(
        *steps[1](steps[0](percents.agg(["min", "max"]).to_numpy()) + np.array([-0.1, 0.1]))
    )


def name_ticks(ax: Axes, names: Sequence[str], shift: float = 0) -> None:
    """Categories along x: wrapped while that keeps them short, and else slanted."""
    at, width = np.arange(len(names)) + shift, max(4, int(room(ax) / len(names)))
    lines = [textwrap.wrap(name, width, break_long_words=False) or [""] for name in names]
    if all(len(name_lines) <= 3 and max(map(len, name_lines)) <= width + 1 for name_lines in lines):
        ax.set_xticks(at, [literal("\n".join(name_lines)) for name_lines in lines])
    else:
        slanted = [literal(wrapped(name, 24)) for name in names]
        ax.set_xticks(at, slanted, rotation=35, ha="right", rotation_mode="anchor")
    ax.grid(False, axis="x")


def whiskers(
    ax: Axes, along: Direction, at: Any, rows: pd.DataFrame, name: str, colour: str
) -> None:
    """Each row's interval, at its place on the other axis."""
    low, high = ends(rows, name)
    if (drawn := ~np.isnan(high)).any():
        spans = np.maximum(low[drawn], 1e-9), np.minimum(high[drawn], 1e15)
        lines = ax.hlines if along == "x" else ax.vlines
        lines(np.asarray(at)[drawn], *spans, color=colour, linewidth=1.1, label=WHISKERS, zorder=3)


def mark(ax: Axes, xs: Any, ys: Any, texts: Sequence[str], offset: tuple[int, int]) -> None:
    """A few characters beside each place."""
    for x, y, text in zip(xs, ys, texts, strict=True):
        if text and pd.notna(y):
            ax.annotate(text, (x, y), offset, textcoords="offset points", ha="center", fontsize=8)


def doubts(rows: pd.DataFrame) -> list[str]:
    """For each row, the mark of doubt or nothing."""
    if "doubt" not in rows:
        return [""] * len(rows)
    return ["†" if doubted else "" for doubted in rows["doubt"].notna()]


def link_ceiling(ax: Axes, rows: pd.DataFrame, result: str) -> None:
    """The line rate, if one holds for all the rows and they come near it."""
    if result not in ("iops", "bw_mibps") or not {"link_gbps", "read_pct", "block_kib"} <= {*rows}:
        return
    rows = rows[rows["link_gbps"] > 0]
    most = with_traffic(rows)["link_iops"] * (1 if result == "iops" else rows["block_kib"] / 1024)
    bottom, top = ax.get_ylim()
    if most.round().nunique() == 1 and (rate := float(most.max())) <= _CEILING_REACH * top:
        across = ax.get_yaxis_transform()
        ax.hlines(rate, 0, 1, transform=across, color=style.MUTED, linestyle="--", linewidth=1)
        text = f"{rows['link_gbps'].max():g} Gb/s line rate"
        at: dict[str, Any] = {"xycoords": across, "textcoords": "offset points"}
        ax.annotate(text, (0, rate), (4, 3), color=style.MUTED, fontsize=7.5, **at)
        ax.set_ylim(bottom, max(top, rate * (1.13 if bottom == 0 else 2)))


def legend_entries(panels: Sequence[Axes]) -> dict[str, Any]:
    """Each label once with its handle, and the keys to whiskers and marks last."""
    entries: dict[str, Any] = {}
    for ax in panels:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    entries |= {key: entries.pop(key) for key in (LEVEL, BEHIND, THIN) if key in entries}
    if entries.pop(WHISKERS, None):
        entries[WHISKERS] = Line2D([], [], color=theme.INK, marker="|", ls="", markersize=10)
    if any(text.get_text().endswith("†") for ax in panels for text in ax.texts):
        entries[DOUBT] = Line2D([], [], ls="")
    return entries


def one_legend(figure: Figure) -> None:
    """Replace the panels' legends with one below them. The figure grows to hold it."""
    for legend in filter(None, (ax.get_legend() for ax in figure.axes)):
        legend.remove()
    if figure.legends or not (entries := legend_entries(figure.axes)):
        return
    across = int(_LEGEND_CHARACTERS * figure.get_figwidth() / style.WIDTH_IN)
    labels = [wrapped(label, across - 12) for label in entries]
    columns = max(1, min(4, len(labels), across // (max(map(len, labels)) + 10)))
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.19 * -(-lines // columns))
    handles = list(entries.values())
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, handlelength=2.8)


def wrapped(text: str, characters: int) -> str:
    return textwrap.fill(text, characters, max_lines=3, placeholder=" …", drop_whitespace=True)
