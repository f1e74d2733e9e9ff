"""The figures of the validity and comparison notebooks."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nvmelab.analysis.compare_gate import BETTER, NO_CHANGE, WORSE
from nvmelab.checks.limits import ADVICE, UNKNOWN

from ..present import theme
from ..present.wording import heading

MAX_ROWS = 36

_NO_VERDICT = "no verdict"
_VERDICTS = {
    WORSE: ("worse", "#d55e00", "X"),
    BETTER: ("better", "#009e73", "D"),
    NO_CHANGE: ("no detectable change", theme.INK, "o"),
    _NO_VERDICT: (_NO_VERDICT, theme.MUTED, "s"),
}
_LIMIT_COLOURS = dict(zip(ADVICE, theme.OTHERS, strict=False)) | {UNKNOWN: theme.GRID}


def littles_law(points: pd.DataFrame) -> Figure:
    """`queue_fill` against IOPS, which no closed loop can put above the line at 1."""
    figure, [ax] = theme.new_figure()
    series = points["experiment"].fillna("points").astype(str)
    if series.nunique() > len(theme.OTHERS):
        series[:] = "all experiments"
    for name, style in theme.styles(series).items():
        rows = points[series == name]
        ax.scatter(
            rows["iops"],
            rows["queue_fill"],
            22,
            style.color,
            marker=style.marker,
            label=_label(name),
        )
    theme.draw_ceiling(ax, 1, "a full queue", crossed=True)
    if points["iops"].max() > 20 * points["iops"].min():
        ax.set_xscale("log")
    ax.set(xlabel=heading("iops"), ylabel="In flight ÷ asked for")
    if len(points):
        figure.legend(loc="outside lower center", ncols=4)
    return figure


def limit_counts(counts: pd.DataFrame) -> Figure:
    """A bar for each `experiment`, divided by the `points` that have each `limit`."""
    wide = counts.pivot_table("points", "experiment", "limit", "sum", fill_value=0, sort=False)
    wide = wide.head(MAX_ROWS)
    figure, [ax] = theme.new_figure(height_in=1.1 + 0.3 * len(wide))
    left = pd.Series(0, wide.index)
    for limit, colour in _LIMIT_COLOURS.items():
        if limit in wide:
            ax.barh(range(len(wide)), wide[limit], 0.7, left, color=colour, label=limit)
            left += wide[limit]
    _name_rows(ax, [str(name) for name in wide.index])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("Points")
    if len(wide):
        figure.legend(loc="outside lower center", ncols=len(_LIMIT_COLOURS))
    return figure


def largest_changes(rows: pd.DataFrame) -> pd.DataFrame:
    """As many rows with a ratio as a figure can name, in their own order."""
    rows = rows[rows["ratio"] > 0]
    size = rows["ratio"].map(lambda ratio: max(ratio, 1 / ratio))
    return rows.loc[size.sort_values(ascending=False, kind="stable").index[:MAX_ROWS]].sort_index()


def ratios(rows: pd.DataFrame) -> Figure:
    """One metric's ratios. A thick bar is the row's own interval, and a thin one the family's."""
    figure, [ax] = theme.new_figure(height_in=1.2 + 0.3 * len(rows))
    rows = rows.reset_index(drop=True).fillna({"verdict": _NO_VERDICT})
    for verdict, (label, colour, marker) in _VERDICTS.items():
        if len(own := rows[rows["verdict"] == verdict]):
            ax.scatter(own["ratio"], own.index, 22, colour, marker=marker, label=label, zorder=3)
    # An interval may have no end, so the view is set by the ratios.
    low, high = min(1, rows["ratio"].min()), max(1, rows["ratio"].max())
    floor, ceiling = low / 2, 2 * high
    colours = [_VERDICTS[verdict][1] for verdict in rows["verdict"]]
    for name, width in (("family", 0.8), ("ratio", 2.4)):
        ends = rows[[f"{name}_low", f"{name}_high"]].astype(float).clip(floor, ceiling)
        ax.hlines(rows.index, ends.iloc[:, 0], ends.iloc[:, 1], colors=colours, linewidth=width)
    ax.axvline(1, color=theme.MUTED, linestyle="--", linewidth=1)
    left, right = ax.get_xlim()
    ax.set_xlim(max(left, floor), min(right, ceiling))
    _name_rows(ax, list(rows["where"]))
    ax.set_xlabel("New ÷ base")
    figure.legend(loc="outside lower center", ncols=len(_VERDICTS))
    return figure


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), [_label(name) for name in names], fontsize=7.5)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(False, axis="y")


def _label(name: str) -> str:
    # A legend would leave out a label that starts with an underscore.
    return textwrap.fill(name.lstrip("_"), 56, max_lines=2, placeholder="…")
