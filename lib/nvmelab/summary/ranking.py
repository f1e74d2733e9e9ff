"""Page one: the answers to a plan's own questions, and then what the other points show."""

from itertools import zip_longest

import pandas as pd

from nvmelab.analysis.conditions import kept_up
from nvmelab.analysis.timelines import over_time
from nvmelab.checks.doubts import with_doubts
from nvmelab.checks.limits import limits as limits_in
from nvmelab.model.dataset import Dataset
from nvmelab.model.factors import values
from nvmelab.questions.question import Finding, Study, questions
from nvmelab.summary.factors import FactorFindings
from nvmelab.summary.peaks import least_latency, peaks, settling

MOST_FINDINGS = 5
_MOST_EFFECTS = 3
_LEAD_SHARE = 0.8
# By check: what a sentence must add, since its number would mislead without it.
_WARNINGS = {
    "unwritten-reads": "This may include reads of blocks never written, which are too fast.",
    "limit-stalls": "This leaves out runs that stalled.",
}


def findings(
    frame: Dataset | pd.DataFrame,
    most: int = MOST_FINDINGS,
    *,
    points: pd.DataFrame | None = None,
    workloads: bool = True,
    limits: pd.DataFrame | None = None,
    seconds: pd.DataFrame | None = None,
    tenants: pd.DataFrame | None = None,
    layers: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Page one of a dataset, or of some of its `points`: each `sentence`, `value` and `points`.

    There are at `most` so many. `around`, `x` and `y` are the points and columns of a figure of
    each. Without `workloads`, no workload is set against another.

    A frame in place of the dataset gives what its rows alone show. It has no doubts unless it is
    from `with_doubts`, and no evidence but the tables that are given: those of `limits`,
    `over_time`, `Page.tenants` and `cpu_layers`.

    >>> print(findings(nvmelab.load("optane-2018"))["sentence"][0])
    Against the kernel, SPDK cuts mean latency for random reads from 14.3 µs to 6.35 µs.
    """
    tables = {"limits": limits, "seconds": seconds, "tenants": tenants, "layers": layers}
    if isinstance(frame, Dataset):
        study = Study(_doubted(frame, points), frame, tables)
    else:
        study = Study(frame if points is None else points, None, tables)
    # Each question gives its first answer before any gives a second.
    turns = zip_longest(*(question.findings(study) for question in questions()))
    answers = [answer for turn in turns for answer in turn if answer]
    chosen = [*answers, *_general(study, answers, workloads)][:most]
    rows = [_with_warnings(each, study.all_points) for each in chosen]
    table = pd.DataFrame(rows, columns=Finding._fields).drop(columns="factor")
    return table.assign(**{name: table[name].map(list) for name in ("points", "around", "x", "y")})


def _doubted(data: Dataset, points: pd.DataFrame | None) -> pd.DataFrame:
    if points is not None and "doubted_by" in points:
        return points
    doubted = with_doubts(data)
    return doubted if points is None else doubted[doubted["point"].isin(points["point"])]


def _general(study: Study, answers: list[Finding], workloads: bool) -> list[Finding]:
    """What the factors do, the peak, and the CPU cost at equal throughput."""
    points, say = _without_offered_rates(study.general_points), study.say
    factors = FactorFindings(points, say, workloads)
    answered = {each.factor for each in answers if each.factor}
    effects, costs = (
        [each for each in ranked if not answered & set(each.finding.x)]
        for ranked in (factors.effects, factors.costs)
    )
    tops = list(peaks(points, say, study.evidence("limits", lambda data, _: limits_in(data))))
    first = [*(each.finding for each in effects[:_MOST_EFFECTS]), *tops[:1]]
    for cost in costs[:1]:
        # Where throughput is alike, what it costs in CPU is the result.
        rival = _LEAD_SHARE * max((each.size for each in effects), default=0)
        leads = "busy" in cost.finding.y[-1] and cost.size > rival
        first.insert(0 if leads else len(first), cost.finding)
    if (seconds := study.evidence("seconds", over_time)) is not None:
        first += settling(study.all_points, seconds, say)
    named = {point for each in effects[:1] if each.topic == "mix" for point in each.finding.points}
    later = [] if answered else list(factors.idle())
    later += (each for each in tops[1:] if not named >= set(each.points))
    if not any(each.y == ["lat_mean_us"] for each in (*answers, *first)):
        later += least_latency(points, say)
    return [*first, *later, *(each.finding for each in effects[_MOST_EFFECTS:])]


def _with_warnings(finding: Finding, frame: pd.DataFrame) -> Finding:
    doubts = values(frame[frame["point"].isin(finding.points)], "doubted_by").dropna()
    checks = {check for each in doubts for check in each.split(";")}
    warnings = [text for check, text in _WARNINGS.items() if check in checks]
    return finding._replace(sentence=" ".join([finding.sentence, *warnings]))


def _without_offered_rates(points: pd.DataFrame) -> pd.DataFrame:
    """A rate that is only what was offered is no peak, and no effect of a factor."""
    met = kept_up(points)
    return points.assign(**{name: points[name].mask(met) for name in ("iops", "bw_mibps")})
