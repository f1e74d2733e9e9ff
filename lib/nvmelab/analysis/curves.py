"""Arranges the points of a sweep as the curves of figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.selection import known, main_results, set_apart, stacked
from nvmelab.model.columns import WORKLOAD
from nvmelab.model.factors import (
    EXPERIMENT,
    Design,
    count,
    declared,
    factors_of,
    groups,
    keys,
    values,
    workloads,
)

MAX_CURVES = 10
MAX_MATRIX_ROWS = 24
ADDED = ("axis", "figure", "curve", "best_of", "ratio", "levels_off")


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
    frame = set_apart(frame, ADDED)
    wanted = [x] if isinstance(x, str) else list(x)
    axes = [
        name if name in frame or f"own_{name}" not in frame else f"own_{name}" for name in wanted
    ]
    # More load is another question for each workload. Any other factor may share a figure.
    by_workload = any(declared(frame, name).kind == "load" for name in axes)
    figures: list[tuple[str, pd.DataFrame]] = []
    for rows in workloads(frame) if by_workload else groups(frame, EXPERIMENT):
        if not any(count(rows, [name]) > 1 for name in axes) or not main_results(rows):
            continue
        swept = Design(rows).swept
        if (axis := next((name for name in axes if name in swept), "")) and unless not in swept:
            figures += _figures(rows[values(rows, axis).notna()], axis, most, ())
    return _numbered(frame, figures)


def arranged(frame: pd.DataFrame, x: str) -> pd.DataFrame:
    """As `along`, for a column that is known to run through each workload."""
    return _numbered(
        frame, [each for rows in workloads(frame) for each in _figures(rows, x, MAX_CURVES, ())]
    )


def _numbered(frame: pd.DataFrame, figures: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    names = naming.distinct([name for name, _ in figures])
    parts = [rows.assign(figure=name) for name, (_, rows) in zip(names, figures, strict=True)]
    return stacked(parts or [frame.iloc[:0].assign(axis="", figure="", curve="")])


def is_number(frame: pd.DataFrame, name: str) -> bool:
    cells = frame[name]
    return pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells)


def fastest(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Of the rows that agree in `names`, the one with the most throughput.

    >>> fastest(nvmelab.load("intel-23.01").points, ["target"])["point"].tolist()
    ['table-06-row-8', 'table-24-row-2']
    """
    rate = frame[(known(frame, "iops", "bw_mibps") or ["iops"])[0]].fillna(-1).tolist()
    best: dict[object, int] = {}
    for place, key in enumerate(keys(frame, names)):
        if key not in best or rate[place] > rate[best[key]]:
            best[key] = place
    return frame.iloc[sorted(best.values())]


def alike(others: pd.DataFrame, rows: pd.DataFrame, x: str) -> pd.DataFrame:
    """The figure among `others` that sweeps `x` for the same workload, and is most like `rows`."""
    swept = along(others, x) if x in others else others.iloc[:0]

    def overlap(other: pd.DataFrame, names: Sequence[str]) -> int:
        return sum(bool(set(keys(rows, [n])) & set(keys(other, [n]))) for n in names)

    figures = [one for one in groups(swept, ["figure"]) if overlap(one, WORKLOAD) == len(WORKLOAD)]
    ranked = (["experiment"], list(naming.common(rows, rows.columns)))
    return max(figures, key=lambda one: [overlap(one, each) for each in ranked], default=swept[:0])


def _figures(
    rows: pd.DataFrame, x: str, most: int, parting: tuple[str, ...]
) -> Iterator[tuple[str, pd.DataFrame]]:
    design = Design(rows, dict.fromkeys([*factors_of(rows), x]))
    if design.count([x]) < 2:
        return
    numbers, series = _curves(rows, design, x)
    loads = [name for name in series if design.columns[name].kind == "load"]
    limit = most if is_number(rows, x) else MAX_MATRIX_ROWS
    if len(set(numbers)) <= limit:
        yield naming.subject(rows, *parting), _named(rows, numbers, series, x)
    elif loads and design.columns[x].noun and design.columns[x].kind == "load":
        # A sweep of cores or jobs asks what they can do, at whichever depth suits them.
        held = [name for name in design.codes if design.columns[name].kind != "load"]
        yield from _figures(
            fastest(rows, [*held, x]).assign(best_of=";".join(loads)), x, most, parting
        )
    elif whole := [name for name in series if not design.decides([x], name)]:
        kinds = ["load", "workload", "stack"][:: -1 if design.columns[x].kind == "load" else 1]
        name = min(whole, key=lambda n: (kinds.index(design.columns[n].kind), design.count([n])))
        told = parting if name in WORKLOAD else (*parting, name, *design.together(name))
        for _, part in rows.groupby(design.numbers([name]), sort=False):
            yield from _figures(part, x, most, told)
    else:
        for _, part in rows.assign(curve=numbers).groupby(
            pd.factorize(pd.Series(numbers))[0] // limit
        ):
            yield naming.subject(part, *parting), _named(part, list(part["curve"]), series, x)


def _curves(rows: pd.DataFrame, design: Design, x: str) -> tuple[list[int], list[str]]:
    """Each row's curve, and the factors that tell the curves apart."""
    free = design.fewest([name for name in design.codes if name != x], [x])
    free = [name for name in free if name not in design.together(x)]
    stacks = [name for name in free if design.columns[name].kind != "load"]
    stacks = [n for n in stacks if design.columns[x].kind == "load" or not design.decides([x], n)]
    loads = [name for name in free if design.columns[name].kind == "load"]
    places, stack_of = design.numbers([x]), design.numbers(stacks)
    numbers, needed = stack_of * len(rows) ** 2, set[str]()
    # One stack may move a load in step with x, while another holds it at several values.
    for stack in range(design.count(stacks) if loads else 0):
        own = stack_of == stack
        held = [name for name in loads if _is_held(design.codes[name][own], places[own])]
        needed.update(held)
        numbers[own] += design.numbers(held)[own] * len(rows)
    # Points that no factor tells apart go on separate curves, since they are never pooled.
    numbers += pd.Series(places).groupby([numbers, places]).cumcount().to_numpy()
    return list(numbers), [name for name in free if name in stacks or name in needed]


def _is_held(other: Any, places: Any) -> bool:
    """Whether a factor has several values, and they do not simply come with each place on x."""
    pairs = len(set(zip(other, places, strict=True)))
    return len(set(other)) > 1 and not pairs == len(set(other)) == len(set(places))


def _named(rows: pd.DataFrame, numbers: list[int], series: list[str], x: str) -> pd.DataFrame:
    rows = rows.assign(axis=x, curve=numbers)
    series = naming.by_pattern(rows, series)
    order = [name for name in series if is_number(rows, name)]
    stack = pd.factorize(pd.Series(keys(rows, [name for name in series if name not in order])))[0]
    ranks: list[Any] = [
        stack,
        *(rows[name] for name in [*order, "curve", *[x] * is_number(rows, x)]),
    ]
    rows = rows.iloc[np.lexsort(ranks[::-1])]
    curves = groups(rows, ["curve"])
    lone = [name for name in ("target", "initiator") if name != x]
    names = [naming.shared(one, series or lone) or ("others" if series else "") for one in curves]
    named = dict(zip(rows["curve"].unique(), naming.distinct(names), strict=True))
    return rows.assign(curve=rows["curve"].map(named))
