"""Loads any dataset into the table."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nvmelab.datasets.campaign import load_campaigns
from nvmelab.datasets.description import Description
from nvmelab.datasets.locating import locate
from nvmelab.datasets.loose import describe_loose, load_loose
from nvmelab.datasets.published import REPORT_FILE, load_published
from nvmelab.datasets.templates import AUTO
from nvmelab.model.campaign import CAMPAIGN_FILE
from nvmelab.model.dataset import Dataset, findings_frame
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding

_NOT_RESULTS = (".md", ".toml")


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
    campaigns, others = ([], []) if is_report else _find_campaigns(path)
    if (is_report or campaigns) and (about.files or {*names, *about.names} - {AUTO}):
        raise InputError(f"{dataset} states its own factors, so it takes no templates of names.")
    if is_report:
        return load_published(path)
    if not campaigns:
        return load_loose(path, name, about, names)
    data = load_campaigns(path, campaigns, name, about)
    if others:
        left_out = Finding(
            severity="note",
            check="foreign-file",
            where=os.path.relpath(others[0], path),
            message=f"Left out with all else that is in no campaign ({len(others)} files).",
            advice="Load other results as a dataset of their own.",
        )
        data.findings = pd.concat([data.findings, findings_frame([left_out])], ignore_index=True)
    return data


def describe_dataset(
    dataset: str | os.PathLike[str], describe: str | os.PathLike[str] | None = None
) -> tuple[Description, str]:
    """The description that `names="auto"` stands for, and a sentence on what was inferred."""
    path, _, about, _ = locate(dataset, describe)
    if (path / REPORT_FILE).is_file() or path.name == CAMPAIGN_FILE or _find_campaigns(path)[0]:
        raise InputError(f"{dataset} states its own factors, so there is nothing to infer.")
    return describe_loose(path, about)


def _find_campaigns(root: Path) -> tuple[list[Path], list[str]]:
    """The campaigns at or below `root`, and the files beside them that might hold results."""
    campaigns = []
    others: list[str] = []
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if CAMPAIGN_FILE in files:
            folders.clear()
            campaigns.append(Path(folder))
        else:
            names = (name for name in files if name[0] != "." and not name.endswith(_NOT_RESULTS))
            others += (f"{folder}/{name}" for name in names)
    return campaigns, sorted(others)
