"""Ticks in plain numbers such as "1.5M", also after the user has changed an axis's scale."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.container import BarContainer

from nvmelab.present import lettering


def tick_text(value: float, _position: object = None) -> str:
    """1,500,000 as "1.5M"."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{round(value, 12) + 0:.6g}"


def make_plain(ax: Axes) -> None:
    """Replace the default formatters, which use offsets, and mathtext on a log scale."""
    _make_plain(ax.xaxis)
    _make_plain(ax.yaxis)


def keep_apart(axis: Axis) -> None:
    """Whenever the axis is drawn, leave out the ticks whose numbers would touch."""
    if not isinstance(locator := axis.get_major_locator(), _Apart):
        axis.set_major_locator(_Apart(locator))


def allow_log_scales(ax: Axes) -> None:
    """Make `set_xscale` and `set_yscale` keep the ticks plain and the data in view.

    Matplotlib has no event for a change of scale, and the panel may be the user's own, so the
    two methods are replaced on this one object.
    """
    for along in "xy":
        setattr(ax, f"set_{along}scale", partial(_set_scale, ax, along))


def log_margin(low: float, high: float) -> float:
    """The factor by which a log axis reaches beyond its data at each end."""
    return float(max(1.1, (high / low) ** 0.07))


def _set_scale(ax: Axes, along: str, value: Any, **options: Any) -> None:
    getattr(type(ax), f"set_{along}scale")(ax, value, **options)
    axis: Axis = getattr(ax, f"{along}axis")
    if axis.get_scale() == "linear":
        return
    low, high = axis.get_view_interval()
    # Our linear axes start at zero, where a log scale would squeeze the data against the top.
    if axis.get_scale() == "log" and low <= 0 < high:
        least = min(_positive_values(ax, along), default=high / 10)
        margin = log_margin(least, high)
        room_for_bars = 2 if ax.containers else 1
        ax.set(**{f"{along}lim": (least / margin / room_for_bars, high * margin)})
    _make_plain(axis)


def _positive_values(ax: Axes, along: str) -> list[float]:
    """Of the lines and bars. Whiskers are left out, since one may reach down to zero."""
    lines = [line for line in ax.lines if line.get_transform() == ax.transData]
    series = [np.asarray(line.get_xydata())[:, "xy".index(along)] for line in lines]
    bars = [bar for group in ax.containers if isinstance(group, BarContainer) for bar in group]
    series.append(np.array([getattr(bar.get_bbox(), f"{along}1") for bar in bars]))
    return [value for value in np.concatenate(series) if value > 0]


class _LogLocator(ticker.LogLocator):
    """Powers of ten, and more ticks on an axis so short that it might show only one."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        low, high = sorted((vmin, vmax))
        if high >= 100 * low:
            return super().tick_values(vmin, vmax)
        finer = ticker.LogLocator(subs=(1, 2, 5)) if high > 8 * low else ticker.MaxNLocator(5)
        finer.set_axis(self.axis)
        return finer.tick_values(vmin, vmax)


class _Apart(ticker.Locator):
    def __init__(self, locator: ticker.Locator) -> None:
        self._locator = locator

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        slack = 1e-10 * (high - low)
        ticks = [tick for tick in self._locator() if low - slack <= tick <= high + slack]
        if len(ticks) < 2:
            return ticks
        size = axis.majorTicks[0].label1.get_fontsize()
        if axis.axis_name == "x":
            texts = "\n".join(axis.get_major_formatter().format_ticks(ticks))
            length, needed_in = axis.axes.bbox.width, lettering.width_in(texts, size) + 0.08
        else:
            length, needed_in = axis.axes.bbox.height, lettering.height_in("0", size)
        start, end, *places = axis.get_transform().transform(np.array([low, high, *ticks]))
        least_step = needed_in * axis.figure.dpi / length * abs(end - start)
        kept = [0]
        for number, place in enumerate(places):
            if abs(place - places[kept[-1]]) >= least_step:
                kept.append(number)
        return [ticks[number] for number in kept]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return self._locator.nonsingular(v0, v1)

    def view_limits(self, vmin: float, vmax: float) -> tuple[float, float]:
        return self._locator.view_limits(vmin, vmax)

    def set_params(self, **options: Any) -> None:
        self._locator.set_params(**options)


def _make_plain(axis: Axis) -> None:
    default = axis.get_major_formatter()
    if isinstance(default, ticker.LogFormatter):
        axis.set_major_formatter(ticker.FuncFormatter(tick_text))
        decimal = getattr(axis.get_transform(), "base", None) == 10
        if decimal and type(axis.get_major_locator()) is ticker.LogLocator:
            axis.set_major_locator(_LogLocator())
        keep_apart(axis)
    elif isinstance(default, ticker.ScalarFormatter):
        large = max(map(abs, axis.get_view_interval())) >= 1e4
        axis.set_major_formatter(ticker.FuncFormatter(tick_text if large else _small_tick_text))
        keep_apart(axis)
    if isinstance(axis.get_minor_formatter(), ticker.LogFormatter):
        axis.set_minor_locator(ticker.NullLocator())


def _small_tick_text(value: float, _position: object) -> str:
    return f"{round(value, 12) + 0:,.6g}"  # Adding 0 turns -0.0 into 0.0.
