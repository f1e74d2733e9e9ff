"""Latency and CPU against the load that was offered."""

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.curves import ADDED, arranged
from nvmelab.analysis.selection import complete, set_apart, stacked
from nvmelab.model.columns import STANDARD, WORKLOAD
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import EXPERIMENT, count, factors_of, groups, keys
from nvmelab.model.offered import BY_FIO_OPTIONS, JOB_RATES

# The tail that best shows what a client would see comes first.
LATENCIES = ("scheduled_p99_us", "p99_us", "lat_mean_us")


def load_curves(frame: pd.DataFrame) -> pd.DataFrame:
    """The points that were offered a fixed rate, with the `figure` and the `curve` of each.

    A curve is one stack under rising load. `peak_iops` is what it did at full speed, if measured.
    `swept` says that some curve of the figure has more than one load.

    >>> import pandas as pd
    >>> rates = [1000, 1000, 2000, 2000]
    >>> rows = {"target": ["kernel", "spdk"] * 2, "offered_iops": rates, "iops": rates}
    >>> load_curves(pd.DataFrame(rows))["curve"].tolist()
    ['kernel target', 'kernel target', 'SPDK target', 'SPDK target']
    """
    frame = complete(set_apart(frame, (*ADDED, "peak_iops", "swept")))
    paced = frame["offered_iops"].notna()
    offered = frame[paced & frame["iops"].notna()]
    rates = _ways_to_set_the_rate(offered)
    stack = [*EXPERIMENT, *(name for name in factors_of(offered) if name not in rates)]
    peaks = dict(zip(keys(frame[~paced], stack), frame.loc[~paced, "iops"], strict=True))
    found = pd.Series([peaks.get(key) for key in keys(offered, stack)], offered.index, float)
    offered = offered.assign(peak_iops=found)
    swept = arranged(offered, "offered_iops", ignoring=rates)
    ids = [*EXPERIMENT, "point"]
    drawn = set(keys(swept, ids))
    rest = offered.loc[[key not in drawn for key in keys(offered, ids)]]
    curves = stacked([swept, *map(_at_one_load, groups(rest, [*EXPERIMENT, *WORKLOAD]))])
    several = curves.loc[curves.duplicated(["figure", "curve"]), "figure"]
    return curves.assign(swept=curves["figure"].isin(several))


def _at_one_load(rows: pd.DataFrame) -> pd.DataFrame:
    told, own = naming.apart(rows), own_columns(rows)
    names = [naming.describe(row, told, own) for row in rows.to_dict("records")]
    return rows.assign(axis="offered_iops", figure=naming.subject(rows), curve=names)


def _ways_to_set_the_rate(offered: pd.DataFrame) -> list[str]:
    """Also a factor of the user's own that only names each of fio's limits, such as "light"."""
    rates = ["offered_iops", "offered_pct", *JOB_RATES]
    if not (offered["offered_by"] == BY_FIO_OPTIONS).all():
        return rates
    factors = [name for name in factors_of(offered) if name not in rates]
    for name in (name for name in factors if name not in STANDARD):
        alike = groups(offered, [*EXPERIMENT, *(other for other in factors if other != name)])
        if all(count(own, [name]) == count(own, ["offered_iops"]) == len(own) for own in alike):
            rates.append(name)
    return rates
