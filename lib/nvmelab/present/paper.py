"""A figure for a paper: as wide as its column, with its fonts inside and no title."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure

from nvmelab.model.errors import InputError
from nvmelab.present import axes, charts, style, theme

_HEIGHT_PER_WIDTH, _HEIGHTS_IN = 0.62, (1.6, 3.0)
_MOST_LEGEND_COLUMNS = 4
_SIZED = ("font.size", "axes.labelsize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize")
_SETTINGS: dict[Any, Any] = {
    **theme.SETTINGS,
    **dict.fromkeys(_SIZED, 8),
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # TrueType. Publishers refuse the default, Type 3.
    "svg.fonttype": "path",
    "savefig.dpi": 300,
    "savefig.bbox": "standard",  # A matplotlibrc that crops would change the width.
}
# Without a date, the same figure gives the same bytes.
_METADATA: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def column_figure(
    points: pd.DataFrame,
    *,
    x: Sequence[str],
    y: str,
    hue: Sequence[str],
    width_in: float,
    form: Literal["pdf", "svg", "png"],
) -> bytes:
    figure, (ax,) = style.new_figure(settings=_SETTINGS)
    with theme.applied(figure):
        least, most = _HEIGHTS_IN
        figure.set_size_inches(width_in, min(most, max(least, _HEIGHT_PER_WIDTH * width_in)))
        charts.plot(points, x=x, y=y, hue=hue, ax=ax)
        if legend := ax.get_legend():
            legend.remove()
            _legend_above(figure, axes.legend_entries([ax]))
        # Slanted names take their room from the figure's height, and not from the plot's.
        tallest = max(label.get_window_extent().height for label in ax.get_xticklabels())
        figure.set_figheight(figure.get_figheight() + tallest / figure.dpi)
        content = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "constrained_layout not applied")
            try:
                figure.savefig(content, format=form, metadata=_METADATA[form])
            except UserWarning:
                raise InputError("The figure's labels do not fit its width.") from None
    return content.getvalue()


def _legend_above(figure: Figure, entries: dict[str, Any]) -> None:
    """In as many columns as fit, or else in one of wrapped lines. The figure grows to hold it."""
    longest = max(map(len, entries))
    layouts = [(count, longest) for count in range(_MOST_LEGEND_COLUMNS, 0, -1)]
    layouts += [(1, characters) for characters in range(longest - 1, 8, -4)]
    for columns, characters in layouts:
        for earlier in list(figure.legends):
            earlier.remove()
        legend = figure.legend(
            list(entries.values()),
            [textwrap.fill(label, characters) for label in entries],
            loc="outside upper center",
            ncols=columns,
            borderaxespad=0.1,
            columnspacing=1.2,
            handletextpad=0.5,
            labelspacing=0.3,
        )
        if legend.get_window_extent().width < figure.bbox.width:
            break
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
