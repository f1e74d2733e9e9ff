"""The checks' findings and a published report's claims, as a reader sees them."""

import textwrap

import pandas as pd

from nvmelab.model.words import counted, listed
from nvmelab.present import tables
from nvmelab.questions import claims

_MESSAGE_CHARACTERS = 300
_CLAIM_DIGITS = 4


def by_check(findings: pd.DataFrame) -> pd.DataFrame:
    """A row for each kind of finding, with its worst case."""
    kinds = findings.groupby(["severity", "check"], sort=False)
    shown = kinds.head(1).assign(times=kinds.size().to_numpy())
    shown = shown.assign(worst_at=shown["about"], message=shown["message"].map(shortened))
    return shown[["severity", "check", "times", "worst_at", "message", "advice"]]


def shortened(message: str) -> str:
    """A finding may quote a tool's long output."""
    return textwrap.shorten(message, _MESSAGE_CHARACTERS, placeholder=" …")


def findings_headline(findings: pd.DataFrame) -> str:
    kinds = findings.groupby("severity")["check"].nunique()
    counts = [
        f"{counted(kinds[kind], 'kind')} of {kind}" if kind in kinds else f"no {kind}"
        for kind in ("error", "warning")
    ]
    return f"The checks raise {listed(counts)}."


def claims_table(audit: pd.DataFrame) -> pd.DataFrame:
    """Each value has digits of its own, since the claims have no unit in common."""
    values = [_recomputed(*ends) for ends in audit[["value", "low", "high"]].to_numpy(float)]
    verdicts = [": ".join(row.dropna()) for _, row in audit[["verdict", "fault"]].iterrows()]
    shown = audit[["id", "claim", "stated"]]
    return shown.assign(recomputed=values, verdict=verdicts, rule=audit["rule"])


def claims_headline(audit: pd.DataFrame) -> str:
    exact, rounded, differing, open_ = ((audit["verdict"] == v).sum() for v in claims.VERDICTS)
    slips = list(audit.loc[audit["fault"] == "a slip", "id"])
    parts = [
        (exact + rounded, "confirm {}" + (f" ({rounded} within rounding)" if rounded else "")),
        (len(slips), f"contradict {{}} ({listed(slips)})"),
        (differing - len(slips), "bear out {} only if read another way"),
        (open_, "cannot settle {}"),
    ]
    outcomes = listed([form.replace("{}", str(count), 1) for count, form in parts if count])
    return f"Of the report's {counted(len(audit), 'claim')}, its own tables {outcomes}."


def _recomputed(value: float, low: float, high: float) -> str:
    if pd.isna(value):
        return tables.UNKNOWN
    whole = len(f"{abs(value):.0f}")
    decimals = 0 if value == low == high == round(value) else max(0, _CLAIM_DIGITS - whole)
    if tables.number_text(low, decimals) == tables.number_text(high, decimals):
        return tables.number_text(value, decimals)
    return tables.interval_text(value, low, high, decimals)
