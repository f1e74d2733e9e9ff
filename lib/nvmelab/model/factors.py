"""The factors of a frame, and how it varies them. Unknown is a value like any other."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nvmelab.model.columns import (
    DATE,
    DOUBT_COLUMNS,
    STANDARD,
    WORKLOAD,
    Column,
    column,
    factors_among,
)
from nvmelab.model.declarations import is_declared, own_columns
from nvmelab.model.grid import Grid

EXPERIMENT = ("dataset", "experiment")
_OUR_REMARKS = ("differs", *DOUBT_COLUMNS)  # Columns that our own functions add.

Key = tuple[Any, ...]


def declared(rows: "Rows", name: str) -> Column:
    return column(name, own_of(rows))


def own_of(rows: "Rows") -> Mapping[str, Column]:
    return rows.user_columns if isinstance(rows, Design) else own_columns(rows)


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
    objects = np.array(values(rows, name).array, object)
    objects[pd.isna(objects)] = None
    return objects


def keys(rows: "Rows", names: Iterable[str]) -> list[Key]:
    """Each row's values, with None for unknown."""
    columns = [cells(rows, name) for name in names]
    return list(zip(*columns, strict=True)) if columns else [()] * len(rows)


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


def _places(row_keys: Iterable[Any]) -> list[list[int]]:
    places: dict[Any, list[int]] = {}
    for place, key in enumerate(row_keys):
        places.setdefault(key, []).append(place)
    return list(places.values())


def factors_of(frame: pd.DataFrame) -> list[str]:
    """The factors that have a value.

    A column that was added after loading counts only if the rows cannot be told apart without it.
    """
    user_columns = own_columns(frame)
    names = factors_among(frame.columns.tolist(), user_columns)
    filled = pd.notna(frame[names].to_numpy(object)).any(axis=0)
    candidates = [str(name) for name, has_value in zip(names, filled, strict=True) if has_value]
    if is_declared(frame):
        added = [name for name in candidates if name not in STANDARD and name not in user_columns]
    else:
        others = (name for name in candidates if name not in STANDARD)
        added = [name for name in others if name == DATE.name or _looks_derived(frame[name])]
    factors = [name for name in candidates if name not in added]
    added = [name for name in added if name not in _OUR_REMARKS and _is_hashable(frame[name])]
    # A label that each dataset got before `concat` counts, although `dataset` says the same.
    labels = _of_whole_datasets(frame, added)
    factors += _needed(frame, labels, beside=["experiment", *factors])
    return factors + _needed(frame, added, beside=[*EXPERIMENT, *factors])


def studies(frame: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each experiment. Datasets that the user's factors tell apart make one study."""
    if (datasets := count(frame, ["dataset"])) > 1:
        user_factors = [n for n in factors_of(frame) if n not in STANDARD and not frame[n].hasnans]
        if count(frame, _of_whole_datasets(frame, user_factors)) == datasets:
            return groups(frame, ["experiment"])
    return groups(frame, EXPERIMENT)


def _of_whole_datasets(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """The columns that have one value in each dataset."""
    datasets = count(frame, ["dataset"]) if names else 0
    return [name for name in names if count(frame, ["dataset", name]) == datasets]


def _needed(frame: pd.DataFrame, names: list[str], *, beside: list[str]) -> list[str]:
    """Each of `names` that tells more rows apart than the columns before it."""
    needed, identities = [], keys(frame, beside) if names else []
    for name in names:
        finer = list(zip(identities, cells(frame, name), strict=True))
        if len(set(finer)) > len(set(identities)):
            identities = finer
            needed.append(name)
    return needed


def _is_hashable(column: "pd.Series[Any]") -> bool:
    return column.dtype != object or all(map(pd.api.types.is_hashable, column))


def _looks_derived(column: "pd.Series[Any]") -> bool:
    """Another number in every row is more likely to be measured or computed than set."""
    if not _is_hashable(column):
        return True
    return column.dtype.kind in "if" and len(column) > 2 and column.is_unique


class Design(Grid):
    """The grid of a frame's factors. It holds only those, since slicing a wide frame is slow."""

    def __init__(self, frame: pd.DataFrame, names: Iterable[str] | None = None) -> None:
        names = factors_of(frame) if names is None else list(names)
        columns = {name: cells(frame, name) for name in {*EXPERIMENT, *names}}
        super().__init__(columns, names, own_columns(frame))
        self.places = np.arange(len(frame))  # Of its rows, in the frame.

    def subset(self, places: Any) -> "Design":
        part = object.__new__(Design)
        columns = {name: each[places] for name, each in self.cells.items()}
        Grid.__init__(part, columns, self._names, self.user_columns)
        part.places = self.places[places]
        return part

    def split(self, by: Iterable[Any]) -> list["Design"]:
        """By a key for each row, in order of first appearance."""
        return [self.subset(places) for places in _places(by)]

    def workloads(self) -> list["Design"]:
        """Each experiment's. One that is not known joins the only one that is."""
        return [
            part
            for experiment in self.split(keys(self, EXPERIMENT))
            for part in experiment.split(
                keys(experiment, (n for n in WORKLOAD if len(stated(experiment, n)) > 1))
            )
        ]

    def held(self, name: str) -> list[str]:
        """What must stay the same for a change of `name` to be its own."""
        its_codes = self.codes[name]
        return [
            other
            for other in self.independent
            if not self.decides([name], other)
            and set(its_codes[self.codes[other] >= 0]) >= set(its_codes[its_codes >= 0])
        ]

    @cached_property
    def swept(self) -> list[str]:
        """The factors that change on their own. Of those that change together, the first."""
        swept: list[str] = []
        for name in sorted(self.independent, key=self._precedence):
            known = self.codes[name] >= 0
            rest = self.numbers(self.held(name))[known]
            moves = len(set(zip(rest, self.codes[name][known], strict=True))) > len(set(rest))
            if moves and not set(self.together(name)) & set(swept):
                swept.append(name)
        return swept


Rows = pd.DataFrame | Design


def sweeps(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each factor that an experiment varies on its own.

    `values` are those that it takes, and `together` names the factors that change with it.

    >>> found = sweeps(nvmelab.load("intel-23.01").points)
    >>> list(found.query("experiment == 'connections'")["factor"])
    ['read_pct', 'target', 'connections']
    """
    swept_factors, whole = [], Design(frame)
    for design in whole.split(keys(whole, EXPERIMENT)):
        for name in design.swept:
            known = stated(design, name)
            ordered = known if isinstance(known[0], str) else sorted(known)
            swept_factors.append(
                (design.cells["experiment"][0], name, ordered, design.together(name))
            )
    return pd.DataFrame(swept_factors, columns=["experiment", "factor", "values", "together"])
