"""Leaves out the points that a published report gives cause to doubt. They make no headline."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from nvmelab.datasets.published import report_of
from nvmelab.model.dataset import Dataset

from ..analysis import grouping
from ..analysis.sweeps import Sweep


def sound_rows(data: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that rest on no doubted point."""
    report = report_of(data)
    for where in report.doubted if report else ():
        doubted = list(grouping.select(data.points, where)["point"])
        rows = rows[~rows.filter(["point", "base_point"]).isin(doubted).any(axis="columns")]
    return rows


def warning(data: Dataset, rows: pd.DataFrame) -> str:
    """For the caption of rows that are shown all the same."""
    count = len(rows) - len(sound_rows(data, rows))
    return f"Rows in doubt: {count} of {len(rows)}. The caveats say which and why." if count else ""


def sound_sweeps(data: Dataset, sweeps: Iterable[Sweep]) -> list[Sweep]:
    kept = (replace(sweep, rows=sound_rows(data, sweep.rows)) for sweep in sweeps)
    return [sweep for sweep in kept if len(sweep.rows)]
