"""How IOPS grow along a sweep, and where they stop."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nvmelab.analysis import rates
from nvmelab.analysis.best import WITHIN_PCT, is_near
from nvmelab.analysis.curves import is_number
from nvmelab.analysis.load_levels import LEVEL_BY
from nvmelab.model.columns import with_interval
from nvmelab.model.factors import stated, values

LINEAR_R2 = 0.98
# Where the repeats leave IOPS less sure than this, no one can say where they level off.
SURE_PCT = 10.0


def growth(swept: pd.DataFrame, within_pct: float = WITHIN_PCT) -> pd.DataFrame:
    """Adds to the rows of `along` their `link_pct`, `of_peak_pct`, and their curve's R² so far.

    `levels_off` marks the first row within `within_pct` of its curve's peak, unless that is in
    the last fifth of the sweep, or an interval over repeats from there on is wider than ±10%.

    >>> swept = growth(nvmelab.along(nvmelab.load("intel-23.01").points, "initiator_cores"))
    >>> swept.query("levels_off and pattern == 'randread'")["initiator_cores"].tolist()
    [3.0]
    """
    traffic = rates.with_traffic(swept)
    peak = swept.groupby(["figure", "curve"])["iops"].transform("max")
    rows = swept.assign(link_iops=traffic["link_iops"], link_pct=traffic["link_pct"])
    rows = rows.assign(**rates.scaled(rows, "iops", 100 / peak, "of_peak_pct"))
    off, fits = np.zeros(len(rows), bool), np.full((2, len(rows)), np.nan)
    results = rows[["iops", "lat_mean_us"]].to_numpy(float)
    near, unsure = is_near(rows["iops"], peak, within_pct).to_numpy(), _unsure(rows)
    for places, counts in _measured_curves(rows):
        first = int(near[places].argmax())
        is_early = counts[first] <= LEVEL_BY * counts[-1]
        off[places[first]] = is_early and not unsure[places[first:]].any()
        fits[:, places] = [_r2_so_far(counts, each) for each in results[places].T]
    return rows.assign(levels_off=off, iops_r2=fits[0], lat_r2=fits[1])


def saturation(grown: pd.DataFrame) -> pd.DataFrame:
    """For each curve that `growth` has seen: the row where it levels off, or else its last.

    Its `trend` is "levels off", "falls after its highest", "still rising", "too noisy to say" or
    "too short to say". `peak_iops` and `peak_at` are of that curve alone.

    >>> swept = growth(nvmelab.along(nvmelab.load("intel-23.01").points, "connections"))
    >>> saturation(swept)[["peak_at", "trend"]].to_numpy().tolist()[:2]
    [[4.0, 'falls after its highest'], [4.0, 'levels off']]
    """
    off, r2, iops = (grown[name].to_numpy() for name in ("levels_off", "iops_r2", "iops"))
    needed = grown[["levels_off", *with_interval("iops")]]
    summaries, trends = [], []
    for places, counts in _measured_curves(grown):
        last = int(off[places].argmax()) if off[places].any() else len(places) - 1
        straight = counts[: last + 1][r2[places[: last + 1]] >= LINEAR_R2]
        peak = iops[places].argmax()
        linear = straight.max() if len(straight) else np.nan
        summaries.append((places[last], counts[last], linear, iops[places[peak]], counts[peak]))
        trends.append(_trend(needed.iloc[places], counts))
    chosen, counts, *more = np.array(summaries, float).reshape(-1, 5).T
    rows = grown.iloc[chosen.astype(int)].reset_index(drop=True)
    named = dict(zip(("linear_up_to", "peak_iops", "peak_at"), more, strict=True))
    each = rates.scaled(rows, "iops", 1 / pd.Series(counts), "iops_each")
    return rows.assign(**each, **named, trend=pd.Series(trends, dtype=str))


def _trend(curve: pd.DataFrame, counts: Any) -> str:
    iops, last = curve["iops"], curve.iloc[-1]
    if curve["levels_off"].any():
        has_fallen = not is_near(last["iops"], iops.max(), SURE_PCT)
        return "falls after its highest" if has_fallen else "levels off"
    early = curve[counts <= LEVEL_BY * counts[-1]]
    has_risen = len(early) > 0 and not is_near(early["iops"].max(), last["iops"])
    is_beyond_doubt = last["iops_low"] > early["iops_high"].max()
    if _unsure(curve.iloc[max(len(early) - 1, 0) :]).any() and not is_beyond_doubt:
        return "too noisy to say"
    if has_risen and last["iops"] == iops.max():
        return "still rising"
    return "too noisy to say" if _unsure(curve).any() else "too short to say"


def _unsure(rows: pd.DataFrame) -> Any:
    wide = rows["iops_high"] > rows["iops"] * (1 + SURE_PCT / 100)
    return (wide & (rows["iops_interval"] == "ci95")).to_numpy()


def _measured_curves(rows: pd.DataFrame) -> Iterator[tuple[Any, Any]]:
    """The places of each curve's points, and their x. One point says nothing of scaling."""
    axes = {x: rows[x].to_numpy(float) for x in stated(rows, "axis") if is_number(rows, x)}
    measured, depths = (rows["iops"] > 0).to_numpy(), values(rows, "queue_depth").to_numpy(float)
    curves: Any = rows.groupby(["axis", "figure", "curve"], sort=False).indices
    for (x, *_), places in sorted(curves.items(), key=lambda curve: curve[1][0]):
        if x == "iodepth" and np.ptp(depths[places]) == 0:
            continue  # A synchronous engine ignores it.
        if x in axes and len(with_iops := places[measured[places]]) > 1:
            yield with_iops, axes[x][with_iops]


def _r2_so_far(x: Any, y: Any) -> list[float]:
    """R² of a straight line through each point and those before it. Any two points fit a line."""
    return [
        np.corrcoef(x[:end], y[:end])[0, 1] ** 2 if end > 2 and np.ptp(y[:end]) > 0 else np.nan
        for end in range(1, len(x) + 1)
    ]
