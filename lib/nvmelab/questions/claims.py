"""Recomputes a published report's claims from its tables, with the functions of the notebooks."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any

import pandas as pd

from nvmelab.analysis import rates
from nvmelab.analysis.curves import along
from nvmelab.analysis.ratios import ratio
from nvmelab.analysis.scaling_limits import growth, saturation
from nvmelab.analysis.selection import matching
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError
from nvmelab.model.published import Claim, Quantity, Reading
from nvmelab.questions.latency import fabric_cost, lightest, savings
from nvmelab.questions.sizing import cores_needed
from nvmelab.stats.intervals import Interval, rounding_interval

COLUMNS = ["id", "claim", "stated", "value", "low", "high", "verdict", "rule"]
VERDICTS = HOLDS, WITHIN_ROUNDING, DIFFERS, NOT_CHECKABLE = (
    "holds",
    "holds within rounding",
    "differs",
    "not checkable",
)
SLIP = "A slip"  # Starts the sentence of a rule that no other reading mends.

_SWEEPS = {
    "target-scaling": ["target_cores"],
    "initiator-scaling": ["initiator_cores", "jobs"],
    "connections": ["connections"],
}


def _curves(x: list[str], data: Dataset) -> pd.DataFrame:
    return growth(along(data.points, x, unless="layout"))


def _limits(x: list[str], data: Dataset) -> pd.DataFrame:
    return saturation(_curves(x, data))


def _cores_needed(data: Dataset) -> pd.DataFrame:
    goals, tolerance_pct = (
        (data.report.goals, data.report.tolerance_pct) if data.report else ((), 0)
    )
    return cores_needed(data.points, goals, tolerance_pct=tolerance_pct)


VIEWS: dict[str, Callable[[Dataset], pd.DataFrame]] = {
    "points": lambda data: rates.with_in_flight(rates.with_traffic(data.points)),
    **{name: partial(_curves, x) for name, x in _SWEEPS.items()},
    **{f"{name}-limits": partial(_limits, x) for name, x in _SWEEPS.items()},
    "savings": lambda data: savings(lightest(data.points)),
    "fabric-cost": lambda data: fabric_cost(lightest(data.points)),
    "iops-per-core": lambda data: ratio(
        data.points, "iops_per_core", factor="target", base="kernel", new="spdk"
    ),
    "cores-needed": _cores_needed,
}


def audit(data: Dataset, *, with_fault: bool = False) -> pd.DataFrame:
    """A row for each claim. A dataset that is no published report has none.

    `with_fault` adds why a claim differs: "a slip", or "wording" if another fair reading holds.

    >>> len(audit(nvmelab.load("optane-2018")))
    10
    """
    report = data.report
    evidence = _Evidence(data)
    rows = []
    for claim in report.claims if report else ():
        try:
            rows.append(_judge(claim, evidence))
        except InputError as error:
            raise InputError(f"{data.path}: claim {claim.id}: {error}") from None
    return pd.DataFrame(rows, columns=[*COLUMNS, "fault"] if with_fault else COLUMNS)


class _Evidence:
    """A dataset's views, each made once."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._views: dict[str, pd.DataFrame] = {}

    def values(self, quantity: Quantity) -> list[Interval]:
        if quantity.number is not None:
            return [Interval(*[quantity.number] * 3)]
        rows = matching(self._view(quantity.view), quantity.where)
        if quantity.unless:
            rows = rows.drop(index=matching(rows, quantity.unless).index)
        if rows.empty or quantity.column not in rows:
            raise InputError(f"no row of view '{quantity.view}' gives '{quantity.column}'.")
        value = rows[quantity.column]
        ends = (rows.get(f"{quantity.column}{end}", value).fillna(value) for end in rates.ENDS)
        return _take([Interval(*each) for each in zip(*ends, strict=True)], quantity.take)

    def _view(self, name: str) -> pd.DataFrame:
        if name not in self._views:
            printed = self._data.printed.get(name, pd.DataFrame())
            self._views[name] = VIEWS[name](self._data) if name in VIEWS else printed
        return self._views[name]


def _judge(claim: Claim, evidence: _Evidence) -> dict[str, Any]:
    row = {"id": claim.id, "claim": claim.claim, "stated": claim.stated}
    if claim.test is None:
        return row | {"verdict": NOT_CHECKABLE, "rule": claim.note}
    computed, verdict = _test(claim.test, evidence)
    sentences = [f"{_rule(claim.test)}."]
    if verdict == DIFFERS:
        row["fault"], blame = _blame(claim.lenient, evidence)
        sentences.append(blame)
    rule = " ".join(filter(None, [*sentences, claim.note]))
    return row | computed._asdict() | {"verdict": verdict, "rule": rule}


def _blame(lenient: Reading | None, evidence: _Evidence) -> tuple[str, str]:
    """A claim that fails is a matter of wording if another fair reading of it holds."""
    if lenient is None:
        return "a slip", f"{SLIP}: the report's own tables say otherwise."
    computed, verdict = _test(lenient, evidence)
    reading = f"{_rule(lenient)}, and is {computed.value:,.6g}."
    if verdict == DIFFERS:
        return "a slip", f"{SLIP}, which another reading does not mend. {reading}"
    return "wording", f"A matter of wording, since another reading holds. {reading}"


def _rule(reading: Reading) -> str:
    tests = (("", reading.equals), ("at least ", reading.at_least), ("at most ", reading.at_most))
    for words, bound in tests:
        if bound is not None:
            return f"{reading.rule} must be {words}{str(bound).removesuffix('.0')}"
    return reading.rule


def _test(reading: Reading, evidence: _Evidence) -> tuple[Interval, str]:
    """The value that is least kind to the claim, and its verdict."""
    values = _take(_computed(reading, evidence), reading.take)
    values = [each for each in values if math.isfinite(each.value)]
    if not values:
        raise InputError("it has no value to test.")
    if (wanted := _wanted(reading)) is None:
        return values[0], NOT_CHECKABLE
    exact, rounded = wanted
    worst = max(values, key=lambda each: max(exact[0] - each.value, each.value - exact[1]))
    if exact[0] <= worst.value <= exact[1]:
        return worst, HOLDS
    overlap = all(each.low <= rounded[1] and rounded[0] <= each.high for each in values)
    return worst, WITHIN_ROUNDING if overlap else DIFFERS


def _wanted(reading: Reading) -> tuple[tuple[float, float], tuple[float, float]] | None:
    """The range in which a value holds as it is, and the range that rounding widens it to."""
    if isinstance(reading.equals, str):
        try:
            stated = rounding_interval(Decimal(reading.equals))
        except (InvalidOperation, ValueError):
            raise InputError(f"equals is '{reading.equals}', which is not a number.") from None
        return (stated.value, stated.value), (stated.low, stated.high)
    if reading.equals is not None:
        bounds: tuple[float, float] = (reading.equals, reading.equals)
    elif reading.at_least is not None:
        bounds = (reading.at_least, math.inf)
    elif reading.at_most is not None:
        bounds = (-math.inf, reading.at_most)
    else:
        return None
    return bounds, bounds


def _computed(reading: Reading, evidence: _Evidence) -> list[Interval]:
    values = evidence.values(reading.of)
    operations = (
        (operator.truediv, reading.over),
        (operator.add, reading.plus),
        (operator.sub, reading.minus),
    )
    for operation, quantity in operations:
        if quantity is not None:
            others = evidence.values(quantity)
            others = others * len(values) if len(others) == 1 else others
            if len(others) != len(values):
                raise InputError(f"it sets {len(values)} values against {len(others)}.")
            values = [_apply(operation, *pair) for pair in zip(values, others, strict=True)]
    return [_apply(operator.mul, each, Interval(*[reading.scale] * 3)) for each in values]


def _apply(operation: Callable[[float, float], float], one: Interval, other: Interval) -> Interval:
    """Interval arithmetic, to twelve digits so that 11.40 − 7.58 is 3.82."""
    ends = [operation(a, b) for a in (one.low, one.high) for b in (other.low, other.high)]
    exact = (operation(one.value, other.value), min(ends), max(ends))
    return Interval(*(float(f"{each:.12g}") for each in exact))


def _take(values: list[Interval], take: str) -> list[Interval]:
    """The extreme of values that are each uncertain lies between the extremes of their ends."""
    finite = [each for each in values if math.isfinite(each.value)]
    if take == "each" or not finite:
        return values
    extreme = max if take == "max" else min
    return [Interval(*map(extreme, zip(*finite, strict=True)))]
