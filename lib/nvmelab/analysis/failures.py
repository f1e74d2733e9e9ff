"""Tells the runs that failed for good from those that a later attempt made good."""

import pandas as pd


def unmended(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that did not end well, less the attempts at a repeat that another one completed."""
    good = runs["status"] == "ok"
    if good.all():
        return runs.iloc[:0]
    # A campaign keeps a repeat's attempts side by side, as <repeat>-<attempt>.
    repeat = runs["source"].str.replace(r"(?<=\d)-\d+$", "", regex=True)
    retried = runs["origin"].isin(["measured", "emulated"]) & repeat.isin(repeat[good])
    return runs[~good & ~retried]
