"""Two values of a factor, set against each other."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from nvmelab.analysis.pairing import Pair, in_words, obstacles, pair
from nvmelab.analysis.points import Point, points_in
from nvmelab.analysis.selection import having, like, no_such_value, require, set_apart
from nvmelab.analysis.weighing import WEIGHED, has_result, shown, weigh
from nvmelab.model.columns import DECLARATIONS, STANDARD
from nvmelab.model.declarations import is_declared
from nvmelab.model.errors import InputError, say_why_empty
from nvmelab.model.factors import declared, factors_of

Values = Mapping[str, Sequence[Any]]  # For each factor, those that a side may have.


def ratio(
    frame: pd.DataFrame, result: str, *, factor: str | Sequence[str], base: Any, new: Any
) -> pd.DataFrame:
    """A row for each pair of points that differ in `factor` alone: new ÷ base.

    `ratio_low` and `ratio_high` are the pair's own interval. The verdicts hold together at 95%,
    and rest on `verdict_low` and `verdict_high`. Only repeats give one. Runs of the same shuffled
    round are paired, and `paired_rounds` counts those rounds: without any, drift can pass for a
    change. Several factors that switch at once take one value for all, or one each.

    >>> points = nvmelab.load("intel-23.01").points
    >>> pairs = ratio(points, "iops_per_core", factor="target", base="kernel", new="spdk")
    >>> round(float(pairs["ratio"].max()), 2)
    6.37
    """
    names = [factor] if isinstance(factor, str) else list(factor)
    require(frame, result, *names)
    was_declared = is_declared(frame)
    frame = set_apart(frame, (*WEIGHED, "base_point", "base_engine", "differs"))
    result, *names = (name if name in frame else f"own_{name}" for name in (result, *names))
    wanted = [_values_for(frame, names, value) for value in (base, new)]
    factors = [name for name in factors_of(frame) if name != result]
    sides = sides_of(frame, *wanted, factors=factors)
    if sides[0] and sides[0] == sides[1]:
        raise InputError(f"'{base}' is both the base and the new value of {', '.join(names)}.")
    matched = pair(*sides, free=names)
    pairs = [each for each in matched if all(has_result(point, result) for point in each)]
    if matched and not pairs:
        say_why_empty(f"None of the {len(matched)} pairs has {result} on both sides.")
    elif not pairs:
        say_why_empty(_why_no_pair(frame, wanted, sides))
    elif not was_declared:
        _warn_of_guessed_factors(sides, names)
    weighed = weigh((each, result) for each in pairs)
    rows = (each.identity(factors) | shown(row) for each, row in zip(pairs, weighed, strict=True))
    return like(frame, rows, "experiment", *factors, "point", "base_point", *WEIGHED)


def pairs_in(frame: pd.DataFrame, base: Values, new: Values) -> list[Pair]:
    """The pairs of a frame's points at the `base` values with those at the `new` ones."""
    return pair(*sides_of(frame, base, new), free=list(base))


def sides_of(
    frame: pd.DataFrame, base: Values, new: Values, *, factors: Sequence[str] | None = None
) -> tuple[list[Point], list[Point]]:
    points = points_in(frame, factors)

    def side(wanted: Values) -> list[Point]:
        masks = [having(frame, name, each) for name, each in wanted.items()]
        return [point for point, *has in zip(points, *masks, strict=True) if all(has)]

    return side(base), side(new)


def _values_for(frame: pd.DataFrame, names: list[str], given: Any) -> Values:
    """A usual value, such as SPDK, may be absent. Any other is taken for a slip."""
    values = list(given) if isinstance(given, list | tuple) else [given] * len(names)
    if len(values) != len(names):
        raise InputError(f"Give one value, or one for each of {', '.join(names)}.")
    for name, value in zip(names, values, strict=True):
        is_usual = str(value).lower() in declared(frame, name).values
        if len(frame) and not is_usual and not having(frame, name, [value]).any():
            raise InputError(no_such_value(frame, name, [value]))
    return {name: [value] for name, value in zip(names, values, strict=True)}


def _warn_of_guessed_factors(sides: Sequence[list[Point]], free: list[str]) -> None:
    """Without its declarations, a frame cannot say that a column of the user's is no factor."""
    differences = obstacles(*sides, free=free)
    if differences and not differences.keys() & STANDARD.keys():
        warnings.warn(
            "Some points have no pair. The nearest differ in "
            f"{in_words(differences)}. If that is no factor, drop it, or keep the column "
            f"{DECLARATIONS} when you select columns.",
            stacklevel=3,
        )


def _why_no_pair(frame: pd.DataFrame, wanted: list[Values], sides: Sequence[list[Point]]) -> str:
    for values, side in zip(wanted, sides, strict=True):
        for name, each in values.items():
            if not having(frame, name, each).any():
                return no_such_value(frame, name, each)
        if not side:
            return f"No point has {' and '.join(f'{n} {each[0]}' for n, each in values.items())}."
    differences = in_words(obstacles(*sides, free=list(wanted[0])))
    changed = ", ".join(wanted[0])
    return f"No two points differ in {changed} alone. The nearest also differ in {differences}."
