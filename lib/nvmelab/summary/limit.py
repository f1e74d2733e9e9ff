"""The finding of a search for the most IOPS within a limit on latency."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.points import AnyRow as Point
from nvmelab.model.factors import groups, values
from nvmelab.model.words import short
from nvmelab.questions.sentences import Finding, Speaker, fitted, stack_in_words

_ANSWERS = ("found", "peak", "none")
_WIDE = 1.25  # The upper bound of an answer over its lower one.
_HIDDEN_TAIL = 1.5  # Times fio's own p99.


def limit_findings(points: pd.DataFrame, curves: pd.DataFrame, say: Speaker) -> Iterator[Finding]:
    """For the first two limits and workloads, the stacks that serve the most and the least."""
    searched = points[values(points, "limit_verdict").isin(_ANSWERS)]
    if searched.empty:
        return
    for rows in groups(searched, ["latency_limit", "pattern", "read_pct", "block_kib"])[:2]:
        told = naming.apart(rows)
        ranked = rows.sort_values("iops_at_limit", ascending=False).to_dict("records")
        best, worst = ranked[0], ranked[-1]
        names = [stack_in_words(naming.describe(each, told, say.own)) for each in (best, worst)]
        work, limit = say.workload(best, ()) or "I/Os", best["latency_limit"]
        if best["limit_verdict"] == "none":
            sentence = fitted(f"no load of {work} keeps {limit}", _lightest(best, curves))
        else:
            rate = short(best["iops_at_limit"])
            rate += f" IOPS of {work}" if work[0].isdigit() else f" {work} a second"
            text = f"{names[0]} serves {rate}" if told else f"the most is {rate}"
            other = f", and {names[1]} {_served(worst)}" * (worst is not best)
            extras = _bounds(best) or _share(best) * (worst is best), other
            sentence = fitted(f"within {limit}, {text}", *extras, _hidden_tail(best, curves, say))
        rests = list(dict.fromkeys(each["point"] for each in (best, worst)))
        yield Finding(sentence, best["iops_at_limit"], rests, [], [], ["iops_at_limit"])


def _served(point: Point) -> str:
    if point["limit_verdict"] == "none":
        return "none"
    return short(point["iops_at_limit"]) + _bounds(point)


def _bounds(point: Point) -> str:
    """Where they are so wide that the answer alone would mislead."""
    low, high = point["iops_at_limit_low"], min(point["iops_at_limit_high"], point["iops"])
    if point["limit_verdict"] != "found" or not high > _WIDE * low:
        return ""
    return f" (noise allows {short(low)} to {short(high)})"


def _lightest(point: Point, curves: pd.DataFrame) -> str:
    rates = curves.loc[curves["peak_iops"] == point["iops"], "offered_iops"]
    return f", not even {short(rates.min())} a second" if len(rates) else ""


def _share(point: Point) -> str:
    if point["limit_verdict"] == "peak":
        return ": even the peak keeps the limit"
    return f", {100 * point['iops_at_limit'] / point['iops']:.0f}% of the peak"


def _hidden_tail(point: Point, curves: pd.DataFrame, say: Speaker) -> str:
    """A limit on fio's own latency may be kept by a load that runs late."""
    probes = curves[curves["peak_iops"] == point["iops"]]
    if probes.empty or "scheduled" in point["latency_limit"] or point["limit_verdict"] == "peak":
        return ""
    probe = probes.loc[(probes["offered_iops"] - point["iops_at_limit"]).abs().idxmin()].to_dict()
    if not probe["scheduled_p99_us"] > _HIDDEN_TAIL * probe["p99_us"]:
        return ""
    return f"; its scheduled p99 is then {say.quantity('scheduled_p99_us', probe)}"
