"""How IOPS grow along a sweep, and where they stop."""

import numpy as np
import pandas as pd

from nvmelab.analysis import rates
from nvmelab.analysis.curves import is_number
from nvmelab.analysis.selection import stacked
from nvmelab.model.factors import groups

WITHIN_PCT = 5.0
NEAR_PEAK = 1 - WITHIN_PCT / 100
LINEAR_R2 = 0.98
# Where the repeats leave IOPS less sure than this, no one can say where they level off.
SURE_PCT = 10.0


def growth(swept: pd.DataFrame, within_pct: float = WITHIN_PCT) -> pd.DataFrame:
    """Adds to the rows of `along` their `link_pct`, `of_peak_pct`, and their curve's R² so far.

    `levels_off` marks the first row within `within_pct` of its curve's peak, unless that is the
    last row, or an interval over repeats from there on is wider than ±10%.

    >>> swept = growth(nvmelab.along(nvmelab.load("intel-23.01").points, "initiator_cores"))
    >>> swept.query("levels_off and pattern == 'randread'")["initiator_cores"].tolist()
    [3.0]
    """
    traffic = rates.with_traffic(swept)
    peak = swept.groupby(["figure", "curve"])["iops"].transform("max")
    rows = swept.assign(link_iops=traffic["link_iops"], link_pct=traffic["link_pct"])
    rows = rows.assign(**rates.scaled(rows, "iops", 100 / peak, "of_peak_pct"))
    added = pd.DataFrame({"levels_off": False, "iops_r2": np.nan, "lat_r2": np.nan}, rows.index)
    for curve in _measured_curves(rows):
        near = np.flatnonzero(curve["of_peak_pct"] >= 100 - within_pct)
        if len(near) and near[0] < len(curve) - 1 and is_sure(curve.iloc[near[0] :]):
            added.loc[curve.index[near[0]], "levels_off"] = True
        counts = curve[curve["axis"].iloc[0]]
        for result, name in (("iops", "iops_r2"), ("lat_mean_us", "lat_r2")):
            added.loc[curve.index, name] = _r2_so_far(counts, curve[result])
    return rows.assign(**{name: added[name] for name in added.columns})


def saturation(grown: pd.DataFrame) -> pd.DataFrame:
    """For each curve that `growth` has seen: the row where it levels off, or else its last.

    >>> swept = growth(nvmelab.along(nvmelab.load("intel-23.01").points, "connections"))
    >>> saturation(swept)["peak_at"].tolist()[:2]
    [4.0, 4.0]
    """
    found = []
    for curve in _measured_curves(grown):
        counts = curve[curve["axis"].iloc[0]]
        row = curve[curve["levels_off"]] if curve["levels_off"].any() else curve.tail(1)
        straight = (curve["iops_r2"] >= LINEAR_R2) & (counts <= counts[row.index[0]])
        found.append(
            row.assign(
                **rates.scaled(row, "iops", 1 / counts[row.index], "iops_each"),
                linear_up_to=counts[straight].max(),
                peak_iops=curve["iops"].max(),
                peak_at=counts[curve["iops"].idxmax()],
            )
        )
    return stacked(found or [grown.iloc[:0]])


def is_sure(rows: pd.DataFrame) -> bool:
    wide = rows["iops_high"] > rows["iops"] * (1 + SURE_PCT / 100)
    return not (wide & (rows["iops_interval"] == "ci95")).any()


def _measured_curves(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """A curve with one measured point says nothing of scaling."""
    curves = groups(rows[rows["iops"] > 0], ["figure", "curve"])
    return [one for one in curves if len(one) > 1 and is_number(one, one["axis"].iloc[0])]


def _r2_so_far(counts: "pd.Series[float]", results: "pd.Series[float]") -> list[float]:
    """R² of a straight line through each point and those before it. Any two points fit a line."""
    x, y = counts.to_numpy(), results.to_numpy()
    return [
        np.corrcoef(x[:end], y[:end])[0, 1] ** 2 if end > 2 and np.ptp(y[:end]) > 0 else np.nan
        for end in range(1, len(x) + 1)
    ]
