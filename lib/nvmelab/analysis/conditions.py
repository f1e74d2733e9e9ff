"""What each point ran under: its depth, whether it kept up, and whether it can be trusted."""

import pandas as pd

from nvmelab.analysis.points import AnyRow
from nvmelab.model.factors import values

DOUBTS = ("error", "caveat", "warning")  # The gravest first.
DEPTH = " depth"  # A column for what `depth` gives. No user's column starts with a space.
_UNSOUND = ("error", "caveat")


def depth(frame: pd.DataFrame) -> "pd.Series[float]":
    """I/Os in flight on each device, or at all where the devices are not known."""
    return frame["queue_depth"].fillna(frame["iodepth"] * frame["jobs"].fillna(1))


def fell_behind(frame: pd.DataFrame) -> "pd.Series[bool]":
    return values(frame, "fell_behind").isin(["true"])


def kept_up(frame: pd.DataFrame) -> "pd.Series[bool]":
    """Where the IOPS are only what was offered, and say nothing of what the system can do."""
    return values(frame, "fell_behind").isin(["false"])


def is_probe(frame: pd.DataFrame) -> "pd.Series[bool]":
    """Where a search for the most IOPS within a limit chose the load."""
    has_limit = values(frame, "latency_limit").notna() & values(frame, "limit_verdict").isna()
    return has_limit & values(frame, "offered_iops").notna()


def sound(frame: pd.DataFrame, *doubts: str) -> pd.DataFrame:
    """Without the points on which no answer may rest: those with an error or under a caveat."""
    return frame[~frame["doubt"].isin(doubts or _UNSOUND)] if "doubt" in frame else frame


def is_sound(point: AnyRow) -> bool:
    return point.get("doubt") not in _UNSOUND
