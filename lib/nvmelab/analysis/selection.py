"""Selects rows and columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from nvmelab.analysis.naming import apart
from nvmelab.analysis.points import require_within
from nvmelab.formats.values import stated_value
from nvmelab.model.columns import (
    CONTEXT,
    FACTORS,
    FAULTS,
    IDENTITY,
    RESULTS,
    ROW_NUMBER,
    TEXT,
    UNCERTAINTY,
    WORKLOAD,
    Column,
    factors_among,
    results_among,
    with_interval,
)
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import (
    as_loaded,
    declare,
    is_declared,
    own_columns,
    with_declarations,
)
from nvmelab.model.errors import InputError, say_why_empty, suggestion
from nvmelab.model.factors import (
    EXPERIMENT,
    Rows,
    cells,
    declared,
    factors_of,
    keys,
    stated,
    values,
)
from nvmelab.model.flushes import results_for
from nvmelab.model.words import as_text, cut_short

Where = str | Sequence[str] | Mapping[str, Any] | None

_CONDITION = re.compile(r"([^=<>!]+)=(?!=)(.*)", re.DOTALL)
_MOST_COLUMNS = 9
_MOST_VALUES = 20


def select(frame: pd.DataFrame, where: Where) -> pd.DataFrame:
    """The rows that meet every condition: a pandas query, "FACTOR=VALUE,..." or a mapping.

    >>> len(select(nvmelab.load("intel-23.01").points, ["target=kernel", "connections > 8"]))
    6
    """
    rows, why_empty = _selection(frame, where)
    if why_empty:
        say_why_empty(why_empty)
    return rows


def selected(frame: pd.DataFrame, where: Where) -> pd.DataFrame:
    """As `select`, for a command, to which an empty selection is an error."""
    rows, why_empty = _selection(frame, where)
    if why_empty:
        raise InputError(f"The selection is empty. {why_empty}")
    return rows


def no_such_value(frame: pd.DataFrame, name: str, wanted: Iterable[Any]) -> str:
    asked = " or ".join(map(str, wanted))
    return f"No point has {name} {asked}. Its values: {_values_in_words(frame, name)}."


def _no_such_rows(frame: pd.DataFrame, query: str) -> str:
    words = re.findall(r"\w+", query)
    named = [name for name in (*EXPERIMENT, *factors_of(frame)) if name in words and name in frame]
    present = (f" Values of {name}: {_values_in_words(frame, name)}." for name in named)
    return f"No point meets '{query}'.{''.join(present)}"


def _values_in_words(frame: pd.DataFrame, name: str) -> str:
    present = [str(as_text(value)) for value in stated(ordered(frame, [name]), name)]
    return ", ".join(cut_short(present, _MOST_VALUES)) or "none is known"


def _selection(frame: pd.DataFrame, where: Where) -> tuple[pd.DataFrame, str]:
    """The rows, and why there are none if a condition took the last."""
    rows, why_empty = as_loaded(frame), ""
    for condition in conditions_in(where):
        before = rows
        if isinstance(condition, str):
            try:
                rows = rows.query(condition)
            except (NameError, SyntaxError, TypeError, ValueError, KeyError) as error:
                raise InputError(f"Cannot select by '{condition}': {error}.") from None
        else:
            rows = rows[having(rows, factor_named(condition[0], frame), condition[1])]
        if rows.empty and not before.empty:
            why_empty = (
                _no_such_rows(before, condition)
                if isinstance(condition, str)
                else no_such_value(before, factor_named(condition[0], frame), condition[1])
            )
            if len(before) < len(frame):
                why_empty += f" That is among the {len(before)} that meet the conditions before it."
    return rows, why_empty


def conditions_in(where: Where) -> list[str | tuple[str, list[Any]]]:
    """Each is a query, or a factor with its values."""
    if isinstance(where, Mapping):
        return [(name, v if isinstance(v, list) else [v]) for name, v in where.items()]
    conditions: list[str | tuple[str, list[Any]]] = []
    for text in filter(None, [where] if isinstance(where, str) else where or ()):
        parts = _CONDITION.fullmatch(text)
        if parts and not parts[2].strip():
            raise InputError(f"'{text}' is not of the form FACTOR=VALUE.")
        if not parts and text.strip().isidentifier():
            raise InputError(f"'{text}' is not of the form FACTOR=VALUE, nor a query.")
        if not parts:
            conditions.append(text)
            continue
        wanted: list[Any] = []
        conditions.append((parts[1], wanted))
        for value in parts[2].split(","):
            # In "pattern=randread,block_kib=4" the comma starts another condition.
            if (more := _CONDITION.fullmatch(value)) and wanted and more[1].strip().isidentifier():
                conditions.append((more[1], wanted := [more[2]]))
            else:
                wanted.append(value)
    return conditions


def having(frame: pd.DataFrame, name: str, wanted: Iterable[Any]) -> "pd.Series[bool]":
    """Where the column has one of these values, however they are spelt."""
    column, plain = values(frame, name), {_plain(_stated(name, value)) for value in wanted}
    return column.isin([value for value in column.dropna().unique() if _plain(value) in plain])


def matching(frame: pd.DataFrame, where: Mapping[str, Any]) -> pd.DataFrame:
    """As `select`, but by any column. A column that is not there matches nothing."""
    for name, wanted in where.items():
        frame = frame[having(frame, name, wanted if isinstance(wanted, list) else [wanted])]
    return frame


def narrowed(data: Dataset, points: pd.DataFrame) -> Dataset:
    """The dataset with these points alone, and with their runs and findings."""
    kept = data.runs["point"].isin(points["point"])
    findings = data.findings[~data.findings["where"].isin(data.runs.loc[~kept, "source"])]
    return replace(data, points=points, runs=data.runs[kept], findings=findings)


def factor_named(name: str, *frames: pd.DataFrame) -> str:
    """The factor's own spelling."""
    known = {"experiment", "dataset"}
    known |= {each for one in frames for each in factors_among(one.columns, own_columns(one))}
    if spelt := {factor.lower(): factor for factor in known}.get(name.strip().lower()):
        return name if name in known else spelt
    raise InputError(f"'{name}' is not a factor. {suggestion(name, known)}")


def require(frame: pd.DataFrame, *names: str) -> None:
    """These columns must be there, and each result among them within its interval."""
    own_columns(frame)  # Refuses what is no frame.
    for name in names:
        if name not in frame:
            raise InputError(f"'{name}' is not a column. {suggestion(name, list(frame.columns))}")
        if f"{name}_interval" in frame:
            ends = (values(frame, f"{name}{end}") for end in ("", "_low", "_high"))
            require_within(name, *(end.to_numpy(float, na_value=np.nan) for end in ends))


def require_gateable(
    frame: pd.DataFrame, metrics: Iterable[str], fail_over_pct: float | None = None
) -> None:
    """These must be results, and under a limit, be better one way."""
    for metric in metrics:
        if metric not in (results := results_among(frame.columns, own_columns(frame))):
            raise InputError(f"'{metric}' is not a result. {suggestion(metric, results)}")
        if fail_over_pct is not None and declared(frame, metric).better is None:
            raise InputError(f"To gate on '{metric}', say in dataset.toml which way is better.")
    if fail_over_pct is not None and not 0 <= fail_over_pct < np.inf:
        raise InputError(f"The limit is a percentage of 0 or more, not {fail_over_pct:g}.")


def known(frame: pd.DataFrame, *names: str) -> list[str]:
    """Those of the columns that hold a value, or at least its bounds."""
    return [
        name
        for name in dict.fromkeys(names)
        if any(each in frame and frame[each].notna().any() for each in (name, f"{name}_low"))
    ]


def single_loads(frame: pd.DataFrame) -> pd.DataFrame:
    """Without tenants, their sums and the runs through a fault, which lie on no curve."""
    left_out = has_tenants(frame) | has_fault(frame)
    return frame[~left_out] if left_out.any() else frame


def is_tenant(frame: pd.DataFrame) -> "pd.Series[bool]":
    return values(frame, "neighbours").notna() & values(frame, "tenant").notna()


def has_tenants(frame: pd.DataFrame) -> "pd.Series[bool]":
    """Whether a row is of one tenant, or is the sum of several."""
    return is_tenant(frame) | values(frame, "tenants_summed").notna()


def has_fault(frame: pd.DataFrame) -> "pd.Series[bool]":
    """Whether one of our faults broke a path. A user's own column of that name has no pause."""
    return values(frame, "fault").isin(list(FAULTS)) & ("pause_ms" in frame)


def results_for_rows(frame: pd.DataFrame, results: Iterable[str]) -> list[str]:
    """These results, with the flush's latency in the place of the I/O's where the rows flushed."""
    kinds = dict.fromkeys(keys(frame, ["flush", "read_pct"])) or [(None, None)]
    points = [{"flush": flush, "read_pct": read_pct} for flush, read_pct in kinds]
    names = (each for name in results for point in points for each in results_for(point, name))
    return list(dict.fromkeys(names))


def watched_results(frame: pd.DataFrame) -> list[str]:
    """Those that a gate takes by default, whether or not the rows have a value of them."""
    results = results_among(frame.columns, own_columns(frame))
    return [name for name in results if declared(frame, name).watched]


def main_results(frame: pd.DataFrame) -> list[str]:
    """Throughput, latency and CPU where they are known, then the dataset's own results."""
    user_results = [name for name, each in own_columns(frame).items() if each.role == "result"]
    user_tails = (name for name in user_results if declared(frame, name).percentile)
    means = results_for_rows(frame, ["lat_mean_us"])
    tails = known(frame, *results_for_rows(frame, ["p99_us"])) or known(frame, *user_tails)[:1]
    rest = [name for name in user_results if not declared(frame, name).percentile]
    cores = ("busy_cores", "initiator_busy_cores")
    main = known(frame, "iops", "bw_mibps", *means, *tails, *cores, *rest)
    return main or known(frame, *results_among(frame.columns))[:3]


def brief(frame: pd.DataFrame, results: Sequence[str] | None = None) -> pd.DataFrame:
    """The columns to read: what tells the rows apart, the repeats, and the known `results`.

    >>> list(brief(nvmelab.load("optane-2018").points, ["iops"]))
    ['initiator', 'iops']
    """
    factors = factors_of(frame)
    moving = [n for n in (*known(frame, "dataset", "experiment"), *factors) if _moves(frame[n])]
    needed = {"dataset", "experiment", *apart(frame)}
    repeats = ["repeats"] if "repeats" in frame and (frame["repeats"] > 1).any() else []
    shown = [*repeats, *known(frame, *(main_results(frame) if results is None else results))]
    # Factors that follow are shown while there is room, since a depth can differ from its plan.
    extra = [
        n for n in moving if n not in {*needed, "read_pct", "engine"} and frame[n].nunique() > 1
    ]
    extra = [n for n in extra if not any(frame[n].equals(frame[one]) for one in needed & {*moving})]
    room = max(0, _MOST_COLUMNS - len(shown) - len(needed & set(moving)))
    first = [name for name in moving if name in needed or name in extra[:room]]
    return frame[list(dict.fromkeys([*first, *shown]))]


def ranks(rows: Rows, name: str) -> list[int]:
    """Numbers go by size, the usual words in their usual order, and other words as they come."""
    present = stated(rows, name)
    words = any(isinstance(value, str) for value in present)
    order = dict.fromkeys([*declared(rows, name).values, *present] if words else sorted(present))
    places = {value: place for place, value in enumerate(order)}
    return [places.get(value, len(places)) for value in cells(rows, name)]


def ordered(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    return frame.iloc[np.lexsort([ranks(frame, name) for name in names[::-1]])] if names else frame


def in_loaded_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Undoes any sorting. A plan's order says which value is its base, and settles ties."""
    if ROW_NUMBER not in frame:
        return frame
    return frame.sort_values(known(frame, "dataset", ROW_NUMBER), kind="stable")


def complete(frame: pd.DataFrame) -> pd.DataFrame:
    """With the standard columns that a selection lacks, as unknown, and an id for each row."""
    names = [*IDENTITY, *FACTORS, *RESULTS, *UNCERTAINTY, *CONTEXT]
    lacking = {
        name: pd.Series(np.nan, frame.index, str if name in TEXT else float)
        for name in names
        if name not in frame
    }
    if "point" in lacking:
        lacking["point"] = pd.Series(frame.index.astype(str), frame.index)
    whole = pd.concat([frame, pd.DataFrame(lacking)], axis="columns") if lacking else frame
    return whole.reset_index(drop=True)


def set_apart(frame: pd.DataFrame, added: Iterable[str]) -> pd.DataFrame:
    """The frame as it was loaded, with room for `added` columns.

    A user's own column of such a name becomes `own_<name>`.
    """
    frame = as_loaded(frame)
    _refuse_namesakes(frame)
    if not is_declared(frame):
        derived = set(known(frame, *factors_among(frame.columns))) - set(factors_of(frame))
        frame = declare(frame, (Column(name, "context") for name in sorted(derived)))
    user_columns = own_columns(frame)
    clashing = [name for name in added if name in user_columns and name in frame]
    if not clashing:
        return frame
    renamed = {each: f"own_{each}" for name in clashing for each in with_interval(name)}
    frame = frame.rename(columns=renamed)
    moved = (
        structs.replace(each, name=f"own_{name}") if name in clashing else each
        for name, each in user_columns.items()
    )
    return with_declarations(frame, moved)


def _refuse_namesakes(frame: pd.DataFrame) -> None:
    """Two datasets of one name, joined with no label, give two results for the same point."""
    place = ["dataset", ROW_NUMBER]
    if not set(place) <= set(frame) or not frame.duplicated(place).any():
        return
    results = results_among(frame.columns, own_columns(frame))
    distinct = frame.dropna(subset=ROW_NUMBER).drop_duplicates([*place, *results])
    namesakes = distinct[distinct.duplicated(place, keep=False)]
    twins = namesakes[
        namesakes.duplicated([*known(frame, *EXPERIMENT, "repeat"), *factors_of(frame)])
    ]
    if not twins.empty:
        raise InputError(
            f"Two datasets are called '{twins['dataset'].iloc[0]}', and no column tells their "
            'points apart. Label each before `concat`, as in points.assign(machine="a").'
        )


def like(frame: pd.DataFrame, rows: Iterable[Mapping[Any, Any]], *columns: str) -> pd.DataFrame:
    """A frame of rows derived from `frame`, with its declarations and at least these columns."""
    made = pd.DataFrame(list(rows))
    made = made.reindex(columns=list(dict.fromkeys([*made.columns, *columns])))
    return with_declarations(made, own_columns(frame).values())


def stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One frame of several, or of none."""
    frames = list(frames)
    filled = [frame for frame in frames if not frame.empty] or frames[:1]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def _moves(column: "pd.Series[Any]") -> bool:
    return column.nunique(dropna=False) > 1


def _stated(name: str, value: Any) -> Any:
    """As a file would state it: a block size may be "4k"."""
    with suppress(InputError):
        return (
            stated_value(name, value.strip())
            if name in FACTORS and isinstance(value, str)
            else value
        )
    return value


def _plain(value: Any) -> str | float:
    text = as_text(value) or ""
    with suppress(ValueError):
        return float(text)
    return text.strip().lower()


def with_sole_workload(points: pd.DataFrame) -> pd.DataFrame:
    """SPDK's tools may not print their workload, and are taken to have run the only one there is.

    Where fio's is empty, its jobs ran several, or the file is an excerpt that may be of any.
    """
    loads = single_loads(points)
    seen = {name: loads[name].dropna().unique() for name in WORKLOAD}
    sole = {name: each[0] for name, each in seen.items() if len(each) == 1}
    is_fio = points["tool"] == "fio"
    filled = {name: points[name].fillna(value) for name, value in sole.items()}
    return points.assign(**{name: points[name].where(is_fio, filled[name]) for name in sole})
