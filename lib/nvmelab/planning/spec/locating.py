"""Finds a plan or a rig by its shipped name or its path."""

from pathlib import Path
from typing import Literal

from nvmelab.model import resources
from nvmelab.model.errors import InputError, suggestion


def locate(kind: Literal["plan", "rig"], name: str, beside: Path = Path()) -> Path:
    folder = f"runners/{kind}s"
    is_bare_name = "/" not in name and not name.endswith(".toml")
    standard_folders = [(root / folder).resolve() for root in (Path(), resources.shipped_root())]
    # Only `find` knows whether a plan in one of these includes the shipped plan or its copy.
    in_standard_folder = is_bare_name and beside.resolve() in standard_folders
    if in_standard_folder and (path := resources.find(f"{folder}/{name}.toml")):
        return path
    for path in (beside / name, beside / f"{name}.toml"):
        if path.is_file():
            if beside == Path() and is_bare_name:
                resources.refuse_from_campaign(path)
            return path
    if "/" not in name and (shipped := resources.find(f"{folder}/{name}.toml")):
        return shipped
    names = [path.stem for path in resources.find_all(folder, "*.toml")]
    raise InputError(
        f"There is no {kind} '{name}', as a file or by name. {suggestion(name, names)}"
    )
