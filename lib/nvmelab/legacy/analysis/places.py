"""Names points for a reader, by what tells each from the others of its experiment."""

import pandas as pd

from nvmelab.datasets.table import as_text
from nvmelab.model.columns import factors_among

# These often follow from another factor, so they name a point only where nothing else does.
_DERIVED = ("connections", "jobs", "iodepth", "read_pct", "engine")


def as_planned(points: pd.DataFrame) -> pd.DataFrame:
    """With the depth that was asked for, which rounding to whole jobs does not disturb."""
    return points.assign(queue_depth=points["planned_queue_depth"].fillna(points["queue_depth"]))


def point_names(points: pd.DataFrame) -> "pd.Series[str]":
    """Such as "Table 24: connections=8", or "depths: pattern=randread queue_depth=4"."""
    factors = [name for name in factors_among(points.columns) if points[name].notna().any()]
    factors.sort(key=lambda name: _DERIVED.index(name) if name in _DERIVED else -1)
    heads = points["label"].str.replace("; ", "/").fillna(points["experiment"]).fillna("")
    if len(points) > 1 and heads.nunique() == 1:
        heads = heads.str[:0]
    names: dict[object, str] = {}
    for head, rows in points[[*factors, "point"]].groupby(heads, sort=False):
        telling = _telling(rows, factors)
        words = [[_word(name, value) for value in rows[name]] for name in telling]
        for index, *row in zip(rows.index, *words, strict=True):
            names[index] = ": ".join(filter(None, [str(head), " ".join(filter(None, row))]))
    named = pd.Series(names, dtype=str).reindex(points.index)
    alike = named.duplicated(keep=False) | (named == "")
    return named.mask(
        alike, (named + " (" + points["point"] + ")").mask(named == "", points["point"])
    )


def _telling(rows: pd.DataFrame, factors: list[str]) -> list[str]:
    """The factors that each split the rows further."""
    chosen: list[str] = []
    distinct = 1
    for name in factors:
        if distinct < len(rows) and rows[name].nunique(dropna=False) > 1:
            count = len(rows[[*chosen, name]].drop_duplicates())
            if count > distinct:
                chosen, distinct = [*chosen, name], count
    return chosen


def _word(name: str, value: object) -> str:
    text = as_text(value)
    return "" if text is None else f"{name}={text}"
