"""Checks of faults and of profiles."""

import pandas as pd

from nvmelab.checks.check import check, hits
from nvmelab.checks.evidence import Evidence
from nvmelab.model.factors import values
from nvmelab.model.layers import IDLE, MOST_UNMAPPED_PCT, UNMAPPED


def _faulted(seen: Evidence) -> pd.DataFrame:
    outages = seen.data.faults.groupby("source")["outage_s"].first()
    runs = seen.runs[seen.runs["source"].isin(outages.index)]
    return runs.assign(outage_s=runs["source"].map(outages).astype(float))


@check(
    "no-failover",
    "warning",
    "I/O paused for {value:.1f} s, and the path was mended after {outage_s:.1f} s.",
    "The pause may have ended only because the fault did. Raise runtime_s, or shorten the "
    "initiator's timeouts.",
    cause="I/O did not move to another path at {}.",
)
def no_failover(seen: Evidence) -> pd.DataFrame:
    runs = _faulted(seen)
    pause_s = values(runs, "pause_ms").astype(float) / 1000
    waited = (values(runs, "paths").astype(float) > 1) & (pause_s > 0.95 * runs["outage_s"])
    return hits(runs, waited, pause_s, outage_s=runs["outage_s"])


@check(
    "fault-missed",
    "error",
    "The path that was broken carried no I/O.",
    'The policy kept to another path, so nothing failed over. Set path_policy = "round-robin".',
    cause="The path that was broken carried no I/O at {}.",
)
def fault_missed(seen: Evidence) -> pd.DataFrame:
    runs = _faulted(seen)
    idle = runs["path_shares_pct"].astype(str).str.startswith("0 /").fillna(False).astype(bool)
    return hits(runs, idle, runs["iops"]).assign(value=None)


@check(
    "unmapped-profile",
    "warning",
    "{value:.0f}% of the busy time of {host} is in no layer.",
    "Its layers are understated, and give no finding. The flame graph shows the functions; a "
    "stripped program or kernel has no names for them.",
    cause="Over a tenth of the profile is in no layer at {}.",
)
def unmapped_profile(seen: Evidence) -> pd.DataFrame:
    stacks = seen.data.call_stacks[seen.data.call_stacks["layer"] != IDLE]
    stacks = stacks.assign(unmapped=stacks["samples"].where(stacks["layer"] == UNMAPPED, 0))
    hosts = stacks.groupby(["point", "host"], as_index=False)[["samples", "unmapped"]].sum()
    hosts = hosts.astype({"point": str}).merge(seen.points[["point", "where"]])
    share_pct = 100 * hosts["unmapped"].astype(float) / hosts["samples"].astype(float)
    return hits(hosts, share_pct > MOST_UNMAPPED_PCT, share_pct, host=hosts["host"])


CHECKS = (no_failover, fault_missed, unmapped_profile)
