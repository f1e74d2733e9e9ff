"""Bars, which lie flat so that long names stay readable, and always start at zero."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...analysis import pairs
from ...analysis.efficiency import CPU_KINDS
from ...analysis.sweeps import Sweep
from ...present import phrases, theme
from ...present.plots import marks
from ...present.wording import heading

_NAME_WIDTH = 48
_STAGES = {"slat_mean_us": "submission", "clat_mean_us": "completion"}


def point_bars(sweep: Sweep, results: Sequence[str] = ("iops", "lat_mean_us")) -> Figure:
    """A bar for each point, and a panel for each of the results that is known."""
    rows = sweep.rows
    shown = [name for name in results if rows[name].notna().any()] or results[:1]
    names = phrases.row_names(rows, sweep.series)
    figure, axes = _rows_figure(_with_repeats(names, rows), columns=len(shown))
    colours = [_stack_colour(row) for row in rows[["target", "initiator"]].itertuples(index=False)]
    for ax, result in zip(axes, shown, strict=True):
        ax.barh(range(len(rows)), rows[result].fillna(0), 0.65, color=colours)
        marks.fit(ax, "x", rows, result)
        marks.whiskers(ax, "x", range(len(rows)), rows, result, theme.INK)
        _mark_unknown(ax, rows[result])
        ax.set_xlabel(heading(result))
    return marks.legend(figure)


def side_by_side(savings: pd.DataFrame) -> Figure:
    """The kernel's mean latency beside SPDK's, for each pair of `latency.savings`."""
    names = phrases.row_names(savings, pairs.telling_apart(savings))
    figure, (ax,) = _rows_figure(_with_repeats(names, savings), row_in=0.46)
    sides = (("kernel_us", "kernel", theme.KERNEL, -0.19), ("spdk_us", "SPDK", theme.SPDK, 0.19))
    tops = []
    for result, *_ in sides:
        marks.fit(ax, "x", savings, result)
        tops.append(ax.get_xlim()[1])
    ax.set_xlim(0, max(tops))
    for result, stack, colour, shift in sides:
        places = np.arange(len(savings)) + shift
        ax.barh(places, savings[result], 0.36, color=colour, label=stack)
        marks.whiskers(ax, "x", places, savings, result, theme.INK)
    ax.set_xlabel(heading("lat_mean_us"))
    return marks.legend(figure)


def stacked_bars(rows: pd.DataFrame, parts: Mapping[str, str], *, ax: Axes | None = None) -> Axes:
    """A bar for each row, made of the columns of `parts`, which gives their names."""
    ax = marks.panel(ax)
    left = np.zeros(len(rows))
    for (column, name), colour in zip(parts.items(), theme.OTHERS, strict=False):
        widths = rows[column].astype(float).fillna(0).to_numpy()
        if widths.any():
            ax.barh(range(len(rows)), widths, 0.65, left=left, color=colour, label=name)
        left = left + widths
    ax.set_xlim(0, left.max() * 1.05 or 1)
    return ax


def stages(sweep: Sweep) -> Figure:
    """Mean latency as submission and completion, with the interval of their total."""
    rows = sweep.rows
    figure, (ax,) = _rows_figure(_with_repeats(phrases.row_names(rows, sweep.series), rows))
    stacked_bars(rows, _STAGES, ax=ax)
    marks.fit(ax, "x", rows, "lat_mean_us")
    marks.whiskers(ax, "x", range(len(rows)), rows, "lat_mean_us", theme.INK)
    ax.set_xlabel(heading("lat_mean_us"))
    return marks.legend(figure)


def cpu_time(sweep: Sweep) -> Figure:
    """Busy cores by kind of time, from `efficiency.with_cpu`. Initiators get their own panel."""
    points = sweep.rows.drop_duplicates("curve")
    remote = sweep.rows["role"] == "initiator"
    hosts = {"Host of the drives": sweep.rows[~remote], "Initiators": sweep.rows[remote]}
    hosts = {title: rows for title, rows in hosts.items() if len(rows)}
    names = _with_repeats(phrases.row_names(points, sweep.series), points)
    figure, axes = _rows_figure(names, columns=len(hosts))
    for ax, (title, own) in zip(axes, hosts.items(), strict=True):
        rows = own.groupby("curve")[["busy", *CPU_KINDS]].sum().reindex(points["curve"])
        other = (rows["busy"] - rows[list(CPU_KINDS)].sum(axis="columns")).round(2).clip(lower=0)
        stacked_bars(rows.assign(other=other), {k: k for k in (*CPU_KINDS, "other")}, ax=ax)
        _mark_unknown(ax, rows["busy"])
        ax.set(xlabel="Busy cores", title=title, xlim=(0, sweep.rows["busy"].max() * 1.05 or 1))
    return marks.legend(figure)


def _rows_figure(
    names: Sequence[str], *, columns: int = 1, row_in: float = 0.26
) -> tuple[Figure, list[Axes]]:
    """A figure with a row for each name, top down, and as tall as they need."""
    labels = [marks.wrapped(name, _NAME_WIDTH) for name in names]
    lines = max(label.count("\n") + 1 for label in labels)
    height_in = 0.75 + len(labels) * max(row_in, 0.06 + 0.14 * lines)
    figure, axes = theme.new_figure(columns=columns, height_in=height_in, sharey=True)
    axes[0].set_yticks(range(len(labels)), labels)
    axes[0].set_ylim(len(labels) - 0.45, -0.55)
    for ax in axes:
        ax.grid(False, axis="y")
        ax.xaxis.set_major_locator(
            MaxNLocator(7 if columns == 1 else 4, min_n_ticks=3, steps=[1, 2, 5, 10])
        )
    return figure, axes


def _mark_unknown(ax: Axes, values: "pd.Series[float]") -> None:
    """A missing bar would read as zero."""
    for place in np.flatnonzero(values.isna()):
        ax.text(0, float(place), " no result", va="center", color=theme.MUTED, fontsize=8)


def _with_repeats(names: Sequence[str], rows: pd.DataFrame) -> list[str]:
    counts = (
        phrases.repeats(rows.iloc[[place]]).replace(" ", "\u00a0") for place in range(len(rows))
    )
    return [marks.entry(name, n).strip() for name, n in zip(names, counts, strict=True)]


def _stack_colour(ends: Sequence[object]) -> str:
    """SPDK's or the kernel's colour where a point has that stack alone."""
    stacks = {end for end in ends if end in ("spdk", "kernel")}
    own = {"spdk": theme.SPDK, "kernel": theme.KERNEL}
    return own[str(stacks.pop())] if len(stacks) == 1 else theme.OTHERS[0]
