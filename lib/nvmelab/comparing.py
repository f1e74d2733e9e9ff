"""`nvmelab compare` for a notebook or a program: loads two sides, and compares them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from nvmelab.analysis.comparison import matched as engine
from nvmelab.analysis.comparison.sides import narrow_sides
from nvmelab.analysis.conditions import NOT_THE_DEVICE, doubted_by
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import points_in
from nvmelab.analysis.selection import Where
from nvmelab.checks.doubts import with_doubts
from nvmelab.datasets.loading import Names, Place, load_sides
from nvmelab.model.columns import DOUBT_COLUMNS
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError, say_why_empty

Side = Dataset | Place


def comparison(
    base: Side,
    new: Side | None = None,
    *,
    factor: tuple[str, Any, Any] | None = None,
    where: Where = None,
    ignore: str | Sequence[str] = (),
    metrics: str | Sequence[str] = (),
    fail_over_pct: float | None = None,
    names: Names = (),
    describe: Place | None = None,
) -> engine.Comparison:
    """Two datasets point by point, or within one the two values of `factor=(name, base, new)`.

    It has the `rows`, a `summary`, the `gate`, what a verdict still `needs`, the points that are
    `unmatched`, the `differences` of set-up, and a `caveat` where drift could pass for a change.
    `ignore` names factors, or options of fio, that may differ. `names` and `describe` are those of
    `load`.

    >>> result = comparison("intel-23.01", factor=("target", "kernel", "spdk"), metrics="iops")
    >>> len(result.rows), result.gate
    (18, None)
    """
    if (new is None) == (factor is None):
        raise InputError("Give two datasets, or one and a factor with its two values.")
    if isinstance(base, pd.DataFrame) or isinstance(new, pd.DataFrame):
        raise InputError("A comparison needs the runs of whole datasets. For a frame, use `ratio`.")
    given_sides = [base] if new is None else [base, new]
    loaded = load_sides(given_sides, names=names, describe=describe)
    sides = narrow_sides(loaded, where)
    options: dict[str, Any] = {"fail_over_pct": fail_over_pct}
    for name, given in (("ignore", ignore), ("metrics", metrics)):
        options[name] = list(filter(None, [given] if isinstance(given, str) else given))
    checked = [with_doubts(side) for side in loaded]
    cached = [set(each.loc[doubted_by(each, NOT_THE_DEVICE), "point"]) for each in checked]
    options["in_memory"] = cached[0], cached[-1]
    if factor:
        result = engine.compare_values(sides[0], *map(str, factor), **options)
    else:
        result = engine.compare(*sides, **options)
    return replace(result, rows=_with_doubts(result.rows, checked))


def _with_doubts(rows: pd.DataFrame, sides: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Each row with the `doubt` of its two points."""
    checked = [
        {p["point"]: p for p in points_in(side[["point", *DOUBT_COLUMNS]], factors=())}
        for side in sides
    ]
    ids = rows[["base_point", "new_point"]].to_numpy()
    doubts = [Pair(checked[0][base], checked[-1][new]).doubts() for base, new in ids]
    return rows.assign(**pd.DataFrame(doubts, rows.index, list(DOUBT_COLUMNS), str))


def compare(base: Side, new: Side | None = None, **options: Any) -> pd.DataFrame:
    """What `nvmelab compare` gives: a row for each matched point and result.

    The options are those of `comparison`, such as `where` and `ignore`. Each verdict rests on the
    interval from `verdict_low` to `verdict_high`. `doubted_by` names the checks that doubt either
    point.

    >>> rows = compare("intel-23.01", "intel-23.01", where="experiment=latency", metrics="iops")
    >>> set(rows["ratio"])
    {1.0}
    """
    result = comparison(base, new, **options)
    if result.rows.empty:
        say_why_empty(" ".join(result.needs))
    return result.rows
