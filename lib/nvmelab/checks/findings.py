"""Runs every check."""

from collections import defaultdict
from typing import get_args

import pandas as pd

from nvmelab.checks.arithmetic import CHECKS as ARITHMETIC
from nvmelab.checks.check import fold
from nvmelab.checks.device import not_the_device
from nvmelab.checks.during import CHECKS as DURING
from nvmelab.checks.evidence import Evidence
from nvmelab.checks.fabric import CHECKS as FABRIC
from nvmelab.checks.in_effect import CHECKS as IN_EFFECT
from nvmelab.checks.jobs import CHECKS as JOBS
from nvmelab.checks.limits import limit_findings
from nvmelab.checks.offered_load import CHECKS as OFFERED
from nvmelab.checks.over_time import CHECKS as OVER_TIME
from nvmelab.checks.plausibility import CHECKS as PLAUSIBILITY
from nvmelab.checks.repeats import CHECKS as REPEATS
from nvmelab.checks.setup import CHECKS as SETUP
from nvmelab.model.dataset import Dataset
from nvmelab.model.finding import Finding, Severity

CHECKS = (
    not_the_device,
    *JOBS,
    *OVER_TIME,
    *REPEATS,
    *ARITHMETIC,
    *OFFERED,
    *PLAUSIBILITY,
    *DURING,
    *SETUP,
    *IN_EFFECT,
    *FABRIC,
)
# Folding keeps only the first message. These fold only with the same message, as each has a cause
# or numbers that appear nowhere else.
_FOLDED_BY_MESSAGE = ("damaged-file", "harness-differs", "column-name")


def run_checks(dataset: Dataset, *, folded: bool = True) -> list[Finding]:
    """The loaders' findings, the checks' and the points' limits, with the errors first."""
    return findings_of(Evidence(dataset), folded=folded)


def findings_of(seen: Evidence, *, folded: bool, limits: bool = True) -> list[Finding]:
    findings = _from_loading(seen.data)
    findings += [finding for check in CHECKS for finding in check.findings(seen)]
    alike = defaultdict(list)
    for finding in _unexplained(findings, seen):
        message = finding.message if finding.check in _FOLDED_BY_MESSAGE else ""
        alike[finding.check, finding.severity, finding.advice, message].append(finding)
    groups = [*alike.values(), *(limit_findings(seen) if limits else ())]
    groups.sort(key=lambda group: get_args(Severity).index(group[0].severity))
    return [one for group in groups for one in ([fold(group)] if folded else group)]


def _unexplained(findings: list[Finding], seen: Evidence) -> list[Finding]:
    """One fault gives one finding, whether the other check speaks of the run or of its point."""
    explains = {check.name: check.explains for check in CHECKS}
    point_of = dict(zip(seen.runs["where"], seen.runs["point"], strict=True))
    name_of = dict(zip(seen.points["point"], seen.points["where"], strict=True))
    explained = {
        (other, where)
        for finding in findings
        for other in explains.get(finding.check, ())
        for where in (finding.where, name_of.get(point_of.get(finding.where)))
    }
    return [finding for finding in findings if (finding.check, finding.where) not in explained]


def _from_loading(dataset: Dataset) -> list[Finding]:
    return [
        Finding(**{str(name): value for name, value in row.items() if pd.notna(value)})
        for row in dataset.findings.to_dict("records")
        if row["check"] != "run-not-ok"  # The checks of failed runs say more.
    ]
