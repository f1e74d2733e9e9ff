"""Sorts runs into nights, and into the points that are followed from night to night."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nvmelab.analysis.conditions import is_probe
from nvmelab.analysis.history.clock import Clock
from nvmelab.analysis.history.roles import Roles, is_of_time
from nvmelab.analysis.selection import known, require
from nvmelab.model.campaign import SETTLING
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import values
from nvmelab.model.words import MAX_VALUE, as_text

_BY_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d) \d\d:\d\d:\d\d")


class Nights:
    """`rows` are in order. Each has the number of its `night`, and of the `point` that it is of."""

    def __init__(self, frame: pd.DataFrame, order: str, ignored: Collection[str] = ()) -> None:
        require(frame, *ignored)
        if not known(frame, order):
            others = [n for n in own_columns(frame) if is_of_time(n) and known(frame, n)]
            example = f", such as {others[0]}" if others else ""
            raise InputError(f"No run has a {order}. Give --order a column to go by{example}.")
        usable = frame[~is_probe(frame) & ~values(frame, "status").isin([SETTLING])]
        clock = Clock(usable, order)
        self.order, self.unplaced = order, len(usable) - len(clock.rows)
        self.roles = Roles(clock, order, ignored)
        self.rows, self.is_good = self.roles.rows, clock.is_good
        self.point, self.night = self.roles.points(), self.roles.nights()

    @cached_property
    def named(self) -> list[str]:
        """The factors that say what a point is. Of the set-up, only what tells points apart."""
        roles, changing = self.roles, self.roles.changing
        same = (name for name in roles.factors if name not in changing)
        return [name for name in same if name in roles.compared or not roles.is_a_fact(name)]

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
        for name in self.roles.changing:
            old, new = (self._text(name, self.places[point][night]) for night in (earlier, later))
            if old != new:
                changes.append(_change(name, old, new))
        return changes

    def _text(self, factor: str, places: Sequence[int]) -> str:
        good = [place for place in places if self.is_good[place]]
        texts = dict.fromkeys(map(as_text, self.roles.design.cells[factor][good]))
        return ", ".join(filter(None, texts)) or "not stated"


def _change(factor: str, old: str, new: str) -> str:
    """Of a long value, such as a kernel's command line, only the words that went and came."""
    old_words, new_words = old.split(), new.split()
    edits = [f"\N{MINUS SIGN}{word}" for word in old_words if word not in new_words]
    edits += (f"+{word}" for word in new_words if word not in old_words)
    if max(len(old), len(new)) > MAX_VALUE and 0 < len(edits) < len(new_words):
        return f"{factor} {' '.join(edits)}"
    return f"{factor} {old} → {new}"
