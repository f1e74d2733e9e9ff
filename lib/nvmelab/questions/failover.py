"""What a broken path does: how long I/O pauses, and whether any fails."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis.best import best, best_row
from nvmelab.analysis.naming import apart, labels
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.selection import has_fault
from nvmelab.model.columns import WORKLOAD
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import own_columns, with_declarations
from nvmelab.model.factors import groups
from nvmelab.model.words import listed, short
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import MOST_SIDES, Speaker, placed, sentence, usual_first

_EVENTS = {
    "link-down": "when a link goes down",
    "port-closed": "when a port closes",
    "ana": "when ANA makes a path inaccessible",
}
_STANDS_OUT = 2  # Times the longest pause before the fault. A shorter one may not be its doing.
_STUCK_MS = 500  # An I/O is mentioned if it takes this much longer than twice the pause.


class Failover(Question):
    order = 20
    notebook = "14-failover"

    def owns(self, points: pd.DataFrame) -> "pd.Series[bool]":
        return has_fault(points)

    def findings(self, study: Study) -> Iterator[Finding]:
        """For each kind of fault, how long I/O pauses. The worst kind is first."""
        points = study.points[has_fault(study.points)]
        if len(points) and len(points := points.dropna(subset="pause_ms")):
            answers = [_pauses(rows, study.say) for rows in groups(points, ["fault"])]
            yield from sorted(answers, key=lambda finding: -finding.value)


def through_fault(data: Dataset, points: pd.DataFrame) -> pd.DataFrame:
    """The `iops` at each `second` from the break, in each point's run with the longest pause.

    The path was mended after `outage_s`, and `run` names the point.

    >>> data = nvmelab.load("vm-sample")
    >>> {"second", "iops", "outage_s"} <= set(through_fault(data, data.points))
    True
    """
    runs = data.runs[data.runs["source"].isin(data.faults["source"])]
    if len(runs):
        runs = best(runs, "pause_ms", by=["point"], worst=True)
    points = points[points["point"].isin(runs["point"])]
    named = points.filter(["experiment", "point", "target", "initiator"])
    named = named.assign(run=labels(points, ["target", "initiator", *apart(points)]))
    rows = named.merge(runs[["point", "source"]]).merge(data.faults.astype({"source": str}))
    return with_declarations(rows, own_columns(points).values())


def _pauses(rows: pd.DataFrame, say: Speaker) -> Finding:
    """Of the usual workload: each point's pause, or the range of many."""
    usual = min(groups(rows, WORKLOAD), key=lambda each: usual_first(each.iloc[0].to_dict()))
    points = usual.sort_values("pause_ms", ascending=False, kind="stable").to_dict("records")
    longest = points[0]
    if len(points) <= MOST_SIDES:
        sides = zip(points, say.sides(*points), strict=True)
        pauses = listed([placed(_pause(point, say), side) for point, side in sides])
    else:
        pauses = f"between {_pause(points[-1], say)} and {_pause(longest, say)}"
        pauses += f" over {len(points)} points"
    text = f"{_EVENTS[longest['fault']]}, {say.about(*points, but=['fault'])} pause for {pauses}"
    slowest = best_row(usual, "slowest_io_ms", worst=True)
    if slowest["slowest_io_ms"] > 2 * longest["pause_ms"] + _STUCK_MS:
        text += f", but one I/O takes {say.quantity('slowest_io_ms', slowest)}"
    if (errors := usual["io_errors"].max()) > 0:
        text += f"; up to {short(errors)} I/Os fail"
    elif usual["io_errors"].notna().all():
        text += "; none fails"
    return Finding(sentence(text), longest["pause_ms"], ids_of(*points), y=["pause_ms"])


def _pause(point: AnyRow, say: Speaker) -> str:
    length = say.quantity("pause_ms", point)
    if point["pause_ms"] < 10:
        return "under 10 ms"
    if point["pause_ms"] < _STANDS_OUT * point.get("pause_before_ms", 0):
        return f"at most {length}"
    return length
