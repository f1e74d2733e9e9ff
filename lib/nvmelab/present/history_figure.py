"""Results night by night, with their levels, and each step marked and named."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from nvmelab.analysis.history.timeline import OUTLIER, STEP, TREND, UNCONFIRMED
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.words import as_text, clipped, heading, short
from nvmelab.present import axes, legends, lettering, style, theme
from nvmelab.questions.history import changes_in

_MARK_COLOUR = "#d55e00"
_MOST_NAMED = 3  # Of the steps in a panel. More names would print over each other.
_TICKS, _LONGEST_NAME, _PANEL_WIDTH_IN = 4, 66, 4.9
_LINE_OF_TEXT = 0.13  # As a share of a panel's height.


@theme.applied()
def plot_nights(rows: pd.DataFrame) -> Figure:
    """A panel for each point and result in the rows of `nights`.

    >>> rows = nvmelab.nights(nvmelab.load("nightly-sample"), metrics="iops")
    >>> plot_nights(rows).axes[0].get_ylabel()
    'IOPS'
    """
    if rows.empty:
        raise InputError("No night has a result to draw.")
    tracks = [each for _, each in rows.groupby(["where", "result"], sort=False)]
    figure, panels = style.new_panels(len(tracks), 1, height_in=2.4 if len(tracks) == 1 else 1.7)
    for ax, track in zip(panels, tracks, strict=True):
        _draw(ax, track)
        _name_steps(ax, track, rows["night"].agg(["min", "max"]).tolist())
        _label_nights(ax, rows)
        ax.set_title(axes.literal(textwrap.fill(track["where"].iloc[0], 70)))
        ax.set_ylabel(textwrap.fill(heading(track["result"].iloc[0], own_columns(rows)), 16))
    legends.one_legend(figure)
    return figure


def _draw(ax: Axes, track: pd.DataFrame) -> None:
    dots: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 3}
    ax.plot(track["night"], track["value"], color=style.OTHERS[0], label="a night", **dots)
    ax.plot(track["night"], track["level"], color=theme.INK, linewidth=1, label="its level")
    for mark, marker in ((OUTLIER, "x"), (UNCONFIRMED, "D")):
        if len(marked := track[track["mark"] == mark]):
            look: dict[str, Any] = dots | {"marker": marker, "markersize": 6, "fillstyle": "none"}
            ax.plot(marked["night"], marked["value"], color=_MARK_COLOUR, label=mark, **look)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: short(value, 4)))


def _name_steps(ax: Axes, track: pd.DataFrame, ends: list[int]) -> None:
    """The newest are named above the nights, each on a line of its own that its mark reaches."""
    steps = track[track["mark"].isin([STEP, TREND])].to_dict("records")
    named = steps[-_MOST_NAMED:]
    for place, step in enumerate(steps[::-1]):
        top = 1 - min(place + 1, len(named)) * _LINE_OF_TEXT
        night = step["night"] - 0.5
        if step["mark"] == STEP:
            ax.axvline(night, ymax=top, color=_MARK_COLOUR, linestyle="dashed", linewidth=0.9)
        if place < len(named):
            # The name slides along its line, so that it is over its step and within the panel.
            text, share = _name_of(step), (night - ends[0]) / max(1, ends[1] - ends[0])
            room = max(0, 1 - lettering.width_in(text) / _PANEL_WIDTH_IN)
            ax.text(
                0.01 + share * room,
                top,
                axes.literal(text),
                transform=ax.transAxes,
                va="bottom",
                color=_MARK_COLOUR,
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
            )
    low, high = ax.get_ylim()
    ax.set_ylim(max(0, low), low + (high - low) / (1 - _LINE_OF_TEXT * len(named)))


def _name_of(step: dict[Any, Any]) -> str:
    """Its size and night, and the first thing that changed."""
    size = f"{100 * (step['ratio'] - 1):+.0f}%".replace("-", "\N{MINUS SIGN}")
    if step["mark"] == TREND:
        return f"{size} in a trend until {as_text(step['at'])}"
    text = f"{size} {as_text(step['at'])}"
    if isinstance(step["changed"], str):
        factor, _, change = changes_in(step["changed"])[0].partition(" ")
        text += f": {factor.rpartition('.')[2]} {change}"
    return textwrap.shorten(text, _LONGEST_NAME, placeholder=" …")


def _label_nights(ax: Axes, rows: pd.DataFrame) -> None:
    labels = rows.drop_duplicates("night").sort_values("night")
    shown = labels.iloc[np.unique(np.linspace(0, len(labels) - 1, _TICKS).round().astype(int))]
    texts = (textwrap.fill(clipped(str(as_text(each))), 14) for each in shown["at"])
    ax.set_xticks(shown["night"], list(map(axes.literal, texts)))
    margin = 0.5 + 0.03 * len(labels)
    ax.set_xlim(labels["night"].min() - margin, labels["night"].max() + margin)
