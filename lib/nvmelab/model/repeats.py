"""Each point's results run by run, kept in its own row, where no pandas operation loses them."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

import msgspec
import pandas as pd

from nvmelab.model.columns import RUN_VALUES, Column, results_among
from nvmelab.model.errors import InputError


class Repeats(msgspec.Struct, frozen=True, omit_defaults=True):
    """A cell of the column `run_values`."""

    pooled: dict[str, float | None] = {}  # The point's results as they were loaded.
    runs: dict[str, list[float | None]] = {}  # The good runs', in the order that they ran.
    rounds: list[str | None] = []  # Each run's round, if that ran its points in a random order.
    stopped_early: bool = False

    def values(self, result: str, now: float) -> list[float]:
        """The runs' values, rescaled as the point's own has been if that is `now` another."""
        return [value for value in self._scaled(result, now) if value is not None]

    def by_round(self, result: str, now: float) -> dict[str, float]:
        values = zip(self.rounds, self._scaled(result, now), strict=False)
        return {name: value for name, value in values if name and value is not None}

    def _scaled(self, result: str, now: float) -> list[float | None]:
        pooled = self.pooled.get(result)
        if pooled is not None and math.isnan(now):
            return []  # The user has blanked the result.
        scale = now / pooled if pooled else 1
        return [value and value * scale for value in self.runs.get(result, ())]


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
    pooled_values = points.reindex(columns=results).to_numpy(float)

    def cell(point: str, pooled: Any) -> str | None:
        if len(its_runs := places.get(point, [])) < 2:
            return None
        columns = zip(results, run_values[its_runs].T.tolist(), strict=True)
        known = {name: each for name, each in columns if not all(map(math.isnan, each))}
        its_rounds = [rounds.get(sources[place]) for place in its_runs]
        repeats = Repeats(
            {
                name: value
                for name, value in zip(results, pooled.tolist(), strict=True)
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
