"""Any result against any column of any frame. Nothing is averaged."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nvmelab.analysis import naming
from nvmelab.analysis.conditions import fell_behind
from nvmelab.analysis.curves import is_number
from nvmelab.analysis.selection import known, main_results, ordered, require
from nvmelab.model.columns import STANDARD, results_among
from nvmelab.model.declarations import as_loaded, is_declared, own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import EXPERIMENT, Design, Key, declared, groups, keys, values
from nvmelab.model.layers import LAYER_COLUMNS
from nvmelab.model.words import heading, listed, quantity, short, value_text
from nvmelab.present import axes, style, theme, ticks

Columns = str | Sequence[str]
Styles = dict[Key, tuple[str, style.Look]]

_MOST_MARKERS = 40


class Drawn(NamedTuple):
    x: str
    y: str
    rows: pd.DataFrame


DRAWN: "WeakKeyDictionary[Axes, Drawn]" = WeakKeyDictionary()  # What a `Page` indexes a panel as.


def plot(
    frame: pd.DataFrame,
    *,
    x: Columns,
    y: str,
    hue: Columns | None = None,
    ax: Axes | None = None,
    ratios: str = "",
) -> Axes:
    """`y` against `x`, with intervals: lines over a number, and bars over a category.

    `x` may be a result, and `x` and `hue` may each be several factors. Rows that share both are an
    `InputError`. `ratios` names a column to write above the points, as "3.0×".

    >>> points = nvmelab.load("intel-23.01").points
    >>> reads = points.query("experiment == 'connections' and pattern == 'randread'")
    >>> plot(reads, x="connections", y="iops_per_core", hue="target").get_ylabel()
    'IOPS per busy core'
    """
    xs = _names(x)
    hues = [name for name in _names(hue) if name not in xs]
    _plottable(frame, xs, y, hues)
    ax = ax or style.new_axes()
    # A user's own axes keep the user's settings.
    with theme.applied(ax.figure) if isinstance(ax, theme.ThemedAxes) else nullcontext():
        draw(ax, frame, xs, y, hues, ratios=ratios)
    return ax


def series_styles(rows: pd.DataFrame, hues: list[str]) -> Styles:
    """The legend's label and the look of each series, by its values of `hues`."""
    rows = ordered(rows, hues)
    series = groups(rows, hues)
    styles = {}
    for each, name, look in zip(series, _labels(rows, hues), style.looks(series), strict=True):
        repeats = _repeats(each)
        label = f"{name} ({repeats})" if name and repeats else name or repeats
        styles[keys(each, hues)[0]] = axes.literal(label), look
    return styles


def draw(
    ax: Axes,
    frame: pd.DataFrame,
    xs: list[str],
    y: str,
    hues: list[str],
    *,
    ratios: str = "",
    styles: Styles | None = None,
) -> None:
    """What `plot` draws. Panels that are given the same `styles` can share a legend."""
    rows = ordered(_plottable(frame, xs, y, hues), [*hues, *xs])
    user_columns, series = own_columns(rows), groups(rows, hues)
    styles = styles or series_styles(rows, hues)
    chosen = [styles[keys(each, hues)[0]] for each in series]
    labels, looks = [label for label, _ in chosen], [look for _, look in chosen]
    if len(xs) == 1 and is_number(rows, xs[0]):
        _lines(ax, series, labels, xs[0], y, looks)
        _scale(ax, rows, xs[0], y)
    else:
        _bars(ax, ordered(rows, xs), series, labels, looks, xs, y, named=len(styles) > 1)
        axes.fit(ax, "y", rows, y, may_log=False)
    axes.link_ceiling(ax, rows, y)
    if ratios in rows and len(xs) == 1 and is_number(rows, xs[0]):
        texts = [f"{each:.2f}×" if each > 0 else "" for each in rows[ratios]]
        axes.mark(ax, rows[xs[0]], rows[y], texts, (0, 6))
    x_factors = naming.with_companions(rows, xs) if len(xs) == 1 else xs
    title = listed([heading(name, user_columns) for name in x_factors]) if len(xs) == 1 else ""
    ax.set(xlabel=axes.literal(axes.wrapped(title, 45)), ylabel=axes.literal(_y_label(rows, y)))
    ticks.make_plain(ax)
    ticks.allow_log_scales(ax)
    entries = axes.legend_entries([ax])
    fewest_entries = 1 if hues else 2  # A lone series needs no legend.
    if ax is ax.figure.axes[0] and len(entries) >= fewest_entries:
        ax.legend(entries.values(), entries.keys())
    DRAWN[ax] = Drawn(";".join(xs), y, rows)


def panels(
    frame: pd.DataFrame, results: Sequence[str] | None = None
) -> tuple[Figure, dict[str, Axes]]:
    """A figure as wide as the page, with a panel for each of the `results` that the rows know.

    By default they are throughput, latency and CPU. A sweep of block size leads with bandwidth.

    >>> list(panels(nvmelab.load("optane-2018").points, ["iops", "watts", "lat_mean_us"])[1])
    ['iops', 'lat_mean_us']
    """
    shown = _drawable(frame, results)
    columns = 2 if len(shown) == 4 else min(3, len(shown))
    lines = -(-len(shown) // columns)
    figure, all_axes = style.new_figure(columns, lines, height_in=2.4 if lines == 1 else 1.95)
    for spare in all_axes[len(shown) :]:
        spare.remove()
    return figure, dict(zip(shown, all_axes, strict=False))


@theme.applied()
def matrix(frame: pd.DataFrame, *, x: str, y: Columns | None = None, hue: Columns) -> Figure:
    """Many categories by many cases: a cell for each, darker the nearer to its case's best.

    >>> points = nvmelab.load("intel-23.01").points.query("experiment == 'latency'")
    >>> len(matrix(points, x="pattern", y="iops", hue=["target", "initiator"]).axes)
    1
    """
    import seaborn as sns  # Here, since importing it takes longer than drawing most figures.

    hues, results = _names(hue), _drawable(frame, None if y is None else _names(y))
    rows = ordered(_plottable(frame, [x], results[0], hues), [x])
    cases, kinds = (pd.factorize(pd.Series(keys(rows, names)))[0] for names in (hues, [x]))
    sides = [(cases, _labels(rows, hues)), (kinds, _labels(rows, [x], bare=True))]
    (down, left), (across, below) = sorted(sides, key=lambda side: -len(side[1]))
    columns = max(1, min(len(results), 12 // len(below)))
    lines = -(-len(results) // columns)
    figure, all_axes = style.new_figure(
        columns, lines, height_in=0.9 + 0.22 * len(left), sharey=True
    )
    for ax, result in zip(all_axes, results, strict=False):
        cells, lower = (
            rows[result].fillna(values(rows, f"{result}_high")),
            declared(rows, result).better == "lower",
        )
        best = cells.groupby(cases).transform("min" if lower else "max")
        shares, texts = (
            np.full((len(left), len(below)), np.nan),
            np.full((len(left), len(below)), "", object),
        )
        shares[down, across] = best / cells if lower else cells / best
        texts[down, across] = [short(v) + m for v, m in zip(cells, axes.doubts(rows), strict=True)]
        look = {"cmap": "Blues", "vmin": 0, "vmax": 1.4, "cbar": False, "linewidths": 1}
        sns.heatmap(shares, annot=texts, fmt="", annot_kws={"size": 7.5}, ax=ax, **look)
        axes.name_ticks(ax, below, 0.5)
        ax.set_yticks(np.arange(len(left)) + 0.5, [axes.literal(n) for n in left], rotation=0)
        ax.set_title(axes.literal(heading(result, own_columns(rows))))
        DRAWN[ax] = Drawn(x, result, rows)
    for spare in all_axes[len(results) :]:
        spare.remove()
    return figure


@theme.applied()
def stack(frame: pd.DataFrame, *, parts: Sequence[str], unit: str) -> Figure:
    """A lying bar for each row, made of the columns `parts`.

    >>> points = nvmelab.load("optane-2018").points
    >>> stack(points, parts=["slat_mean_us", "clat_mean_us"], unit="µs").axes[0].get_xlabel()
    'µs'
    """
    require(frame, *parts)
    factors = naming.apart(frame)
    names = [axes.literal(axes.wrapped(label, 60)) for label in naming.labels(frame, factors)]
    tall = max(name.count("\n") + 1 for name in names)
    figure, (ax,) = style.new_figure(height_in=0.6 + len(frame) * (0.08 + 0.14 * tall))
    left = np.zeros(len(frame))
    fixed = {each.name: style.LAYER_COLOURS[layer] for layer, each in LAYER_COLUMNS.items()}
    for name, usual in zip(parts, style.OTHERS * 2, strict=False):
        widths = frame[name].astype(float).fillna(0).to_numpy()
        if widths.any():
            label, colour = heading(name, own_columns(frame)).split(" (")[0], fixed.get(name, usual)
            bars = ax.barh(range(len(frame)), widths, 0.65, left, color=colour, label=label)
            style.HOVER.update({bar: [f"{label}: {short(bar.get_width())}"] for bar in bars})
        left = left + widths
    axes.mark(ax, left, range(len(frame)), axes.doubts(frame), (5, -3))
    ax.set_yticks(range(len(frame)), names)
    ax.set(xlabel=unit, xlim=(0, left.max() * 1.05 or 1), ylim=(len(frame) - 0.45, -0.55))
    ax.grid(False, axis="y")
    DRAWN[ax] = Drawn(";".join(factors), ";".join(parts), frame)
    return figure


@theme.applied()
def underlay(ax: Axes, baseline: pd.DataFrame) -> None:
    """A baseline's curves in grey, under what `plot` drew."""
    x, y, rows = DRAWN[ax]
    if x in baseline and y in baseline and is_number(rows, x) and baseline[y].notna().any():
        series = groups(baseline, ["curve"])
        grey = [look._replace(color=style.FAINT) for look in style.looks(series)]
        names = (naming.shared(each, ["dataset"]) + ", " + each["curve"].iloc[0] for each in series)
        _lines(ax, series, [axes.literal(f"baseline {n}".rstrip(", ")) for n in names], x, y, grey)
        # On a linear scale, a much larger baseline would flatten the user's curves.
        _scale(ax, pd.concat([rows, baseline]), x, y, may_log=True)


def _y_label(rows: pd.DataFrame, y: str) -> str:
    bounded = (values(rows, f"{y}_interval") == "bounds").any()
    label = heading(y, own_columns(rows))
    return f"{label}, at most" if bounded else label


def _names(given: Columns | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _drawable(frame: pd.DataFrame, results: Sequence[str] | None) -> list[str]:
    require(frame, *results or ())
    shown = known(frame, *results or main_results(frame))
    about = naming.common(frame, ["axis", "best_of"])
    if "best_of" in about:  # The best rows differ in their depth, so their latency makes no curve.
        shown = [name for name in shown if not name.endswith("_us")] or shown
    if about.get("axis") == "block_kib":
        shown.sort(key=lambda name: name != "bw_mibps")
    return (
        shown or [name for name in main_results(frame) if frame[name].notna().any()][:1] or ["iops"]
    )


def _plottable(frame: pd.DataFrame, xs: list[str], y: str, hues: list[str]) -> pd.DataFrame:
    require(frame, *xs, y, *hues)
    if frame.empty:
        raise InputError("The selection is empty, so there is nothing to plot.")
    if not is_number(frame, y):
        raise InputError(f"'{y}' holds no numbers, so it cannot be y.")
    rows = as_loaded(frame[frame[xs].notna().any(axis="columns")] if xs else frame)
    # Percentiles without histograms are never averaged, so the worst run's stands for them.
    if (bounded := values(rows, f"{y}_interval") == "bounds").any():
        rows = rows.assign(**{y: rows[y].fillna(rows[f"{y}_high"].where(bounded))})
    if not rows[y].notna().any():
        raise InputError(f"No row has both {listed([*xs, y])}.")
    # Drop rows that lack this result where they share a place with another row.
    places = pd.Series(keys(rows, [*xs, *hues]), rows.index)
    rows = rows[rows[y].notna().to_numpy() | ~places.duplicated(keep=False).to_numpy()]
    if len(set(keys(rows, [*xs, *hues]))) == len(rows):
        return rows
    for alike in groups(rows, [*xs, *hues]):
        if len(alike) > 1:
            apart = naming.apart(alike)
            # When x is a result, two loads may share an x, as IOPS do once they level off.
            loads = [name for name in apart if declared(rows, name).kind == "load"]
            if apart and apart == loads and xs[0] in results_among(rows.columns):
                continue
            remedy = f"They differ in {listed(apart)}: select one value, or add it to hue."
            raise InputError(
                f"{len(alike)} rows share {listed([*xs, *hues])}, and are never averaged. "
                + (remedy if apart else "No factor tells them apart.")
            )
    return rows


def _labels(rows: pd.DataFrame, names: list[str], *, bare: bool = False) -> list[str]:
    """A name for each group of rows. With `bare`, a lone factor gives only its value."""
    factors = {*EXPERIMENT, *STANDARD, *own_columns(rows)} if is_declared(rows) else {*rows}
    if names == ["system"] and not is_number(rows, "system"):  # It holds whole names already.
        factors.discard("system")
    shown = (
        naming.with_companions(rows, names) if len({*names} & factors) == len(names) == 1 else names
    )
    labels = []
    for each in groups(rows, names):
        plain = [name for name in shown if name not in factors or (bare and len(shown) == 1)]
        texts = [value_text(name, value) for name, value in naming.common(each, plain).items()]
        named = naming.shared(each, (name for name in shown if name not in plain))
        labels.append(", ".join(filter(None, [named, *texts])))
    if len(labels) > 1:
        labels = [label or "others" for label in labels]
    return naming.distinct(labels)


def _repeats(rows: pd.DataFrame) -> str:
    counts = values(rows, "repeats")
    if not counts.max() > 1:
        return ""
    return "n = " + " to ".join(
        dict.fromkeys(f"{n:g}" for n in counts[counts > 0].agg(["min", "max"]))
    )


def _hover(rows: pd.DataFrame, places: Sequence[str], label: str, y: str) -> list[str]:
    user_columns = own_columns(rows)
    amounts = (quantity(y, value, user_columns) if pd.notna(value) else "" for value in rows[y])
    return [
        ", ".join(filter(None, [label, at])) + f": {amount}"
        for at, amount in zip(places, amounts, strict=True)
    ]


def _lines(
    ax: Axes, series: list[pd.DataFrame], labels: list[str], x: str, y: str, looks: list[style.Look]
) -> None:
    against_result = x in results_among(series[0].columns)
    # Earlier markers are larger, so that they show around those drawn over them.
    sizes = np.linspace(6.5, 3.5, len(series)) if len(series) > 2 else (5.5, 4.5)
    for rows, label, look, size in zip(series, labels, looks, sizes, strict=False):
        path = Design(rows).independent if against_result else [x]
        rows = rows.dropna(subset=[x, y]).sort_values(path or [x], kind="stable")
        if rows.empty:
            continue
        line_style: dict[str, Any] = look._asdict()
        if len(path) > 1:  # Points that differ in several factors lie on no one curve.
            line_style["linestyle"] = ""
        elif len(rows) > _MOST_MARKERS:
            line_style |= {"marker": "", "linewidth": 1}
        (line,) = ax.plot(
            rows[x].to_numpy(), rows[y].to_numpy(), label=label, ms=size, **line_style
        )
        at = [
            f"{heading(x, own_columns(rows))} {short(each, 6 if each < 100 else 3)}"
            for each in rows[x]
        ]
        style.HOVER[line] = _hover(rows, at, label, y)
        axes.whiskers(ax, "y", rows[x], rows, y, look.color)
        if against_result:
            axes.whiskers(ax, "x", rows[y], rows, x, look.color)
        axes.mark(ax, rows[x], rows[y], axes.doubts(rows), (5, 2))
        for flag, key, marker in (
            (rows.get("levels_off") if y == "iops" else None, axes.LEVEL, "o"),
            (fell_behind(rows), axes.BEHIND, "s"),
            (
                rows["ios_beyond"] < axes.FEW_IOS if "ios_beyond" in rows else None,
                axes.THIN,
                "X",
            ),
        ):
            if flag is not None and len(flagged := rows[flag.eq(True)]):
                ax.scatter(
                    flagged[x],
                    flagged[y],
                    110,
                    "none",
                    marker=marker,
                    edgecolors=theme.INK,
                    label=key,
                )


def _scale(ax: Axes, rows: pd.DataFrame, x: str, y: str, *, may_log: bool = False) -> None:
    axes.fit(ax, "y", rows, y, may_log=may_log or y.endswith("_us"))
    if x in results_among(rows.columns) or x in ("second", "offered_iops"):
        axes.fit(ax, "x", rows, x, may_log=may_log)
        if ax.get_xscale() == "linear":
            ax.xaxis.set_major_locator(MaxNLocator(int(axes.room(ax) / 7), steps=[1, 2, 5, 10]))
    elif x == "percentile":
        axes.percentile_axis(ax, rows[x])
    else:
        axes.count_axis(ax, x, values(rows, x))


def _bars(
    ax: Axes,
    rows: pd.DataFrame,
    series: list[pd.DataFrame],
    labels: list[str],
    looks: list[style.Look],
    xs: list[str],
    y: str,
    *,
    named: bool,
) -> None:
    places = {key: place for place, key in enumerate(dict.fromkeys(keys(rows, xs)))}
    names = _labels(rows, xs, bare=True)
    width = 0.8 / len(series)
    for number, (bar_rows, label, look) in enumerate(zip(series, labels, looks, strict=True)):
        at = np.array([places[key] for key in keys(bar_rows, xs)])
        middle = at + (number - (len(series) - 1) / 2) * width
        colours = look.color if named else style.stack_colours(bar_rows)
        in_legend = label if named else ""
        bars = ax.bar(middle, bar_rows[y].to_numpy(), width * 0.92, color=colours, label=in_legend)
        texts = _hover(bar_rows, [names[place] for place in at], label, y)
        style.HOVER.update({bar: [text] for bar, text in zip(bars, texts, strict=True)})
        axes.whiskers(ax, "y", middle, bar_rows, y, theme.INK)
        # A missing bar would read as zero.
        gaps = [
            "none" if gap else mark
            for gap, mark in zip(bar_rows[y].isna(), axes.doubts(bar_rows), strict=True)
        ]
        axes.mark(ax, middle, bar_rows[y].fillna(0), gaps, (0, 2))
    axes.name_ticks(ax, names)
    ax.set_xlim(-0.6, len(names) - 0.4)
