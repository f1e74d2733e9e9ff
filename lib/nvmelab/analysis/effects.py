"""What each varied factor does to each result, at light load and at peak."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from nvmelab.analysis.changes import RISK
from nvmelab.analysis.contrasts import Contrast, contrasts
from nvmelab.analysis.load_levels import LIGHT
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.selection import complete, in_loaded_order, known, like, set_apart
from nvmelab.analysis.verdicts import NO_CHANGE
from nvmelab.analysis.weighing import WEIGHED, shown, weigh
from nvmelab.model.columns import Row, results_among
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import say_why_empty
from nvmelab.model.words import as_text

_HEAD = ("factor", "base_value", "new_value", "result", "load", "size")


def effects(frame: pd.DataFrame, results: Sequence[str] | None = None) -> pd.DataFrame:
    """What each varied `factor` does to each `result`, at light load and at peak, largest first.

    A row sets the factor's `new_value` against its `base_value` with all else the same, each side
    at its best. `size` is the ratio or its inverse, whichever is above 1, and 1 where no
    difference was shown. The verdicts hold together at 95%. Points with an error are left out.

    >>> found = effects(nvmelab.load("optane-2018").points, ["lat_mean_us"]).iloc[0]
    >>> found["factor"], found["new_value"], round(float(found["ratio"]), 2)
    ('initiator', 'spdk', 0.44)
    """
    frame = complete(in_loaded_order(set_apart(frame, (*_HEAD, *WEIGHED))))
    results = results or known(frame, *results_among(frame.columns, own_columns(frame)))
    changes = contrasts(frame)
    if not (rows := _weighed(changes, results)):
        say_why_empty(
            f"No two points that differ in one factor both have a value of {' or '.join(results)}. "
            "Where a percentile has only bounds, use `ratio`."
            if changes
            else "No experiment changes one factor while the others stay the same."
        )
    first = ["experiment", *_HEAD, *WEIGHED]
    table = like(frame, rows, *first)
    table = table[list(dict.fromkeys([*first, *table.columns]))]
    return table.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def _weighed(changes: Sequence[Contrast], results: Sequence[str]) -> list[Row]:
    """A row for each contrast, load and result that both sides have."""
    asked = [(each, *case) for each in changes for case in _cases(each, results)]
    # The best and the worst of many values differ by chance too, so they get less of the risk.
    tries = sum(contrast.choices for contrast, *_ in asked)
    risk = RISK * len(asked) / tries if tries else RISK
    weights = weigh(((pair, result) for *_, pair, result in asked), risk=risk)
    rows = []
    for (contrast, load, pair, result), weight in zip(asked, weights, strict=True):
        if (ratio := weight["ratio"]) > 0:
            row = pair.identity([name for name in contrast.held if name != "engine"])
            del row["differs"]
            base, new = (_value([point[name] for name in contrast.names]) for point in pair)
            size = 1.0 if weight["verdict"] == NO_CHANGE else max(ratio, 1 / ratio)
            head = ";".join(contrast.names), base, new, result, load, size
            rows.append(row | shown(weight) | dict(zip(_HEAD, head, strict=True)))
    return rows


def _cases(contrast: Contrast, results: Sequence[str]) -> Iterator[tuple[str, Pair, str]]:
    """Each load, with its pair and a result that both of those have."""
    for load, matched in contrast.pairs().items():
        fewest_jobs = contrast.fewest_jobs() if load == LIGHT else None
        for result in results:
            is_lead = result == contrast.lead.name
            pair = fewest_jobs if fewest_jobs and is_lead else matched
            if all(point[result] > 0 for point in pair):
                yield load, pair, result


def _value(cells: list[Any]) -> Any:
    return cells[0] if len(cells) == 1 else ";".join(str(as_text(cell)) for cell in cells)
