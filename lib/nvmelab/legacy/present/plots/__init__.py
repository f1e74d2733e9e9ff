"""Figures of the analyses' tables. A function that draws one panel takes an optional `ax`."""

from ...present.plots.bars import cpu_time, point_bars, side_by_side, stacked_bars, stages
from ...present.plots.lines import curves, per_core, scaling, tails, timeline, trade_off

__all__ = [
    "cpu_time",
    "curves",
    "per_core",
    "point_bars",
    "scaling",
    "side_by_side",
    "stacked_bars",
    "stages",
    "tails",
    "timeline",
    "trade_off",
]
