"""The points that a command works on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nvmelab.cli.output import print_findings, print_note

if TYPE_CHECKING:
    import pandas as pd


def doubted_points(
    dataset: str, names: Sequence[str] | None, describe: Path | None, where: Sequence[str] | None
) -> pd.DataFrame:
    """As a report reads them, each with its doubt. Where they came from goes to standard error."""
    from nvmelab.analysis.selection import selected
    from nvmelab.datasets.loading import load_dataset
    from nvmelab.present import sources

    data = load_dataset(dataset, names=names, describe=describe)
    print_findings(data.findings)
    points = selected(sources.checked_points(data), where or ())
    for note in (sources.provenance(data), *data.caveats):
        print_note(note)
    return points
