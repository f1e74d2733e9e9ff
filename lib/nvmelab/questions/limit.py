"""The most IOPS within a limit on latency."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.best import best_row
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.selection import single_loads
from nvmelab.model.columns import WORKLOAD
from nvmelab.model.factors import groups, values
from nvmelab.model.names import name
from nvmelab.model.words import short
from nvmelab.questions.load import load_curves
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import Speaker, fitted

_ANSWER = "iops_at_limit"
_FINISHED = ("found", "peak", "none")  # Of `limit_verdict`.
_WIDE = 1.25  # The upper bound of an answer over its lower one.
_HIDDEN_TAIL = 1.5  # Times fio's own p99.


class Limit(Question):
    order = 30
    notebook = "12-load"

    def findings(self, study: Study) -> Iterator[Finding]:
        """For the first two limits and workloads, the stacks that serve the most and the least."""
        points = single_loads(study.points)
        searched = points[values(points, "limit_verdict").isin(_FINISHED)]
        if len(searched):
            curves = load_curves(points)
            for rows in groups(searched, ["latency_limit", *WORKLOAD])[:2]:
                yield _most_and_least(rows, curves, study.say)


def _most_and_least(rows: pd.DataFrame, curves: pd.DataFrame, say: Speaker) -> Finding:
    most = best_row(rows, _ANSWER)
    unserved = rows[rows["limit_verdict"] == "none"]
    least = best_row(unserved if len(unserved) else rows, _ANSWER, worst=True)
    probes = curves[curves["peak_iops"] == most["iops"]]
    work, limit = say.workload(most) or "I/Os", most["latency_limit"]
    if most["limit_verdict"] == "none":
        lightest = f", not even {short(probes['offered_iops'].min())} a second"
        sentence = fitted(f"no load of {work} keeps {limit}", lightest if len(probes) else "")
        return Finding(sentence, most[_ANSWER], ids_of(most, least), y=[_ANSWER])
    among = naming.among(rows)
    first, last = (name(point, among, style="prose") for point in (most, least))
    rate = short(most[_ANSWER])
    rate += f" IOPS of {work}" if work[0].isdigit() else f" {work} a second"
    text = f"{first} serves {rate}" if among.telling else f"the most is {rate}"
    if least["point"] == most["point"]:
        extras = [_bounds(most) or _share_of_peak(most)]
    else:
        extras = [_bounds(most), f", and {last} {_served(least)}"]
    sentence = fitted(f"within {limit}, {text}", *extras, _hidden_tail(most, probes, say))
    return Finding(sentence, most[_ANSWER], ids_of(most, least), y=[_ANSWER])


def _served(point: AnyRow) -> str:
    return "none" if point["limit_verdict"] == "none" else short(point[_ANSWER]) + _bounds(point)


def _bounds(point: AnyRow) -> str:
    """Only where they are so wide that the answer alone would mislead."""
    low, high = point["iops_at_limit_low"], min(point["iops_at_limit_high"], point["iops"])
    if point["limit_verdict"] != "found" or not high > _WIDE * low:
        return ""
    return f" (noise allows {short(low)} to {short(high)})"


def _share_of_peak(point: AnyRow) -> str:
    if point["limit_verdict"] == "peak":
        return ": even the peak keeps the limit"
    return f", {100 * point[_ANSWER] / point['iops']:.0f}% of the peak"


def _hidden_tail(point: AnyRow, probes: pd.DataFrame, say: Speaker) -> str:
    """A limit on fio's own latency may be kept by a load that runs late."""
    if probes.empty or "scheduled" in point["latency_limit"] or point["limit_verdict"] == "peak":
        return ""
    nearest = probes.loc[(probes["offered_iops"] - point[_ANSWER]).abs().idxmin()].to_dict()
    if not nearest["scheduled_p99_us"] > _HIDDEN_TAIL * nearest["p99_us"]:
        return ""
    return f"; its scheduled p99 is then {say.quantity('scheduled_p99_us', nearest)}"
