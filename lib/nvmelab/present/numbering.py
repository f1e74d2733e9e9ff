"""Gives tables and figures the numbers that a published report gave them."""

import pandas as pd

from nvmelab.analysis.selection import matching
from nvmelab.model.dataset import Dataset


def view_label(data: Dataset, view: str, rows: pd.DataFrame) -> str:
    """Of the figure or derived table that `view` makes of these rows."""
    for each in data.report.numbering if data.report else ():
        if each.view == view and len(matching(rows, each.where)) == len(rows) > 0:
            return each.label
    return ""


def table_label(data: Dataset, rows: pd.DataFrame) -> str:
    """Of the printed table that these points are, all of it and nothing else."""
    labels = list(rows["label"].unique()) if "label" in rows and data.report else []
    if len(labels) != 1 or len(rows) != (data.points["label"] == labels[0]).sum():
        return ""
    # If the report gives this number to a derived table, that table keeps it.
    taken = data.report and any(each.label == labels[0] for each in data.report.numbering)
    return "" if taken else str(labels[0])
