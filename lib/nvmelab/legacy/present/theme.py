"""The look of figures, with series styled by their names."""

import re
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes

from nvmelab.present.style import (
    GRID,
    INK,
    KERNEL,
    MUTED,
    OTHERS,
    PNG_DPI,
    SPDK,
    WIDTH_IN,
    Rendered,
    new_figure,
    render,
    reset,
    tick_text,
)
from nvmelab.present.style import Look as Style

__all__ = [
    "GRID",
    "INK",
    "KERNEL",
    "MUTED",
    "OTHERS",
    "PNG_DPI",
    "SPDK",
    "WIDTH_IN",
    "Rendered",
    "Style",
    "draw_ceiling",
    "new_figure",
    "render",
    "reset",
    "styles",
    "tick_text",
]

# Dashes tell two curves of a stack apart. Further pairs take its other shades.
_SHADES = {SPDK: (SPDK, "#041f36", "#4f94cd"), KERNEL: (KERNEL, "#9c5a00", "#f0c75e")}
_MARKERS = ("^", "D", "v", "P", "X", "<", ">", "h", "*")
_DASHES = ("-", "--", "-.", ":")


def styles(series: Iterable[str]) -> dict[str, Style]:
    """A style for each series. One named after a single stack has that stack's colour."""
    chosen: dict[str, Style] = {}
    seen = {SPDK: 0, KERNEL: 0, "": 0}
    for name in dict.fromkeys(series):
        stacks = set(re.findall("spdk|kernel", name.lower()))
        colour = {"spdk": SPDK, "kernel": KERNEL}[stacks.pop()] if len(stacks) == 1 else ""
        nth = seen[colour]
        seen[colour] += 1
        if colour:
            markers = ("o" if colour == SPDK else "s", *_MARKERS)
            shade = _SHADES[colour][nth // 2 % len(_SHADES[colour])]
            chosen[name] = Style(shade, markers[nth % len(markers)], _DASHES[nth % len(_DASHES)])
        else:
            dashes = _DASHES[nth // len(OTHERS) % len(_DASHES)]
            chosen[name] = Style(OTHERS[nth % len(OTHERS)], _MARKERS[nth % len(_MARKERS)], dashes)
    return chosen


def draw_ceiling(ax: Axes, value: float, label: str, *, crossed: bool = False) -> None:
    """A known limit, such as the link's, as a line. If data lie above it, the legend names it."""
    ax.axhline(value, color=MUTED, linestyle="--", linewidth=1, label=label if crossed else None)
    if not crossed:
        at: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        ax.annotate(label, (0, value), (4, 3), color=MUTED, fontsize=8, **at)
    ax.update_datalim([(0, value * 1.06)], updatex=False)
    ax.autoscale_view()
