"""What a broken path does: how long I/O pauses, and whether any fails."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis.best import best, best_row
from nvmelab.analysis.naming import apart, labels
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.selection import has_fault
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import own_columns, with_declarations
from nvmelab.model.factors import EXPERIMENT, groups
from nvmelab.model.names import Among, name
from nvmelab.model.words import short
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import Speaker, fitted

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
        """For each kind of fault, the longest pause and the shortest. The worst kind is first."""
        points = study.points[has_fault(study.points)]
        if len(points) and len(points := points.dropna(subset="pause_ms")):
            say = Speaker(points)
            answers = [_pauses(rows, say) for rows in groups(points, ["fault"])]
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
    factors = [name for name in apart(rows) if name not in EXPERIMENT]
    longest = best_row(rows, "pause_ms", worst=True)
    ends = [longest]
    if len(others := rows[rows["point"] != longest["point"]]):
        ends.append(best_row(others, "pause_ms"))
    pauses = " and ".join(_pause(each, factors, say) for each in ends)
    errors, slowest = rows["io_errors"].max(), best_row(rows, "slowest_io_ms", worst=True)
    failed = f"; up to {short(errors)} I/Os fail" if errors else "; none fails"
    stuck = ""
    if slowest["slowest_io_ms"] > 2 * longest["pause_ms"] + _STUCK_MS:
        stuck = f", but one I/O takes {say.quantity('slowest_io_ms', slowest)}"
    text = f"{_EVENTS[longest['fault']]}, I/O pauses for {pauses}"
    sentence = fitted(text, stuck, failed, keep=[1, 0])
    return Finding(sentence, longest["pause_ms"], ids_of(*ends), y=["pause_ms"])


def _pause(point: AnyRow, factors: list[str], say: Speaker) -> str:
    length = say.quantity("pause_ms", point)
    if point["pause_ms"] < 10:
        length = "under 10 ms"
    elif point["pause_ms"] < _STANDS_OUT * point.get("pause_before_ms", 0):
        length = f"at most {length}"
    stack = name(point, Among(factors, say.user_columns), style="prose")
    return f"{length} with {stack}" if stack else length
