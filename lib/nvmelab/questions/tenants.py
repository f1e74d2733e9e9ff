"""Sets each tenant's latency beside its latency alone."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nvmelab.analysis.ratios import Estimate, Pair, Point, weigh
from nvmelab.analysis.selection import like, set_apart
from nvmelab.model.columns import ALONE, STANDARD
from nvmelab.model.factors import EXPERIMENT, declared, factors_of, values

# The first that both points know is compared. Under a set rate only the first one shows stalls.
TAILS = ("scheduled_p99_us", "p99_us", "lat_mean_us")
_ADDED = ("latency", "base_point", "alone_us", "beside_us", "ratio", "verdict")


def interference(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each tenant that had neighbours: its latency `beside_us` them, and `alone_us`.

    `frame` has a row for each tenant, as `load(..., per_tenant=True)` gives. `latency` names the
    result that is compared, and `base_point` the tenant's point alone. Without such a point there
    is no `ratio`. The verdicts hold together at 95%.

    >>> both = {"tenant": "victim", "neighbours": ["none", "bully"], "p99_us": [100, 450]}
    >>> interference(pd.DataFrame(both))[["neighbours", "ratio"]].to_numpy().tolist()
    [['bully', 4.5]]
    """
    frame = set_apart(frame, _ADDED)
    rows = frame[values(frame, "neighbours").notna() & values(frame, "tenant").notna()]
    points = rows.to_dict("records")
    alone = [point for point in points if point["neighbours"] == ALONE]
    beside = [point for point in points if point["neighbours"] != ALONE]
    names = [name for name in (*EXPERIMENT, *factors_of(rows)) if name in rows]
    held = [name for name in names if not _tells_alone(name, alone, beside)]
    found: list[dict[Any, Any]] = []
    compared = []
    for point in beside:
        bases = [each for each in alone if all(_agree(each[n], point[n]) for n in held)]
        base = bases[0] if len(bases) == 1 and _latency(bases[0], point) else None
        if latency := _latency(base or point, point):
            found.append(
                point | {"latency": latency} | Estimate.of(point, latency).named("beside_us")
            )
        if base:
            found[-1]["base_point"] = base.get("point")
            compared.append((found[-1], (Pair(base, point), declared(frame, latency))))
    weights = weigh(question for _, question in compared)
    for (row, _), weighed in zip(compared, weights, strict=True):
        row |= Estimate.of(weighed, "base").named("alone_us")
        row |= Estimate.of(weighed, "ratio").named("ratio") | {"verdict": weighed["verdict"]}
    return like(frame, found, "experiment", "point", "tenant", "neighbours", *_ADDED)


def _tells_alone(name: str, alone: Sequence[Point], beside: Sequence[Point]) -> bool:
    """Whether it only says who had company, as a word in the names of imported files may."""
    if name == "neighbours":
        return True
    if (name in STANDARD and name != "experiment") or name == "tenant":
        return False
    imported = all(point.get("origin", "imported") == "imported" for point in beside)
    return imported and not {point[name] for point in alone} & {point[name] for point in beside}


def _agree(alone: Any, beside: Any) -> bool:
    """What describes a neighbour is unknown where there is none."""
    return bool(pd.isna(alone) or pd.isna(beside) or alone == beside)


def _latency(*points: Point) -> str:
    return next((n for n in TAILS if all(pd.notna(point.get(n)) for point in points)), "")
