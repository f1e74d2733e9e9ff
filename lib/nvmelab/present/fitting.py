"""Lays a figure out so that no text overlaps or is cut off. Text wraps, and the figure grows."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from nvmelab.present import lettering, theme

Offsets = Sequence[tuple[float, float]]

NAMES_SHARE = 0.38  # Of the figure's width, for the names beside lying bars.
_LEAST_PLOT_IN = 1.1
_PAD_IN = 0.06
_MOST_PASSES = 6


class _Rows(NamedTuple):
    names: tuple[str, ...]
    least_in: float  # The height of each.


_ROWS: "WeakKeyDictionary[Axes, _Rows]" = WeakKeyDictionary()
_MARKS: "WeakKeyDictionary[Annotation, Offsets]" = WeakKeyDictionary()


def name_rows(ax: Axes, names: Sequence[str], least_in: float, shift: float = 0) -> None:
    """Categories down the y axis, the first on top, each at least `least_in` high."""
    _ROWS[ax] = _Rows(tuple(names), least_in)
    ax.set_yticks([place + shift for place in range(len(names))])
    ax.set_ylim(len(names) - 0.5 + shift, shift - 0.5)
    ax.grid(False, axis="y")
    _write_names(ax, NAMES_SHARE * panel_width_in(ax))


def mark(ax: Axes, xs: Any, ys: Any, texts: Sequence[str], offsets: Offsets, **look: Any) -> None:
    """A few characters beside each place, at the first of `offsets` (in points) that is free."""
    look = {"ha": "center", "va": "center", "textcoords": "offset points"} | look
    for x, y, text in zip(xs, ys, texts, strict=True):
        if text:
            _MARKS[ax.annotate(text, (x, y), offsets[0], in_layout=False, **look)] = offsets


def panel_width_in(ax: Axes) -> float:
    """The panel's share of the figure's width, with its labels."""
    figure: Any = ax.figure
    place = ax.get_subplotspec()
    share = len(place.colspan) / place.get_gridspec().ncols if place else ax.get_position().width
    return float(share * figure.bbox.width / figure.dpi)


def grow(figure: Figure, inches: float) -> None:
    figure.set_figheight(figure.get_figheight() + inches)


def fit(figure: Figure, above_in: float = 0, below_in: float = 0) -> Bbox:
    """Leave so much free above and below. Gives the part of the figure that lies between."""
    grow(figure, above_in + below_in)
    with theme.applied(figure), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        _share_names(figure)
        labels = {text: text.get_text() for ax in figure.axes for text in (ax.title, *_labels(ax))}
        for ax in figure.axes:  # A guess that mostly saves the second pass.
            _wrap(ax.title, labels, panel_width_in(ax) - 0.55)
        _grow_rows(figure)
        for _ in range(_MOST_PASSES):
            height_in = figure.get_figheight()
            body = (0, below_in / height_in, 1, 1 - (above_in + below_in) / height_in)
            ConstrainedLayoutEngine(rect=body, w_pad=_PAD_IN).execute(figure)
            wrapped = [_wrap_labels(ax, labels) for ax in figure.axes]
            if not _grow_rows(figure) and not any(wrapped):
                break
        for ax in figure.axes:
            _place_marks(ax)
    return Bbox.from_bounds(*body)


def _labels(ax: Axes) -> tuple[Text, Text]:
    return ax.xaxis.label, ax.yaxis.label


def _size_in(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def _write_names(ax: Axes, room_in: float) -> None:
    size = _names_pt(ax)
    ax.set_yticklabels([lettering.wrap(name, room_in, size) for name in _ROWS[ax].names])


def _names_pt(ax: Axes) -> float:
    return float(ax.yaxis.get_major_ticks(1)[0].label1.get_fontsize())


def _by_row(figure: Figure) -> dict[int, list[Axes]]:
    """The panels in each row of the figure's grid. Empty if the figure is not one plain grid."""
    rows, grids = defaultdict(list), set()
    for ax in figure.axes:
        if place := ax.get_subplotspec():
            rows[place.rowspan.start].append(ax)
            grids.add(place.get_gridspec())
    return rows if len(grids) == 1 else {}


def _share_names(figure: Figure) -> None:
    """A panel does not repeat the names of the panel on its left, so the names get more room."""
    named: dict[Axes, int] = {}
    for row in _by_row(figure).values():
        for column, ax in enumerate(row):
            if ax not in _ROWS:
                continue
            left = _ROWS.get(row[column - 1]) if column else None
            if left and left.names == _ROWS[ax].names:
                ax.tick_params(labelleft=False)
            else:
                named[ax] = column
    for ax in named:
        _write_names(ax, NAMES_SHARE * figure.get_figwidth() / len(set(named.values())))


def _wrap(text: Text, originals: dict[Text, str], room_in: float) -> bool:
    """Whether it had to change. A text that fits stays as it is, so that the passes end."""
    size = float(text.get_fontsize())
    if lettering.width_in(text.get_text(), size) <= room_in or "$" in _math(text):
        return False
    text.set_text(lettering.wrap(originals[text], room_in, size))
    return True


def _math(text: Text) -> str:
    """The text, if a break in it could split a formula."""
    return text.get_text() if text.get_parse_math() else ""


def _wrap_labels(ax: Axes, originals: dict[Text, str]) -> bool:
    width_in, height_in = _size_in(ax)
    x_label, y_label = _labels(ax)
    rooms_in = {
        ax.title: width_in + _PAD_IN,
        x_label: width_in + _PAD_IN,
        y_label: max(height_in, _least_height_in(ax)) + _PAD_IN,
    }
    changed = [_wrap(text, originals, room_in) for text, room_in in rooms_in.items()]
    return any(changed)


def _least_height_in(ax: Axes) -> float:
    if ax not in _ROWS:
        # A long label runs over two lines, and not more.
        label_in = lettering.width_in(ax.get_ylabel().replace("\n", " "))
        return max(_LEAST_PLOT_IN, 0.6 * label_in) if ax.axison else 0
    texts = [label.get_text() for label in ax.get_yticklabels()] or [""]
    tallest_in = max(lettering.height_in(text, _names_pt(ax)) for text in texts)
    return len(_ROWS[ax].names) * max(_ROWS[ax].least_in, tallest_in + 0.04)


def _grow_rows(figure: Figure) -> bool:
    """Make each row of panels as high as it needs to be. Whether any was too low."""
    rows = _by_row(figure)
    grid = figure.axes[0].get_gridspec() if rows else None
    if grid is None or len(rows) != grid.nrows:
        return False
    heights = [_size_in(rows[row][0])[1] for row in range(grid.nrows)]
    least = [max(map(_least_height_in, rows[row])) for row in range(grid.nrows)]
    wanted = list(map(max, heights, least))
    if sum(wanted) - sum(heights) < 0.02:
        return False
    grid.set_height_ratios(wanted)
    grow(figure, sum(wanted) - sum(heights))
    return True


def _place_marks(ax: Axes) -> None:
    """A mark with no free place is hidden. Other marks then surround its point."""
    marks = [text for text in ax.texts if isinstance(text, Annotation) and text in _MARKS]
    pixels_per_pt = ax.figure.dpi / 72
    inside = ax.bbox.padded(2 * pixels_per_pt)
    taken: list[Bbox] = []
    for text in sorted(marks, key=lambda text: len(text.get_text())):  # A † before a number.
        text.set(visible=True, position=(0, 0))
        at_point = text.get_window_extent()
        for offset in _MARKS[text]:
            box = at_point.translated(offset[0] * pixels_per_pt, offset[1] * pixels_per_pt)
            # Sideways it is moved into the plot, since a point may lie at its very edge.
            shift = max(0, inside.x0 - box.x0) + min(0, inside.x1 - box.x1)
            box = box.translated(shift, 0)
            if inside.y0 <= box.y0 and box.y1 <= inside.y1 and not box.count_overlaps(taken):
                text.set_position((offset[0] + shift / pixels_per_pt, offset[1]))
                taken.append(box)
                break
        else:
            text.set_visible(False)
