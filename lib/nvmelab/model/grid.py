"""Which factors tell some rows apart, and which only follow. `run` uses it, so it has no pandas."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from nvmelab.model.columns import STANDARD, WORKLOAD, Column, column

# Of factors that move in step, the one that was set is taken to be the first of these.
_SET_FIRST = ("initiator_cores", "target_cores", "connections", "jobs", "queue_depth", "iodepth")


class Grid:
    """How some rows vary their factors. Unknown is a value like any other."""

    def __init__(
        self, cells: Mapping[str, Any], names: Sequence[str], user_columns: Mapping[str, Column]
    ) -> None:
        """`cells` has an array of objects for each factor in `names`. None is unknown."""
        self.cells, self._names, self.user_columns = cells, names, user_columns
        self._counts: dict[frozenset[str], int] = {}

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    @cached_property
    def codes(self) -> dict[str, Any]:
        """For each factor that varies, a number for each row's value, and -1 for unknown."""
        # A tool that does not print its workload is taken to have run the only one there is.
        known = {name: set(self.cells[name]) - {None} for name in self._names}
        cells = {
            name: self.cells[name]
            for name, values in known.items()
            if len(values) > 1 or (values and name not in WORKLOAD)
        }
        # When `read_pct` is swept, randread, randrw and randwrite count as one pattern.
        shares = set(cells.get("read_pct", ()))
        if "pattern" in cells and None not in shares and shares - {0, 100}:
            orders = [each and re.sub("read$|write$|rw$", "-", each) for each in cells["pattern"]]
            cells["pattern"] = np.array(orders, dtype=object)
        return {name: _numbered(each) for name, each in cells.items() if len(set(each)) > 1}

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {name: column(name, self.user_columns) for name in self.codes}

    def numbers(self, names: Iterable[str]) -> Any:
        """For each row, a number for its combination of these factors."""
        combined, most = np.zeros(len(self), dtype=np.int64), 1
        for codes in (self.codes[name] for name in names if name in self.codes):
            if most > 2**30:
                combined, most = _numbered(combined), len(self)
            base = int(codes.max()) + 2
            combined, most = combined * base + codes + 1, most * base
        return _numbered(combined)

    def count(self, names: Iterable[str]) -> int:
        """How many combinations of these factors occur."""
        if (key := frozenset(names)) not in self._counts:
            self._counts[key] = int(self.numbers(key).max(initial=-1)) + 1
        return self._counts[key]

    def decides(self, names: Sequence[str], other: str) -> bool:
        """Whether rows that agree in `names` also agree in `other`."""
        return self.count([*names, other]) == self.count(names)

    @cached_property
    def independent(self) -> list[str]:
        """The factors that vary, less those that follow from the rest."""
        return self.fewest(list(self.codes))

    def fewest(self, names: Sequence[str], beside: Sequence[str] = ()) -> list[str]:
        """`names` without the factors that only follow from the rest, or from those `beside`.

        Where there is a choice, as between a depth and an iodepth, those are left out that have
        the most values, so that the rest make the fullest grid.
        """
        names = [name for name in names if name in self.codes]
        total = self.count([*beside, *names])
        levels = {name: self.count([name]) for name in names}

        def follows(name: str, kept: Sequence[str]) -> bool:
            if name not in STANDARD and not self.columns[name].follows:
                # A user's factor that differs in every row, as a file's name does, adds nothing.
                return bool(kept) and all(self.count([one]) < levels[name] == total for one in kept)
            # A factor with one value, which only some rows state, was not varied on purpose.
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

    def telling(self, beside: Sequence[str] = ()) -> list[str]:
        """The factors that it takes to tell the rows apart, once those `beside` are known."""
        needed = self.fewest([name for name in self.codes if name not in beside], beside)
        return self.by_pattern([n for n in needed if not (beside and self.decides(beside, n))])

    def by_pattern(self, names: list[str]) -> list[str]:
        """Puts `pattern` in the place of `read_pct`, if each pattern has only one read mix."""
        if "read_pct" not in names:
            return names
        patterns = self.cells.get("pattern", [None] * len(self))
        if len(set(zip(patterns, self.cells["read_pct"], strict=True))) > len(set(patterns)):
            return names
        return list(dict.fromkeys("pattern" if name == "read_pct" else name for name in names))

    def _repeats(self, name: str, other: str) -> bool:
        """Whether `name` is known for fewer rows than `other`, and there says just the same."""
        known, theirs = self.codes[name] >= 0, self.codes[other]
        loads = self.columns[name].kind == self.columns[other].kind == "load"
        if not loads or (theirs >= 0).sum() <= known.sum():
            return False
        pairs = set(zip(self.codes[name][known], theirs[known], strict=True))
        return bool(len(pairs) == len(set(theirs[known])) == self.codes[name].max() + 1 > 1)

    def _precedence(self, name: str) -> tuple[int, int]:
        """Of factors that change together, the lowest is taken to be the one that was set."""
        if name not in STANDARD:
            return 3, 0
        if name in _SET_FIRST:
            return 2, _SET_FIRST.index(name)
        # A choice among a few named stacks leads the engine or tool that comes with it.
        each = STANDARD[name]
        return int(each.kind == "system"), {"tool": 1, "engine": 2, "read_pct": 1}.get(name, 0)


def _numbered(values: Any) -> Any:
    """A number for each value of an array, in order of first appearance, and -1 for None."""
    cells = values.tolist()
    known = dict.fromkeys(cells)
    known.pop(None, None)
    numbers = dict(zip(known, range(len(known)), strict=True)) | {None: -1}
    return np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))
