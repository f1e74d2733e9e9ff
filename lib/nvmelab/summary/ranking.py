"""The few things that some points show, ranked, each in one plain sentence."""

import pandas as pd

from nvmelab.analysis.selection import complete, set_apart
from nvmelab.analysis.sizing import sound
from nvmelab.model.columns import WORKLOAD
from nvmelab.model.factors import EXPERIMENT
from nvmelab.summary.factors import FactorFindings
from nvmelab.summary.peaks import least_latency, peaks, settling
from nvmelab.summary.sentences import Finding, Speaker

MOST_FINDINGS = 5
_MOST_EFFECTS = 3
_LEAD_SHARE = 0.8


def findings(
    frame: pd.DataFrame,
    most: int = MOST_FINDINGS,
    *,
    limits: pd.DataFrame | None = None,
    seconds: pd.DataFrame | None = None,
    workloads: bool = True,
) -> pd.DataFrame:
    """At `most` so many findings, the weightiest first: `sentence`, `value` and its `points`.

    First comes what the varied factors do, then the peak, with what `limits` it, and the CPU cost
    at equal throughput. None rests on a point with an error. `around`, `x` and `y` are the points
    and columns of a figure of each. Without `workloads`, no workload is set against another.
    The `seconds` of `over_time` add how a long run settles.

    >>> print(findings(nvmelab.load("optane-2018").points)["sentence"][0])
    Against the kernel, SPDK cuts mean latency for random reads from 14.3 µs to 6.35 µs.
    """
    frame = complete(set_apart(frame, ()))
    points = sound(frame).drop_duplicates([*EXPERIMENT, "point"])
    # A tool that does not print its workload is taken to have run the only one there is.
    only = {name: points[name].dropna().unique() for name in WORKLOAD}
    points = points.fillna({name: each[0] for name, each in only.items() if len(each) == 1})
    say = Speaker(points)
    factors = FactorFindings(points, say, workloads)
    effects, costs = factors.effects, factors.costs[:1]
    # Where throughput is alike, what it costs in CPU is the result.
    rival = _LEAD_SHARE * max((one.size for one in effects), default=0)
    leads = [one for one in costs if "busy" in one.y[-1] and one.size > rival]
    top = list(peaks(points, say, limits))
    first = [*leads, *effects[:_MOST_EFFECTS], *top[:1], *(c for c in costs if c not in leads)]
    first += settling(frame, seconds, say) if seconds is not None else []
    said = {point for one in effects[:1] if one.topic == "mix" for point in one.points}
    later = [*factors.idle(), *(one for one in top[1:] if not said >= set(one.points))]
    if not any(one.y == ["lat_mean_us"] for one in first):
        later += least_latency(points, say)
    found = pd.DataFrame([*first, *later, *effects[_MOST_EFFECTS:]][:most], columns=Finding._fields)
    return found.drop(columns=["size", "topic"])
