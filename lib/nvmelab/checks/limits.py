"""What limits each point, with the evidence. The first rule that applies to a point decides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from nvmelab.analysis.conditions import fell_behind, kept_up
from nvmelab.analysis.failures import plan_ids, plan_settings
from nvmelab.analysis.naming import point_names
from nvmelab.checks.arithmetic import FULL_QUEUE, queue_not_full
from nvmelab.checks.evidence import LOCAL, Evidence, link_use_pct, queue_fill
from nvmelab.model.columns import STANDARD, WORKLOAD
from nvmelab.model.dataset import Dataset
from nvmelab.model.factors import as_planned, factors_of, keys, values
from nvmelab.model.finding import Finding
from nvmelab.model.words import as_text

UNKNOWN = "not known"
ADVICE = {
    "link": "Add links or use faster ones. Stacks cannot be told apart by IOPS on a full link.",
    "drives": "Add drives, or use null devices to measure the stack alone.",
    "target CPU": "Give the target more cores.",
    "initiator CPU": "Give the initiators more cores and jobs, or add initiators.",
    "queue depth": "Raise queue_depth, if the latency that it adds is acceptable.",
    "rate limit": "Take it out of fio_options to find what the system can do.",
    "offered load": "Offer more to find what the system can do.",
}

_TOLD = ["where", "limit", "evidence", "value"]
_LINK_FULL_PCT = 85  # Headers take most of the rest.
_CPU_FULL_PCT = 90
_HEADROOM_PCT = 75
_RESPONSIVE = 0.3  # The least power of a resource that IOPS must grow with.
_FLAT_PCT = 5
_DEEP = 64
_OFF = ("", "0", "false", "no", "off", "none", "default")
_RESOURCES = {
    "target_cores": "target CPU",
    "initiator_cores": "initiator CPU",
    "queue_depth": "queue depth",
}


class _Rule(NamedTuple):
    limit: str
    applies: "pd.Series[bool]"
    value: "pd.Series[float]"
    evidence: str  # With {value}.


def limits(data: Dataset) -> pd.DataFrame:
    """The points, with `where`, `limit`, `evidence`, its `value`, `link_use_pct`, `queue_fill`.

    `about` names each in words.

    >>> limits(nvmelab.load("intel-23.01"))["limit"].iloc[0]
    'target CPU'
    """
    seen = Evidence(data)
    return _limits(seen).assign(about=point_names(seen.points, style="label"))


def limit_findings(seen: Evidence) -> list[list[Finding]]:
    """A note for each point whose limit is known. Those of one limit and block size are alike."""
    known = (
        _limits(seen)
        .query("limit != @UNKNOWN")
        .sort_values("value", ascending=False, kind="stable")
    )
    return [
        [
            Finding(
                severity="note",
                check=f"limit-{limit.lower().replace(' ', '-')}",
                where=where,
                message=f"Limited by the {limit}: {evidence}.",
                value=value,
                advice=ADVICE[limit],
            )
            for where, limit, evidence, value in rows[_TOLD].itertuples(index=False)
        ]
        for _, rows in known.groupby(["limit", "block_kib"], dropna=False)
    ]


def _limits(seen: Evidence) -> pd.DataFrame:
    points = seen.points[seen.points["iops"] > 0]
    # The law holds for each run, and not for the product of their means.
    fill = queue_fill(seen.rows).groupby(seen.rows["point"]).mean()
    points = points.assign(
        link_use_pct=link_use_pct(points), queue_fill=points["point"].map(fill).astype(float)
    )
    link_use = points["link_use_pct"].map("payload is {:.0f}% of the line rate".format, "ignore")
    found = points.assign(limit=UNKNOWN, value=np.nan, evidence=link_use.astype(str))
    for rule in _rules(points, seen):
        first = rule.applies & (found["limit"] == UNKNOWN)
        numbers = rule.value[first]
        found.loc[first, "limit"] = rule.limit
        found.loc[first, "value"] = numbers
        found.loc[first, "evidence"] = [rule.evidence.format(value=value) for value in numbers]
    return found


def _rules(points: pd.DataFrame, seen: Evidence) -> Iterator[_Rule]:
    link, fill = points["link_use_pct"], points["queue_fill"]
    yield _Rule(
        "link", link.between(_LINK_FULL_PCT, 100), link, "payload is {value:.0f}% of the line rate"
    )

    starved, full = fill < FULL_QUEUE, "the queue is {value:.0f}% full"
    held = _fio_option(points, seen, "rate", "rate_iops", "thinktime") & ~fell_behind(points)
    yield _Rule("rate limit", held & starved, 100 * fill, f"fio is told to wait, and {full}")
    offered = points["offered_iops"]
    yield _Rule("offered load", kept_up(points), offered, "it delivers the {value:,.0f} IOPS")

    # What happened when a resource was added says more than how busy it looked.
    # A user's factor that only repeats a count, as from a file's name, would part every sweep.
    counts = [keys(points, [name]) for name, each in STANDARD.items() if each.kind == "load"]
    factors = [
        name
        for name in factors_of(seen.data.points)
        if name in STANDARD or keys(points, [name]) not in counts
    ]
    steps = {factor: _next_step(points, factor, factors) for factor in _RESOURCES}
    strongest = pd.concat([step["power"] for step in steps.values()], axis=1).max(axis=1)
    for factor, step in steps.items():
        responds = (step["power"] >= _RESPONSIVE) & (step["power"] == strongest)
        evidence = f"the next step of {factor} gives {{value:.0f}}% more IOPS"
        yield _Rule(_RESOURCES[factor], responds, step["gain_pct"], evidence)

    single = points["queue_depth"] <= 1
    fill_pct = 100 * fill.clip(upper=1)
    short = seen.rows.loc[queue_not_full.find(seen).index, "point"]
    yield _Rule("queue depth", single & (fill >= 0.5), fill_pct, f"one I/O at a time, and {full}")

    polls, reactors = _initiator_polls(points, seen), points["reactor_busy_pct"]
    target = _cpu(points, seen, "target")["peak_core_pct"].where(points["target"] == "kernel")
    load = _cpu(points, seen, "initiator").mask(polls, axis=0)
    # A job that is not pinned wanders, so no one core need look busy. Far more is not its doing.
    per_job = 100 * load["busy"] / points["jobs"]
    for limit, use_pct, evidence in (
        ("target CPU", reactors, "its reactors are busy for {value:.0f}% of their ticks"),
        ("target CPU", target, "its host's busiest core is {value:.0f}% busy"),
        ("initiator CPU", load["peak_core_pct"], "its host's busiest core is {value:.0f}% busy"),
        (
            "initiator CPU",
            per_job.where(per_job < 125),
            "it uses {value:.0f}% of a core for each job",
        ),
    ):
        yield _Rule(limit, use_pct >= _CPU_FULL_PCT, use_pct, evidence)
    yield _Rule(
        "initiator CPU",
        polls & starved & points["point"].isin(short),
        100 * fill,
        f"it polls, yet {full}",
    )
    initiator = pd.concat([load["peak_core_pct"], per_job], axis=1).max(axis=1)

    def spare(use_pct: "pd.Series[float]", factor: str) -> "pd.Series[bool]":
        return (use_pct < _HEADROOM_PCT) | (use_pct.isna() & steps[factor]["flat"])

    local = points["transport"].isin(LOCAL)
    all_else_spare = (
        (local | ((link < _HEADROOM_PCT) & spare(reactors.fillna(target), "target_cores")))
        & spare(initiator, "initiator_cores")
        & (steps["queue_depth"]["flat"] | (points["queue_depth"] >= _DEEP))
    )
    # Drives that gave more to another stack were not what held this one back.
    same_drives = ["drives", "backing", "drive_state", "devices", *WORKLOAD]
    alike = points.assign(drives=_drives(points, seen)).groupby(same_drives, dropna=False)
    best = alike["iops"].transform("max")
    yield _Rule(
        "drives",
        all_else_spare & ~starved & (points["backing"] != "null") & (points["iops"] > 0.9 * best),
        points["iops"] / points["devices"].fillna(1),
        "{value:,.0f} IOPS each, with depth, cores and any link to spare",
    )


def _drives(points: pd.DataFrame, seen: Evidence) -> "pd.Series[str]":
    """The serial numbers of each point's drives, or else its factor `drive`, as imports have."""
    used = seen.drives_used[["point", "name"]].drop_duplicates().sort_values("name")
    serials = used.groupby("point")["name"].agg(" ".join)
    return points["point"].map(serials).astype(str).fillna(values(points, "drive").astype(str))


def _next_step(points: pd.DataFrame, factor: str, factors: list[str]) -> pd.DataFrame:
    """For each point, what the next higher value of `factor` did, all else being equal.

    `power` is k in IOPS ∝ factor^k, where the gain is beyond doubt. `flat` says that more of the
    factor gave nothing; for the highest value it speaks of the step that led there.
    """
    rows = as_planned(points).dropna(subset=factor).sort_values(factor)
    rows = rows.assign(series=_series(rows, factor, factors))
    rows = rows[~rows.duplicated(["series", factor], keep=False)]
    following = rows.groupby("series")[[factor, "iops", "iops_low"]].shift(-1)
    gain = following["iops"] / rows["iops"]
    clear = (gain > 1 + _FLAT_PCT / 100) & ~(following["iops_low"] <= rows["iops_high"])
    more = following[factor] / rows[factor].where(rows[factor] > 0)
    power = np.log(gain.where(clear)) / np.log(more)
    gain_pct = 100 * (gain - 1)
    flat = gain_pct.fillna(gain_pct.groupby(rows["series"]).shift(1)).abs() < _FLAT_PCT
    step = pd.DataFrame({"gain_pct": gain_pct, "power": power}).reindex(points.index)
    return step.assign(flat=flat.reindex(points.index, fill_value=False))


def _series(rows: pd.DataFrame, factor: str, factors: list[str]) -> "pd.Series[int]":
    """Numbers the sweeps of `factor`. Jobs and connections follow cores, unless swept too."""

    def numbered(*free: str) -> "pd.Series[int]":
        fixed = [name for name in factors if name not in (factor, *free)]
        return rows.groupby(["experiment", *fixed], dropna=False, sort=False).ngroup()

    # Depth that comes with more jobs comes with more CPU, and shows nothing about either.
    if factor != "initiator_cores":
        return numbered("iodepth")
    loose = numbered("iodepth", "jobs", "connections")
    repeated = pd.DataFrame({"series": loose, "value": rows[factor]}).duplicated()
    return loose.mask(loose.isin(loose[repeated]), -1 - numbered("iodepth"))


def _fio_option(points: pd.DataFrame, seen: Evidence, *names: str) -> "pd.Series[bool]":
    """Where one of these is on. An option is a column only if it varies, so the plan counts too."""
    columns = points.filter(regex=f"^(?:fio_)?(?:{'|'.join(names)})$")
    planned = [
        point
        for point, own in plan_settings(seen.data).items()
        if all(any(_is_on(one.get("fio_options", {}).get(n)) for n in names) for one in own)
    ]
    return columns.map(_is_on).any(axis=1) | plan_ids(points).isin(planned)


def _is_on(value: object) -> bool:
    return (as_text(value) or "").strip().lower() not in _OFF


def _initiator_polls(points: pd.DataFrame, seen: Evidence) -> "pd.Series[bool]":
    """A polling core looks busy at any load."""
    asked = _fio_option(points, seen, "hipri", "sqthread_poll")
    return asked | (points["initiator"] == "spdk") | points["tool"].isin(["perf", "bdevperf"])


def _cpu(points: pd.DataFrame, seen: Evidence, role: str) -> pd.DataFrame:
    """Each point's `busy` cores and `peak_core_pct` on one side, where that side has its own."""
    cpu = seen.cpu.merge(seen.runs[["source", "point", "transport"]], on="source")
    alone = (cpu["role"] == "both") & cpu["transport"].isin(LOCAL)
    cpu = cpu[(cpu["role"] == role) | (alone & (role == "initiator"))]
    runs = cpu.groupby(["point", "source"]).agg({"busy": "sum", "peak_core_pct": "max"})
    return runs.groupby("point").mean().reindex(points["point"]).set_axis(points.index)
