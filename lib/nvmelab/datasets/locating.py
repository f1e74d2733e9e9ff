"""From what a user typed to a dataset's place, name and description. Does not import pandas."""

import os
from pathlib import Path
from typing import NamedTuple

from nvmelab.datasets.archives import archive_name
from nvmelab.datasets.description import DESCRIPTION_FILE, Description, read_description
from nvmelab.model import resources
from nvmelab.model.errors import InputError, suggestion

_SHELVES = ("data/published", "data")


class Located(NamedTuple):
    path: Path
    name: str
    description: Description
    described_by: Path | None


def locate(
    dataset: str | os.PathLike[str], describe: str | os.PathLike[str] | None = None
) -> Located:
    """A path, or else the name of a folder under data/published/ or data/."""
    path = Path(dataset).expanduser()
    if not os.fspath(dataset) or not path.exists():
        path = _by_name(os.fspath(dataset))
    path = Path(os.path.abspath(path))
    inside = path / DESCRIPTION_FILE
    file = Path(describe) if describe else inside if inside.is_file() else None
    about = read_description(file) if file else Description()
    return Located(path, about.name.strip() or _default_name(path), about, file)


def _by_name(name: str) -> Path:
    known = {
        path.name.lower(): path
        for shelf in reversed(_SHELVES)
        for path in resources.find_all(shelf, "*")
        if path.is_dir() and path.name != "published"
    }
    if name.lower() in known:
        return known[name.lower()]
    hint = f" {suggestion(name, known)}" if known and os.sep not in name else ""
    raise InputError(f"{name}: no such file, folder or dataset.{hint}")


def _default_name(path: Path) -> str:
    name = path.name if path.is_dir() else archive_name(path)
    if name == path.name and not path.is_dir():
        name = Path(name.removesuffix(".gz")).stem
    return os.fsencode(name).decode(errors="replace").lstrip(".") or "results"
