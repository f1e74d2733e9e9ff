"""What a check is, and how its like findings fold into one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import pandas as pd

from nvmelab.checks.evidence import Evidence
from nvmelab.model.columns import Row
from nvmelab.model.finding import Finding, Severity

# Gives a row for each place at fault, the worst first: its `where`, its `value` and the fields of
# the check's message. A true `grave` makes that finding an error, and an `advice` replaces
# the check's own.
Finder = Callable[[Evidence], pd.DataFrame]

_OTHERS_NAMED = 3


class Doubt(NamedTuple):
    """What a finding means for the points that it is about."""

    cause: str  # In a few words. {} stands for the points, as in "2 points" or "all 4 points".
    level: str = ""  # One of `DOUBTS`, where that is not the finding's severity.


@dataclass(frozen=True)
class Check:
    name: str
    severity: Severity
    message: str
    advice: str
    find: Finder
    doubt: Doubt | None
    explains: tuple[str, ...]  # The checks that would only say the same of the same run.

    def findings(self, seen: Evidence) -> list[Finding]:
        if (places := self.find(seen)).empty:
            return []
        return [
            Finding(
                severity="error" if hit.get("grave") else self.severity,
                check=self.name,
                where=hit["where"],
                message=self.message.format_map(hit),
                value=None if pd.isna(hit["value"]) else float(hit["value"]),
                advice=hit.get("advice", self.advice),
            )
            for hit in places.rename(columns=str).to_dict("records")
        ]


def check(
    name: str,
    severity: Severity,
    message: str,
    advice: str,
    *,
    cause: str = "",
    level: str = "",
    explains: tuple[str, ...] = (),
) -> Callable[[Finder], Check]:
    """One with a `cause` doubts its points. See `Doubt`."""
    doubt = Doubt(cause, level) if cause else None
    return lambda find: Check(name, severity, message, advice, find, doubt, explains)


def hits(
    rows: pd.DataFrame,
    tripped: "pd.Series[bool]",
    value: "pd.Series[float]",
    *,
    lowest_first: bool = False,
    **fields: object,
) -> pd.DataFrame:
    """What a finder returns, from columns that line up with `rows`."""
    places = pd.DataFrame({"where": rows["where"], "value": value, **fields})[tripped]
    return places.sort_values("value", ascending=lowest_first, kind="stable")


def hits_among(places: Iterable[Row], *, lowest_first: bool = False) -> pd.DataFrame:
    """What a finder returns, from a row for each place."""
    rows = pd.DataFrame(list(places))
    return rows.sort_values("value", ascending=lowest_first, kind="stable") if len(rows) else rows


def fold(alike: Sequence[Finding]) -> Finding:
    """The first finding, which also names the next few places and counts the rest."""
    first = alike[0]
    others: dict[str, float | None] = {}
    for one in alike[1:]:
        others.setdefault(one.where, one.value)
    if not others:
        return first
    named = [
        where if value is None else f"{where} ({value:{',.0f' if value >= 1000 else '.4g'}})"
        for where, value in list(others.items())[:_OTHERS_NAMED]
    ]
    rest = ["…"] if len(others) > len(named) else []
    more = f"{len(alike) - 1:,} more like it: {'; '.join(named + rest)}"
    return msgspec.structs.replace(first, message=f"{first.message} {more}{'' if rest else '.'}")
