"""Opens a notebook's datasets, and says where they came from."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path

import nvmelab
from nvmelab.model import resources
from nvmelab.model.dataset import Dataset

_ORIGINS = {
    "measured": "measured by nvmelab",
    "emulated": "measured on emulated hosts. It shows the method and is no measure of hardware",
    "imported": "imported from existing result files",
    "published": "published numbers, not measured here",
}


def _load(dataset: str, names: tuple[str, ...], describe: str) -> Dataset:
    return nvmelab.load(dataset, names=names, describe=describe or None)


def keep_datasets() -> None:
    """Load each dataset once from now on. For a kernel that lives no longer than one report."""
    global _load
    _load = lru_cache(maxsize=2)(_load)


def open_dataset(
    dataset: str | PathLike[str],
    names: str | Sequence[str] = (),
    describe: str | PathLike[str] | None = "",
) -> Dataset:
    """A dataset that the caller is free to change."""
    templates = tuple(filter(None, [names] if isinstance(names, str) else names))
    return copy.deepcopy(_load(_located(str(dataset)), templates, str(describe or "")))


def _located(dataset: str) -> str:
    """A notebook runs in notebooks/, where `data/...` still means the working folder's."""
    if Path(dataset).exists() or not dataset.startswith("data/"):
        return dataset
    beside = Path("..", dataset)
    return str(beside if beside.exists() else resources.find(dataset) or dataset)


def provenance(data: Dataset, baseline: Dataset | None = None) -> str:
    """The footer of every table and figure."""
    return _source("Data", data) + (f" {_source('Baseline', baseline)}" if baseline else "")


def _source(role: str, data: Dataset) -> str:
    origin = _ORIGINS.get(data.origin, data.origin)
    if data.origin != "emulated" and "emulated" in set(data.points["origin"]):
        origin = f"partly {_ORIGINS['emulated']}"
    credit = f" Source: {data.credit.rstrip('.')}." if data.credit else ""
    return f"{role}: {data.name}, {origin}.{credit}"
