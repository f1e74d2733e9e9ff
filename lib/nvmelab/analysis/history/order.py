"""Puts rows in order by a column: dates by the clock, and versions by their numbers."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nvmelab.analysis.selection import Where, conditions_in, known, selected
from nvmelab.model.columns import DATE
from nvmelab.model.errors import InputError
from nvmelab.model.factors import declared
from nvmelab.model.ordering import natural_order
from nvmelab.model.words import as_text

_YEAR_FIRST = re.compile(
    r"((?:19|20)\d\d)[-/._]?(\d\d?)[-/._]?(\d\d?)"
    r"(?:[-_T ](\d\d)[-_:.]?(\d\d)(?:[-_:.]?(\d\d))?)?"
)
_YEAR_LAST = re.compile(
    r"\d\d?[-/.]\d\d?[-/.]\d{4}\b.*|\d\d?[/.]\d\d?[/.]\d\d\b.*"
    r"|\d\d?-[A-Za-z]{3}-\d\d\b.*|.*[A-Za-z]{3}.*\b(19|20)\d\d\b.*"
)
_DATE_ASKED = re.compile(r"""\bdate\s*[<>]=?\s*["']([^"']*)""")
_VERSION = re.compile(r"[A-Za-z]*[-_ ]?\d+(\.\d+.*)?")
_HASH = re.compile(r"[0-9a-f]{7,40}")


def in_order(frame: pd.DataFrame, order: str) -> tuple[pd.DataFrame, NDArray[Any], bool]:
    """The rows that have a value of `order`, the rank of each, and whether those are seconds."""
    rows = frame[frame[order].notna()]
    if order != DATE.name and declared(rows, DATE.name) == DATE and DATE.name in rows:
        rows = rows.sort_values(DATE.name, kind="stable")
    seconds = _seconds_of(rows[order])
    if seconds is None and order == DATE.name and rows[order].dtype.kind not in "if":
        odd = (each for each in rows[order].unique() if _seconds_of(pd.Series([each])) is None)
        example = next(odd, rows[order].iloc[-1])
        raise InputError(f"'{example}' cannot be read as a date. Write dates as 2026-08-27.")
    ranks = (_ranks_of(rows[order]) if seconds is None else seconds).to_numpy(float)
    places = np.argsort(ranks, kind="stable")
    return rows.iloc[places].reset_index(drop=True), ranks[places], seconds is not None


def select_by_date(frame: pd.DataFrame, where: Where) -> pd.DataFrame:
    """As `selected`, with dates compared as 2026-08-27 however they were typed."""
    queries = (each for each in conditions_in(where) if isinstance(each, str))
    asked = [text for query in queries for text in _DATE_ASKED.findall(query)]
    if not asked or not known(frame, DATE.name):
        return selected(frame, where)
    for text in (each for each in asked if not re.match(r"\d{4}-\d\d", each)):
        raise InputError(f"Write the date '{text}' as 2026-08-27.")
    frame = frame.reset_index(drop=True)
    if (seconds := _seconds_of(frame[DATE.name].dropna())) is None:
        return selected(frame, where)
    times = pd.to_datetime(seconds, unit="s").dt.strftime("%Y-%m-%d %H:%M:%S")
    return frame.loc[selected(frame.assign(date=times.str.removesuffix(" 00:00:00")), where).index]


def _seconds_of(values: "pd.Series[Any]") -> "pd.Series[float] | None":
    """Each date in epoch seconds, or None unless all are dates. Without a zone, UTC is assumed."""
    texts = {value: str(as_text(value)).strip() for value in values.unique()}
    times = _times(pd.Series(list(texts.values()), list(texts)), str(values.name))
    if times is None:
        return None
    return values.map((times - pd.Timestamp(0, tz="UTC")).dt.total_seconds())


def _ranks_of(values: "pd.Series[Any]") -> "pd.Series[float]":
    """Numbers and versions go by size. Other names, such as commits, stay in their order."""
    distinct = list(values.unique())
    texts = [str(as_text(value)) for value in distinct]
    if values.dtype.kind in "if":
        distinct.sort()
    elif all(map(_VERSION.fullmatch, texts)) and not all(map(_HASH.fullmatch, texts)):
        # The ending puts 6.10 after 6.10-rc1, and before 6.10.1.
        distinct.sort(key=lambda value: natural_order(f"{value}-~"))
    return values.map({value: float(rank) for rank, value in enumerate(distinct)})


def _times(texts: "pd.Series[str]", column: str) -> "pd.Series[pd.Timestamp] | None":
    if texts.str.match(_YEAR_FIRST).all():
        with suppress(ValueError):
            return pd.to_datetime(texts.map(_as_iso), format="ISO8601", utc=True)
    if texts.str.fullmatch(_YEAR_LAST).all():
        with suppress(ValueError, OverflowError):
            return _by_day_or_month(texts, column)
    return None


def _as_iso(text: str) -> str:
    """From the forms that suit a file's name, such as 20260827_0130."""
    if not (parts := _YEAR_FIRST.fullmatch(text)):
        return text
    return "{}-{:0>2}-{:0>2} {:0>2}:{:0>2}:{:0>2}".format(*parts.groups("0"))


def _by_day_or_month(texts: "pd.Series[str]", column: str) -> "pd.Series[pd.Timestamp]":
    """A first number over 12 shows that the day leads, and a second one that the month does."""
    by_day, by_month = (
        pd.to_datetime(texts, format="mixed", dayfirst=first, utc=True) for first in (True, False)
    )
    if by_day.equals(by_month):
        return by_day
    leading = texts.str.extract(r"(\d+)")[0].astype(int)
    day_leads, month_leads = (by_day.dt.day == leading).all(), (by_month.dt.month == leading).all()
    if day_leads == month_leads:
        example = texts[by_day != by_month].iloc[0]
        raise InputError(
            f"In the column {column}, '{example}' may have its day or its month first. "
            "Write dates as 2026-08-27."
        )
    return by_day if day_leads else by_month
