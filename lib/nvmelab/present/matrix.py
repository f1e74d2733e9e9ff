"""Many categories by many cases, as a grid of shaded numbers."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nvmelab.analysis.selection import ordered
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import declared, keys, values
from nvmelab.model.words import heading, short
from nvmelab.present import axes, fitting, legends, lettering, style, theme
from nvmelab.present.charts import drawable
from nvmelab.present.panel import DRAWN, Drawn
from nvmelab.present.series import Columns, as_list, group_labels, plottable

_WIDEST_CELL_IN = 1.1
_CELL_PAD_IN = 0.1
_MOST_NAME_LINES = 5
_MOST_ROWS = 40  # A taller figure cannot be read, and its image takes hundreds of megabytes.


@theme.applied()
def matrix(frame: pd.DataFrame, *, x: str, y: Columns | None = None, hue: Columns) -> Figure:
    """Many categories by many cases: a cell for each, darker the nearer to its case's best.

    Without `y`, it has as many of the main results as fit side by side. A panel draws its first
    40 rows, and its title says if there are more.

    >>> points = nvmelab.load("intel-23.01").points.query("experiment == 'latency'")
    >>> len(matrix(points, x="pattern", y="iops", hue=["target", "initiator"]).axes)
    1
    """
    import seaborn as sns  # Here, since importing it takes longer than drawing most figures.

    hues, results = as_list(hue), drawable(frame, None if y is None else as_list(y))
    rows = ordered(plottable(frame, [x], results[0], hues), [x])
    cases, kinds = (pd.factorize(pd.Series(keys(rows, names)))[0] for names in (hues, [x]))
    sides = [(cases, group_labels(rows, hues)), (kinds, group_labels(rows, [x], bare=True))]
    (down, left), (across, below) = sorted(sides, key=lambda side: -len(side[1]))
    shape = len(left), len(below)
    grids = {result: _cells(rows, result, cases, (down, across), shape) for result in results}
    cell_in = _cell_width_in(below, [text for _, texts in grids.values() for text in texts.flat])
    names_in = min(max(map(lettering.width_in, left)), fitting.NAMES_SHARE * theme.WIDTH_IN)
    room_in = theme.WIDTH_IN - names_in - 0.25
    # Columns for which there is no room go on in a further panel.
    parts = np.array_split(range(len(below)), -(-len(below) // max(1, int(room_in / cell_in))))
    panel_in = max(len(parts[0]) * cell_in, _WIDEST_CELL_IN) + 0.15
    most_columns = max(1, int(room_in / panel_in))
    if y is None:
        # Within one case, bandwidth only repeats IOPS, so it is the first to be left out.
        rest = sorted(results[1:], key=lambda result: result in ("iops", "bw_mibps"))
        results = [each for each in results if each in [results[0], *rest][:most_columns]]
    shown = [(result, part) for result in results for part in parts]
    columns = style.even_columns(len(shown), most_columns)
    figure, panels = style.new_panels(len(shown), columns, height_in=1.2)
    name_in = (room_in - 0.2 * (columns - 1)) / columns / len(parts[0]) - _CELL_PAD_IN / 2
    for ax, (result, part) in zip(panels, shown, strict=True):
        ran = np.unique(down[np.isin(across, part)])  # A row that is empty here is left out.
        cut = f", first {_MOST_ROWS} of {len(ran):,} rows" if len(ran) > _MOST_ROWS else ""
        ran = ran[:_MOST_ROWS]
        shares, texts = (grid[ran][:, part] for grid in grids[result])
        look = {"cmap": "Blues", "vmin": 0, "vmax": 1.4, "cbar": False, "linewidths": 1}
        sns.heatmap(shares, ax=ax, xticklabels=False, yticklabels=False, **look)
        for (row, column), text in np.ndenumerate(texts):
            if text:
                ink = "white" if shares[row, column] > 0.8 else theme.INK
                at = column + 0.5, row + 0.5
                ax.text(*at, text, ha="center", va="center", color=ink, in_layout=False)
        names = [lettering.wrap(axes.literal(below[place]), name_in) for place in part]
        ax.set_xticks(np.arange(len(part)) + 0.5, names, rotation=0)
        fitting.name_rows(ax, [axes.literal(left[row]) for row in ran], 0.2, shift=0.5)
        ax.tick_params(labelrotation=0)
        ax.grid(False)
        ax.set_title(axes.literal(heading(result, own_columns(rows)) + cut))
        if any(axes.doubts(rows)):
            legends.add_key(ax, axes.DOUBT)
        DRAWN[ax] = Drawn(x, result, rows)
    return figure


def _cells(
    rows: pd.DataFrame, result: str, cases: Any, places: tuple[Any, Any], shape: tuple[int, int]
) -> tuple[Any, Any]:
    """Each cell's share of its case's best, and its text. One that was not run is empty."""
    amounts = rows[result].fillna(values(rows, f"{result}_high"))
    shares, texts = np.full(shape, np.nan), np.full(shape, "", object)
    if declared(rows, result).better == "lower":
        shares[places] = amounts.groupby(cases).transform("min") / amounts
    else:
        shares[places] = amounts / amounts.groupby(cases).transform("max")
    texts[places] = [
        "missing" if pd.isna(amount) else short(amount) + mark
        for amount, mark in zip(amounts, axes.doubts(rows), strict=True)
    ]
    return shares, texts


def _cell_width_in(names: list[str], texts: list[str]) -> float:
    """Enough for each number, and within reason for each word of the names below."""
    for_words = max(map(lettering.widest_word_in, names))
    for_lines = max(map(lettering.width_in, names)) / (_MOST_NAME_LINES - 1)
    for_names = min(max(for_words, for_lines), _WIDEST_CELL_IN)
    return max(for_names, *map(lettering.width_in, texts)) + _CELL_PAD_IN
