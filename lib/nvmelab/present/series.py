"""The rows that a figure draws, as series with a name and a look."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.curves import is_number
from nvmelab.analysis.selection import ordered, require
from nvmelab.model.columns import STANDARD, results_among
from nvmelab.model.declarations import as_loaded, is_declared, own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import EXPERIMENT, Key, declared, groups, keys, values
from nvmelab.model.words import heading, listed, quantity, value_text
from nvmelab.present import axes, style

Columns = str | Sequence[str]

_HATCHES = ("", "////", "....", "xxxx")
_MOST_NAMED = 3


class Style(NamedTuple):
    label: str
    look: style.Look
    hatch: str = ""  # For bars, once the colours have run out.


class Series(NamedTuple):
    rows: pd.DataFrame
    style: Style


def styles_of(rows: pd.DataFrame, hues: list[str]) -> dict[Key, Style]:
    """The style of each series, by its values of `hues`."""
    rows = ordered(rows, hues)
    parts, styles, uses = groups(rows, hues), {}, Counter[str]()
    for part, name, look in zip(parts, group_labels(rows, hues), style.looks(parts), strict=True):
        repeats = _repeats(part)
        label = f"{name} ({repeats})" if name and repeats else name or repeats
        hatch = _HATCHES[uses[look.color] % len(_HATCHES)]
        uses[look.color] += 1
        styles[keys(part, hues)[0]] = Style(axes.literal(label), look, hatch)
    return styles


def missing_note(rows: pd.DataFrame, y: str, hues: list[str]) -> str:
    """Says which of the rows of `plottable` lack the result, if any do."""
    if not (missing := int(rows[y].isna().sum())):
        return ""
    series = zip(group_labels(rows, hues), groups(rows, hues), strict=True)
    empty = {label: len(part) for label, part in series if part[y].isna().all()}
    result = heading(y, own_columns(rows))
    if sum(empty.values()) == missing and len(empty) <= _MOST_NAMED:
        return f"{result} is missing for {'; '.join(empty)}"
    return f"{result} is missing at {missing} of {len(rows)} points"


def as_list(given: Columns | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def plottable(frame: pd.DataFrame, xs: list[str], y: str, hues: list[str]) -> pd.DataFrame:
    require(frame, *xs, y, *hues)
    if frame.empty:
        raise InputError("The selection is empty, so there is nothing to plot.")
    if frame[y].notna().any() and not is_number(frame, y):
        raise InputError(f"'{y}' holds no numbers, so it cannot be y.")
    rows = as_loaded(frame[frame[xs].notna().any(axis="columns")] if xs else frame)
    # Percentiles without histograms are never averaged, so the worst run's stands for them.
    if (bounded := values(rows, f"{y}_interval") == "bounds").any():
        rows = rows.assign(**{y: rows[y].fillna(rows[f"{y}_high"].where(bounded))})
    if not rows[y].notna().any():
        raise InputError(
            f"{y} is missing: it was recorded for none of the {len(rows)} points."
            if len(rows)
            else f"No row has a value of {listed(xs)}."
        )
    # Drop rows that lack this result where they share a place with another row.
    places = pd.Series(keys(rows, [*xs, *hues]), rows.index)
    rows = rows[rows[y].notna().to_numpy() | ~places.duplicated(keep=False).to_numpy()]
    if len(set(keys(rows, [*xs, *hues]))) == len(rows):
        return rows
    for alike in groups(rows, [*xs, *hues]):
        if len(alike) > 1:
            apart = naming.apart(alike)
            # When x is a result, two loads may share an x, as IOPS do once they level off.
            loads = [name for name in apart if declared(rows, name).kind == "load"]
            if apart and apart == loads and xs[0] in results_among(rows.columns):
                continue
            remedy = f"They differ in {listed(apart)}: select one value, or add it to hue or panel."
            raise InputError(
                f"{len(alike)} rows share {listed([*xs, *hues])}, and are never averaged. "
                + (remedy if apart else "No factor tells them apart.")
            )
    return rows


def group_labels(rows: pd.DataFrame, names: list[str], *, bare: bool = False) -> list[str]:
    """A name for each group of rows. With `bare`, a lone factor gives only its value."""
    factors = {*EXPERIMENT, *STANDARD, *own_columns(rows)} if is_declared(rows) else {*rows}
    if names == ["system"] and not is_number(rows, "system"):  # It holds whole names already.
        factors.discard("system")
    shown = (
        naming.with_companions(rows, names) if len({*names} & factors) == len(names) == 1 else names
    )
    labels = []
    for each in groups(rows, names):
        plain = [name for name in shown if name not in factors or (bare and len(shown) == 1)]
        texts = [value_text(name, value) for name, value in naming.common(each, plain).items()]
        named = naming.shared(each, (name for name in shown if name not in plain))
        labels.append(", ".join(filter(None, [named, *texts])))
    if len(labels) > 1:
        labels = [label or "others" for label in labels]
    return naming.distinct(labels)


def _repeats(rows: pd.DataFrame) -> str:
    counts = values(rows, "repeats")
    if not counts.max() > 1:
        return ""
    return "n = " + " to ".join(
        dict.fromkeys(f"{n:g}" for n in counts[counts > 0].agg(["min", "max"]))
    )


def hover_texts(rows: pd.DataFrame, places: Sequence[str], label: str, y: str) -> list[str]:
    user_columns = own_columns(rows)
    amounts = (quantity(y, value, user_columns) if pd.notna(value) else "" for value in rows[y])
    return [
        ", ".join(filter(None, [label, at])) + f": {amount}"
        for at, amount in zip(places, amounts, strict=True)
    ]
