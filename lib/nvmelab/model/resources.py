"""Finds the runners, notebooks and published data.

A file in the working folder comes before the shipped one, unless it is an unedited copy.
"""

from pathlib import Path

from nvmelab.model import copies
from nvmelab.model.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped_root() -> Path:
    """The folder of what came with nvmelab: inside the wheel, or the checkout."""
    packaged = _PACKAGE / "shipped"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1]


def find(relative: str) -> Path | None:
    """The file or folder at a path such as `runners/plans/quick.toml`."""
    local, shipped = Path.cwd() / relative, shipped_root() / relative
    if not local.exists():
        return shipped if shipped.exists() else None
    if shipped.exists() and copies.is_unedited(local):
        return shipped
    if not relative.startswith("data/"):
        refuse_from_campaign(local)
    return local


def find_all(folder: str, pattern: str, *, shipped_only: bool = False) -> list[Path]:
    """Everything in `folder` that matches, by name. Unedited copies are passed over."""
    by_name = {path.name: path for path in (shipped_root() / folder).glob(pattern)}
    if not shipped_only:
        in_working_folder = (Path.cwd() / folder).glob(pattern)
        by_name |= {path.name: path for path in in_working_folder if not copies.is_unedited(path)}
    return [by_name[name] for name in sorted(by_name)]


def campaign_around(path: Path) -> Path | None:
    """The folder of the campaign that this is, or lies in. A stray campaign.json makes none."""
    from nvmelab.model.campaign import CAMPAIGN_FILE

    path = path.absolute()
    for folder in (path, *path.parents):
        if (folder / CAMPAIGN_FILE).is_file() and (folder / "runs").is_dir():
            return folder
    return None


def refuse_from_campaign(path: Path) -> None:
    """For a runner, plan or rig that nobody named by its path. Each can run commands as root."""
    if campaign := campaign_around(path):
        raise InputError(
            f"{path} came with the campaign in {campaign}, and a dataset never supplies code. "
            "Give the command in another folder."
        )
