"""The one look of every figure, and its bytes as SVG and PNG."""

import io
import re
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import matplotlib as mpl
import pandas as pd
import typst
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from nvmelab.analysis.naming import common
from nvmelab.model.layers import LAYERS
from nvmelab.present import fitting, lettering, theme, ticks

PNG_DPI = 130
MUTED = "#616e7c"

# Okabe and Ito's colours. The two stacks differ in lightness too, so they survive printing in grey.
SPDK = "#0a5a96"
KERNEL = "#e69f00"
OTHERS = ("#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#3e4c59", "#8c6bb1", "#a6761d", "#9aa5b1")
FAINT = "#9aa5b1"
# Paul Tol's muted colours, in the order of `LAYERS`. What is not work on the I/O is grey.
_LAYER_SHADES = (
    "332288 88ccee 44aa99 117733 999933 ddcc77 882255 cc6677 aa4499 d5d9de 8a94a0 1f2933"
)
LAYER_COLOURS = {name: f"#{c}" for name, c in zip(LAYERS, _LAYER_SHADES.split(), strict=True)}
_SHADES = {
    "spdk": (SPDK, "#56b4e9", "#041f36", "#009e73", "#8c6bb1", "#1b9eb5", "#4d5d8f"),
    "kernel": (KERNEL, "#8c4a00", "#d55e00", "#cc79a7", "#7f0d1e", "#a39a1a", "#4a3a1c"),
}
_PICTURE = b"#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg))"
_TITLE_PT, _FOOTER_PT = 10, 8.5
_MARKERS = "^DvPX<>h*"
_DASHES = ("-", "--", "-.", ":")

# For a line's markers, or a bar: the words that an SVG shows under the pointer.
HOVER: "WeakKeyDictionary[Artist, list[str]]" = WeakKeyDictionary()


class Look(NamedTuple):
    """Keywords of `Axes.plot` and `Axes.errorbar`: pass `**look._asdict()`."""

    color: str
    marker: str
    linestyle: str


class Rendered(NamedTuple):
    svg: bytes
    png: bytes
    title_pt: float  # The height of the band that holds the title.


def new_figure(
    columns: int = 1,
    rows: int = 1,
    *,
    height_in: float = 2.6,
    width_in: float = theme.WIDTH_IN,
    settings: dict[Any, Any] = theme.SETTINGS,
    shown: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, and its panels row by row. `height_in` is of each row.

    One that is to be `shown` is made by pyplot, so that a notebook shows it after its cell.
    """
    options: dict[str, Any] = {"figsize": (width_in, height_in * rows), "layout": "constrained"}
    if shown:
        from matplotlib import pyplot

        # Never inside `theme.applied`: pyplot's first figure turns on a notebook's display of
        # figures, which is a setting too, and would be undone.
        figure = cast(theme.ThemedFigure, pyplot.figure(FigureClass=theme.ThemedFigure, **options))
    else:
        figure = theme.ThemedFigure(**options)
    FigureCanvasAgg(figure)  # Without it, each text that is measured gets an image of its own.
    figure.settings = settings
    panels = figure.add_panels(rows, columns)
    for ax in panels:
        ticks.allow_log_scales(ax)
    return figure, panels


def even_columns(panels: int, most: int = 3) -> int:
    """The fewest columns that need no more rows than `most` do: four panels make two by two."""
    rows = -(-panels // most)
    return -(-panels // rows)


def new_panels(
    count: int, columns: int, *, height_in: float | None = None, **options: Any
) -> tuple[Figure, list[Axes]]:
    """As `new_figure`, with a last row that may be short."""
    rows = -(-count // columns)
    height_in = height_in or (2.2 if rows == 1 else 1.8)
    figure, panels = new_figure(columns, rows, height_in=height_in, **options)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def reset() -> None:
    """Forget every setting and open figure, as between two notebooks on one kernel."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    mpl.rcdefaults()


def looks(series: Sequence[pd.DataFrame]) -> list[Look]:
    """A look for each series of rows. SPDK's are cool and the kernel's warm, wherever they are."""
    chosen, seen = [], Counter[str]()
    for stack in _stacks(series):
        nth = seen[stack]
        seen[stack] += 1
        colours, markers = _SHADES.get(stack, OTHERS), {"spdk": "o", "kernel": "s"}.get(stack, "")
        markers += _MARKERS
        dashes = _DASHES[(nth if stack else nth // len(OTHERS)) % len(_DASHES)]
        chosen.append(Look(colours[nth % len(colours)], markers[nth % len(markers)], dashes))
    return chosen


def stack_colours(rows: pd.DataFrame) -> list[str]:
    """For each row, its stack's colour."""
    stacks = _stacks([rows.iloc[[place]] for place in range(len(rows))])
    return [_SHADES.get(stack, OTHERS)[0] for stack in stacks]


def _stacks(series: Sequence[pd.DataFrame]) -> list[str]:
    """Each series' target, or its initiator where only that differs or there is no target."""
    shared = [common(rows, ["target", "initiator"]) for rows in series]
    varies = {
        end: len({factors[end] for factors in shared if end in factors}) > 1
        for end in ("target", "initiator")
    }
    only_initiator_varies = varies["initiator"] and not varies["target"]
    ends = ("initiator", "target") if only_initiator_varies else ("target", "initiator")
    stacks = [next((factors[end] for end in ends if end in factors), "") for factors in shared]
    return [stack if stack in _SHADES else "" for stack in stacks]


def render(figure: Figure, title: str, footer: str) -> Rendered:
    """Put the title above and the footer below. The same figure gives the same bytes."""
    for ax in figure.axes:
        ticks.make_plain(ax)
    hovered = [one for ax in figure.axes for one in (*ax.lines, *ax.patches) if one in HOVER]
    for number, artist in enumerate(hovered):
        artist.set_gid(f"hover-{number}")
    with theme.applied(figure), warnings.catch_warnings():
        # SVG keeps such letters as text, for a viewer that has the font.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        # Names too long for any layout leave the panels where they are.
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        title_pt = _frame(figure, title, footer)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    # XML has no way to write most control characters.
    drawing = _with_titles(svg.getvalue().decode(), [HOVER[artist] for artist in hovered])
    legal = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", drawing)
    # A third of the time that Matplotlib would take to draw it again.
    png = typst.compile(
        _PICTURE, format="png", ppi=PNG_DPI, font_paths=_fonts(), sys_inputs={"svg": legal}
    )
    return Rendered(legal.encode(), png, title_pt)


@cache
def _fonts() -> typst.Fonts:
    """Matplotlib's own, which the layout was made for."""
    folder = str(Path(mpl.get_data_path(), "fonts/ttf"))
    return typst.Fonts(
        include_system_fonts=False, include_embedded_fonts=False, font_paths=[folder]
    )


def _with_titles(svg: str, texts: Sequence[list[str]]) -> str:
    """Puts a title into each marker of a line, or into the group that holds a bar."""

    def titled(group: re.Match[str]) -> str:
        titles = [f"<title>{escape(text)}</title>" for text in texts[int(group[2])]]
        markers = re.findall(r"<use [^>]*/>", body := group[3])
        if len(markers) != len(titles):
            bar_title = titles[0] if len(titles) == 1 else ""
            return str(group[1] + bar_title + body)
        for marker, title in zip(markers, titles, strict=True):
            body = body.replace(marker, f"{marker[:-2]}>{title}</use>", 1)
        return str(group[1] + body)

    return re.sub(r'(<g id="hover-(\d+)">)(.*?</g>)', titled, svg, flags=re.DOTALL)


def _frame(figure: Figure, title: str, footer: str) -> float:
    """Grow the figure to hold both texts, and lay it out once. Gives the title's height."""
    room_in = 0.97 * figure.get_figwidth()
    title = lettering.wrap(title, room_in, _TITLE_PT, bold=True)
    footer = lettering.wrap(footer, room_in, _FOOTER_PT)
    top_in = 0.12 + lettering.height_in(title, _TITLE_PT)
    bottom_in = 0.1 + lettering.height_in(footer, _FOOTER_PT)
    body = fitting.fit(figure, top_in, bottom_in)
    figure.set_layout_engine(None)
    # Only now: the layout makes no room for a legend that has an anchor.
    for legend in figure.legends:
        legend.set_bbox_to_anchor(body.bounds)
    margin = 0.06 / figure.get_figheight()
    figure.text(0.01, 1 - margin, title, va="top", fontsize=_TITLE_PT, weight="bold", gid="title")
    figure.text(0.01, margin, footer, va="bottom", fontsize=_FOOTER_PT, color=MUTED)
    return round(top_in * 72, 2)
