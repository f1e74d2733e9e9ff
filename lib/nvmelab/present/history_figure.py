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
from nvmelab.present import axes, legends, style, theme

_MARK_COLOUR = "#d55e00"
_MOST_NAMED = 3  # Of the steps in a panel. More names would print over each other.
_TICKS = 4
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
    """The largest are named above the nights, each on a line of its own."""
    steps = track[track["mark"].isin([STEP, TREND])]
    for night in steps.loc[steps["mark"] == STEP, "night"]:
        ax.axvline(night - 0.5, color=_MARK_COLOUR, linestyle="dashed", linewidth=0.9)
    named = steps.iloc[np.argsort(-abs(np.log(steps["ratio"].to_numpy(float))))[:_MOST_NAMED]]
    for line, step in enumerate(named.sort_values("night").to_dict("records")):
        text = f"{100 * (step['ratio'] - 1):+.0f}%".replace("-", "\N{MINUS SIGN}")
        text += " in a trend until" if step["mark"] == TREND else ""
        text += f" {as_text(step['at'])}"
        if step["mark"] == STEP and isinstance(step["changed"], str):
            text += f": {clipped(step['changed'].split('; ')[0])}"
        # The text slides along its line, so that it stays within the panel.
        share = (step["night"] - ends[0]) / max(1, ends[1] - ends[0])
        place = (
            (0.02, "left") if share < 0.35 else (0.98, "right") if share > 0.65 else (0.5, "center")
        )
        ax.text(
            place[0],
            0.98 - line * _LINE_OF_TEXT,
            axes.literal(text),
            transform=ax.transAxes,
            ha=place[1],
            va="top",
            color=_MARK_COLOUR,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
        )
    low, high = ax.get_ylim()
    ax.set_ylim(max(0, low), low + (high - low) / (1 - _LINE_OF_TEXT * len(named)))


def _label_nights(ax: Axes, rows: pd.DataFrame) -> None:
    labels = rows.drop_duplicates("night").sort_values("night")
    shown = labels.iloc[np.unique(np.linspace(0, len(labels) - 1, _TICKS).round().astype(int))]
    texts = (textwrap.fill(clipped(str(as_text(each))), 14) for each in shown["at"])
    ax.set_xticks(shown["night"], list(map(axes.literal, texts)))
    margin = 0.5 + 0.03 * len(labels)
    ax.set_xlim(labels["night"].min() - margin, labels["night"].max() + margin)
