"""Writes where the user has files too, and replaces only what we wrote and nobody has changed.

Anything else is refused where the user gave the file's name, and is moved aside where the user gave
only its folder. Either way a file is replaced in one step, so a failure leaves no part of one.
"""

import errno
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nvmelab.model.errors import InputError
from nvmelab.model.seals import add_seal, has_intact_seal

_CHECKSUM_ATTRIBUTE = "user.nvmelab.sha256"


class NotOursError(InputError):
    """Writing would destroy something that nvmelab cannot make again."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write to. When the block ends well, it is sealed and becomes `path` in one step.

    The name must end in a format that `seals` knows. What is in the way is refused before the block
    begins, and again at its end.
    """
    _refuse_unless_ours(path)
    with _staged(path) as partial:
        with partial.open("wb") as file:
            yield file
        add_seal(partial, path.name)
        _refuse_unless_ours(path)


def replace_file(path: Path, content: bytes) -> None:
    """As `replacing`. A file that already has this very content is no loss, whoever wrote it."""
    with _staged(path) as partial:
        partial.write_bytes(content)
        add_seal(partial, path.name)
        if not _holds(path, content):
            _refuse_unless_ours(path)


def replace_keeping_edits(path: Path, content: bytes) -> Path | None:
    """Write a file of any format. Returns where an earlier one that was not ours has been moved.

    A CSV file has no room for a seal, so the checksum is an extended attribute. On a filesystem
    without those, every earlier file that differs is kept.
    """
    moved = None
    if os.path.lexists(path) and not (_holds(path, content) or _has_its_checksum(path)):
        moved = move_aside(path)
    with _staged(path) as partial:
        partial.write_bytes(content)
        with suppress(OSError, AttributeError):  # Only Linux has the function.
            os.setxattr(partial, _CHECKSUM_ATTRIBUTE, _checksum(content))
    return moved


def write_whole(path: Path, content: bytes) -> None:
    """In one step, over whatever is there. For a file that the user asked to have rewritten."""
    with _staged(path) as partial:
        partial.write_bytes(content)


def move_aside(path: Path) -> Path:
    return path.rename(free_place_aside(path))


def free_place_aside(path: Path) -> Path:
    """The same name in the first of edited-1/, edited-2/ and so on that lacks it."""
    folders = (path.with_name(f"edited-{number}") for number in itertools.count(1))
    folder = next(each for each in folders if _has_room(each, path.name))
    folder.mkdir(exist_ok=True)
    return folder / path.name


def moved_note(path: Path, moved: Path) -> str:
    return f"{path} may hold changes that nvmelab did not make, so it is kept as {moved}."


def _has_room(folder: Path, name: str) -> bool:
    if folder.is_dir() and not folder.is_symlink():
        return not os.path.lexists(folder / name)
    return not os.path.lexists(folder)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _has_its_checksum(path: Path) -> bool:
    try:
        return os.getxattr(path, _CHECKSUM_ATTRIBUTE) == _checksum(path.read_bytes())
    except (OSError, AttributeError):
        return False


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _refuse_unless_ours(path: Path) -> None:
    """An empty file, such as `mktemp` makes, has nothing to lose."""
    if not path.exists():
        return
    if not path.is_file():
        raise NotOursError(f"{path} exists and is not a plain file. Give another name.")
    if path.stat().st_size and not has_intact_seal(path):
        raise NotOursError(
            f"{path} exists, and nvmelab did not make it or it has been changed since. "
            "It is left as it is: delete it, or give another name."
        )


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`. What the block writes there then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    target = Path(os.path.realpath(path))  # A link stays a link.
    partial = target.with_name(f".nvmelab-{os.urandom(8).hex()}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        partial.touch(exist_ok=False)
        if target.is_file():
            shutil.copymode(target, partial)
        yield partial
        if target.exists():  # The earlier file goes only once the new one is on the disk.
            with partial.open("rb") as file:
                os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
