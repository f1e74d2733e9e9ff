"""What a frame knows of its own columns.

It is kept in the column `declarations`, since pandas drops `attrs` in `merge`, in `concat` and in
a CSV file, and keeps a column through all of them.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from nvmelab.model.columns import (
    DECLARATIONS,
    OCCASIONAL,
    STANDARD,
    TEXT,
    Column,
    column,
    factors_among,
    percentile_column,
    results_among,
)
from nvmelab.model.errors import InputError
from nvmelab.model.flushes import NO_FLUSH, is_flushed
from nvmelab.model.words import as_text

# `pandas.read_csv` takes these for missing values, though a null device is a known backing.
_READ_AS_MISSING = ("null", "NULL", "None", "NA", "N/A", "n/a", "nan", "NaN")


class _Cell(msgspec.Struct, frozen=True, omit_defaults=True):
    columns: list[Column | str] = []  # One of `OCCASIONAL` goes by its name.
    words: dict[str, str] = {}  # Those of the row's values that would be read as missing.


def own_columns(frame: pd.DataFrame) -> Mapping[str, Column]:
    """The declarations that a frame's rows carry, beside the standard ones."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError("Give a DataFrame, such as a dataset's `points`.")
    return _merged(_distinct_cells(frame))


def declared_in(cells: Iterable[str]) -> Mapping[str, Column]:
    """What these cells of the column `declarations` declare."""
    return _merged(tuple(sorted(set(cells))))


def is_declared(frame: pd.DataFrame) -> bool:
    return bool(_distinct_cells(frame))


def declare(frame: pd.DataFrame, user_columns: Iterable[Column] = ()) -> pd.DataFrame:
    """The frame with these declarations too.

    A frame that had none also gets one for each other column that is not standard. A column that
    is added after that is thereby known to be derived, and is no factor.
    """
    known = {**own_columns(frame), **{each.name: each for each in user_columns}}
    names = [] if is_declared(frame) else [str(name) for name in frame.columns]
    for name in results_among(names, known):
        known.setdefault(name, percentile_column(name) or Column(name, "result"))
    for name in factors_among(names, known):
        known.setdefault(name, Column(name, text=isinstance(frame[name].dtype, pd.StringDtype)))
    return with_declarations(frame, known.values())


def with_declarations(frame: pd.DataFrame, user_columns: Iterable[Column]) -> pd.DataFrame:
    """The frame with just these declarations."""
    declared = {each.name: each for each in user_columns if each.name not in STANDARD}
    columns = [name if OCCASIONAL.get(name) == each else each for name, each in declared.items()]
    words: list[tuple[tuple[str, str], ...]] = [()] * len(frame)
    for name in _text_factors(frame, declared):
        for place, value in enumerate(np.asarray(frame[name], object)):
            if isinstance(value, str) and value in _READ_AS_MISSING:
                words[place] += ((name, value),)
    encoded = {
        each: msgspec.json.encode(_Cell(columns, dict(each))).decode() for each in set(words)
    }
    cells = pd.Series([encoded[each] for each in words], frame.index, str)
    return frame.assign(**{DECLARATIONS: cells})


def as_loaded(frame: pd.DataFrame) -> pd.DataFrame:
    """Undoes what `read_csv` and `convert_dtypes` do to text and to unknown values."""
    user_columns = own_columns(frame)
    restored: dict[Any, pd.Series[Any]] = {}
    for name, dtype in frame.dtypes.items():
        is_text = name in TEXT or (name in user_columns and user_columns[str(name)].text)
        if getattr(dtype, "na_value", None) is pd.NA and not is_text:
            restored[name] = frame[name].astype(float if dtype.kind in "iufb" else str)
        elif is_text and dtype != "str":
            cells = frame[name].astype(object)
            restored[name] = cells.map(as_text, na_action="ignore").astype(str)
    for cell in _distinct_cells(frame):
        for name, word in _decoded(cell).words.items():
            if name in frame and (cells := restored.get(name, frame[name])).hasnans:
                restored[name] = cells.mask(cells.isna() & frame[DECLARATIONS].isin([cell]), word)
    if "flush" in frame and is_partly_flushed(flush := restored.get("flush", frame["flush"])):
        restored["flush"] = flush.fillna(NO_FLUSH)  # As after `concat` with rows that had none.
    # The copy joins the columns again, or pandas warns of a fragmented frame.
    return frame.assign(**restored).copy() if restored else frame


def is_partly_flushed(flush: "pd.Series[Any]") -> bool:
    """Whether some rows flush and others are empty, which would be taken for the same flush."""
    return flush.hasnans and any(map(is_flushed, flush.unique()))


def _text_factors(frame: pd.DataFrame, user_columns: Mapping[str, Column]) -> list[str]:
    names = ["dataset", "experiment", *factors_among(frame.columns, user_columns)]
    return [
        name
        for name in names
        if name in frame and (name in TEXT or user_columns.get(name, Column("")).text)
    ]


def _distinct_cells(frame: pd.DataFrame) -> tuple[str, ...]:
    if DECLARATIONS not in frame.columns:
        return ()
    cells = np.asarray(frame[DECLARATIONS].array).tolist()
    return tuple(sorted(cell for cell in set(cells) if isinstance(cell, str)))


@lru_cache(maxsize=256)
def _merged(cells: tuple[str, ...]) -> Mapping[str, Column]:
    """After `concat`, the rows of each dataset bring their own."""
    columns = (each for cell in cells for each in _decoded(cell).columns)
    declared = (column(each, OCCASIONAL) if isinstance(each, str) else each for each in columns)
    return {each.name: each for each in declared}


@lru_cache(maxsize=256)
def _decoded(cell: str) -> _Cell:
    try:
        return msgspec.json.decode(cell, type=_Cell)
    except msgspec.DecodeError:
        message = f"The column {DECLARATIONS} was changed. Load it again, or drop it."
        raise InputError(message) from None
