"""Findings on the settings of a fabric: one for each, with the kernel beside SPDK."""

import math
import operator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.points import AnyRow as Point
from nvmelab.analysis.verdicts import NO_CHANGE
from nvmelab.model.factors import EXPERIMENT, groups
from nvmelab.model.words import amount, term
from nvmelab.questions.features import feature_costs
from nvmelab.questions.sentences import MAX_WORDS, Finding, Speaker, fitted, stack_in_words

_MATTERS, _CLEAR = 1.02, 1.1  # What a change must exceed, with repeats and without.


def feature_findings(points: pd.DataFrame, say: Speaker) -> list[Finding]:
    """The largest change first. Each is of the feature's last value, at the highest load."""
    found = [
        _finding(rows, say) for rows in groups(feature_costs(points), ["feature"]) if len(rows)
    ]
    return sorted(found, key=lambda one: -one.size)


def _finding(rows: pd.DataFrame, say: Speaker) -> Finding:
    rows = max(groups(rows, list(EXPERIMENT)), key=len)
    around = list(dict.fromkeys([*rows["base_point"], *rows["point"]]))
    rows = rows[rows["new_value"] == rows["new_value"].iloc[-1]]
    tops = [_at_peak(own) for own in groups(rows, say.stacks)]
    tops = [tops[0], tops[-1]][: len(tops)]
    first, feature = tops[0]["iops"], tops[0]["iops"]["feature"]
    # With one I/O in flight, IOPS only say the latency over again.
    lead = "lat_mean_us" if first["queue_depth"] == 1 and "lat_mean_us" in tops[0] else "iops"
    base, new = (amount(feature, first[name], say.own) for name in ("base_value", "new_value"))
    text = f"with {new} against {base}, " if _is_a_choice(first) else f"with {new}, "
    told = [name for name in say.stacks if name != "transport" or rows[name].nunique() > 1]
    names = [_stack(each["iops"], told, say) for each in tops]
    cpu = [each.get("iops_per_core") for each in tops]
    cost = all(row and _is_shown(row) for row in cpu)
    also = f"; {_changes(tops, 'iops_per_core', [''] * len(tops))}" if cost else ""
    text += _changes(tops, lead, names)
    work = say.workload(first, ()) * say.has_workloads
    fits = len(f"for {work} {text}".split()) <= MAX_WORDS
    sentence = fitted(f"for {work}, {text}" if work and fits else text, also)
    shown = [each[name] for each in tops for name in each]
    rests = list(dict.fromkeys(row[name] for row in shown for name in ("base_point", "point")))
    size = max(abs(math.log(row["ratio"])) * _is_shown(row) for row in shown if row["ratio"] > 0)
    y = [lead, "iops_per_core"]
    return Finding(sentence, tops[0][lead]["ratio"], rests, around, [feature], y, size, feature)


def _at_peak(rows: pd.DataFrame) -> dict[str, Point]:
    """The results of the pair whose base has the most IOPS."""
    rates = rows[rows["result"] == "iops"]
    own = rows[rows["point"] == rates.loc[rates["base"].idxmax(), "point"]]
    return {row["result"]: row for row in own.to_dict("records") if row["ratio"] > 0}


def _is_a_choice(row: Point) -> bool:
    return row["base_value"] not in ("none", 0)


def _stack(row: Point, told: list[str], say: Speaker) -> str:
    name = naming.describe(row, told, say.own)
    return f" on {stack_in_words(name).replace(' at both ends', '')}" if name else ""


def _changes(tops: list[dict[str, Point]], result: str, names: list[str]) -> str:
    rows, what = [each[result] for each in tops], term(result)
    plural = result.startswith("iops")
    if not any(map(_is_shown, rows)):
        how = "beyond the noise" if all(pd.notna(row["verdict"]) for row in rows) else "by over 10%"
        return f"{what} {'do' if plural else 'does'} not change {how}{' or'.join(names)}"
    first, *rest = (_change(row, plural) for row in rows)
    verb = f"{first.split()[0]} "
    changes = [first, *(each.removeprefix(verb) for each in rest)]
    return f"{what} {' and '.join(map(operator.add, changes, names))}"


def _change(row: Point, plural: bool) -> str:
    if not _is_shown(row):
        how: str = "within the noise" if pd.notna(row["verdict"]) else "within 10%"
        return f"stay{'s' * (not plural)} {how}"
    verb = "rise" if row["ratio"] > 1 else "fall"
    return f"{verb}{'s' * (not plural)} {abs(row['ratio'] - 1):.0%}"


def _is_shown(row: Point) -> bool:
    least: float = _CLEAR if pd.isna(row["verdict"]) else _MATTERS
    return row["verdict"] != NO_CHANGE and not 1 / least < row["ratio"] < least
