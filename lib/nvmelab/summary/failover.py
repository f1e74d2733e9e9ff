"""Findings on faults: how long I/O pauses, and whether any fails."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.points import AnyRow as Point
from nvmelab.analysis.selection import has_fault
from nvmelab.model.factors import EXPERIMENT, groups
from nvmelab.model.words import short
from nvmelab.questions.sentences import Finding, Speaker, fitted, stack_in_words

_EVENTS = {
    "link-down": "when a link goes down",
    "port-closed": "when a port closes",
    "ana": "when ANA makes a path inaccessible",
}
_STANDS_OUT = 2  # Times the longest pause before the fault. A shorter one may not be its doing.
_STUCK_MS = 500  # By so much an I/O must outlast the pause to be told of.


def failover_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    """For each kind of fault, the longest pause and the shortest. The worst kind comes first."""
    points = frame[has_fault(frame)]
    if points.empty or (points := points.dropna(subset="pause_ms")).empty:
        return
    say = Speaker(points)
    points = points.sort_values("pause_ms", ascending=False, kind="stable")
    for rows in sorted(groups(points, ["fault"]), key=lambda own: -own["pause_ms"].max()):
        told = [name for name in naming.apart(rows) if name not in EXPERIMENT]
        records = rows.to_dict("records")
        ends = [records[0], records[-1]][: len(records)]
        pauses = " and ".join(_pause(each, told, say) for each in ends)
        errors, slowest = rows["io_errors"].max(), max(records, key=lambda p: p["slowest_io_ms"])
        failed = f"; up to {short(errors)} I/Os fail" if errors else "; none fails"
        stuck = f", but one I/O takes {say.quantity('slowest_io_ms', slowest)}"
        stuck *= bool(slowest["slowest_io_ms"] > 2 * ends[0]["pause_ms"] + _STUCK_MS)
        sentence = fitted(
            f"{_EVENTS[ends[0]['fault']]}, I/O pauses for {pauses}", stuck, failed, keep=[1, 0]
        )
        rests = list(dict.fromkeys(each["point"] for each in ends))
        yield Finding(sentence, ends[0]["pause_ms"], rests, [], [], ["pause_ms"])


def _pause(point: Point, told: list[str], say: Speaker) -> str:
    length = say.quantity("pause_ms", point)
    if point["pause_ms"] < 10:
        length = "under 10 ms"
    elif point["pause_ms"] < _STANDS_OUT * point.get("pause_before_ms", 0):
        length = f"at most {length}"
    name = stack_in_words(naming.describe(point, told, say.own))
    return f"{length} with {name}" if name else length
