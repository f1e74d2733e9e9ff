"""Gives tables and figures the numbers that a published report gave them."""

import pandas as pd

from nvmelab.datasets.published import report_of
from nvmelab.model.dataset import Dataset

from ..analysis import grouping


class Numbering:
    """Every label is empty for a dataset that numbers nothing."""

    def __init__(self, data: Dataset) -> None:
        report = report_of(data)
        self._numbered = report.numbering if report else ()
        self._sizes = data.points["label"].value_counts()

    def view(self, view: str, rows: pd.DataFrame) -> str:
        """The label of the figure or derived table that `view` makes of these rows."""
        for each in self._numbered:
            if each.view == view and len(grouping.select(rows, each.where)) == len(rows) > 0:
                return each.label
        return ""

    def table(self, rows: pd.DataFrame) -> str:
        """The label of the printed table that these points are, all of it and nothing else."""
        labels = rows["label"].unique()
        if len(labels) != 1 or len(rows) != self._sizes.get(labels[0]):
            return ""
        # A table that adds derived columns to these rows has the better right to the number.
        return "" if any(each.label == labels[0] for each in self._numbered) else str(labels[0])
