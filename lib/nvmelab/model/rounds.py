"""Each point's results round by round, where the points of a round ran in a random order.

A frame of points carries them, as it does its declarations, so any selection can be paired.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import pandas as pd

from nvmelab.model.columns import own_columns, results_among

_ATTRIBUTE = "nvmelab.rounds"
_KEY = " rounds"  # Of a record. No column's name starts with a space.


class Rounds(msgspec.Struct, frozen=True, array_like=True):
    names: list[str]
    # For each result, the point's own value and then each round's.
    results: dict[str, list[float | None]]
    stopped_early: bool


class Paired(NamedTuple):
    """One result of two points, in the rounds that both took part in."""

    base: list[float]
    new: list[float]
    stopped_early: bool


def carry(
    points: pd.DataFrame, runs: pd.DataFrame, names: Mapping[str, str], adaptive: Collection[str]
) -> None:
    """`names` gives a run's round by its source. The `adaptive` points may have stopped early."""
    good = runs[(runs["status"] == "ok") & runs["source"].isin(names.keys())]
    if good.empty:
        return
    results = [n for n in results_among(good.columns, own_columns(good)) if good[n].notna().any()]
    places = defaultdict(list)
    for place, point in enumerate(good["point"]):
        places[point].append(place)
    sources, values = good["source"].tolist(), good[results].to_numpy(float)
    carried = {}
    for point, pooled in zip(points["point"], points[results].to_numpy(float), strict=True):
        if own := places.get(point):
            columns = zip(results, pooled.tolist(), values[own].T.tolist(), strict=True)
            carried[point] = Rounds(
                [names[sources[place]] for place in own],
                {name: [value, *each] for name, value, each in columns},
                point in adaptive,
            )
    # As text, since pandas copies `attrs` in every operation and stores them as JSON.
    points.attrs[_ATTRIBUTE] = msgspec.json.encode(carried).decode()


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows, each with its rounds."""
    rows, carried = frame.to_dict("records"), _decoded(frame.attrs.get(_ATTRIBUTE, "{}"))
    for row in rows if carried else ():
        row[_KEY] = carried.get(row.get("point", ""))
    return rows


def paired(base: Mapping[Any, Any], new: Mapping[Any, Any], result: str) -> Paired | None:
    """Of two of the `records`, if they share two rounds or more, with a base above zero."""
    ours, theirs = _by_round(base, result), _by_round(new, result)
    shared = [name for name in ours if name in theirs]
    if len(shared) < 2 or not any(ours[name] for name in shared):
        return None
    stopped_early = base[_KEY].stopped_early or new[_KEY].stopped_early
    return Paired([ours[n] for n in shared], [theirs[n] for n in shared], stopped_early)


def _by_round(point: Mapping[Any, Any], result: str) -> dict[str, float]:
    if not (rounds := point.get(_KEY)) or result not in rounds.results:
        return {}
    pooled, *values = rounds.results[result]
    if pooled != point[result]:  # The user has changed the column since it was loaded.
        return {}
    return {n: value for n, value in zip(rounds.names, values, strict=True) if value is not None}


@lru_cache(maxsize=4)
def _decoded(text: str) -> Mapping[str, Rounds]:
    return msgspec.json.decode(text, type=dict[str, Rounds])
