"""Matplotlib settings that hold for nvmelab's own figures, and for no other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK = "#1f2933"
GRID = "#e4e7eb"
# A figure of this width, shown 390 px wide on a phone, has letters of 8 px.
WIDTH_IN, TEXT_PT = 6.0, 9

TEXT_SIZES = (
    *("font.size", "axes.titlesize", "axes.labelsize", "xtick.labelsize", "ytick.labelsize"),
    *("legend.fontsize", "legend.title_fontsize"),
)
SETTINGS: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    **dict.fromkeys(TEXT_SIZES, TEXT_PT),
    "legend.frameon": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9aa5b1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.color": INK,
    "ytick.color": INK,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "errorbar.capsize": 2.5,
    "text.parse_math": False,  # A user's "$" is a dollar sign.
    "text.hinting": "no_hinting",  # So that text is as wide in the layout as in each format.
    "svg.fonttype": "none",
    "svg.hashsalt": "nvmelab",
}


def settings_of(figure: object) -> dict[Any, Any]:
    return figure.settings if isinstance(figure, ThemedFigure) else SETTINGS


@contextmanager
def applied(figure: object = None) -> Iterator[None]:
    """Use the figure's settings, or else the theme's, and then restore the user's."""
    with mpl.rc_context(settings_of(figure)):
        yield


def _themed(method: Callable[..., Any], *, draws: bool = False) -> Any:
    """A method of a figure or a panel, run with the figure's settings."""

    @wraps(method)
    def call(artist: Axes | Figure, *arguments: Any, **options: Any) -> Any:
        parse_math = mpl.rcParams["text.parse_math"]
        with applied(artist.figure):
            if draws:  # Drawing makes ticks, and on a user's twin axis those may be mathtext.
                mpl.rcParams["text.parse_math"] = parse_math
            return method(artist, *arguments, **options)

    return call


class ThemedAxes(Axes):
    """A panel on which what the user adds later matches what is there."""

    annotate = _themed(Axes.annotate)
    axhline = _themed(Axes.axhline)
    axvline = _themed(Axes.axvline)
    bar = _themed(Axes.bar)
    bar_label = _themed(Axes.bar_label)
    barh = _themed(Axes.barh)
    clear = _themed(Axes.clear)
    errorbar = _themed(Axes.errorbar)
    hlines = _themed(Axes.hlines)
    legend = _themed(Axes.legend)
    plot = _themed(Axes.plot)
    scatter = _themed(Axes.scatter)
    set_title = _themed(Axes.set_title)
    text = _themed(Axes.text)
    vlines = _themed(Axes.vlines)


class ThemedFigure(Figure):
    """Carries its settings, since Matplotlib reads some only when it draws or saves."""

    settings = SETTINGS

    legend = _themed(Figure.legend)
    suptitle = _themed(Figure.suptitle)
    text = _themed(Figure.text)
    draw = _themed(Figure.draw, draws=True)
    get_tightbbox = _themed(Figure.get_tightbbox, draws=True)
    savefig = _themed(Figure.savefig, draws=True)

    def add_panels(self, rows: int = 1, columns: int = 1) -> list[Axes]:
        """A grid of panels, row by row."""
        themed = {"axes_class": ThemedAxes}
        with applied(self):
            grid = self.subplots(rows, columns, squeeze=False, subplot_kw=themed)
        return list(grid.flat)
