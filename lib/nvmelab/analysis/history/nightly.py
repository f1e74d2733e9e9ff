"""Whether a study is a history, for those who did not ask for one."""

import pandas as pd

from nvmelab.analysis.history.nights import Nights
from nvmelab.analysis.history.roles import is_of_time
from nvmelab.analysis.history.runs import runs_with_setups
from nvmelab.analysis.history.timeline import Timeline
from nvmelab.analysis.selection import known, narrowed
from nvmelab.model.columns import DATE
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError
from nvmelab.model.factors import count, factors_of, values
from nvmelab.stats.steps import FEWEST_NIGHTS

MANY_NIGHTS = 12  # A scorecard or a figure has room for this many, each as a system of its own.


def timeline_if_nightly(points: pd.DataFrame, data: Dataset | None) -> Timeline | None:
    """Of these points of a dataset, if most of their runs are of points that ran on many nights."""
    rows = data.runs if data and len(data.runs) else points
    if max(_days(rows), len(data.campaigns) if data else 0) < FEWEST_NIGHTS:
        return None
    try:
        timeline = Timeline(runs_with_setups(narrowed(data, points)) if data else points, DATE.name)
    except InputError:
        return None  # Its dates cannot be read, as `nvmelab history` explains.
    return timeline if timeline.judged and _is_nightly(timeline.nights) else None


def newest(points: pd.DataFrame) -> pd.DataFrame:
    """Where each of many nights has points of its own, only the newest of each. Otherwise all."""
    if not known(points, DATE.name):
        return points
    # Campaigns that differ only in a setting are variants, and a study of that setting.
    marks = [name for name in factors_of(points) if is_of_time(name) and name != "variant"]
    if count(points, marks) <= MANY_NIGHTS:
        return points
    try:
        nights = Nights(points, DATE.name)
    except InputError:
        return points
    if not _is_nightly(nights) or max(map(len, nights.places)) <= MANY_NIGHTS:
        return points
    older = [at for each in nights.places for rows in [*each.values()][:-1] for at in rows]
    return points[~points["point"].isin(nights.rows["point"].take(older))]


def _is_nightly(nights: Nights) -> bool:
    """Files that were written in one afternoon are a study of whatever differs between them."""
    is_of_campaigns = values(nights.rows, "origin").isin(["measured", "emulated"]).all()
    often = [each for each in nights.places if len(each) >= FEWEST_NIGHTS]
    share = sum(len(rows) for each in often for rows in each.values()) / len(nights.rows)
    return share > 0.5 and bool(is_of_campaigns or _days(nights.rows) >= FEWEST_NIGHTS)


def _days(rows: pd.DataFrame) -> int:
    return values(rows, DATE.name).dropna().astype(str).str[:10].nunique()
