"""Sets each tenant's latency beside its latency alone."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from nvmelab.analysis.pairing import pair
from nvmelab.analysis.points import Estimate, Point, points_in
from nvmelab.analysis.selection import like, set_apart
from nvmelab.analysis.weighing import weigh
from nvmelab.model.columns import ALONE, STANDARD
from nvmelab.model.factors import EXPERIMENT, factors_of, values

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
    points = points_in(rows)
    alone = [point for point in points if point["neighbours"] == ALONE]
    beside = [point for point in points if point["neighbours"] != ALONE]
    names = (*EXPERIMENT, *factors_of(rows))
    pairs = pair(alone, beside, free=[n for n in names if _tells_alone(n, alone, beside)])
    # A tenant that could be set against two of its runs alone is set against neither.
    bases = Counter(each.new.place for each in pairs)
    pairs = [each for each in pairs if bases[each.new.place] == 1 and _latency(*each)]
    weights = weigh((each, _latency(*each)) for each in pairs)
    compared = {each.new.place: (each, row) for each, row in zip(pairs, weights, strict=True)}
    found = []
    for point in beside:
        matched, weight = compared.get(point.place, (None, {}))
        if latency := _latency(*matched or [point]):
            row = point | {"latency": latency} | Estimate.of(point, latency).named("beside_us")
            if matched:
                row |= Estimate.of(weight, "base").named("alone_us")
                row |= Estimate.of(weight, "ratio").named("ratio") | {"verdict": weight["verdict"]}
                row["base_point"] = matched.base.get("point")
            found.append(row)
    return like(frame, found, "experiment", "point", "tenant", "neighbours", *_ADDED)


def _tells_alone(name: str, alone: Sequence[Point], beside: Sequence[Point]) -> bool:
    """Whether it only says who had company, as a word in the names of imported files may."""
    if name == "neighbours":
        return True
    if (name in STANDARD and name != "experiment") or name == "tenant":
        return False
    imported = all(point.get("origin", "imported") == "imported" for point in beside)
    return imported and not {point[name] for point in alone} & {point[name] for point in beside}


def _latency(*points: Point) -> str:
    return next((n for n in TAILS if all(pd.notna(point.get(n)) for point in points)), "")
