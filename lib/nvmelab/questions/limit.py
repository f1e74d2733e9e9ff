"""The most IOPS within a limit on latency."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis.best import best_row
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.selection import single_loads
from nvmelab.model.columns import WORKLOAD
from nvmelab.model.factors import groups, values
from nvmelab.model.words import listed, short
from nvmelab.questions.load import load_curves
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import Speaker, placed, sentence

_ANSWER = "iops_at_limit"
_SAID = ("latency_limit",)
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
    probes = curves[curves["peak_iops"] == most["iops"]]
    limit = most["latency_limit"]
    if most["limit_verdict"] == "none":
        points: list[AnyRow] = list(rows.to_dict("records"))
        text = f"for {say.about(*points, but=_SAID)}, no load that was tried keeps {limit}"
        return Finding(sentence(text), 0, ids_of(*points), y=[_ANSWER])
    points = [most]
    if len(others := rows[rows["point"] != most["point"]]):
        unserved = others[others["limit_verdict"] == "none"]
        points.append(best_row(unserved if len(unserved) else others, _ANSWER, worst=True))
    sides = zip(points, say.sides(*points), strict=True)
    served = listed([placed(_served(point), side) for point, side in sides])
    text = f"for {say.about(*points, but=_SAID)}, the most within {limit} is {served}"
    if late := _late_probe(most, probes):
        text += f"; at {short(late['offered_iops'])} IOPS the scheduled p99 is "
        text += say.quantity("scheduled_p99_us", late)
        points.append(late)
    return Finding(sentence(text), most[_ANSWER], ids_of(*points), y=[_ANSWER])


def _served(point: AnyRow) -> str:
    """With the search's bounds where they are so wide that the answer alone would mislead."""
    if point["limit_verdict"] == "none":
        return "no load that was tried"
    low, high = point["iops_at_limit_low"], min(point["iops_at_limit_high"], point["iops"])
    if point["limit_verdict"] == "peak":
        aside = "full speed"
    elif high > _WIDE * low:
        aside = f"known only to lie between {short(low)} and {short(high)}"
    else:
        aside = f"{point[_ANSWER] / point['iops']:.0%} of full speed"
    return f"{short(point[_ANSWER])} IOPS ({aside})"


def _late_probe(point: AnyRow, probes: pd.DataFrame) -> AnyRow | None:
    """A limit on fio's own latency may be kept by a load that runs late."""
    if probes.empty or "scheduled" in point["latency_limit"] or point["limit_verdict"] == "peak":
        return None
    nearest = probes.loc[(probes["offered_iops"] - point[_ANSWER]).abs().idxmin()].to_dict()
    return nearest if nearest["scheduled_p99_us"] > _HIDDEN_TAIL * nearest["p99_us"] else None
