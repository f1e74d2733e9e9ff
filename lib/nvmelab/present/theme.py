"""The one look of every figure, and its bytes as SVG and PNG."""

import io
import re
import sys
import textwrap
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import matplotlib as mpl
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

WIDTH_IN = 8.0
PNG_DPI = 110
INK = "#1f2933"
MUTED = "#616e7c"
GRID = "#e4e7eb"

# Okabe and Ito's colours. The two stacks differ in lightness too, so they survive printing in grey.
SPDK = "#0a5a96"
KERNEL = "#e69f00"
OTHERS = ("#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#3e4c59", "#8c6bb1", "#a6761d", "#9aa5b1")
# Dashes tell two curves of a stack apart. Further pairs take its other shades.
_SHADES = {SPDK: (SPDK, "#041f36", "#4f94cd"), KERNEL: (KERNEL, "#9c5a00", "#f0c75e")}
_MARKERS = ("^", "D", "v", "P", "X", "<", ">", "h", "*")
_DASHES = ("-", "--", "-.", ":")

_SETTINGS: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.labelsize": 9,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.fontsize": 8.5,
    "legend.title_fontsize": 8.5,
    "legend.frameon": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9aa5b1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "errorbar.capsize": 2.5,
    "text.parse_math": False,  # A user's "$" is a dollar sign.
    "text.hinting": "no_hinting",  # So that text is as wide in the layout as in each format.
    "svg.fonttype": "none",
    "svg.hashsalt": "nvmelab",
}


class Style(NamedTuple):
    """Keywords of `Axes.plot` and `Axes.errorbar`: pass `**style._asdict()`."""

    color: str
    marker: str
    linestyle: str


class Rendered(NamedTuple):
    svg: bytes
    png: bytes
    title_pt: float  # The height of the band that holds the title.


def new_figure(
    columns: int = 1, rows: int = 1, *, height_in: float = 3.2, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, and its panels row by row. `height_in` is of each row."""
    mpl.rcParams.update({**sns.axes_style("whitegrid"), **_SETTINGS})
    figure = Figure(figsize=(WIDTH_IN, height_in * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)


def reset() -> None:
    """Forget every setting and open figure, as between two notebooks on one kernel."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    mpl.rcdefaults()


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


def tick_text(value: float, _position: object = None) -> str:
    """1,500,000 as "1.5M"."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{round(value, 12) + 0:.6g}"


def render(figure: Figure, title: str, footer: str) -> Rendered:
    """Put the title above and the footer below. The same figure gives the same bytes."""
    for ax in figure.axes:
        _plain_ticks(ax.xaxis)
        _plain_ticks(ax.yaxis)
    with warnings.catch_warnings():
        # SVG keeps such letters as text, for a viewer that has the font.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        title_pt = _frame(figure, title, footer)
        svg, png = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        figure.savefig(png, format="png", dpi=PNG_DPI, metadata={"Software": None})
    # XML has no way to write most control characters.
    legal = re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", svg.getvalue())
    return Rendered(legal, png.getvalue(), title_pt)


def _frame(figure: Figure, title: str, footer: str) -> float:
    """Grow the figure to hold both texts, and lay it out once. Gives the title's height."""
    width_in, body_in = figure.get_size_inches()
    titles = textwrap.wrap(title, int(width_in * 10.5))
    footers = textwrap.wrap(footer, int(width_in * 17.5))
    top_in, bottom_in = 0.14 + 0.19 * len(titles), 0.1 + 0.13 * len(footers)
    height_in = body_in + top_in + bottom_in
    figure.set_size_inches(width_in, height_in)
    margin = 0.08 / height_in
    figure.text(0.01, 1 - margin, "\n".join(titles), va="top", fontsize=10.5, weight="bold")
    figure.text(0.01, margin, "\n".join(footers), va="bottom", fontsize=7, color=MUTED)
    body = (0, bottom_in / height_in, 1, body_in / height_in)
    ConstrainedLayoutEngine(rect=body, w_pad=0.08).execute(figure)
    figure.set_layout_engine(None)
    # Only now: the layout makes no room for a legend that has an anchor.
    for legend in figure.legends:
        legend.set_bbox_to_anchor(body)
    return round(top_in * 72, 2)


def _plain_ticks(axis: Axis) -> None:
    """Replace the default formatters, which use offsets, and mathtext on a log scale."""
    default = axis.get_major_formatter()
    if isinstance(default, ticker.LogFormatter):
        axis.set_major_formatter(ticker.FuncFormatter(tick_text))
        low, high = sorted(axis.get_view_interval())
        if high < 100 * low and type(axis.get_major_locator()) is ticker.LogLocator:
            # Powers of ten alone could leave a short axis with one tick.
            wide = high > 8 * low
            axis.set_major_locator(
                ticker.LogLocator(subs=(1, 2, 5)) if wide else ticker.MaxNLocator(5)
            )
    elif isinstance(default, ticker.ScalarFormatter):
        large = max(map(abs, axis.get_view_interval())) >= 1e4
        plain = ticker.FuncFormatter(lambda value, _: f"{round(value, 12) + 0:,.6g}")
        axis.set_major_formatter(ticker.FuncFormatter(tick_text) if large else plain)
    if isinstance(axis.get_minor_formatter(), ticker.LogFormatter):
        axis.set_minor_locator(ticker.NullLocator())
