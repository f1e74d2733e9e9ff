"""Loads any dataset into the table."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from nvmelab.datasets.locating import locate
from nvmelab.datasets.published import REPORT_FILE, load_published
from nvmelab.model.campaign import CAMPAIGN_FILE
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError


def load_dataset(
    dataset: str | os.PathLike[str],
    *,
    names: Sequence[str] = (),
    describe: str | os.PathLike[str] | None = None,
) -> Dataset:
    """A campaign, a folder of campaigns, a published report, or any file or folder of results."""
    path, name, about, _ = locate(dataset, describe)
    if path.name == CAMPAIGN_FILE:
        return load_dataset(path.parent, names=names, describe=describe)
    is_report = (path / REPORT_FILE).is_file()
    campaigns = [] if is_report else sorted(_campaigns(path))
    if (is_report or campaigns) and (names or about.names or about.files):
        raise InputError(f"{dataset} states its own factors, so it takes no templates of names.")
    if is_report:
        return load_published(path)
    if campaigns:
        from nvmelab.datasets.campaign import load_campaigns

        return load_campaigns(path, campaigns, name, about)
    from nvmelab.datasets.loose import load_loose

    return load_loose(path, name, about, names)


def _campaigns(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        if CAMPAIGN_FILE in files:
            folders.clear()
            yield Path(folder)
        folders[:] = [name for name in folders if not name.startswith(".")]
