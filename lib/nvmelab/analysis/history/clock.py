"""Puts runs into nights."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nvmelab.analysis.history.order import in_order
from nvmelab.model.factors import values
from nvmelab.stats.steps import FEWEST_NIGHTS

Numbers = NDArray[np.int64]  # One for each row.

_PAUSE_S = 6 * 3600


class Clock:
    """The `rows` that have a value of the order, sorted by it."""

    def __init__(self, frame: pd.DataFrame, order: str) -> None:
        self.rows, self.ranks, self._is_in_seconds = in_order(frame, order)
        self.is_good = values(self.rows, "status").fillna("ok").eq("ok").to_numpy()
        self._repeats = values(self.rows, "repeat").fillna(1).tolist()

    def nights(self, points: Numbers, setups: Numbers) -> Numbers:
        """A night ends with a long pause, or when a point's repeat comes again on another set-up.

        Where there are hardly any pauses, it ends whenever a repeat comes again.
        """
        if not self._is_in_seconds:
            return np.unique(self.ranks, return_inverse=True)[1]
        if (np.diff(self.ranks) >= _PAUSE_S).sum() + 1 < FEWEST_NIGHTS:
            setups = np.arange(len(points))
        runs = list(zip(points.tolist(), self._repeats, strict=True))
        nights, night, tonight = np.zeros(len(runs), np.int64), 0, dict[Any, int]()
        last_s = self.ranks[0]
        for place in self._as_they_ran(runs):
            run, setup, is_good = runs[place], setups[place], self.is_good[place]
            if self.ranks[place] - last_s >= _PAUSE_S or tonight.get(run, setup) != setup:
                night, tonight = night + 1, {}
            if is_good:  # A repeat that failed is tried again.
                tonight[run] = setup
            nights[place], last_s = night, self.ranks[place]
        return nights

    def _as_they_ran(self, runs: list[Any]) -> list[int]:
        """Rows of one date may be of several commits, and be listed point by point."""
        seen, turns = Counter[Any](), []
        for key in zip(runs, self.ranks.tolist(), strict=True):
            turns.append(seen[key])
            seen[key] += 1
        return list(np.lexsort((np.array(turns), self.ranks)).tolist())
