"""Loads any dataset into the table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from nvmelab.datasets.archives import is_archive, unpacked
from nvmelab.datasets.description import Description
from nvmelab.datasets.imported.loading import describe_loose, load_loose
from nvmelab.datasets.locating import Located, locate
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
    per_tenant: bool = False,
    histograms: bool = True,
) -> Dataset:
    """A campaign, a folder of campaigns, a published report, or any file or folder of results.

    `per_tenant` gives different workloads that ran side by side a row each. Without `histograms`,
    a folder of results loads sooner and leaves that frame empty.
    """
    with _opened(dataset, describe) as (place, given):
        data = _load(dataset, place, names, per_tenant, histograms)
    if given != place.path:
        data.path = given
    if data.has_tenants and not per_tenant:
        about = describe and Path(describe).absolute()
        data.split_tenants = partial(
            load_dataset, given.absolute(), names=names, describe=about, per_tenant=True
        )
    return data


@contextmanager
def _opened(
    dataset: str | os.PathLike[str], describe: str | os.PathLike[str] | None
) -> Iterator[tuple[Located, Path]]:
    """Where the dataset's files are, and the path that stands for it, which may be an archive."""
    place = locate(dataset, describe)
    if place.path.name == CAMPAIGN_FILE:
        place = locate(place.path.parent, describe)
    if not is_archive(place.path):
        yield place, place.path
        return
    with unpacked(place.path) as root:
        try:
            inside = locate(root, describe)
            yield inside._replace(name=inside.description.name.strip() or place.name), place.path
        except InputError as error:
            raise InputError(str(error).replace(str(root), str(place.path))) from None


def _load(
    dataset: str | os.PathLike[str],
    place: Located,
    names: Sequence[str],
    per_tenant: bool,
    histograms: bool,
) -> Dataset:
    path, name, about, _ = place
    is_report = (path / REPORT_FILE).is_file()
    campaigns, others = ([], []) if is_report else _find_campaigns(path)
    if (is_report or campaigns) and (about.files or {*names, *about.names} - {AUTO}):
        raise InputError(f"{dataset} states its own factors, so it takes no templates of names.")
    if is_report:
        return load_published(path)
    if not campaigns:
        return load_loose(path, name, about, names, per_tenant, histograms)
    from nvmelab.datasets.campaign.loading import load_campaigns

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
    with _opened(dataset, describe) as (place, _):
        if (place.path / REPORT_FILE).is_file() or _find_campaigns(place.path)[0]:
            raise InputError(f"{dataset} states its own factors, so there is nothing to infer.")
        return describe_loose(place.path, place.description)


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
