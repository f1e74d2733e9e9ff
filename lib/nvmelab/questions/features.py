"""What each setting of a fabric costs, against the same point without it."""

import math
from typing import Any

import pandas as pd

from nvmelab.analysis.best import best_row
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.ratios import pairs_in
from nvmelab.analysis.selection import in_loaded_order, known, like, set_apart, single_loads
from nvmelab.analysis.weighing import CLEAR, WEIGHED, shown, stands_out, weigh
from nvmelab.model.columns import OF_PLANS, Column
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import EXPERIMENT, declared, factors_of, groups
from nvmelab.model.names import Among, name
from nvmelab.model.words import amount, term
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import MAX_WORDS, Speaker, fitted

_KEYS = ("digest", "auth", "poll_queues", "mtu", "paths", "path_policy")
_ADDED = ("feature", "base_value", "new_value", "result")
RESULTS = ("iops", "lat_mean_us", "iops_per_core")
_BASE_IOPS = Column("base", better="higher")

Costs = dict[str, AnyRow]  # The rows of one pair of points, by result.


class Features(Question):
    order = 50
    notebook = "15-features"

    def findings(self, study: Study) -> list[Finding]:
        """One for each feature, of its last value at the highest load. The largest is first."""
        costs = feature_costs(study.points)
        sized = [_cost(rows, study.say) for rows in groups(costs, ["feature"]) if len(rows)]
        return [finding for _, finding in sorted(sized, key=lambda each: -each[0])]


def features_of(frame: pd.DataFrame) -> list[str]:
    """A user's own column of such a name is not declared as ours, and is a factor like any."""
    user_columns = own_columns(frame)
    keys = [name for name in _KEYS if user_columns.get(name) == OF_PLANS[name]]
    tables = [name for name in user_columns if name.startswith(("sysctl_", "rpc_"))]
    return known(frame, *keys, *tables)


def feature_costs(frame: pd.DataFrame) -> pd.DataFrame:
    """For each `feature` that an experiment varies, each later value ÷ its first, in each `result`.

    There is a row for each pair of points, with the columns of `ratio`. The verdicts hold together
    at 95%.

    >>> list(feature_costs(nvmelab.load("optane-2018").points)["feature"])
    []
    """
    frame = single_loads(in_loaded_order(set_apart(frame, (*_ADDED, *WEIGHED))))
    asked: list[tuple[Pair, dict[str, Any]]] = []
    for feature in features_of(frame):
        for rows in groups(frame[frame["iops"] > 0].dropna(subset=feature), list(EXPERIMENT)):
            order = list(declared(frame, feature).values)
            base, *later = sorted(rows[feature].unique(), key=lambda v: (*order, v).index(v))
            asked += (
                (pair, dict(zip(_ADDED, (feature, base, value, result), strict=True)))
                for value in later
                for pair in pairs_in(rows, {feature: [base]}, {feature: [value]})
                for result in known(rows, *RESULTS)
            )
    factors = factors_of(frame)
    weights = weigh((pair, about["result"]) for pair, about in asked)
    costs = (
        pair.identity(factors) | about | shown(weight)
        for (pair, about), weight in zip(asked, weights, strict=True)
    )
    return like(frame, costs, "experiment", *factors, "point", "base_point", *_ADDED, *WEIGHED)


def _cost(rows: pd.DataFrame, say: Speaker) -> tuple[float, Finding]:
    """The size of a feature's largest change, and its finding on the first and the last stack."""
    rows = max(groups(rows, list(EXPERIMENT)), key=len)
    around = list(dict.fromkeys([*rows["base_point"], *rows["point"]]))
    rows = rows[rows["new_value"] == rows["new_value"].iloc[-1]]
    stacks = [_at_peak(each) for each in groups(rows, say.stacks)]
    stacks = stacks if len(stacks) < 3 else [stacks[0], stacks[-1]]
    first = stacks[0]["iops"]
    feature = first["feature"]
    # With one I/O in flight, IOPS only say the latency over again.
    lead = "lat_mean_us" if first["queue_depth"] == 1 and "lat_mean_us" in stacks[0] else "iops"
    base, new = (
        amount(feature, first[name], say.user_columns) for name in ("base_value", "new_value")
    )
    text = f"with {new}, " if first["base_value"] in ("none", 0) else f"with {new} against {base}, "
    factors = [name for name in say.stacks if name != "transport" or rows[name].nunique() > 1]
    text += _changes(stacks, lead, [_on_stack(each["iops"], factors, say) for each in stacks])
    cpu = ""
    if all("iops_per_core" in each and _stands_out(each["iops_per_core"]) for each in stacks):
        cpu = f"; {_changes(stacks, 'iops_per_core', [''] * len(stacks))}"
    work = say.workload(first) if say.has_workloads else ""
    if work and len(f"for {work} {text}".split()) <= MAX_WORDS:
        text = f"for {work}, {text}"
    compared = [row for each in stacks for row in each.values()]
    size = max((abs(math.log(row["ratio"])) for row in compared if _stands_out(row)), default=0)
    figure = around, [feature], [lead, "iops_per_core"]
    value = stacks[0][lead]["ratio"]
    return size, Finding(fitted(text, cpu), value, ids_of(*compared), *figure, factor=feature)


def _at_peak(rows: pd.DataFrame) -> Costs:
    """Of the pair whose base has the most IOPS."""
    peak = best_row(rows[rows["result"] == "iops"], _BASE_IOPS)
    at_peak = rows[rows["point"] == peak["point"]].to_dict("records")
    return {row["result"]: row for row in at_peak if row["ratio"] > 0}


def _on_stack(row: AnyRow, factors: list[str], say: Speaker) -> str:
    stack = name(row, Among(factors, say.user_columns), style="prose")
    return f" on {stack.replace(' at both ends', '')}" if stack else ""


def _changes(stacks: list[Costs], result: str, places: list[str]) -> str:
    """As in "IOPS fall 12% on the kernel and 8% on SPDK"."""
    rows = [each[result] for each in stacks]
    ending = "" if result.startswith("iops") else "s"
    if not any(map(_stands_out, rows)):
        has_verdicts = all(pd.notna(row["verdict"]) for row in rows)
        how = "beyond the noise" if has_verdicts else f"by over {CLEAR - 1:.0%}"
        return f"{term(result)} {'does' if ending else 'do'} not change {how}{' or'.join(places)}"
    parts, last_verb = [], ""
    for row, place in zip(rows, places, strict=True):
        verb, size = _change(row)
        parts.append(f"{size}{place}" if verb == last_verb else f"{verb}{ending} {size}{place}")
        last_verb = verb
    return f"{term(result)} {' and '.join(parts)}"


def _change(row: AnyRow) -> tuple[str, str]:
    if _stands_out(row):
        return "rise" if row["ratio"] > 1 else "fall", f"{abs(row['ratio'] - 1):.0%}"
    return "stay", "within the noise" if pd.notna(row["verdict"]) else f"within {CLEAR - 1:.0%}"


def _stands_out(row: AnyRow) -> bool:
    return stands_out(row, row["result"])
