"""Which factors tell rows apart, and which only follow. Unknown is a value like any other."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from nvmelab.model.columns import STANDARD, WORKLOAD, Column, column, factors_among
from nvmelab.model.declarations import is_declared, own_columns

EXPERIMENT = ("dataset", "experiment")
# Of factors that move in step, the one that was set is taken to be the first of these.
_SET_FIRST = ("initiator_cores", "target_cores", "connections", "jobs", "queue_depth", "iodepth")

Key = tuple[Any, ...]
_UNKNOWN: Any = None


def declared(rows: "Rows", name: str) -> Column:
    return column(name, own_of(rows))


def own_of(rows: "Rows") -> Mapping[str, Column]:
    return rows.own if isinstance(rows, Design) else own_columns(rows)


def values(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """A column. Depths go by the plan, not by their rounding to whole jobs."""
    if name not in frame:
        return pd.Series(np.nan, frame.index)
    if name == "queue_depth" and "planned_queue_depth" in frame:
        return frame["planned_queue_depth"].fillna(frame[name])
    return frame[name]


def as_planned(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(queue_depth=values(frame, "queue_depth"))


def cells(rows: "Rows", name: str) -> Any:
    """A column as an array of objects, with None for unknown."""
    if isinstance(rows, Design):
        return rows.cells[name] if name in rows.cells else np.full(len(rows), None)
    return values(rows, name).to_numpy(object, na_value=_UNKNOWN)


def keys(rows: "Rows", names: Iterable[str]) -> list[Key]:
    """Each row's values, with None for unknown."""
    found = [cells(rows, name) for name in names]
    return list(zip(*found, strict=True)) if found else [()] * len(rows)


def count(rows: "Rows", names: Iterable[str]) -> int:
    """How many combinations of `names` occur."""
    return len(set(keys(rows, names)))


def stated(rows: "Rows", name: str) -> list[Any]:
    """The values that are known, each once."""
    return [value for value in dict.fromkeys(cells(rows, name)) if value is not None]


def varying(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if count(frame, [name]) > 1]


def groups(frame: pd.DataFrame, names: Iterable[str]) -> list[pd.DataFrame]:
    """The rows that agree in `names`, in order of first appearance."""
    places = _places(keys(frame, names))
    return [frame] if len(places) == 1 else [frame.iloc[each] for each in places]


def _places(found: Iterable[Any]) -> list[list[int]]:
    places: dict[Any, list[int]] = {}
    for place, key in enumerate(found):
        places.setdefault(key, []).append(place)
    return list(places.values())


def factors_of(frame: pd.DataFrame) -> list[str]:
    """The factors that have a value.

    A column that was added after loading counts only if the rows cannot be told apart without it.
    """
    own = own_columns(frame)
    filled = frame[factors_among(frame.columns, own)].notna().any()
    candidates = [str(name) for name, has_value in filled.items() if has_value]
    if is_declared(frame):
        added = [name for name in candidates if name not in STANDARD and name not in own]
    else:
        added = [
            name for name in candidates if name not in STANDARD and _looks_derived(frame[name])
        ]
    factors = [name for name in candidates if name not in added]
    identities = keys(frame, [*EXPERIMENT, *factors]) if added else []
    for name in (name for name in added if name != "differs"):
        finer = list(zip(identities, cells(frame, name), strict=True))
        if len(set(finer)) > len(set(identities)):
            identities, factors = finer, [*factors, name]
    return factors


def _looks_derived(column: "pd.Series[Any]") -> bool:
    """Another number in every row is more likely to be measured or computed than set."""
    return column.dtype.kind in "if" and len(column) > 2 and column.is_unique


class Design:
    """How some rows vary their factors. It holds only those, since slicing a wide frame is slow."""

    def __init__(self, frame: pd.DataFrame, names: Iterable[str] | None = None) -> None:
        self._names = factors_of(frame) if names is None else list(names)
        self.cells = {name: cells(frame, name) for name in {*EXPERIMENT, *self._names}}
        self.places = np.arange(len(frame))  # Of its rows, in the frame.
        self.own = own_columns(frame)
        self._counts: dict[frozenset[str], int] = {}

    def __len__(self) -> int:
        return len(self.places)

    def subset(self, places: Any) -> "Design":
        part = object.__new__(Design)
        part._names, part.own, part._counts = self._names, self.own, {}
        part.cells = {name: each[places] for name, each in self.cells.items()}
        part.places = self.places[places]
        return part

    def split(self, by: Iterable[Any]) -> list["Design"]:
        """By a key for each row, in order of first appearance."""
        return [self.subset(places) for places in _places(by)]

    def workloads(self) -> list["Design"]:
        """Each experiment's. One that is not known joins the only one that is."""
        return [
            part
            for own in self.split(keys(self, EXPERIMENT))
            for part in own.split(keys(own, (n for n in WORKLOAD if len(stated(own, n)) > 1)))
        ]

    @cached_property
    def codes(self) -> dict[str, Any]:
        """For each factor that varies, a number for each row's value, and -1 for unknown."""
        # A tool that does not print its workload is taken to have run the only one there is.
        least = {name: 2 if name in WORKLOAD else 1 for name in self._names}
        found = {name: self.cells[name] for name in least if len(stated(self, name)) >= least[name]}
        # Along a read mix the pattern changes name, and only random against sequential is left.
        shares = set(found.get("read_pct", ()))
        if "pattern" in found and None not in shares and shares - {0, 100}:
            orders = [each and re.sub("read$|write$|rw$", "-", each) for each in found["pattern"]]
            found["pattern"] = np.array(orders, dtype=object)
        return {name: pd.factorize(each)[0] for name, each in found.items() if len(set(each)) > 1}

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {name: declared(self, name) for name in self.codes}

    def numbers(self, names: Iterable[str]) -> Any:
        """For each row, a number for its combination of these factors."""
        combined, most = np.zeros(len(self), dtype=np.int64), 1
        for codes in (self.codes[name] for name in names if name in self.codes):
            if most > 2**30:
                combined, most = pd.factorize(combined)[0], len(self)
            base = int(codes.max()) + 2
            combined, most = combined * base + codes + 1, most * base
        return pd.factorize(combined)[0]

    def count(self, names: Iterable[str]) -> int:
        if (key := frozenset(names)) not in self._counts:
            self._counts[key] = int(self.numbers(key).max(initial=-1)) + 1
        return self._counts[key]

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
            # One load may follow through another, as connections do through jobs from the depth.
            between = [n for n in dropped if self.columns[n].kind == "load" and follows(n, kept)]
            led = (follows(name, [*kept, *(n for n in between if n != name)]) for name in dropped)
            return self.count(kept) == total and all(led)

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
        loads = self.columns[name].kind == self.columns[other].kind == "load"
        if not loads or (theirs >= 0).sum() <= known.sum():
            return False
        pairs = set(zip(self.codes[name][known], theirs[known], strict=True))
        return bool(len(pairs) == len(set(theirs[known])) == self.codes[name].max() + 1 > 1)

    def _precedence(self, name: str) -> tuple[int, int]:
        if name not in STANDARD:
            return 3, 0
        if name in _SET_FIRST:
            return 2, _SET_FIRST.index(name)
        # A choice among a few named stacks leads the engine or tool that comes with it.
        each = STANDARD[name]
        return int(each.kind == "stack"), {"tool": 1, "engine": 2, "read_pct": 1}.get(name, 0)


Rows = pd.DataFrame | Design


def sweeps(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each factor that an experiment varies on its own.

    `values` are those that it takes, and `together` names the factors that change with it.

    >>> found = sweeps(nvmelab.load("intel-23.01").points)
    >>> list(found.query("experiment == 'connections'")["factor"])
    ['read_pct', 'target', 'connections']
    """
    found, whole = [], Design(frame)
    for design in whole.split(keys(whole, EXPERIMENT)):
        for name in design.swept:
            known = stated(design, name)
            ordered = known if isinstance(known[0], str) else sorted(known)
            found.append((design.cells["experiment"][0], name, ordered, design.together(name)))
    return pd.DataFrame(found, columns=["experiment", "factor", "values", "together"])
