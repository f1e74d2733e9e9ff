"""Loads and narrows the sides of a comparison."""

import os
from collections.abc import Sequence
from pathlib import Path

from nvmelab.analysis import selection
from nvmelab.datasets.campaign.loading import load_campaigns
from nvmelab.datasets.loading import load_dataset
from nvmelab.datasets.locating import locate
from nvmelab.datasets.published import REPORT_FILE
from nvmelab.model import factors
from nvmelab.model.campaign import CAMPAIGN_FILE
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError


def states_its_factors(side: str) -> bool:
    """Campaigns and published reports do. Loose files need templates."""
    path = locate(side).path
    return (path / REPORT_FILE).is_file() or any(path.rglob(CAMPAIGN_FILE))


def load_side(side: str, names: Sequence[str] = (), describe: Path | None = None) -> Dataset:
    """A dataset, or several campaigns between commas, whose repeats are pooled."""
    if "," not in side or os.path.exists(side):
        # The templates are for whichever side is loose files; the other states its own factors.
        stated = states_its_factors(side)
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
    return selection.factor_named(name, *(side.points for side in sides))


def narrowed(
    data: Dataset, factor: str, values: Sequence[str], *, keep_unknown: bool = True
) -> Dataset:
    """The points that have one of the values."""
    cells = factors.values(data.points, factor)
    kept = selection.having(data.points, factor, values) | (cells.isna() & keep_unknown)
    if not kept.any():
        raise InputError(f"{data.name}: {selection.no_such_value(data.points, factor, values)}")
    return selection.narrowed(data, data.points[kept])


def where(sides: Sequence[Dataset], conditions: selection.Where) -> list[Dataset]:
    """The sides, narrowed by conditions such as "engine=libaio,spdk_bdev".

    A side that does not know the factor keeps its points, since they may still match.
    """
    for condition in selection.conditions_in(conditions):
        if isinstance(condition, str):
            sides = [selection.narrowed(s, selection.select(s.points, condition)) for s in sides]
        else:
            factor = factor_named(condition[0], *sides)
            sides = [narrowed(side, factor, condition[1]) for side in sides]
    return list(sides)
