"""Prints points in Bencher Metric Format: a benchmark for each point, with its measures."""

import hashlib
import json
import math
from collections.abc import Sequence

import pandas as pd

from nvmelab.analysis.conditions import is_probe
from nvmelab.cli.output import print_note
from nvmelab.model.columns import DATE, FACTORS, OCCASIONAL, results_among
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import as_planned, declared, factors_of, groups, keys, varying
from nvmelab.model.names import Among, Factors, name

# Bencher's own measures are in operations a second and in nanoseconds.
_BUILT_IN = {"iops": ("throughput", 1), "lat_mean_us": ("latency", 1000)}
_BESIDE_THE_WATCHED = ("lat_mean_us", "flush_mean_us", "flush_p99_us")
_PARTS = {"value": "", "lower_value": "_low", "upper_value": "_high"}
_MOST_BYTES_OF_A_BENCHMARK, _MOST_BYTES_OF_A_MEASURE = 1024, 64


def print_bencher(points: pd.DataFrame, chosen: pd.DataFrame, columns: Sequence[str]) -> None:
    """The `chosen` of the `points`. They are named among all, so that a choice changes no name."""
    names, measures = _names(points), _measures(chosen, columns)
    benchmarks = {}
    # Each search for a limit tries loads of its own, and only its answer recurs.
    for label, point in chosen[~is_probe(chosen)].iterrows():
        if not (metrics := _metrics(point.to_dict(), measures)):
            continue
        if names[label] in benchmarks:
            raise InputError(
                f"Two points would be the benchmark '{names[label]}'. Bencher takes one night at "
                "a time: give one campaign, or choose with --where."
            )
        benchmarks[names[label]] = metrics
    if not benchmarks:
        raise InputError("No point has a value to give Bencher. Name a result with --columns.")
    print(json.dumps(benchmarks, indent=1, ensure_ascii=False))


def _names(points: pd.DataFrame) -> dict[object, str]:
    """By all that a point is, since what tells it from the others changes with the others."""
    points = as_planned(points)
    # A share of the peak is another rate each night.
    points["offered_iops"] = points["offered_iops"].where(points["offered_pct"].isna())
    factors, names = factors_of(points), {}
    night = [each for each in factors if each == DATE.name]
    labels = sorted(set(factors) - {*FACTORS, *night})
    for experiment in groups(points, ["experiment", *night]):
        # A label that all points of a night share, such as the commit, only describes that night.
        kept = {*varying(experiment, labels), *OCCASIONAL}
        telling = [each for each in FACTORS if each not in night]
        telling += [each for each in labels if each in kept]
        rows = keys(experiment, ["experiment", *telling])
        for label, (heading, *cells) in zip(experiment.index, rows, strict=True):
            query = name(dict(zip(telling, cells, strict=True)), Among(telling), style="query")
            names[label] = _shortened(": ".join(filter(None, [heading, query])))
    return names


def _shortened(text: str) -> str:
    whole = text.encode(errors="replace")
    if len(whole) <= _MOST_BYTES_OF_A_BENCHMARK:
        return text
    digest = f" {hashlib.sha256(whole).hexdigest()[:16]}"
    return whole[: _MOST_BYTES_OF_A_BENCHMARK - len(digest)].decode(errors="ignore") + digest


def _measures(points: pd.DataFrame, columns: Sequence[str]) -> dict[str, tuple[str, int]]:
    """For each column that gives one, the measure's name and what its values are multiplied by."""
    if not columns:
        results = results_among(points.columns, own_columns(points))
        columns = [n for n in results if declared(points, n).watched or n in _BESIDE_THE_WATCHED]
    measures, factors = {}, {*FACTORS, *factors_of(points)}
    for column in columns:
        if column in factors or not pd.api.types.is_numeric_dtype(points[column]):
            print_note(f"{column} is not a measured number, so it is no measure for Bencher.")
            continue
        measure, scale = _BUILT_IN.get(column, (column, 1))
        if measure.lower() in dict(_BUILT_IN.values()) and column not in _BUILT_IN:
            measure = f"own_{measure}"  # Bencher would give it the unit of its own.
        if len(measure.encode()) > _MOST_BYTES_OF_A_MEASURE:
            raise InputError(
                f"'{column}' is over {_MOST_BYTES_OF_A_MEASURE} bytes, too long a name for Bencher."
            )
        measures[column] = measure, scale
    return measures


def _metrics(point: Factors, measures: dict[str, tuple[str, int]]) -> dict[str, dict[str, float]]:
    if point["limit_verdict"] == "none":  # No load keeps the limit, which must raise an alert.
        point = {**point, "iops_at_limit": 0.0}
    metrics = {}
    for column, (measure, scale) in measures.items():
        cells = {key: point.get(f"{column}{part}") for key, part in _PARTS.items()}
        known = {key: cell for key, cell in cells.items() if pd.notna(cell) and math.isfinite(cell)}
        if "value" in known:
            metrics[measure] = {key: cell * scale for key, cell in known.items()}
    return metrics
