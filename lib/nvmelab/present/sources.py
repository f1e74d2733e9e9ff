"""Opens a notebook's datasets, and says where they came from."""

import copy
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import pandas as pd

from nvmelab.checks.doubts import doubts_of, marked
from nvmelab.datasets.loading import Names, Place, load_dataset, load_sides, templates_in
from nvmelab.model import resources
from nvmelab.model.dataset import Dataset
from nvmelab.model.finding import Finding

_ORIGINS = {
    "measured": "measured by nvmelab",
    "emulated": "measured on emulated hosts. It shows the method and is no measure of hardware",
    "imported": "imported from existing result files",
    "published": "published numbers, not measured here",
}
_checked: dict[tuple[str, ...], dict[str, list[Finding]]] | None = None


def _load(
    dataset: str, baseline: str, names: tuple[str, ...], describe: str
) -> tuple[Dataset, Dataset | None]:
    if not baseline:
        data, base = load_dataset(dataset, names=names, describe=describe), None
    else:
        base, data = load_sides([baseline, dataset], names=names, describe=describe)
    if data.split_tenants:
        data.split_tenants = _once(data.split_tenants)
    return data, base


def _once(split_tenants: Callable[[], Dataset]) -> Callable[[], Dataset]:
    """Several questions ask for the tenants' rows. They are loaded and checked only once."""

    @cache
    def checked() -> Dataset:
        split = split_tenants()
        split.points = checked_points(split)
        return split

    return lambda: copy.deepcopy(checked())


def keep_datasets() -> None:
    """Load and check each dataset once from now on. For a kernel that lives for one report."""
    global _load, _checked
    _load, _checked = lru_cache(maxsize=2)(_load), {}


def open_datasets(
    dataset: Place | Dataset,
    baseline: Place | Dataset | None = None,
    names: Names = (),
    describe: Place | None = "",
) -> tuple[Dataset, Dataset | None]:
    """A dataset and its baseline, if it has one. The caller is free to change them."""
    templates = tuple(templates_in(names))
    new = dataset if isinstance(dataset, Dataset) else _located(str(dataset))
    base = baseline if isinstance(baseline, Dataset) else baseline and _located(str(baseline))
    if isinstance(new, Dataset) or isinstance(base, Dataset):
        *bases, data = load_sides([base, new] if base else [new], names=names, describe=describe)
        return copy.deepcopy((data, bases[0] if bases else None))
    return copy.deepcopy(_load(new, base or "", templates, str(describe or "")))


def checked_points(data: Dataset) -> pd.DataFrame:
    return marked(data.points, doubts(data))


def doubts(data: Dataset) -> dict[str, list[Finding]]:
    """For each doubted point, the findings that doubt it."""
    if _checked is None:
        return doubts_of(data)
    if (key := (str(data.path), *data.points["point"])) not in _checked:
        _checked[key] = doubts_of(data)
    return _checked[key]


def _located(dataset: str) -> str:
    """A notebook runs in notebooks/, and people give paths from the folder above it."""
    if Path(dataset).exists():
        return dataset
    if Path.cwd().name == "notebooks" and Path("..", dataset).exists():
        return str(Path("..", dataset))
    return str((dataset.startswith("data/") and resources.find(dataset)) or dataset)


def provenance(data: Dataset, baseline: Dataset | None = None) -> str:
    """The footer of every table and figure."""
    return _source("Data", data) + (f" {_source('Baseline', baseline)}" if baseline else "")


def _source(role: str, data: Dataset) -> str:
    origin = _ORIGINS.get(data.origin, data.origin)
    if data.origin != "emulated" and "emulated" in set(data.points["origin"]):
        origin = f"partly {_ORIGINS['emulated']}"
    credit = f" Source: {data.credit.rstrip('.')}." if data.credit else ""
    return f"{role}: {data.name}, {origin}.{credit}"
