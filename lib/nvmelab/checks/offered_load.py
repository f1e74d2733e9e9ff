"""Checks of a load that was offered at a fixed rate."""

import pandas as pd

from nvmelab.analysis.conditions import fell_behind
from nvmelab.checks.check import check, hits
from nvmelab.checks.evidence import Evidence
from nvmelab.model.offered import BY_FIO_OPTIONS


@check(
    "fell-behind",
    "warning",
    "It delivered {iops:,.0f} of the {offered:,.0f} IOPS offered, which is {value:.0f}%.",
    "Its backlog grows for as long as it runs, so its latency is not that of this load. Offer "
    "less, or raise queue_depth or jobs if those held it back.",
    cause="The load fell behind the offered rate at {}.",
)
def behind(seen: Evidence) -> pd.DataFrame:
    rows = seen.rows
    iops, offered = rows["iops"], rows["offered_iops"]
    share_pct = 100 * iops / offered
    return hits(rows, fell_behind(rows), share_pct, lowest_first=True, iops=iops, offered=offered)


def _unscheduled(seen: Evidence) -> pd.DataFrame:
    runs = seen.runs
    return runs[runs["offered_iops"].notna() & runs["scheduled_p99_us"].isna()]


def _has_no_log(runs: pd.DataFrame) -> "pd.Series[bool]":
    return (runs["offered_by"] == BY_FIO_OPTIONS) | (runs["origin"] == "imported")


@check(
    "no-schedule",
    "warning",
    "It has no scheduled percentiles: a job's log of completions is missing or damaged, or this "
    "fio did not keep an even schedule.",
    "Its other percentiles leave out the time that I/Os waited to be submitted, and so hide "
    "stalls. Restore the run's files, or measure it again with fio 3.41.",
    cause="The log of each I/O is missing or damaged at {}.",
)
def no_schedule(seen: Evidence) -> pd.DataFrame:
    runs = _unscheduled(seen)
    return hits(runs, ~_has_no_log(runs), runs["offered_iops"]).assign(value=None)


@check(
    "stalls-hidden",
    "note",
    "Under a rate limit fio times an I/O from its submission, however late that is. These "
    "percentiles hide stalls, and the files do not tell when each I/O was due.",
    "A plan with offered_iops also gives percentiles that are counted from the schedule.",
)
def stalls_hidden(seen: Evidence) -> pd.DataFrame:
    runs = _unscheduled(seen)
    return hits(runs, _has_no_log(runs), runs["offered_iops"]).assign(value=None)


CHECKS = (behind, no_schedule, stalls_hidden)
