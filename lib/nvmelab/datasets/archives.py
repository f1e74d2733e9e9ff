"""Unpacks a zip or tar archive into a temporary folder, within limits."""

import lzma
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from nvmelab.formats import files
from nvmelab.model.errors import InputError

MAX_MEMBERS = 200_000
# An archive may unpack to a hundred times its size, within these bounds.
MAX_RATIO, LEAST_LIMIT_BYTES, MAX_BYTES = 100, 1 << 30, 16 << 30

_ENDING = re.compile(r"\.(?:zip|tar|tgz|tbz2?|txz|tar\.(?:gz|bz2|xz))$", re.IGNORECASE)
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, KeyError, RuntimeError, ValueError),
)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None for a folder, a link or a device.


def archive_name(path: Path) -> str:
    return _ENDING.sub("", path.name)


def is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    start = files.read_start(str(path), 262)
    if start.startswith(b"PK"):
        try:
            with zipfile.ZipFile(path) as archive:
                return not {"xl/workbook.xml", "mimetype"}.intersection(archive.namelist())
        except _DAMAGE:
            return path.suffix != ".xlsx"
    return start[257:] == b"ustar" or bool(_ENDING.search(path.name))


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """The archive as a folder, or the one folder that it holds. Only regular files are written."""
    with tempfile.TemporaryDirectory(prefix="nvmelab-") as temporary:
        root = Path(temporary, archive_name(archive).lstrip(".") or "results")
        root.mkdir()
        try:
            _unpack(archive, root)
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{archive}: it cannot be unpacked ({cause}).") from None
        inside = [path for path in root.iterdir() if not path.name.startswith(".")]
        yield inside[0] if len(inside) == 1 and inside[0].is_dir() else root


def _unpack(archive: Path, root: Path) -> None:
    limit = min(MAX_BYTES, max(LEAST_LIMIT_BYTES, MAX_RATIO * archive.stat().st_size))
    total = 0
    for count, member in enumerate(_members(archive), start=1):
        if count > MAX_MEMBERS:
            raise InputError(f"{archive}: it holds more than the limit of {MAX_MEMBERS:,} files.")
        if (total := total + member.size) > limit:
            raise InputError(f"{archive}: it unpacks to more than the limit of {limit >> 20} MiB.")
        parts = PurePosixPath(member.name.replace("\\", "/").lstrip("/")).parts
        if ".." in parts:
            raise InputError(f"{archive}: '{member.name}' would lie outside the archive.")
        if not member.open or not parts or "__MACOSX" in parts:
            continue
        path = root.joinpath(*parts)
        os.makedirs(path.parent, exist_ok=True)
        with path.open("wb") as file:
            # A campaign's sar.json is read in pieces, and so may be of any size.
            if member.size > files.MAX_FILE_BYTES and path.name != "sar.json":
                file.truncate(member.size)  # It takes no room, and is refused by name like any.
            elif source := member.open():
                shutil.copyfileobj(source, file)


def _members(archive: Path) -> Iterator[_Member]:
    if files.read_start(str(archive), 2) == b"PK":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                is_link = entry.external_attr >> 28 == 0xA
                opener = None if entry.is_dir() or is_link else partial(zipped.open, entry)
                yield _Member(entry.filename, entry.file_size, opener)
        return
    sizes: dict[str, int] = {}
    with tarfile.open(archive) as tar:
        for info in tar:
            # A hard link stands for an earlier file with the same content.
            if info.isfile() or (info.islnk() and info.linkname in sizes):
                sizes[info.name] = info.size if info.isfile() else sizes[info.linkname]
                yield _Member(info.name, sizes[info.name], partial(tar.extractfile, info))
            else:
                sizes.pop(info.name, None)
                yield _Member(info.name, info.size, None)
