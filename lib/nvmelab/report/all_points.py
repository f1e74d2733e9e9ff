"""The table of all points, in few enough columns to read."""

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.selection import main_results
from nvmelab.model.factors import EXPERIMENT, declared, factors_of, groups, varying
from nvmelab.present import tables
from nvmelab.present.items import Grid

_MOST_FACTORS = 7  # With more, they are named in words, in a column for each kind.
_ALWAYS_NAMED = ("transport", "target", "initiator")


def all_points(points: pd.DataFrame) -> tuple[Grid, bytes]:
    """What tells the points apart and their main results, and a CSV file that starts with those."""
    experiment, factors = varying(points, EXPERIMENT), varying(points, factors_of(points))
    unnamed = not experiment + factors or points.duplicated(experiment + factors).any()
    first = [*experiment, "point"] if unnamed else experiment
    results = main_results(points)
    named = _in_words(points, factors) if len(factors) > _MOST_FACTORS else points[factors]
    # An interval is shown only where it stands in for a value.
    bounded = [name for name in results if points[name].isna().all()]
    ends = [f"{name}_{part}" for name in bounded for part in ("low", "high", "interval")]
    shown = points[list(dict.fromkeys([*first, *results, *ends, "point", "doubted_by"]))].join(
        named
    )
    leading = [*first, *factors, *results, "doubt"]
    return (
        tables.to_grid(shown, [*first, *named.columns, *results]),
        tables.as_csv(points[[*leading, *points.columns.drop(leading)]]),
    )


def _in_words(points: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """Each point's system, workload and load, without factors that follow from the others."""
    parts = []
    for rows in groups(points, EXPERIMENT):
        telling = {*naming.apart(rows), *_ALWAYS_NAMED, "queue_depth"}
        kinds: dict[str, list[str]] = {"System": [], "Workload": [], "Load": []}
        for name in factors:
            if (kind := declared(points, name).kind) == "workload" or name in telling:
                kinds[kind.capitalize()].append(name)
        labels = {kind: naming.labels(rows, names) for kind, names in kinds.items()}
        parts.append(pd.DataFrame(labels, rows.index))
    named = pd.concat(parts)
    return named.mask(named == "").dropna(axis="columns", how="all")
