"""The systems of an experiment: what each is called, and which is the base of the others."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nvmelab.analysis.points import Point, grouped
from nvmelab.model.columns import STANDARD, Column
from nvmelab.model.names import Among, Style, name
from nvmelab.model.ordering import natural_order
from nvmelab.model.words import PLAIN, amount, as_text, listed, term

_USUAL_BASES = frozenset(
    """0 off false no none without disabled default plain vanilla stock base baseline before old
    kernel local native host bare metal baremetal raw""".split()  # noqa: SIM905
)


class System(NamedTuple):
    """One combination of some factors' values."""

    label: str
    prose: str
    point: Point  # Any one of its points.

    @property
    def called(self) -> str:
        """For a sentence, in which a name with commas would read as several."""
        return f"“{self.prose}”" if ", " in self.prose else self.prose


def systems_of(points: Sequence[Point], factors: Sequence[str]) -> dict[tuple[Any, ...], System]:
    """By their values of the factors, the usual bases first and then in natural order."""
    firsts = {key: alike[0] for key, alike in grouped(points, factors).items()}
    values = {
        factor: {point.factors.get(factor) for point in firsts.values()} for factor in factors
    }
    user_columns, spelt_out = points[0].user_columns, _sharing_values(values)

    def briefly(point: Point, style: Style) -> str:
        said = [each for each in factors if not _goes_unsaid(point, each, values[each])]
        return name(point, Among(said, user_columns, spelt_out), style=style) or fully(point, style)

    def fully(point: Point, style: Style) -> str:
        among = Among(factors, user_columns, spelt_out)
        return name(point, among, style=style) or _lacking(values, among)

    def as_query(point: Point, _: Style) -> str:
        return fully(point, "query")

    # The first that tells all apart. A long value may have been clipped where two differ.
    for called in (briefly, fully, as_query):
        labels = {key: called(point, "label") for key, point in firsts.items()}
        if len(set(labels.values())) == len(labels):
            break
    order = sorted(firsts, key=lambda key: [base_first(firsts[key], factor) for factor in factors])
    return {key: System(labels[key], called(firsts[key], "prose"), firsts[key]) for key in order}


def usualness(point: Point, factors: Sequence[str]) -> int:
    """In how many of the factors a point has the value that is usually the base."""
    return sum(_is_usual(point.column(factor), point.factors.get(factor)) for factor in factors)


def likeness(system: System, factors: Sequence[str], base: str) -> int:
    """How well a system answers to `base`: its name, or values that may be given as FACTOR=VALUE.

    It is 0 if the system lacks any of those, and otherwise the more of its factors have one.
    """
    if _plain(base) == _plain(system.label):
        return len(factors) + 1
    spellings = [_spellings(system.point, factor) for factor in factors]
    parts = [base] if any(_plain(base) in each for each in spellings) else base.split(",")
    matches = [sum(_plain(part) in each for each in spellings) for part in parts]
    return sum(matches) if all(matches) else 0


def _spellings(point: Point, factor: str) -> set[str]:
    if (value := point.factors.get(factor)) is None:
        return set()
    worded = amount(factor, point[factor], point.user_columns)
    return {_plain(text) for text in (value, f"{factor}={value}", worded)}


def _plain(text: str) -> str:
    return re.sub(r"\s*([=,])\s*", r"\1", text.strip().lower())


def _goes_unsaid(point: Point, factor: str, values: set[str | None]) -> bool:
    """Whether its value only stands for a part that its name lacks, or for what others omit."""
    value = point.factors.get(factor)
    return value == PLAIN or (value == "1" and factor in STANDARD and None in values)


def _is_usual(factor: Column, value: str | None) -> bool:
    if value is None:
        return factor.name not in STANDARD or factor.name == "target"
    if factor.values:
        return value == "pcie" or value == next(iter(factor.values))
    return _plain(value).replace("-", "").replace("_", "") in _USUAL_BASES


def base_first(point: Point, factor: str) -> tuple[bool, float, Any]:
    """Sorts points by one factor: its usual base, and then the other values in natural order."""
    each, value = point.column(factor), point[factor]
    text = as_text(value)
    if isinstance(value, str):
        place = [*each.values, value].index(value)
    else:
        place = -1 if text is None else value
    return not _is_usual(each, text), place, natural_order((text or "").lower())


def _sharing_values(values: Mapping[str, set[str | None]]) -> set[str]:
    """The factors that have a value of another's, and so cannot go by their values alone."""
    return {
        factor
        for factor in values
        for other in values
        if other != factor and (values[factor] & values[other]) - {None}
    }


def _lacking(values: Mapping[str, set[str | None]], among: Among) -> str:
    """The name of the system that has no value where the others have one."""
    others = [(factor, value) for factor, known in values.items() for value in known - {None}]
    if len(others) == 1 and others[0][0] not in STANDARD:
        return f"not {amount(*others[0], among.user_columns)}"
    terms = [term(factor, among.user_columns) for factor in values]
    return f"unstated {listed(terms)}" if others else ""
