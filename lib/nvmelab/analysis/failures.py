"""Tells the runs that failed for good from those that a later one made good."""

import pandas as pd

from nvmelab.model.dataset import Dataset


def unmended(data: Dataset) -> pd.DataFrame:
    """The runs that did not end well, less those that a campaign has no need to retry."""
    runs, points = data.runs, data.points
    good = runs["status"] == "ok"
    if not data.campaigns:
        return runs[~good]
    # A campaign keeps a repeat's attempts side by side, as <repeat>-<attempt>.
    repeat = runs["source"].str.replace(r"-\d+$", "", regex=True)
    # Under precision_pct any later repeat will do, and a point that has had enough says why.
    stopped = points.loc[points["reason"].notna() & (points["repeats"] > 0), "point"]
    return runs[~good & ~repeat.isin(repeat[good]) & ~runs["point"].isin(stopped)]
