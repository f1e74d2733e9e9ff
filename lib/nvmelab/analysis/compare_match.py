"""Pairs the points of two sides by their factors."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from nvmelab.analysis.naming import point_names
from nvmelab.datasets.table import as_text
from nvmelab.model.columns import FACTORS, followers
from nvmelab.model.errors import InputError
from nvmelab.model.factors import as_matched, as_planned, factors_of

Pair = tuple[Hashable, Hashable]  # Index labels in the base's points and in the new side's.
Known = dict[str, str]  # A point's factors, without the unknown ones.

FOLLOWERS = {name: followers(name) for name in FACTORS if followers(name)}


def _known(points: pd.DataFrame) -> dict[Hashable, Known]:
    """As text, so that a factor which is a number on one side only can still match."""
    factors = as_planned(points)[factors_of(points)]
    return {
        index: {str(name): text for name, value in row.items() if (text := as_text(value))}
        for index, row in factors.to_dict("index").items()
    }


def match(
    base: pd.DataFrame, new: pd.DataFrame, ignore: Collection[str] = (), loose: Collection[str] = ()
) -> list[Pair]:
    """Points that agree on every factor that both know. `loose` ones only settle ties."""
    base, new = as_matched(base, new)
    sides = _known(base), _known(new)
    ignored = {*ignore, *_settings(*sides)}
    shared = set(base["experiment"].dropna()) & set(new["experiment"].dropna())
    if "experiment" in ignored:
        shared.clear()
    for points, known in zip((base, new), sides, strict=True):
        for index, experiment in points["experiment"].items():
            kept = {name: value for name, value in known[index].items() if name not in ignored}
            # An experiment that both sides have is matched only within itself.
            known[index] = kept | {"experiment": experiment if experiment in shared else ""}

    # Two matches are enough to show an ambiguity.
    pairs = agreeing(*sides, exact=True, most=2)
    rest = [
        {
            index: {name: value for name, value in factors.items() if name not in loose}
            for index, factors in known.items()
            if index not in taken
        }
        for known, taken in zip(sides, _ends(pairs), strict=True)
    ]
    pairs += agreeing(rest[0], rest[1], most=2)
    _refuse_ambiguity(pairs, base, new, "the base", "the new side")
    _refuse_ambiguity([(b, a) for a, b in pairs], new, base, "the new side", "the base")
    place = {index: number for number, index in enumerate(new.index)}
    return sorted(pairs, key=lambda pair: place[pair[1]])


def why_none(base: pd.DataFrame, new: pd.DataFrame, ignore: Collection[str]) -> str:
    """A sentence for two sides without a match, which names the factors that keep them apart."""
    ours, theirs = (_values(_known(side).values()) for side in as_matched(base, new))
    apart = [
        name
        for name, values in ours.items()
        if name in theirs and name not in ignore and values.isdisjoint(theirs[name])
    ]
    if not apart:
        return "No points match. `nvmelab table` shows each side's factors."
    flags = " ".join(f"--ignore {name}" for name in apart)
    return (
        f"No points match: the sides share no {', '.join(apart)}. "
        f"If that is meant, add {flags} to `nvmelab compare`."
    )


def _values(points: Iterable[Known]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for factors in points:
        for name, value in factors.items():
            values[name].add(value)
    return dict(values)


def _settings(*sides: Mapping[Hashable, Known]) -> set[str]:
    """A user's factor with one value on each side is the change under test, such as a kernel."""
    base, new = (_values(side.values()) for side in sides)
    own = (base.keys() & new.keys()) - set(FACTORS)
    constant = {name for name in own if len(base[name]) == len(new[name]) == 1}
    return {name for name in constant if all(name in one for s in sides for one in s.values())}


def _ends(pairs: Sequence[Pair]) -> tuple[set[Hashable], set[Hashable]]:
    return {pair[0] for pair in pairs}, {pair[1] for pair in pairs}


def agreeing(
    base: Mapping[Any, Known],
    new: Mapping[Any, Known],
    *,
    exact: bool = False,
    most: int | None = None,
) -> list[Pair]:
    """Each new point with at `most` so many base points that agree in all that both know.

    Points are grouped by which factors they know, so that no two are compared one by one.
    """
    pairs: list[Pair] = []
    for (base_names, ours), (new_names, theirs) in product(_by_names(base), _by_names(new)):
        common = sorted(base_names & new_names)
        if (exact and base_names != new_names) or common == ["experiment"]:
            continue
        found = defaultdict(list)
        for index in ours:
            found[tuple(base[index][name] for name in common)].append(index)
        for index in theirs:
            alike = found.get(tuple(new[index][name] for name in common), [])[:most]
            pairs += [(other, index) for other in alike]
    return pairs


def _by_names(points: Mapping[Hashable, Known]) -> list[tuple[frozenset[str], list[Hashable]]]:
    groups = defaultdict(list)
    for index, factors in points.items():
        groups[frozenset(factors)].append(index)
    return list(groups.items())


def _refuse_ambiguity(
    pairs: Sequence[Pair], ours: pd.DataFrame, theirs: pd.DataFrame, our_side: str, their_side: str
) -> None:
    if not (repeated := [index for index, n in Counter(a for a, _ in pairs).items() if n > 1]):
        return
    rivals = [b for a, b in pairs if a == repeated[0]][:2]
    known = _known(theirs.loc[rivals])
    first, second = (known[i] | {"experiment": str(theirs["experiment"].get(i))} for i in rivals)
    apart = [name for name in first | second if first.get(name) != second.get(name)]
    if apart:
        value = first.get(apart[0]) or second[apart[0]]
        remedy = f"They differ in {', '.join(apart)}: choose, as with --where {apart[0]}={value}."
    else:
        remedy = "No factor tells them apart. If they are repeats, say so with {repeat} in --names."
    names = "' and '".join(point_names(theirs).reindex(rivals))
    raise InputError(
        f"Ambiguous: '{point_names(ours).get(repeated[0])}' of {our_side} matches both "
        f"'{names}' of {their_side}. {remedy}"
    )
