"""One legend for all the panels of a figure, in as many columns as fit."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from nvmelab.present import fitting, lettering, theme

_HANDLE_EMS, _PAD_EMS, _GAP_EMS = 2.4, 0.5, 1.2
_MOST_COLUMNS = 4
_MOST_INSIDE = 4

_KEYS: "WeakKeyDictionary[Axes, dict[str, Line2D]]" = WeakKeyDictionary()
_HEIGHTS_IN: "WeakKeyDictionary[Legend, float]" = WeakKeyDictionary()


def add_key(ax: Axes, label: str, **look: Any) -> None:
    """An entry after those of the series. It explains a mark, or with no `look` is a remark."""
    look.setdefault("linestyle", "")
    _KEYS.setdefault(ax, {})[label] = Line2D([], [], **look)


def has_remark(ax: Axes) -> bool:
    """Whether the legend has words to say, such as that a result is missing."""
    keys = _KEYS.get(ax, {}).values()
    return any(key.get_marker() == key.get_linestyle() == "None" for key in keys)


def entries(panels: Sequence[Axes]) -> dict[str, Any]:
    """Each label once, with its handle. A series with both a line and bars is shown as the line."""
    handles: dict[str, Any] = {}
    for ax in panels:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            if not isinstance(handles.get(label), Line2D):
                handles[label] = handle
    for ax in panels:
        handles |= _KEYS.get(ax, {})
    return handles


def fits_inside(ax: Axes) -> bool:
    labels = entries([ax])
    widest_in = max(map(lettering.width_in, labels), default=0)
    return len(labels) <= _MOST_INSIDE and widest_in < 0.4 * fitting.panel_width_in(ax)


def one_legend(figure: Figure, *, above: bool = False) -> None:
    """Replace the panels' legends with one below them. The figure grows to hold it."""
    for legend in filter(None, (ax.get_legend() for ax in figure.axes)):
        legend.remove()
    for legend in [each for each in figure.legends if each in _HEIGHTS_IN]:
        fitting.grow(figure, -_HEIGHTS_IN[legend])
        legend.remove()
    if figure.legends or not (handles := entries(figure.axes)):
        return
    size = theme.settings_of(figure)["legend.fontsize"]
    labels, columns = _in_columns(list(handles), figure.get_figwidth() - 0.2, size)
    legend = figure.legend(
        list(handles.values()),
        labels,
        loc="outside upper center" if above else "outside lower center",
        ncols=columns,
        fontsize=size,
        handlelength=_HANDLE_EMS,
        handletextpad=_PAD_EMS,
        columnspacing=_GAP_EMS,
        labelspacing=0.35,
        borderaxespad=0.1,
        borderpad=0.2,
    )
    _HEIGHTS_IN[legend] = 0.1 + max(
        sum(lettering.height_in(label, size) + 0.015 for label in column)
        for column in _split(labels, columns)
    )
    fitting.grow(figure, _HEIGHTS_IN[legend])


def _in_columns(labels: list[str], room_in: float, size: float) -> tuple[list[str], int]:
    """The most columns in which each label has one line, or else one column of wrapped labels."""
    handle_in, gap_in = (_HANDLE_EMS + _PAD_EMS) * size / 72, _GAP_EMS * size / 72
    for count in range(min(_MOST_COLUMNS, len(labels)), 1, -1):
        widths = [lettering.width_in("\n".join(each), size) for each in _split(labels, count)]
        if sum(widths) + count * (handle_in + gap_in) - gap_in <= room_in:
            return labels, count
    return [lettering.wrap(label, room_in - handle_in, size) for label in labels], 1


def _split(labels: list[str], columns: int) -> list[list[str]]:
    """As Matplotlib fills a legend: the first columns take what is left over."""
    each, left_over = divmod(len(labels), columns)
    starts = [column * each + min(column, left_over) for column in range(columns + 1)]
    return [labels[starts[column] : starts[column + 1]] for column in range(columns)]
