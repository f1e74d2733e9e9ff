"""A comparison's ratios, each with the interval that its verdict rests on."""

import pandas as pd
from matplotlib.figure import Figure

from nvmelab.analysis.verdicts import BETTER, NO_CHANGE, WORSE
from nvmelab.present import axes, fitting, style, theme
from nvmelab.present.panel import DRAWN, Drawn

MAX_ROWS = 24
_LOOKS = {WORSE: ("#d55e00", "X"), BETTER: ("#009e73", "D"), NO_CHANGE: (theme.INK, "o")}
_WORDS = {NO_CHANGE: "no difference was shown"}


@theme.applied()
def plot_ratios(rows: pd.DataFrame) -> Figure:
    """One result's rows of `compare`. Of many, those that changed most are drawn.

    >>> intel = nvmelab.load("intel-23.01")
    >>> rows = nvmelab.compare(intel, intel, where="experiment=latency")
    >>> plot_ratios(rows.query("metric == 'iops'")).axes[0].get_xlabel()
    'New ÷ base'
    """
    rows = rows[rows["ratio"] > 0].reset_index(drop=True)
    sizes = rows["ratio"].combine(1 / rows["ratio"], max)
    rows = rows[sizes.rank(ascending=False, method="first") <= MAX_ROWS].reset_index(drop=True)
    figure, (ax,) = style.new_figure(height_in=0.7)
    # An interval may have no end, so the view is set by the ratios.
    floor, ceiling = min(1, rows["ratio"].min()) / 2, 2 * max(1, rows["ratio"].max())
    for verdict, group in rows.groupby(rows["verdict"].fillna("no verdict")):
        colour, marker = _LOOKS.get(str(verdict), (style.MUTED, "s"))
        label = _WORDS.get(str(verdict), verdict)
        ax.scatter(group["ratio"], group.index, 22, colour, marker=marker, label=label, zorder=3)
        low, high = (
            group[f"verdict_{end}"].astype(float).clip(floor, ceiling) for end in ("low", "high")
        )
        ax.hlines(group.index, low, high, colors=colour, linewidth=1.6)
    axes.mark_doubts(ax, rows["ratio"], rows.index, rows, [(7, 3), (-7, 3), *axes.AT_END])
    ax.axvline(1, color=style.MUTED, linestyle="--", linewidth=1)
    fitting.name_rows(ax, [axes.literal(name) for name in rows["where"]], 0.22)
    ax.set_xlabel("New ÷ base")
    DRAWN[ax] = Drawn("where", "ratio", rows)
    return figure
