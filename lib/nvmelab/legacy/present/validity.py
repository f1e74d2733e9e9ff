"""The findings of the checks and of the audit of claims, worded for a reader."""

import re
import textwrap

import pandas as pd

from nvmelab.analysis import claims
from nvmelab.checks.limits import UNKNOWN
from nvmelab.present import tables

from ..present.wording import counted, listed

_QUOTED = 2
_BRIEF_CHARACTERS = 140
_MESSAGE_CHARACTERS = 500
_CLAIM_DIGITS = 4
_OTHERS = re.compile(r"(\d[\d,]*) more like it: ")
# A second line, the other places, or what a tool or the kernel said.
_BRIEF_END = re.compile(rf"\n|{_OTHERS.pattern}|(?<=no result):|, the first of them:")


def findings_table(findings: pd.DataFrame) -> pd.DataFrame:
    """With each message on one line, and a tool's long output cut short."""
    shown = findings[["severity", "check", "where", "message", "advice"]]
    return shown.assign(message=[_cut(text, _MESSAGE_CHARACTERS) for text in shown["message"]])


def findings_headlines(findings: pd.DataFrame) -> list[str]:
    """How many kinds of fault were found, and the gist of the gravest."""
    errors, warnings = (findings[findings["severity"] == kind] for kind in ("error", "warning"))
    counts = [
        f"{counted(rows['check'].nunique(), 'kind')} of {kind}" if len(rows) else f"no {kind}"
        for kind, rows in (("error", errors), ("warning", warnings))
    ]
    sentences = [f"The checks raise {listed(counts)}."]
    for row in pd.concat([errors, warnings]).head(_QUOTED).to_dict("records"):
        gist = _cut(_BRIEF_END.split(row["message"].strip())[0].rstrip(". "), _BRIEF_CHARACTERS)
        others = f", and {more[1]} more like it" if (more := _OTHERS.search(row["message"])) else ""
        sentences.append(f"{row['severity'].capitalize()}: {gist} ({row['where']}{others}).")
    return sentences


def claims_table(audit: pd.DataFrame) -> pd.DataFrame:
    """Each value has digits of its own, since the claims have no unit in common."""
    values = [_recomputed(*ends) for ends in audit[["value", "low", "high"]].to_numpy(float)]
    kinds = _slips(audit).map({True: ": a slip", False: ": wording"}).astype(str)
    verdict = audit["verdict"].astype(str)
    return audit[["id", "claim", "stated"]].assign(
        recomputed=values,
        verdict=verdict.mask(verdict == claims.DIFFERS, verdict + kinds),
        rule=audit["rule"],
    )


def claims_headlines(audit: pd.DataFrame) -> list[str]:
    if audit.empty:
        return []
    exact, rounded, differing, open_ = ((audit["verdict"] == v).sum() for v in claims.VERDICTS)
    slips = list(audit.loc[_slips(audit), "id"])
    parts = [
        (exact + rounded, "confirm {}" + (f" ({rounded} within rounding)" if rounded else "")),
        (len(slips), f"contradict {{}} ({listed(slips)})"),
        (differing - len(slips), "bear out {} only if read another way"),
        (open_, "cannot settle {}"),
    ]
    told = listed([form.replace("{}", str(count), 1) for count, form in parts if count])
    return [f"Of the report's {counted(len(audit), 'claim')}, its own tables {told}."]


def limits_headlines(points: pd.DataFrame) -> list[str]:
    """Of the points that `checks.limits.limits` gives."""
    known = points.loc[points["limit"] != UNKNOWN, "limit"].value_counts().sort_index()
    if known.empty:
        return []
    parts = [
        f"the {limit} for {count:,}"
        for limit, count in known.sort_values(ascending=False, kind="stable").items()
    ]
    rest = len(points) - known.sum()
    unknown = f" For the other {rest:,} the evidence names none." if rest else ""
    return [f"Of {counted(len(points), 'point')} with IOPS, the limit is {listed(parts)}.{unknown}"]


def _slips(audit: pd.DataFrame) -> "pd.Series[bool]":
    return audit["rule"].astype(str).str.contains(claims.SLIP)


def _recomputed(value: float, low: float, high: float) -> str:
    if pd.isna(value):
        return tables.UNKNOWN
    whole = len(f"{abs(value):.0f}")
    decimals = 0 if value == low == high == round(value) else max(0, _CLAIM_DIGITS - whole)
    if tables.number_text(low, decimals) == tables.number_text(high, decimals):
        return tables.number_text(value, decimals)
    return tables.interval_text(value, low, high, decimals)


def _cut(text: str, characters: int) -> str:
    return textwrap.fill(" ".join(text.split()), characters, max_lines=1, placeholder=" …")
