"""`nvmelab init`: a working folder with copies of what a user may want to change."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nvmelab.model import copies
from nvmelab.model.errors import InputError
from nvmelab.model.replacing import write_whole
from nvmelab.model.resources import shipped_root

_COPIED = ("notebooks/*.ipynb", "runners/plans/*.toml", "runners/rigs/*.toml")


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a working folder with the notebooks, plans and example rigs.

    Never overwrites a file that you edited. Renews unedited copies that are out of date.
    """
    root = shipped_root()
    names = [path.relative_to(root) for pattern in _COPIED for path in sorted(root.glob(pattern))]
    needed = {folder / parent for name in names for parent in name.parents}
    for path in sorted(needed):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is not a folder, so nothing was copied.")
    added = renewed = 0
    for name in names:
        shipped, copy = root / name, folder / name
        if _write_if_new(copy, copies.copy_of(shipped)):
            added += 1
        elif not copies.differs(copy, shipped):
            continue
        elif not copies.is_unedited(copy):
            print(f"Kept {copy}, which is used in place of the shipped one.", file=sys.stderr)
        elif not copy.is_symlink():
            write_whole(copy, copies.copy_of(shipped))
            renewed += 1
    print(f"Copied {added} files.", file=sys.stderr)
    if renewed:
        print(f"Renewed {renewed} that were unedited and out of date.", file=sys.stderr)
    print(folder)


def _write_if_new(copy: Path, content: bytes) -> bool:
    copy.parent.mkdir(parents=True, exist_ok=True)
    try:
        with copy.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    except BaseException:
        # Half a file would be kept by every later call, and hide the shipped one.
        copy.unlink(missing_ok=True)
        raise
    return True
