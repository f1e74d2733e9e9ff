"""The few things that some points show, ranked, each in one plain sentence."""

from itertools import zip_longest

import pandas as pd

from nvmelab.analysis.conditions import kept_up, sound
from nvmelab.analysis.selection import complete, set_apart, single_loads
from nvmelab.model.columns import WORKLOAD
from nvmelab.model.factors import EXPERIMENT, values
from nvmelab.questions.load import load_curves
from nvmelab.questions.sentences import Finding, Speaker
from nvmelab.summary.factors import FactorFindings
from nvmelab.summary.failover import failover_findings
from nvmelab.summary.features import feature_findings
from nvmelab.summary.layers import in_layers
from nvmelab.summary.limit import limit_findings
from nvmelab.summary.offered import load_findings
from nvmelab.summary.peaks import least_latency, peaks, settling
from nvmelab.summary.tenants import victims

MOST_FINDINGS = 5
_MOST_EFFECTS = 3
_LEAD_SHARE = 0.8
# By check: what a sentence must add, since its number would mislead without it.
_WARNINGS = {
    "unwritten-reads": "This may include reads of blocks never written, which are too fast.",
    "limit-stalls": "This leaves out runs that stalled.",
}


def findings(
    frame: pd.DataFrame,
    most: int = MOST_FINDINGS,
    *,
    limits: pd.DataFrame | None = None,
    seconds: pd.DataFrame | None = None,
    tenants: pd.DataFrame | None = None,
    layers: pd.DataFrame | None = None,
    workloads: bool = True,
) -> pd.DataFrame:
    """At `most` so many findings, the weightiest first: `sentence`, `value` and its `points`.

    First come the answers to a plan's own questions: what neighbours do to the `tenants`, how long
    a fault pauses I/O, the most IOPS within a limit, latency against an offered load, and what each
    setting of a fabric costs. Then what the other factors do, the peak, with what `limits` it, and
    the CPU cost at equal throughput. None rests on a point with an error. `around`, `x` and `y` are
    the points and columns of a figure of each. Without `workloads`, no workload is set against
    another. The `seconds` of `over_time` add how a long run settles, and the `layers` of
    `cpu_layers` where the CPU goes.

    >>> print(findings(nvmelab.load("optane-2018").points)["sentence"][0])
    Against the kernel, SPDK cuts mean latency for random reads from 14.3 µs to 6.35 µs.
    """
    frame = complete(set_apart(frame, ()))
    points = single_loads(sound(frame)).drop_duplicates([*EXPERIMENT, "point"])
    # A tool that does not print its workload is taken to have run the only one there is.
    only = {name: points[name].dropna().unique() for name in WORKLOAD}
    points = points.fillna({name: each[0] for name, each in only.items() if len(each) == 1})
    say = Speaker(points)
    offered = load_curves(points)
    within = list(limit_findings(points, offered, say))
    curves = offered[offered["swept"]]
    points = _without_offered_rates(points[~points["point"].isin(curves["point"])])
    factors = FactorFindings(points, say, workloads)
    features = feature_findings(points, say)
    told = {one.topic for one in features}
    effects, costs = (
        [one for one in found if not told & set(one.x)]
        for found in (factors.effects, factors.costs)
    )
    costs = costs[:1]
    # Where throughput is alike, what it costs in CPU is the result.
    rival = _LEAD_SHARE * max((one.size for one in effects), default=0)
    leads = [one for one in costs if "busy" in one.y[-1] and one.size > rival]
    top = list(peaks(points, say, limits))
    first = [*leads, *effects[:_MOST_EFFECTS], *top[:1], *(c for c in costs if c not in leads)]
    questions = (
        victims(complete(set_apart(tenants, ()))) if tenants is not None and len(tenants) else (),
        failover_findings(sound(frame)),
        within,
        load_findings(curves, say),
        features,
        in_layers(layers)[:2] if layers is not None else (),
    )
    # Each question gets its first answer before any gets a second.
    first = [*(one for turn in zip_longest(*questions) for one in turn if one), *first]
    first += load_findings(offered, say) if curves.empty else []
    first += settling(frame, seconds, say) if seconds is not None else []
    said = {point for one in effects[:1] if one.topic == "mix" for point in one.points}
    idle = () if features else factors.idle()
    later = [*idle, *(one for one in top[1:] if not said >= set(one.points))]
    if not any(one.y == ["lat_mean_us"] for one in first):
        later += least_latency(points, say)
    chosen = [
        _with_warnings(one, frame) for one in [*first, *later, *effects[_MOST_EFFECTS:]][:most]
    ]
    return pd.DataFrame(chosen, columns=Finding._fields).drop(columns=["size", "topic"])


def _with_warnings(finding: Finding, frame: pd.DataFrame) -> Finding:
    doubts = values(frame[frame["point"].isin(finding.points)], "doubted_by").dropna()
    checks = {check for each in doubts for check in each.split(";")}
    warnings = [text for check, text in _WARNINGS.items() if check in checks]
    return finding._replace(sentence=" ".join([finding.sentence, *warnings]))


def _without_offered_rates(points: pd.DataFrame) -> pd.DataFrame:
    """A rate that is only what was offered is no peak, and no effect of a factor."""
    met = kept_up(points)
    return points.assign(**{name: points[name].mask(met) for name in ("iops", "bw_mibps")})
