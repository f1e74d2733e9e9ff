"""Each point's results run by run, kept in its own row, where no pandas operation loses them."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import pandas as pd

from nvmelab.model.columns import RUN_VALUES, Column, results_among
from nvmelab.model.errors import InputError

_PARTS = ("", "_low", "_high")


class Repeats(msgspec.Struct, frozen=True, omit_defaults=True):
    """A cell of the column `run_values`."""

    # Each of the point's results as it was loaded, with the ends of its interval.
    pooled: dict[str, tuple[float | None, float | None, float | None]] = {}
    runs: dict[str, list[float | None]] = {}  # The good runs', in the order that they ran.
    rounds: list[str | None] = []  # Each run's round, if that ran its points in a random order.
    stopped_early: bool = False

    def values(self, result: str, point: Mapping[str, Any]) -> list[float]:
        """The runs' values, rescaled as the point's result has been.

        There are none if it has been changed in any other way, since they no longer fit it.
        """
        return [value for value in self._scaled(result, point) if value is not None]

    def by_round(self, result: str, point: Mapping[str, Any]) -> dict[str, float]:
        values = zip(self.rounds, self._scaled(result, point), strict=False)
        return {name: value for name, value in values if name and value is not None}

    def _scaled(self, result: str, point: Mapping[str, Any]) -> list[float | None]:
        loaded = self.pooled.get(result, (None, None, None))
        now = [point.get(f"{result}{part}", math.nan) for part in _PARTS]
        if (scale := _common_scale(loaded, now)) is None:
            return []
        return [value and value * scale for value in self.runs.get(result, ())]


def _common_scale(loaded: Sequence[float | None], now: Sequence[float]) -> float | None:
    """By which a value and the ends of its interval have all been multiplied, if by any."""
    if loaded[0] is not None and math.isnan(now[0]):
        return None  # The user has blanked the result.
    scales = [new / old for old, new in zip(loaded, now, strict=True) if old and math.isfinite(new)]
    # One number alone cannot show whether it was multiplied or shifted.
    scale = scales[0] if len(scales) > 1 else 1.0
    return scale if all(math.isclose(each, scale, rel_tol=1e-6) for each in scales) else None


def with_repeats(
    points: pd.DataFrame,
    runs: pd.DataFrame,
    user_columns: Mapping[str, Column],
    rounds: Mapping[str, str],
    stopped_early: Collection[str],
) -> pd.DataFrame:
    """Fills `run_values` for each point that has several good runs.

    A point from an exported table keeps the cell that it came with.
    `rounds` gives a run's round by its source, and `stopped_early` holds ids of points.
    """
    good = runs[runs["status"] == "ok"]
    places = defaultdict(list)
    for place, point in enumerate(good["point"]):
        places[point].append(place)
    results = results_among(good.columns, user_columns)
    results = [name for name in results if good[name].notna().any()]
    sources, run_values = good["source"].tolist(), good[results].to_numpy(float)
    estimates = points.reindex(columns=[f"{name}{part}" for name in results for part in _PARTS])
    pooled_values = estimates.to_numpy(float).reshape(len(points), len(results), len(_PARTS))

    def cell(point: str, pooled: Any) -> str | None:
        if len(its_runs := places.get(point, [])) < 2:
            return None
        columns = zip(results, run_values[its_runs].T.tolist(), strict=True)
        known = {name: each for name, each in columns if not all(map(math.isnan, each))}
        its_rounds = [rounds.get(sources[place]) for place in its_runs]
        repeats = Repeats(
            {
                name: tuple(estimate)
                for name, estimate in zip(results, pooled.tolist(), strict=True)
                if name in known
            },
            known,
            its_rounds if any(its_rounds) else [],
            point in stopped_early,
        )
        return msgspec.json.encode(repeats).decode()

    cells = list(map(cell, points["point"], pooled_values))
    return points.assign(
        **{RUN_VALUES: pd.Series(cells, points.index, str).fillna(points[RUN_VALUES])}
    )


@lru_cache(maxsize=4096)
def repeats_in(cell: object) -> Repeats:
    """An empty cell has none."""
    try:
        return msgspec.json.decode(cell, type=Repeats) if isinstance(cell, str) else Repeats()
    except msgspec.DecodeError:
        raise InputError(
            f"The column {RUN_VALUES} was changed. Load it again, or drop it."
        ) from None
