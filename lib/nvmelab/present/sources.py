"""Opens a notebook's datasets, and says where they came from."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path

import pandas as pd

from nvmelab.analysis.compare_sides import states_its_factors
from nvmelab.checks.doubts import with_doubts
from nvmelab.datasets.loading import load_dataset
from nvmelab.datasets.templates import AUTO
from nvmelab.model import resources
from nvmelab.model.dataset import Dataset

Place = str | PathLike[str]
Names = str | Sequence[str]

_ORIGINS = {
    "measured": "measured by nvmelab",
    "emulated": "measured on emulated hosts. It shows the method and is no measure of hardware",
    "imported": "imported from existing result files",
    "published": "published numbers, not measured here",
}
_checked: dict[tuple[str, ...], pd.DataFrame] | None = None


def _load(dataset: str, names: tuple[str, ...], describe: str) -> Dataset:
    return load_dataset(dataset, names=names or [AUTO], describe=describe or None)


def keep_datasets() -> None:
    """Load and check each dataset once from now on. For a kernel that lives for one report."""
    global _load, _checked
    _load, _checked = lru_cache(maxsize=2)(_load), {}


def open_dataset(
    dataset: Place | Dataset, names: Names = (), describe: Place | None = ""
) -> Dataset:
    """A dataset that the caller is free to change. Without templates, factors are inferred."""
    if isinstance(dataset, Dataset):
        return copy.deepcopy(dataset)
    templates = tuple(filter(None, [names] if isinstance(names, str) else names))
    return copy.deepcopy(_load(_located(str(dataset)), templates, str(describe or "")))


def open_baseline(
    dataset: Place | Dataset, names: Names = (), describe: Place | None = ""
) -> Dataset:
    """Templates and a description are for loose files. Other baselines state their own factors."""
    if isinstance(dataset, Dataset) or states_its_factors(_located(str(dataset))):
        return open_dataset(dataset)
    return open_dataset(dataset, names, describe)


def checked_points(data: Dataset) -> pd.DataFrame:
    if _checked is None:
        return with_doubts(data)
    if (key := (str(data.path), *data.points["point"])) not in _checked:
        _checked[key] = with_doubts(data)
    return _checked[key].copy()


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
