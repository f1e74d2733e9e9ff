"""Writes a file that the user named. It replaces only what nvmelab wrote and nobody has changed."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from nvmelab.model.errors import InputError
from nvmelab.model.seals import add_seal, has_intact_seal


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
        with partial.open("rb") as file:
            os.fsync(file.fileno())  # Some filesystems tell of a full disk only now.
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
