"""What all figures share: whiskers, the limits of an axis, and the legend."""

import textwrap
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...present import theme

Direction = Literal["x", "y"]

WHISKERS = "95% confidence interval"
OFF_SCALE = "interval runs off the scale"
LOG_SPAN = 30  # Values that span more than this factor get a logarithmic axis.

_REACH = 1.6  # An axis grows by at most this factor for a whisker. Two repeats give long ones.
_LEGEND_CHARACTERS = 130
_LEGEND_LINE_IN = 0.19


def panel(ax: Axes | None) -> Axes:
    return ax or theme.new_figure()[1][0]


def ends(rows: pd.DataFrame, result: str) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """The ends of the intervals over repeats. Rounding is too small to draw."""
    drawn = rows.get(f"{result}_interval", pd.Series(index=rows.index)) == "ci95"
    low, high = (rows.get(f"{result}_{end}", rows[result]).where(drawn) for end in ("low", "high"))
    return low.astype(float), high.astype(float)


def fit(ax: Axes, along: Direction, rows: pd.DataFrame, result: str, *, log: bool = False) -> None:
    """Start at zero, or use a logarithmic scale, and leave room for whiskers of a sane length."""
    values = rows[result][rows[result] > 0]
    if values.empty:
        return
    low, high = ends(rows, result)
    top = min(np.nanmax([values.max(), high.max()]), values.max() * _REACH)
    bottom = max(np.nanmin([values.min(), low.min()]), values.min() / _REACH)
    margin = max(top / bottom, 2) ** 0.07
    limits = (bottom / margin, top * margin) if log else (0, top * 1.1)
    if log:  # Setting a scale, even the same one, undoes the choice of ticks.
        ax.set(**{f"{along}scale": "log"})
    ax.set(**{f"{along}lim": limits})


def spans_widely(values: "pd.Series[float]") -> bool:
    positive = values[values > 0]
    return bool(positive.max() > LOG_SPAN * positive.min())


def whiskers(
    ax: Axes, along: Direction, places: Any, rows: pd.DataFrame, result: str, colour: str
) -> None:
    """Each row's interval, at its place on the other axis. Call it once the limits are set."""
    low, high = ends(rows, result)
    start, end = sorted(ax.get_xlim() if along == "x" else ax.get_ylim())
    at = pd.Series(np.asarray(places, dtype=float), rows.index)
    drawn = high.notna() & at.notna()
    if not drawn.any():
        return
    lines = ax.hlines if along == "x" else ax.vlines
    spans = (low[drawn].clip(lower=start), high[drawn].clip(upper=end))
    lines(at[drawn], *spans, color=colour, linewidth=1.1, label=WHISKERS, zorder=3)
    for beyond, edge, arrows in ((high > end, end, ">^"), (low < start, start, "<v")):
        if (beyond & drawn).any():
            across = at[beyond & drawn]
            xy = (np.full(len(across), edge), across)[:: 1 if along == "x" else -1]
            look: dict[str, Any] = {"color": colour, "markersize": 4, "clip_on": False}
            ax.plot(*xy, arrows[along == "y"], label=OFF_SCALE, **look)


def legend(figure: Figure) -> Figure:
    """One legend below all panels, with each entry once. The figure grows to hold it."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    for label, marker in ((WHISKERS, "|"), (OFF_SCALE, "^")):
        if entries.pop(label, None):
            size = 10 if marker == "|" else 4
            entries[label] = Line2D([], [], color=theme.INK, marker=marker, ls="", markersize=size)
    if not entries:
        return figure
    labels = [wrapped(label.strip(), _LEGEND_CHARACTERS - 15) for label in entries]
    columns = max(1, min(4, len(labels), _LEGEND_CHARACTERS // (max(map(_width, labels)) + 10)))
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + _LEGEND_LINE_IN * -(-lines // columns))
    figure.legend(
        list(entries.values()), labels, loc="outside lower center", ncols=columns, handlelength=2.8
    )
    return figure


def wrapped(text: str, characters: int) -> str:
    """On up to four lines, each about as wide as that many ordinary characters."""
    fitting = characters * len(text) // _width(text) if text else characters
    return textwrap.fill(text, fitting, max_lines=4, placeholder=" …")


def _width(text: str) -> int:
    """In ordinary characters. The widest letters, and those of other scripts, count as two."""
    return len(text) + sum(letter in "MWm@%" or ord(letter) > 0xFF for letter in text)


def entry(name: str, repeats: str = "") -> str:
    """A legend's entry. Matplotlib hides one that starts with an underscore, but not a space."""
    text = f"{name} ({repeats})" if name and repeats else name or repeats
    return f" {text}" if text else ""
