"""Which factors tell rows apart, and which only follow. Unknown is a value like any other."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from nvmelab.model.columns import (
    STANDARD,
    WORKLOAD,
    Column,
    column,
    factors_among,
    is_declared,
    own_columns,
)

EXPERIMENT = ("dataset", "experiment")
# Of factors that move in step, the one that was set is taken to be the first of these.
_SET_FIRST = ("initiator_cores", "target_cores", "connections", "jobs", "queue_depth", "iodepth")

Key = tuple[Any, ...]
_UNKNOWN: Any = None


def declared(frame: pd.DataFrame, name: str) -> Column:
    return column(name, own_columns(frame))


def values(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """A column. Depths go by the plan, not by their rounding to whole jobs."""
    if name not in frame:
        return pd.Series(np.nan, frame.index)
    if name == "queue_depth" and "planned_queue_depth" in frame:
        return frame["planned_queue_depth"].fillna(frame[name])
    return frame[name]


def as_planned(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(queue_depth=values(frame, "queue_depth"))


def keys(frame: pd.DataFrame, names: Iterable[str]) -> list[Key]:
    """Each row's values, with None for unknown."""
    cells = [values(frame, name).to_numpy(object, na_value=_UNKNOWN) for name in names]
    return list(zip(*cells, strict=True)) if cells else [()] * len(frame)


def count(frame: pd.DataFrame, names: Iterable[str]) -> int:
    """How many combinations of `names` occur."""
    return len(set(keys(frame, names)))


def varying(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if count(frame, [name]) > 1]


def groups(frame: pd.DataFrame, names: Iterable[str]) -> list[pd.DataFrame]:
    """The rows that agree in `names`, in order of first appearance."""
    places: dict[Key, list[int]] = {}
    for place, key in enumerate(keys(frame, names)):
        places.setdefault(key, []).append(place)
    return [frame] if len(places) == 1 else [frame.iloc[each] for each in places.values()]


def workloads(frame: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each workload of each experiment. Unknown joins the only value that is known."""
    return [
        each
        for rows in groups(frame, EXPERIMENT)
        for each in groups(rows, (name for name in WORKLOAD if values(rows, name).nunique() > 1))
    ]


def factors_of(frame: pd.DataFrame) -> list[str]:
    """The factors that have a value. A column added since loading counts only if it must."""
    own = own_columns(frame)
    known = [name for name in factors_among(frame.columns, own) if frame[name].notna().any()]
    if not is_declared(frame):
        return known
    factors = [name for name in known if name in STANDARD or name in own]
    for name in (name for name in known if name not in factors):
        if (told := count(frame, [*EXPERIMENT, *factors])) == len(frame):
            break
        if count(frame, [*EXPERIMENT, *factors, name]) > told:
            factors.append(name)
    return factors


class Design:
    """How some rows vary their factors."""

    def __init__(self, frame: pd.DataFrame, names: Iterable[str] | None = None) -> None:
        names = factors_of(frame) if names is None else list(names)
        cells = {name: values(frame, name) for name in names}
        mix = cells.get("read_pct")
        # Along a read mix the pattern changes name, and only random against sequential is left.
        if "pattern" in cells and mix is not None and mix.notna().all():
            shares = set(mix)
            if len(shares) > 1 and shares - {0, 100}:
                cells["pattern"] = cells["pattern"].str.replace("read$|write$|rw$", "", regex=True)
        codes = {name: pd.factorize(each)[0] for name, each in cells.items()}
        # A tool that does not print its workload is taken to have run the only one there is.
        codes = {
            name: each
            for name, each in codes.items()
            if name not in WORKLOAD or each.max(initial=0)
        }
        self.codes = {name: each for name, each in codes.items() if len(each) and np.ptp(each)}
        self.columns = {name: declared(frame, name) for name in self.codes}
        self._size = len(frame)

    def numbers(self, names: Iterable[str]) -> Any:
        """For each row, a number for its combination of these factors."""
        combined = np.zeros(self._size, dtype=np.int64)
        for codes in (self.codes[name] for name in names if name in self.codes):
            combined = pd.factorize(combined * (codes.max() + 2) + codes + 1)[0]
        return combined

    def count(self, names: Iterable[str]) -> int:
        return int(self.numbers(names).max(initial=-1)) + 1

    def decides(self, names: Sequence[str], other: str) -> bool:
        return self.count([*names, other]) == self.count(names)

    @cached_property
    def independent(self) -> list[str]:
        """The factors that vary, less those that follow from the rest."""
        return self.fewest(list(self.codes))

    def fewest(self, names: Sequence[str], beside: Sequence[str] = ()) -> list[str]:
        """Of the ways to leave out followers, the one whose values make the fullest grid."""
        names = [name for name in names if name in self.codes]
        total = self.count([*beside, *names])
        levels = {name: self.count([name]) for name in names}

        def follows(name: str, kept: Sequence[str]) -> bool:
            if name not in STANDARD and not self.columns[name].follows:
                # A label that each row has to itself says nothing that a grid of factors does not.
                return bool(kept) and all(self.count([one]) < levels[name] == total for one in kept)
            # One value, stated for some rows only, is what those rows happen to say.
            if self.codes[name].max() == 0:
                return True
            # A count that only some tools state adds nothing to one that all of them do.
            if any(one in self.codes and self._repeats(name, one) for one in kept):
                return True
            leaders = (one for one in self.columns[name].follows if one in kept)
            return any(one not in self.codes or not self._repeats(one, name) for one in leaders)

        def suffices(dropped: Sequence[str]) -> bool:
            kept = [*beside, *(name for name in names if name not in dropped)]
            return all(follows(name, kept) for name in dropped) and self.count(kept) == total

        def merit(dropped: Sequence[str]) -> tuple[int, list[tuple[int, int]]]:
            spared = math.prod(levels[name] for name in dropped)
            return spared, sorted(map(self._precedence, dropped), reverse=True)

        spare = [name for name in names if suffices([name])]
        ways = (way for size in range(len(spare) + 1) for way in combinations(spare, size))
        dropped = next(filter(suffices, sorted(ways, key=merit, reverse=True)))
        return [name for name in names if name not in dropped]

    def together(self, name: str) -> list[str]:
        """The other factors that change exactly when this one does."""
        return [
            other
            for other in self.independent
            if other != name
            and (self.codes[other] >= 0).all()
            and self.decides([name], other)
            and self.decides([other], name)
        ]

    def held(self, name: str) -> list[str]:
        """What must stay the same for a change of `name` to be its own."""
        own = self.codes[name]
        return [
            other
            for other in self.independent
            if not self.decides([name], other)
            and set(own[self.codes[other] >= 0]) >= set(own[own >= 0])
        ]

    @cached_property
    def swept(self) -> list[str]:
        """The factors that change on their own. Of those that change together, the first."""
        found: list[str] = []
        for name in sorted(self.independent, key=self._precedence):
            known = self.codes[name] >= 0
            rest = self.numbers(self.held(name))[known]
            moves = len(set(zip(rest, self.codes[name][known], strict=True))) > len(set(rest))
            if moves and not set(self.together(name)) & set(found):
                found.append(name)
        return found

    def _repeats(self, name: str, other: str) -> bool:
        """Whether `name` is known for fewer rows than `other`, and there says just the same."""
        known, theirs = self.codes[name] >= 0, self.codes[other]
        pairs = set(zip(self.codes[name][known], theirs[known], strict=True))
        same = len(pairs) == len(set(theirs[known])) == self.codes[name].max() + 1 > 1
        loads = self.columns[name].kind == self.columns[other].kind == "load"
        return bool(same and loads and (theirs >= 0).sum() > known.sum())

    def _precedence(self, name: str) -> tuple[int, int]:
        if name not in STANDARD:
            return 3, 0
        if name in _SET_FIRST:
            return 2, _SET_FIRST.index(name)
        # A choice among a few named stacks leads the engine or tool that comes with it.
        each = STANDARD[name]
        return int(each.kind == "stack"), {"tool": 1, "engine": 2, "read_pct": 1}.get(name, 0)


def sweeps(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each factor that an experiment varies on its own.

    `values` are those that it takes, and `together` names the factors that change with it.

    >>> found = sweeps(nvmelab.load("intel-23.01").points)
    >>> list(found.query("experiment == 'connections'")["factor"])
    ['read_pct', 'target', 'connections']
    """
    found = []
    for rows in groups(frame, EXPERIMENT):
        design = Design(rows)
        for name in design.swept:
            known = values(rows, name).dropna().unique().tolist()
            ordered = known if isinstance(known[0], str) else sorted(known)
            experiment = values(rows, "experiment").iloc[0]
            found.append((experiment, name, ordered, design.together(name)))
    return pd.DataFrame(found, columns=["experiment", "factor", "values", "together"])
