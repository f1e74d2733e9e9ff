"""Results along an axis: scaling, latency against throughput, tails and time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nvmelab.present.tables import number_text

from ...analysis import grouping
from ...analysis.sweeps import Sweep
from ...present import phrases, theme
from ...present.plots import marks
from ...present.wording import heading

FEW_IOS = 10
_CEILING_REACH = 3  # A ceiling further above the data than this factor is named, not drawn.
_DIGITS_ACROSS = 100  # Of a figure, in tick labels.
_DIGITS_OF_MARGIN = 12


def curves(sweep: Sweep, result: str, *, along: str = "", ax: Axes | None = None) -> Axes:
    """One result of each curve along the sweep's axis, or against the result `along`."""
    ax, x, table = marks.panel(ax), along or sweep.axis, sweep.table
    # Rates start at zero, unless a baseline of another order would flatten the user's curves.
    log = marks.spans_widely(table[result]) and (result.endswith("_us") or bool(sweep.baseline))
    marks.fit(ax, "y", table, result, log=log)
    if along:
        marks.fit(ax, "x", table, x, log=bool(sweep.baseline) and marks.spans_widely(table[x]))
    else:
        _count_axis(ax, table[x])
    if result.endswith("_pct"):
        ax.set_ylim(0, 105)
    if result == "iops":
        _link_ceiling(ax, sweep.rows, table["iops"].max())
    for rows, label, look in _styled(sweep):
        if rows[result].notna().any():
            ax.plot(rows[x], rows[result], label=label, **look)
            marks.whiskers(ax, "y", rows[x], rows, result, look["color"])
            if along:
                marks.whiskers(ax, "x", rows[result], rows, x, look["color"])
    if result == "iops" and "levels_off" in sweep.rows and sweep.rows["levels_off"].any():
        level = sweep.rows[sweep.rows["levels_off"]]
        ring: dict[str, Any] = {"markersize": 12, "markerfacecolor": "none", "color": theme.INK}
        ax.plot(level[x], level[result], "o", label="where scaling stops", **ring)
    ax.set(xlabel=heading(x), ylabel=heading(result))
    return ax


def scaling(sweep: Sweep, results: Sequence[str] = ("iops", "lat_mean_us")) -> Figure:
    """A panel for each of the results that is known."""
    # The best rows differ in their load, so their other results make no curve.
    shown = [] if sweep.best_of else [name for name in results if sweep.rows[name].notna().any()]
    shown = shown or list(results[:1])
    figure, axes = theme.new_figure(columns=len(shown), height_in=2.9)
    for ax, result in zip(axes, shown, strict=True):
        curves(sweep, result, ax=ax)
    return marks.legend(figure)


def per_core(sweep: Sweep) -> Figure:
    """IOPS, and IOPS per busy core with the ratio to the kernel target above each SPDK point."""
    costed = bool(grouping.known(sweep.rows, "iops_per_core"))
    figure = scaling(sweep, ("iops", "iops_per_core" if costed else "lat_mean_us"))
    rated = sweep.rows.dropna(subset="ratio") if "ratio" in sweep.rows else sweep.rows.iloc[:0]
    if rated["curve"].nunique() == 1 and len(figure.axes) > 1:
        _label_ratios(figure.axes[-1], rated, sweep.axis)
    return figure


def trade_off(sweep: Sweep) -> Figure:
    """IOPS along the depth, then mean and p99 latency against those IOPS."""
    latencies = [name for name in ("lat_mean_us", "p99_us") if sweep.rows[name].notna().any()]
    figure, (first, *others) = theme.new_figure(columns=1 + len(latencies), height_in=2.9)
    curves(sweep, "iops", ax=first)
    for ax, result in zip(others, latencies, strict=True):
        curves(sweep, result, along="iops", ax=ax)
        if ax.get_xscale() == "linear":
            ax.xaxis.set_major_locator(MaxNLocator(4))
    return marks.legend(figure)


def tails(sweep: Sweep) -> Figure:
    """Latency along the percentile, with each further nine an equal step."""
    figure, (ax,) = theme.new_figure(height_in=2.7)
    table = sweep.table
    marks.fit(ax, "y", table, "lat_us", log=True)
    for rows, label, look in _styled(sweep):
        ax.plot(_nines(rows["percentile"]), rows["lat_us"], label=label, **look)
        marks.whiskers(ax, "y", _nines(rows["percentile"]), rows, "lat_us", look["color"])
    if "ios_beyond" in table and len(thin := table[table["ios_beyond"] < FEW_IOS]):
        cross: dict[str, Any] = {"color": theme.INK, "markersize": 9, "zorder": 4}
        label = f"fewer than {FEW_IOS} I/Os beyond it"
        ax.plot(_nines(thin["percentile"]), thin["lat_us"], "x", label=label, **cross)
    least, most = table["percentile"].min(), table["percentile"].max()
    ticks = pd.Series([p for p in (1, 50, 90, 99, 99.9, 99.99, 99.999) if least <= p <= most])
    ax.set_xticks(_nines(ticks), [f"p{percent:g}" for percent in ticks])
    completion = set(table["percentile_of"].dropna()) == {"clat"}
    ax.set(xlabel="Percentile", ylabel="Completion latency (µs)" if completion else "Latency (µs)")
    return marks.legend(figure)


def timeline(sweep: Sweep, seconds: pd.DataFrame) -> Figure:
    """A line for each run, in its point's colour."""
    figure, (ax,) = theme.new_figure(height_in=2.7)
    marks.fit(ax, "y", seconds, "iops", log=marks.spans_widely(sweep.rows["iops"]))
    for rows, label, look in _styled(sweep):
        own = seconds[seconds["curve"] == rows["curve"].iloc[0]]
        for run in grouping.groups(own, ["source"]):
            spacing = max(1, len(run) // 12)
            ax.plot(run["second"], run["iops"], label=label, lw=1, markevery=spacing, **look)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel=heading("second"), ylabel=heading("iops"))
    return marks.legend(figure)


def _styled(sweep: Sweep) -> Iterator[tuple[pd.DataFrame, str, dict[str, Any]]]:
    """Each curve with its legend entry and its look. The baseline's are grey, and lie below."""
    names = phrases.curve_names(sweep)
    looks = theme.styles(names)
    # Earlier markers are larger, so that they show around those drawn over them.
    sizes = np.linspace(7.5, 4, len(names)) if len(names) > 2 else (5.5, 4.5)
    for rows, name, size in zip(sweep.curves, names, sizes, strict=False):
        look = looks[name]._asdict() | {"markersize": size}
        yield rows, marks.entry(name, phrases.repeats(rows)), look
    if sweep.baseline:
        names = phrases.curve_names(sweep.baseline)
        looks = theme.styles(names)
        for rows, name in zip(sweep.baseline.curves, names, strict=True):
            source = phrases.amount("dataset", rows["dataset"].iloc[0])
            faint = {"color": "#9aa5b1", "markerfacecolor": "white", "zorder": 1.8}
            label = marks.entry(", ".join(filter(None, [f"baseline {source}", name])))
            yield rows, label, looks[name]._asdict() | faint


def _count_axis(ax: Axes, counts: "pd.Series[float]") -> None:
    """Ticks at the counts that were tried, as far as they fit, evenly spaced where those double."""
    ticks = sorted(counts.dropna().unique())
    doubling = len(ticks) > 3 and all(later >= 2 * tick for tick, later in pairwise(ticks))
    log = ticks[0] > 0 and (doubling or marks.spans_widely(counts))
    scale = np.log2 if log else float
    first, last = scale(ticks[0]), scale(ticks[-1])
    width = max(last - first, 1)
    limits = np.array([first - 0.07 * width, last + 0.07 * width])
    if log:
        ax.set_xscale("log", base=2)
        powers = [tick for tick in ticks if np.log2(tick).is_integer()]
        ticks = powers if len(powers) > 3 else ticks
    digit = width / (_DIGITS_ACROSS / len(ax.figure.axes) - _DIGITS_OF_MARGIN)
    kept = ticks[:1]
    for tick in ticks[1:]:
        if scale(tick) - scale(kept[-1]) >= digit * (len(f"{tick:g}{kept[-1]:g}") / 2 + 1):
            kept.append(tick)
    ax.set_xticks(kept, [f"{tick:g}" for tick in kept])
    ax.set_xlim(*(2**limits if log else limits))


def _link_ceiling(ax: Axes, rows: pd.DataFrame, highest_iops: float) -> None:
    if "link_iops" not in rows:
        return
    links = rows.dropna(subset="link_iops").drop_duplicates("link_gbps").sort_values("link_gbps")
    bottom, top = ax.get_ylim()
    near = links[links["link_iops"] <= _CEILING_REACH * top]
    for gbps, iops in zip(near["link_gbps"], near["link_iops"], strict=True):
        theme.draw_ceiling(ax, iops, f"{gbps:g} Gb/s line rate", crossed=highest_iops > iops)
        ax.set_ylim(bottom, max(top, iops * (1.1 if bottom == 0 else 2)))
    if near.empty and len(links):
        gbps, iops = links["link_gbps"].iloc[0], float(f"{links['link_iops'].iloc[0]:.3g}")
        note = f"{gbps:g} Gb/s line rate: {theme.tick_text(iops)} IOPS"
        ax.set_title(note, color=theme.MUTED, fontsize=8, loc="left")


def _label_ratios(ax: Axes, rows: pd.DataFrame, axis: str) -> None:
    """Above each point, or beside it where the line climbs through that place."""
    values = rows["iops_per_core"]
    ax.set_ylim(top=ax.get_ylim()[1] * 1.06)
    places = (ax.transScale + ax.transLimits).transform(np.column_stack([rows[axis], values]))
    steep = [*(rise > run for run, rise in np.diff(places, axis=0)), False]
    for x, y, ratio, beside in zip(rows[axis], values, rows["ratio"], steep, strict=True):
        offset, side = ((6, -4), "left") if beside else ((0, 7), "center")
        text = f"{number_text(ratio, 2)}×"
        ax.annotate(text, (x, y), offset, textcoords="offset points", ha=side, fontsize=8)
    ax.set_title("Labels: SPDK ÷ kernel", color=theme.MUTED, fontsize=8)


def _nines(percentiles: "pd.Series[float]") -> Any:
    return -np.log10(1 - percentiles.astype(float) / 100)
