"""Gives any rows the table's standard columns, in order and with their types."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nvmelab.model import columns
from nvmelab.model.declarations import is_partly_flushed
from nvmelab.model.flushes import NO_FLUSH
from nvmelab.model.words import as_text

TEXT = pd.StringDtype(na_value=np.nan)


def standard_frame(
    rows: Iterable[Mapping[str, Any]] | pd.DataFrame, *, per_run: bool = False
) -> pd.DataFrame:
    """A frame of points, or of runs. Numbers are float64, the rest is text, and unknown is NaN.

    The user's own factors follow the standard factors, and their results the standard results.
    """
    size, given = _by_column(rows)
    user_factors = [name for name in columns.factors_among(given) if name not in columns.FACTORS]
    results = [name for name in columns.results_among(given) if name not in columns.STANDARD]
    names = [
        *columns.IDENTITY,
        *(columns.RUN_IDENTITY if per_run else ()),
        *columns.FACTORS,
        *user_factors,
        *columns.RESULTS,
        *results,
        *columns.UNCERTAINTY,
        *(f"{name}{part}" for name in results for part in columns.INTERVAL_PARTS),
        *columns.CONTEXT,
    ]
    index = pd.RangeIndex(size)
    texts = columns.TEXT | {f"{name}_interval" for name in results}
    data = {
        name: _column(given[name], name in texts, name in user_factors)
        if name in given
        else pd.Series(np.nan, index, TEXT if name in texts else np.float64)
        for name in names
    }
    if "flush" in given and is_partly_flushed(data["flush"]):
        data["flush"] = data["flush"].fillna(NO_FLUSH)
    return pd.DataFrame(data, index)


def _by_column(
    rows: Iterable[Mapping[str, Any]] | pd.DataFrame,
) -> tuple[int, dict[str, Sequence[Any]]]:
    if isinstance(rows, pd.DataFrame):
        return len(rows), {
            str(name): [None if pd.isna(cell) else cell for cell in cells.tolist()]
            for name, cells in rows.items()
        }
    records = list(rows)
    # Rows of one source share their keys, so there are few layouts to look through.
    names = list(
        dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys)
    )
    cells = zip(*[tuple(map(row.get, names)) for row in records], strict=True)
    return len(records), dict(zip(names, cells, strict=True))


def _column(values: Sequence[Any], is_text: bool, is_user_factor: bool) -> "pd.Series[Any]":
    if is_text or (is_user_factor and any(isinstance(value, str | bool) for value in values)):
        texts = [(value or None) if type(value) is str else as_text(value) for value in values]
        return pd.Series(texts, dtype=TEXT)
    return pd.Series(np.array(values, dtype=np.float64))
