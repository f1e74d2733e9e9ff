"""Loads and narrows the sides of a comparison."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nvmelab.analysis.places import as_planned
from nvmelab.datasets.campaign import load_campaigns
from nvmelab.datasets.loading import load_dataset
from nvmelab.datasets.locating import locate
from nvmelab.datasets.published import REPORT_FILE
from nvmelab.datasets.table import as_text
from nvmelab.model.campaign import CAMPAIGN_FILE
from nvmelab.model.columns import factors_among
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError, suggestion


def load_side(side: str, names: Sequence[str] = (), describe: Path | None = None) -> Dataset:
    """A dataset, or several campaigns between commas, whose repeats are pooled."""
    if "," not in side or os.path.exists(side):
        # The templates are for whichever side is loose files; the other states its own factors.
        path = locate(side).path
        stated = (path / REPORT_FILE).is_file() or any(path.rglob(CAMPAIGN_FILE))
        return load_dataset(side) if stated else load_dataset(side, names=names, describe=describe)
    members = [locate(member.strip()) for member in side.split(",") if member.strip()]
    folders = [member.path.resolve() for member in members]
    for folder in folders:
        if not (folder / CAMPAIGN_FILE).is_file():
            raise InputError(f"{folder}: not a campaign, and only campaigns can be listed.")
        if folders.count(folder) > 1:
            raise InputError(f"{folder}: listed twice, which would count its runs twice.")
    if not members:
        raise InputError(f"'{side}' lists no campaign.")
    name = " + ".join(member.name for member in members)
    return load_campaigns(Path(os.path.commonpath(folders)), folders, name, members[0].description)


def factor_named(name: str, *sides: Dataset) -> str:
    """The factor's own spelling."""
    factors = {
        "experiment",
        *(each for side in sides for each in factors_among(side.points.columns)),
    }
    if spelt := {factor.lower(): factor for factor in factors}.get(name.strip().lower()):
        return spelt
    raise InputError(f"'{name}' is not a factor. {suggestion(name, factors)}")


def narrowed(
    data: Dataset, factor: str, values: Sequence[str], *, keep_unknown: bool = True
) -> Dataset:
    """The points that have one of the values."""
    column = as_planned(data.points).reindex(columns=[factor])[factor]
    texts = [as_text(value) for value in column]
    wanted = {_plain(value) for value in values}
    kept = [keep_unknown if text is None else _plain(text) in wanted for text in texts]
    if not any(kept):
        present = ", ".join(dict.fromkeys(filter(None, texts))) or "none"
        asked = " or ".join(values)
        raise InputError(f"{data.name} has no point with {factor} {asked}. Its values: {present}.")
    points = data.points[kept]
    dropped = data.runs.loc[~data.runs["point"].isin(points["point"]), "source"]
    findings = data.findings[~data.findings["where"].isin(dropped)]
    return replace(data, points=points, findings=findings)


def where(sides: Sequence[Dataset], conditions: Sequence[str]) -> list[Dataset]:
    """The sides, narrowed by conditions such as "engine=libaio,spdk_bdev"."""
    for condition in conditions:
        name, _, values = condition.partition("=")
        if not values.strip():
            raise InputError(f"'{condition}' is not of the form FACTOR=VALUE.")
        factor = factor_named(name, *sides)
        sides = [narrowed(side, factor, values.split(",")) for side in sides]
    return list(sides)


def _plain(value: str) -> str | float:
    with suppress(ValueError):
        return float(value)
    return value.strip().lower()
