"""Tells the factors that make a point from those that changed while it was followed."""

import re
from collections.abc import Collection, Sequence
from os.path import commonprefix
from typing import Any

import numpy as np

from nvmelab.analysis.history.clock import Clock, Numbers
from nvmelab.analysis.history.runs import PLAN, RIG
from nvmelab.analysis.points import as_asked
from nvmelab.analysis.selection import known
from nvmelab.model.columns import DATE
from nvmelab.model.factors import Design, as_planned, declared, factors_of
from nvmelab.stats.steps import LASTING

_COMMITS = "commit|sha|hash|rev|revision"
_STAMPS = "date|timestamp|variant|number"  # These differ from run to run, and are no set-up.
_VERSIONS = "day|night|nightly|week|tag|release|version|kernel|firmware|fw|build"
_HARDWARE = "drive|disk|model|serial|host|machine|server|node"
_MOST_TURNS = 2  # Of stretches for each value. With more, a factor may be taking turns.


def is_of_time(factor: str) -> bool:
    """Such a factor may take a new value every night, and still be of the same point."""
    return _is_called(factor, f"{_COMMITS}|{_STAMPS}|{_VERSIONS}")


class Roles:
    """A point is one combination of the `compared` factors. The others are `changing`.

    docs/history.md gives the rules. The `ignored` factors are never compared.
    """

    def __init__(self, clock: Clock, order: str, ignored: Collection[str]) -> None:
        self._clock = clock
        self.rows = as_asked(as_planned(clock.rows))
        factors = known(self.rows, "experiment", *factors_of(clock.rows))
        self.factors = [name for name in factors if name != order]
        self.design = Design(self.rows, self.factors)
        names = [name for name in self.design.codes if name not in ignored]
        self.compared = list(filter(self._is_always_compared, names))
        self.fleeting: list[str] = []  # Those that are compared only since no value lasted.
        # A host's kernel takes turns whenever two hosts do, so the hosts are looked at first.
        labels = [n for n in names if n == RIG or not (is_of_time(n) or self.is_a_fact(n))]
        self._compare_those_that_take_turns(labels, or_tie=True)
        self._compare_those_that_take_turns(names)
        if order == DATE.name:
            chosen = [name for name in names if name.startswith((PLAN, "drive_serial"))]
            self._compare_those_that_never_last([*labels, *chosen])

    @property
    def changing(self) -> list[str]:
        return [name for name in self.design.codes if name not in self.compared]

    def points(self) -> Numbers:
        return np.asarray(self.design.numbers(self.compared))

    def nights(self) -> Numbers:
        setups = self.design.numbers(n for n in self.changing if not _is_called(n, _STAMPS))
        return self._clock.nights(self.points(), setups)

    def is_a_fact(self, factor: str) -> bool:
        """Whether it is of the recorded set-up, and was no factor of the table."""
        return RIG in declared(self.design, factor).follows

    def _is_always_compared(self, name: str) -> bool:
        is_hardware = _is_called(name, _HARDWARE) and not self.is_a_fact(name)
        return name == "experiment" or is_hardware or self.design.columns[name].kind != "system"

    def _compare_those_that_take_turns(self, names: list[str], *, or_tie: bool = False) -> None:
        while names := [name for name in names if name not in self.compared]:
            points, nights = self.points(), self.nights()
            turns = {name: self._turns(name, points, nights) for name in names}
            rivals = [n for n in names if turns[n] > _MOST_TURNS or (or_tie and self._ties(n))]
            if not rivals:
                return
            rival = max(rivals, key=turns.__getitem__)
            self.compared.append(rival if or_tie else self._line_or_itself(rival))

    def _turns(self, name: str, points: Numbers, nights: Numbers) -> float:
        """The most stretches that it has for each value, at a point where they are short.

        A stable kernel that takes turns with a new one every night counts by half of its own.
        """
        good = np.flatnonzero(self._clock.is_good)  # A failed run may lack some of its set-up.
        by_point = good[np.argsort(points[good], kind="stable")]
        points, nights, codes = (
            points[by_point],
            nights[by_point],
            self.design.codes[name][by_point],
        )
        begins = (np.diff(points, prepend=-1) != 0) | (np.diff(codes, prepend=-2) != 0)
        most = 0.0
        for point in np.unique(points):
            is_own = points == point
            stretches = np.bincount(codes[begins & is_own] + 1)
            if stretches.sum() * LASTING > len(np.unique(nights[is_own])):
                most = max(most, stretches[stretches > 0].mean(), stretches.max() / 2)
        return most

    def _ties(self, name: str) -> bool:
        """Whether a point has two values of it at one moment, and of the same commit."""
        same = self.design.numbers([*self.compared, *filter(is_of_time, self.changing)])
        moments = list(zip(same.tolist(), self._clock.ranks.tolist(), strict=True))
        codes = self.design.codes[name].tolist()
        return len(set(zip(moments, codes, strict=True))) > len(set(moments))

    def _line_or_itself(self, name: str) -> str:
        """Versions that ran side by side get a factor for their line, if any was ever replaced."""
        line, lines = f"{name}_line", _lines_of(self.design.cells[name])
        if line in self.factors or not 1 < len(set(lines)) < self.design.count([name]):
            return name
        self.rows = self.rows.assign(**{line: lines})
        self.factors.append(line)
        self.design = Design(self.rows, self.factors)
        return line

    def _compare_those_that_never_last(self, names: list[str]) -> None:
        """Settings that were tried in turn make no history. A commit's title goes with it."""
        design = self.design
        commits = [name for name in self.changing if _is_called(name, _COMMITS)]
        for name in names:
            if name in self.compared or (commits and design.decides(commits, name)):
                continue
            visits = len(set(zip(self.points().tolist(), self.nights().tolist(), strict=True)))
            if design.count([*self.compared, name]) * LASTING > visits:
                self.compared.append(name)
                self.fleeting.append(name)


def _is_called(factor: str, words: str) -> bool:
    return bool(re.fullmatch(rf"(?:.*_)?(?:{words})(?:_(?:id|no|name|\d+))?", factor))


def _lines_of(versions: Sequence[Any]) -> list[Any]:
    """For each run's version, the newest of its line, such as the stable or the mainline kernel.

    A version continues a line whose last one never ran again. Of several, it takes the most alike.
    """
    last_places = {version: place for place, version in enumerate(versions)}
    first_places = {version: place for place, version in reversed(list(enumerate(versions)))}
    lines: list[list[Any]] = []
    for version in sorted(first_places, key=first_places.__getitem__):
        if ended := [line for line in lines if last_places[line[-1]] < first_places[version]]:
            likeness = [len(commonprefix([str(line[-1]), str(version)])) for line in ended]
            ended[likeness.index(max(likeness))].append(version)
        else:
            lines.append([version])
    newest = {version: line[-1] for line in lines for version in line}
    return [newest[version] for version in versions]
