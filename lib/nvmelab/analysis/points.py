"""A frame's rows one by one, since slicing a wide frame for each pair would be slow."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nvmelab.model.columns import RUN_VALUES, Column, column, with_interval
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import factors_of, keys, values
from nvmelab.model.repeats import Repeats, repeats_in
from nvmelab.model.words import as_text

AnyRow = Mapping[Any, Any]  # A point, or a row that was derived from some.

_LAST_DIGITS = 1e-6  # A value may lie outside its interval by this share, as after a CSV file.


class Point(dict[str, Any]):
    """One row. A column that it lacks is unknown."""

    place: int  # Among the rows of its frame.
    user_columns: Mapping[str, Column]
    # The known factors, as points are matched: as text, so that 4 is "4" wherever it came from.
    factors: dict[str, str]

    def __missing__(self, name: str) -> float:
        return math.nan

    def column(self, name: str) -> Column:
        return column(name, self.user_columns)

    def key(self, names: Iterable[str]) -> tuple[str | None, ...]:
        return tuple(map(self.factors.get, names))

    @property
    def repeats(self) -> Repeats:
        return repeats_in(self[RUN_VALUES])


class Estimate(NamedTuple):
    """A result with its interval."""

    value: float
    low: float = math.nan
    high: float = math.nan
    interval: str | None = None

    @classmethod
    def of(cls, row: AnyRow, result: str) -> "Estimate":
        value, low, high, kind = (row.get(name, math.nan) for name in with_interval(result))
        return cls(value, low, high, kind if isinstance(kind, str) else None)

    def ends(self) -> tuple[float, float]:
        """Its bounds, where it has no value."""
        return (self.low, self.high) if math.isnan(self.value) else (self.value, self.value)

    def named(self, name: str) -> dict[str, Any]:
        return dict(zip(with_interval(name), self, strict=True))


def points_in(frame: pd.DataFrame, factors: Sequence[str] | None = None) -> list[Point]:
    """They are matched by all of the frame's factors, unless told by which."""
    names = factors_of(frame) if factors is None else list(factors)
    user_columns, columns = own_columns(frame), list(frame.columns)
    points: list[Point] = []
    for row, key in zip(frame.to_numpy(object), keys(as_asked(frame), names), strict=True):
        point = Point(zip(columns, row, strict=True))
        texts = zip(names, map(as_text, key), strict=True)
        point.place, point.user_columns = len(points), user_columns
        point.factors = {name: text for name, text in texts if text is not None}
        points.append(point)
    return points


def require_within(result: str, value: Any, low: Any, high: Any) -> None:
    """Takes numbers or arrays. An interval that no longer fits its result would mislead."""
    slack = abs(value) * _LAST_DIGITS
    if np.any((value < low - slack) | (value > high + slack)):
        raise InputError(
            f"Some values of {result} lie outside their interval, from {result}_low to "
            f"{result}_high. Rescale all three alike, or put the new values in a new column."
        )


def as_asked(frame: pd.DataFrame) -> pd.DataFrame:
    """A rate that followed from a share of the peak, or from fio's options, was not asked for."""
    if "offered_by" not in frame or "offered_iops" not in frame:
        return frame
    return frame.assign(
        offered_iops=frame["offered_iops"].where(values(frame, "offered_by").isna())
    )


def grouped(points: Sequence[Point], factors: Sequence[str]) -> dict[tuple[Any, ...], list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[point.key(factors)].append(point)
    return groups
