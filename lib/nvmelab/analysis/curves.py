"""Arranges the points of a sweep as the curves of figures."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.best import fastest
from nvmelab.analysis.conditions import at_depth_in_effect
from nvmelab.analysis.kinds import kinds_of
from nvmelab.analysis.selection import main_results, ranks, set_apart, single_loads
from nvmelab.model.columns import WORKLOAD
from nvmelab.model.factors import (
    EXPERIMENT,
    Design,
    Key,
    count,
    declared,
    factors_of,
    groups,
    keys,
    stated,
    values,
)

MAX_CURVES = 10
MAX_MATRIX_ROWS = 24
ADDED = ("axis", "figure", "curve", "best_of", "ratio", "levels_off")
_USUAL_SERIES = ("tool", "engine", "transport", "target", "initiator", "pattern")


class _Figure(NamedTuple):
    name: str
    axis: str
    best_of: str
    places: list[int]
    curves: list[str]


def along(
    frame: pd.DataFrame, x: str | Sequence[str], *, unless: str = "", most: int = MAX_CURVES
) -> pd.DataFrame:
    """The points of each sweep of `x`, with the `figure` and the `curve` that each belongs to.

    Of several factors, each workload takes as its `axis` the first that it sweeps. Workloads that
    vary `unless` are left out. A figure has at `most` so many curves.

    >>> swept = along(nvmelab.load("intel-23.01").points, "connections")
    >>> list(swept["curve"].unique())
    ['kernel target', 'SPDK target']
    """
    frame, wanted = set_apart(frame, ADDED), [x] if isinstance(x, str) else list(x)
    frame = at_depth_in_effect(frame if "neighbours" in wanted else single_loads(frame))
    axes = [
        name if name in frame or f"own_{name}" not in frame else f"own_{name}" for name in wanted
    ]
    # More load is another question for each workload. Any other factor may share a figure.
    by_workload = any(declared(frame, name).kind == "load" for name in axes)
    measured = frame[
        frame[main_results(frame)].notna().any(axis="columns") | values(frame, "repeats").eq(0)
    ]
    whole, figures = Design(measured), list[_Figure]()
    for rows in whole.workloads() if by_workload else whole.split(keys(whole, EXPERIMENT)):
        swept = rows.swept if set(axes) & set(rows.codes) else []
        axis = next((name for name in axes if name in swept), "")
        if axis and unless not in swept and not _joins_systems(rows, axis):
            figures += _figures(rows.subset(rows.codes[axis] >= 0), axis, most, measured)
    return _frame(measured, figures)


def along_each(
    frame: pd.DataFrame, factors: Iterable[str], *, drawn: Iterable[str] = ()
) -> pd.DataFrame:
    """As `along`, for one factor after another.

    A stack or a workload is usually a series in another factor's figure. It is an `axis` only for
    points that are in no such figure, nor among the ids that are `drawn` elsewhere.

    >>> points = nvmelab.load("intel-23.01").points.query("experiment == 'connections'")
    >>> list(along_each(points, ["target", "connections"])["axis"].unique())
    ['connections']
    """
    seen, kept, put_off = set(drawn), [], []
    for x in dict.fromkeys(factors):
        if x in _USUAL_SERIES:
            put_off.append(x)
            continue
        swept = along(frame, x)
        later = [name for name, rows in swept.groupby("figure") if _is_along_workloads(rows)]
        if len(rows := swept[~swept["figure"].isin(later)]):
            kept.append(rows)
            seen.update(rows["point"])
        if later:
            put_off.append(x)
    for x in put_off:
        if len(rows := along(frame[~frame["point"].isin(seen)], x)):
            kept.append(rows)
            seen.update(rows["point"])
    return pd.concat(kept, ignore_index=True) if kept else along(frame, [])


def _is_along_workloads(figure: pd.DataFrame) -> bool:
    """Whether its axis only names workloads, such as "oltp" and "backup"."""
    x = figure["axis"].iloc[0]
    is_one_each = count(figure, [x]) == count(figure, [x, *WORKLOAD])
    return is_one_each and count(figure, WORKLOAD) > 1 and not is_continuous(figure, x)


def arranged(frame: pd.DataFrame, x: str, ignoring: Sequence[str] = ()) -> pd.DataFrame:
    """As `along`, for a column that is known to run through each workload."""
    whole = Design(frame, dict.fromkeys([*(n for n in factors_of(frame) if n not in ignoring), x]))
    return _frame(
        frame, [one for rows in whole.workloads() for one in _figures(rows, x, MAX_CURVES, frame)]
    )


def is_number(frame: pd.DataFrame, name: str) -> bool:
    cells = frame[name]
    return pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells)


def is_continuous(frame: pd.DataFrame, name: str) -> bool:
    """Whether a line may join its values: it is a number, and not the mark of a few named cases."""
    return is_number(frame, name) and not naming.case_names(Design(frame), name)


def alike(others: pd.DataFrame, rows: pd.DataFrame, x: str) -> pd.DataFrame:
    """The figure among `others` that sweeps `x` for the same workload, and is most like `rows`."""
    swept = along(others, x) if x in others else others.iloc[:0]

    def overlap(other: pd.DataFrame, names: Sequence[str]) -> int:
        return sum(bool(set(keys(rows, [n])) & set(keys(other, [n]))) for n in names)

    figures = [one for one in groups(swept, ["figure"]) if overlap(one, WORKLOAD) == len(WORKLOAD)]
    ranked = (["experiment"], list(naming.common(rows, rows.columns)))
    return max(figures, key=lambda one: [overlap(one, each) for each in ranked], default=swept[:0])


def _joins_systems(rows: Design, x: str) -> bool:
    """Whether each load ran on another system, as with one drive at depth 8 and another at 64."""
    if rows.columns[x].kind != "load":
        return False
    named = {name for name in rows.together(x) if isinstance(rows.cells[name][0], str)}
    return bool(named and named - set(kinds_of(rows).load))


def _frame(frame: pd.DataFrame, figures: list[_Figure]) -> pd.DataFrame:
    """Without the figures in which no point has a result."""
    has_result = values(frame, "repeats").ne(0).to_numpy()
    figures = [one for one in figures if has_result[one.places].any()]
    names, sizes = (
        naming.distinct([one.name for one in figures]),
        [len(one.places) for one in figures],
    )
    added = {
        "axis": np.repeat([one.axis for one in figures], sizes),
        "figure": np.repeat(names, sizes),
        "curve": [name for one in figures for name in one.curves],
        "best_of": np.repeat(np.array([one.best_of or None for one in figures], object), sizes),
    }
    rows = frame.iloc[[place for one in figures for place in one.places]].reset_index(drop=True)
    return rows.assign(**{name: pd.Series(cells, dtype=str) for name, cells in added.items()})


def _figures(
    rows: Design,
    x: str,
    most: int,
    frame: pd.DataFrame,
    parting: tuple[str, ...] = (),
    best_of: str = "",
) -> Iterator[_Figure]:
    if x not in rows.codes:
        return
    numbers, series = _curves(rows, x, with_loads=not best_of)
    kinds = {name: each.kind for name, each in rows.columns.items()}
    loads = [name for name in series if kinds[name] == "load"]
    limit = MAX_MATRIX_ROWS if isinstance(rows.cells[x][0], str) else most
    whole = [name for name in series if not rows.decides([x], name)]
    crowded = numbers.max() >= limit
    if crowded and loads and rows.columns[x].noun and kinds[x] == "load":
        # A sweep of cores or jobs asks what they can do, at whichever depth suits them.
        held = [x, *(name for name in kinds if kinds[name] != "load")]
        best = fastest(frame.iloc[rows.places].reset_index(drop=True), held).index
        yield from _figures(rows.subset(best), x, most, frame, parting, ";".join(loads))
    elif crowded and whole:
        order = ["load", "workload", "system"][:: -1 if kinds[x] == "load" else 1]
        name = min(whole[::-1], key=lambda n: (order.index(kinds[n]), rows.count([n])))
        parted_by = (*parting, name, *rows.together(name))
        for part in rows.split(rows.codes[name]):
            yield from _figures(part, x, most, frame, parted_by, best_of)
    else:
        for start in range(0, numbers.max() + 1, limit):
            in_figure = (numbers >= start) & (numbers < start + limit)
            part = rows.subset(in_figure)
            yield _Figure(
                naming.subject(part, *parting),
                x,
                best_of,
                *_named(part, numbers[in_figure], series, x),
            )


def _curves(rows: Design, x: str, *, with_loads: bool) -> tuple[Any, list[str]]:
    """Each row's curve, and the factors that tell the curves apart."""
    free = rows.fewest([name for name in rows.codes if name != x], [x])
    free = [name for name in free if name not in rows.together(x)]
    stacks = [name for name in free if rows.columns[name].kind != "load"]
    is_load = rows.columns[x].kind == "load"  # Each stack may have loads of its own.
    stacks = [name for name in stacks if is_load or not rows.decides([x], name)]
    # Do not split curves by a factor that is empty at some x values (a local drive has no
    # target), unless points would collide.
    for name in [name for name in stacks if rows.codes[name].min() < 0 and not is_load]:
        rest = [other for other in stacks if other != name]
        stacks = rest if rest and rows.decides([x, *rest], name) else stacks
    loads = [name for name in free if rows.columns[name].kind == "load" and with_loads]
    places, stack_of = rows.codes[x], rows.numbers(stacks)
    held_at, needed = np.zeros(len(rows), int), set[str]()
    # One stack may move a load in step with x, while another holds it at several values.
    for stack in range(rows.count(stacks) if loads else 0):
        in_stack = stack_of == stack
        held = [name for name in loads if _is_held(rows.codes[name][in_stack], places[in_stack])]
        needed.update(held)
        held_at[in_stack] = rows.numbers(held)[in_stack]
    # Points that no factor tells apart go on separate curves, since they are never pooled.
    seen, curves, numbers = Counter[Key](), dict[Key, int](), []
    for key in zip(stack_of, held_at, places, strict=True):
        numbers.append(curves.setdefault((*key[:2], seen[key]), len(curves)))
        seen[key] += 1
    return np.array(numbers), [name for name in free if name in stacks or name in needed]


def _is_held(other: Any, places: Any) -> bool:
    """Whether a factor has several values, and they do not simply come with each place on x."""
    pairs = len(set(zip(other, places, strict=True)))
    return len(set(other)) > 1 and not pairs == len(set(other)) == len(set(places))


def _named(rows: Design, numbers: Any, series: list[str], x: str) -> tuple[list[int], list[str]]:
    """The rows in the order of their curves and of x, and the name of each one's curve."""
    series = rows.by_pattern(series)
    words_first = sorted(series, key=lambda name: not isinstance([*stated(rows, name), 0][0], str))
    firsts = [
        pd.Series(ranks(rows, n)).groupby(numbers).transform("min") for n in words_first[::-1]
    ]
    keyed: list[Any] = [ranks(rows, x), numbers, *firsts]
    order = np.lexsort(keyed)
    curves = rows.subset(order).split(numbers[order])
    lone = [name for name in ("target", "initiator") if name != x]
    unnamed = "others" if series else ""
    names = naming.distinct([naming.shared(curve, series or lone) or unnamed for curve in curves])
    named = [(place, name) for one, name in zip(curves, names, strict=True) for place in one.places]
    return [int(place) for place, _ in named], [name for _, name in named]
