"""Measure NVMe and NVMe over Fabrics, and analyse the results."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence
    from os import PathLike

    from nvmelab.model.dataset import Dataset

__version__ = "0.1.0"


def load(
    dataset: str | PathLike[str],
    *,
    names: str | Sequence[str] = (),
    describe: str | PathLike[str] | None = None,
) -> Dataset:
    """Load a campaign, a published report by name, or any file or folder of results.

    `names` holds templates that take factors from paths, and `describe` is a `dataset.toml`
    kept outside the folder.
    """
    from nvmelab.datasets.loading import load_dataset

    return load_dataset(
        dataset, names=[names] if isinstance(names, str) else names, describe=describe
    )
