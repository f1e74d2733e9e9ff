"""Sorts runs into nights, and into the points that are followed from night to night."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nvmelab.analysis.conditions import is_probe
from nvmelab.analysis.history.order import in_order
from nvmelab.analysis.history.runs import RIG
from nvmelab.analysis.points import as_asked
from nvmelab.analysis.selection import known, require
from nvmelab.model.campaign import SETTLING
from nvmelab.model.columns import DATE
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import Design, as_planned, declared, factors_of, values
from nvmelab.model.words import MAX_VALUE, as_text
from nvmelab.stats.steps import LASTING

Places = NDArray[np.int64]

_COMMIT = "commit|sha|hash|rev|revision"
# Such a factor may take a new value every night, and still be of the same point.
_OF_TIME = (
    f"{_COMMIT}|date|day|night|nightly|week|timestamp|tag|release|version|kernel|firmware|fw|build"
    "|variant|number"
)
_DRIVE = "drive_serial"
_PAUSE_S = 6 * 3600  # One this long ends a night.
_MOST_TURNS = 2  # A factor whose values come back more often than this is being compared.
_BY_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d) \d\d:\d\d:\d\d")


def is_of_time(factor: str) -> bool:
    return _is_called(factor, _OF_TIME)


def _is_called(factor: str, words: str) -> bool:
    return bool(re.fullmatch(rf"(?:.*_)?(?:{words})(?:_(?:id|no|\d+))?", factor))


class Nights:
    """`rows` are in order. Each has the number of its `night`, and of the `point` that it is of.

    A point is here one combination of the `compared` factors. The others are `changing`: they took
    one value after another, as a commit or a kernel does.
    """

    def __init__(self, frame: pd.DataFrame, order: str, ignored: Collection[str] = ()) -> None:
        """The `ignored` factors are never compared."""
        require(frame, *ignored)
        self.order = order
        if not known(frame, order):
            others = [n for n in own_columns(frame) if is_of_time(n) and known(frame, n)]
            example = f", such as {others[0]}" if others else ""
            raise InputError(f"No run has a {order}. Give --order a column to go by{example}.")
        usable = frame[~is_probe(frame) & ~values(frame, "status").isin([SETTLING])]
        self.unplaced = int(values(usable, order).isna().sum())
        self.rows, self._ranks, self._is_by_clock = in_order(usable, order)
        self.is_good = values(self.rows, "status").fillna("ok").eq("ok").to_numpy()
        self._repeats = values(self.rows, "repeat").fillna(1).tolist()
        self.asked = as_asked(as_planned(self.rows))
        factors = known(self.asked, "experiment", *factors_of(self.rows))
        self.factors = [name for name in factors if name != order]
        self._design = Design(self.asked, self.factors)
        self.compared: list[str] = []
        self.fleeting: list[str] = []  # Those that are compared only since no value lasted.
        self._sort_factors([name for name in self._design.codes if name not in ignored])
        self.point = self._design.numbers(self.compared)
        self.night = self._nights(self.point)

    @property
    def changing(self) -> list[str]:
        return [name for name in self._design.codes if name not in self.compared]

    @cached_property
    def named(self) -> list[str]:
        """The factors that say what a point is. Of the set-up, only what tells points apart."""
        changing = self.changing
        same = (name for name in self.factors if name not in changing)
        return [name for name in same if name in self.compared or not self._is_a_fact(name)]

    @cached_property
    def labels(self) -> list[Any]:
        """Each night's value of the order. A clock's time is left out if the days all differ."""
        firsts = np.unique(self.night, return_index=True)[1]
        labels = self.rows[self.order].iloc[firsts].tolist()
        stamps = [_BY_CLOCK.fullmatch(str(label)) for label in labels]
        days = [stamp[1] for stamp in stamps if stamp]
        return days if len(set(days)) == len(labels) else labels

    @cached_property
    def places(self) -> list[dict[int, list[int]]]:
        """For each point, by the night in order, the places of its rows."""
        places: list[dict[int, list[int]]] = [defaultdict(list) for _ in set(self.point)]
        for place in np.argsort(self.night, kind="stable").tolist():
            places[self.point[place]][int(self.night[place])].append(place)
        return places

    def changes(self, point: int, earlier: int, later: int) -> list[str]:
        """What differs between two nights of a point."""
        changes = []
        for name in self.changing:
            old, new = (self._text(name, self.places[point][night]) for night in (earlier, later))
            if old != new:
                changes.append(_change(name, old, new))
        return changes

    def _text(self, factor: str, places: Sequence[int]) -> str:
        good = [place for place in places if self.is_good[place]]
        texts = dict.fromkeys(map(as_text, self._design.cells[factor][good]))
        return ", ".join(filter(None, texts)) or "not stated"

    def _is_a_fact(self, factor: str) -> bool:
        return RIG in declared(self._design, factor).follows

    def _sort_factors(self, names: list[str]) -> None:
        """A workload or a load is always compared. Of the rest, their course in time decides."""
        columns = self._design.columns
        self.compared += [n for n in names if columns[n].kind != "system" or n == "experiment"]
        # A host's kernel takes turns whenever two hosts do, so the hosts are looked at first.
        chosen = [n for n in names if n == RIG or not (is_of_time(n) or self._is_a_fact(n))]
        self._compare_those_that_take_turns(chosen, or_tie=True)
        self._compare_those_that_take_turns(names)
        if self.order == DATE.name:
            self._compare_those_that_never_last([n for n in names if n in (*chosen, _DRIVE)])

    def _compare_those_that_take_turns(self, names: list[str], *, or_tie: bool = False) -> None:
        good, codes = self.is_good, self._design.codes  # A failed run may lack some of its set-up.
        while names := [name for name in names if name not in self.compared]:
            points = self._design.numbers(self.compared)
            turns = {name: _turns(points[good], codes[name][good]) for name in names}
            rivals = [n for n in names if turns[n] > _MOST_TURNS or (or_tie and self._ties(n))]
            if not rivals:
                return
            self.compared.append(max(rivals, key=turns.__getitem__))

    def _ties(self, name: str) -> bool:
        """Whether a point has two values of it at one moment, and of the same commit."""
        design = self._design
        same = design.numbers([*self.compared, *filter(is_of_time, self.changing)])
        moments = list(zip(same.tolist(), self._ranks.tolist(), strict=True))
        return len(set(zip(moments, design.codes[name].tolist(), strict=True))) > len(set(moments))

    def _compare_those_that_never_last(self, names: list[str]) -> None:
        """Drives that were measured in turn make no history. A commit's title goes with it."""
        design = self._design
        commits = [name for name in self.changing if _is_called(name, _COMMIT)]
        for name in names:
            if name in self.compared or (commits and design.decides(commits, name)):
                continue
            points = design.numbers(self.compared)
            visits = len(set(zip(points.tolist(), self._nights(points).tolist(), strict=True)))
            if design.count([*self.compared, name]) * LASTING > visits:
                self.compared.append(name)
                self.fleeting.append(name)

    def _nights(self, points: Places) -> Places:
        """By the clock, a night ends with a pause, or when a repeat of a point comes again."""
        if not self._is_by_clock:
            return np.unique(self._ranks, return_inverse=True)[1]
        runs = list(zip(points.tolist(), self._repeats, strict=True))
        # Rows of one date may be of several nights, and be listed point by point.
        seen = Counter[Any]()
        turns = []
        for key in zip(runs, self._ranks.tolist(), strict=True):
            turns.append(seen[key])
            seen[key] += 1
        nights, night, tonight = np.zeros(len(runs), np.int64), 0, set[Any]()
        last_s = self._ranks[0]
        for place in np.lexsort((np.array(turns), self._ranks)).tolist():
            if runs[place] in tonight or self._ranks[place] - last_s >= _PAUSE_S:
                night, tonight = night + 1, set()
            if self.is_good[place]:  # A repeat that failed is tried again.
                tonight.add(runs[place])
            nights[place], last_s = night, self._ranks[place]
        return nights


def _turns(points: Places, codes: Places) -> float:
    """How many stretches a factor has for each of its values, at the point where that is most.

    A stable kernel that takes turns with a new one every night counts by half of its own.
    """
    by_point = np.argsort(points, kind="stable")
    points, codes = points[by_point], codes[by_point]
    begins = (np.diff(points, prepend=-1) != 0) | (np.diff(codes, prepend=-2) != 0)
    (of_points, _), stretches = np.unique(
        [points[begins], codes[begins]], axis=1, return_counts=True
    )
    means = np.bincount(of_points, stretches) / np.maximum(np.bincount(of_points), 1)
    return float(max(means.max(initial=0), stretches.max(initial=0) / 2))


def _change(factor: str, old: str, new: str) -> str:
    """Of a long value, such as a kernel's command line, only the words that went and came."""
    old_words, new_words = old.split(), new.split()
    edits = [f"\N{MINUS SIGN}{word}" for word in old_words if word not in new_words]
    edits += (f"+{word}" for word in new_words if word not in old_words)
    if max(len(old), len(new)) > MAX_VALUE and 0 < len(edits) < len(new_words):
        return f"{factor} {' '.join(edits)}"
    return f"{factor} {old} → {new}"
