"""`nvmelab init`: a working folder with copies of what a user may want to change."""

import hashlib
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from nvmelab.model.errors import InputError
from nvmelab.model.resources import shipped_root

_COPIED = ("notebooks/*.ipynb", "runners/plans/*.toml", "runners/rigs/*.toml")
_EARLIER = Path(__file__).with_name("earlier_copies.json")  # Their digests in earlier releases.
_RENEW = "Delete it and run init again for today's."


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a working folder with the notebooks, plans and example rigs.

    Overwrites nothing, and names the copies that are unedited and out of date.
    """
    root = shipped_root()
    names = [path.relative_to(root) for pattern in _COPIED for path in sorted(root.glob(pattern))]
    needed = {folder / parent for name in names for parent in name.parents}
    for path in sorted(needed):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is not a folder, so nothing was copied.")
    kept = [name for name in names if not _copy_if_new(root / name, folder / name)]
    print(f"Copied {len(names) - len(kept)} files.", file=sys.stderr)
    if kept:
        print(f"Kept {len(kept)} that were already there.", file=sys.stderr)
    earlier = json.loads(_EARLIER.read_bytes())
    for name in kept:
        own = digest(folder / name)
        if own != digest(root / name) and own in earlier.get(name.as_posix(), ()):
            print(f"{folder / name} is unedited and out of date. {_RENEW}", file=sys.stderr)
    print(folder)


def digest(path: Path) -> str:
    """Of what a person would edit: running a notebook changes nothing here."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".ipynb":
            text = json.dumps(["".join(cell["source"]) for cell in json.loads(text)["cells"]])
    except (OSError, ValueError, LookupError, TypeError):
        return ""  # It is no longer such a file, so it was edited.
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _copy_if_new(source: Path, copy: Path) -> bool:
    copy.parent.mkdir(parents=True, exist_ok=True)
    try:
        with copy.open("xb") as file:
            file.write(source.read_bytes())
    except FileExistsError:
        return False
    except BaseException:
        # Half a file would be kept by every later call, and hide the shipped one.
        copy.unlink(missing_ok=True)
        raise
    return True
