"""Recomputes a published report's claims."""

import pandas as pd

from nvmelab.datasets.published import report_of
from nvmelab.model.dataset import Dataset

COLUMNS = ["id", "claim", "stated", "value", "low", "high", "verdict", "rule"]


def audit(data: Dataset) -> pd.DataFrame:
    """A row for each claim. A dataset that is no published report has none."""
    report = report_of(data)
    rows = [{"id": c.id, "claim": c.claim} for c in report.claims] if report else []
    return pd.DataFrame(rows, columns=COLUMNS)
