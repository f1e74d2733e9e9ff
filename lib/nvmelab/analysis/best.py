"""The one way to pick the best of some points. The order of the rows plays no part."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from nvmelab.analysis.selection import known
from nvmelab.model.columns import Column
from nvmelab.model.declarations import as_loaded
from nvmelab.model.factors import declared, keys

Row = TypeVar("Row", bound=Mapping[Any, Any])

WITHIN_PCT = 5.0  # A point this near the best does about as well.


def best_of(rows: Iterable[Row], *results: Column, worst: bool = False) -> Row:
    """The row that is best in the first result, or of those that tie, in the next.

    Less is better unless a column says otherwise. A row without the result comes last.
    """

    def rank(row: Row) -> tuple[Any, ...]:
        costs = (
            row[each.name] * (-1 if (each.better == "higher") != worst else 1) for each in results
        )
        point = str(row.get("point"))
        return *(math.inf if math.isnan(cost) else cost for cost in costs), len(point), point

    return min(rows, key=rank)


def best(
    frame: pd.DataFrame, *results: str | Column, by: Sequence[str] = (), worst: bool = False
) -> pd.DataFrame:
    """Of each group of rows that agree in `by`, the one that `best_of` picks."""
    columns = [declared(frame, each) if isinstance(each, str) else each for each in results]
    names = ["point", *(each.name for each in columns)]
    groups: dict[Any, list[dict[str, Any]]] = {}
    for place, (group, cells) in enumerate(zip(keys(frame, by), keys(frame, names), strict=True)):
        row = {
            name: math.nan if cell is None else cell
            for name, cell in zip(names, cells, strict=True)
        }
        groups.setdefault(group, []).append(row | {" place": place})
    chosen = (best_of(rows, *columns, worst=worst) for rows in groups.values())
    return frame.iloc[sorted(row[" place"] for row in chosen)]


def best_row(frame: pd.DataFrame, *results: str | Column, worst: bool = False) -> dict[Any, Any]:
    return best(frame, *results, worst=worst).iloc[0].to_dict()


def is_near(value: Any, peak: Any, within_pct: float = WITHIN_PCT) -> Any:
    """Whether a throughput comes near its peak. Takes numbers or arrays."""
    return value >= peak * (1 - within_pct / 100)


def fastest(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Of the rows that agree in `names`, the one with the most throughput.

    >>> fastest(nvmelab.load("intel-23.01").points, ["target"])["point"].tolist()
    ['table-08-row-8', 'table-28-row-2']
    """
    frame = as_loaded(frame)
    return best(frame, *known(frame, "iops", "bw_mibps")[:1], by=names)
