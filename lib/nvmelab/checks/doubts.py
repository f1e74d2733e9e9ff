"""Ties each finding to the points that it doubts."""

import os
from collections import defaultdict

import pandas as pd

from nvmelab.analysis.naming import point_names
from nvmelab.analysis.selection import Where, matching, narrowed, select, set_apart
from nvmelab.checks.evidence import Evidence
from nvmelab.checks.findings import findings_of
from nvmelab.model.dataset import Dataset, findings_frame
from nvmelab.model.finding import Finding

CAVEAT = "caveat"
_GRAVEST_FIRST = ("error", CAVEAT, "warning")
# The values that are impossible are left out as a run loads, and those that remain stand.
_DOUBTS = {CAVEAT: CAVEAT, "impossible-clat": "warning"}
_NAMED = 2
_DOUBTED = (
    "The report gives cause to doubt this row. Its caveats say why.",
    "Conclude nothing from it.",
)
_UNSTEADY = "It runs from fresh to steady, so its mean is of neither.", "Read its IOPS over time."


def check(data: Dataset, *, where: Where = None, folded: bool = True) -> pd.DataFrame:
    """What `nvmelab check` gives: a row for each finding, the errors first.

    Unless like findings are `folded`, each also has its `points`, and what it is `about` in words.

    >>> check(nvmelab.load("intel-23.01"))[["severity", "check"]].iloc[0].tolist()
    ['error', 'littles-law']
    """
    seen = Evidence(narrowed(data, select(data.points, where)) if where else data)
    found = findings_of(seen, folded=folded)
    if folded:
        return findings_frame(found)
    found = [*found, *_caveats(seen)]
    words = dict(zip(seen.points["point"], point_names(seen.points, style="label"), strict=True))
    ids = _points_of(found, seen)
    about = [
        "; ".join([*(words[point] for point in own[:_NAMED]), *["…"] * (len(own) > _NAMED)])
        for own in ids
    ]
    about = [text or finding.where for text, finding in zip(about, found, strict=True)]
    return findings_frame(found).assign(about=about, points=[";".join(own) for own in ids])


def with_doubts(data: Dataset) -> pd.DataFrame:
    """The points, with `doubt` and the checks that they are `doubted_by`.

    `doubt` is "error", "caveat" or "warning". No finding or size rests on the first two.

    >>> with_doubts(nvmelab.load("intel-23.01")).query("doubt == 'error'")["point"].tolist()
    ['table-24-row-3']
    """
    seen = Evidence(data)
    found = [one for one in findings_of(seen, folded=False, limits=False) if one.severity != "note"]
    found += _caveats(seen)
    kinds, checks = defaultdict(set), defaultdict(list)
    for finding, own in zip(found, _points_of(found, seen), strict=True):
        for point in own:
            kinds[point].add(_DOUBTS.get(finding.check, finding.severity))
            checks[point].append(reason_name(finding.check, finding.severity))
    points = set_apart(data.points, ["doubt", "doubted_by"])
    gravest = {point: min(own, key=_GRAVEST_FIRST.index) for point, own in kinds.items()}
    named = {point: ";".join(dict.fromkeys(own)) for point, own in checks.items()}
    ids = points["point"]
    return points.assign(doubt=ids.map(gravest).astype(str), doubted_by=ids.map(named).astype(str))


def reason_name(check: str, severity: str) -> str:
    """One check may warn of one point and find an error in another."""
    return f"{check} (error)" if severity == "error" else check


def _caveats(seen: Evidence) -> list[Finding]:
    """The points that are as they should be, and yet must carry no finding."""
    doubted = seen.data.report.doubted if seen.data.report else ()
    kinds = [(matching(seen.points, rows), *_DOUBTED) for rows in doubted]
    return [
        Finding(severity="warning", check=CAVEAT, where=where, message=message, advice=advice)
        for rows, message, advice in [*kinds, (seen.unsteady, *_UNSTEADY)]
        for where in rows["where"]
    ]


def _points_of(found: list[Finding], seen: Evidence) -> list[list[str]]:
    """A finding is at a point, at a run or one of its hosts, or at a file that holds runs."""
    known = set(seen.points["point"])
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for rows in (seen.points, seen.all_runs):
        for where, point in zip(rows["where"], rows["point"], strict=True):
            for place in (where, point, str(where).rpartition("#")[0]) if point in known else ():
                places[place][point] = None
    places.pop("", None)
    named = (seen.sources.get(one.where, one.where) for one in found)
    return [list(places.get(where) or places.get(os.path.dirname(where), {})) for where in named]
