"""Keeps large campaigns as they were loaded, in the user's cache folder.

An entry holds a digest of everything that went into it: the state of each file, the arguments, and
the code that read them. It is used only while that digest is the same, and may be deleted at will.
"""

import hashlib
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import platformdirs

from nvmelab.model.dataset import Dataset

# A smaller campaign loads in the time that Python takes to start.
LEAST_BYTES = 32 << 20
MOST_ENTRIES = 16
# A file that changes twice within one tick of its filesystem's clock keeps its time.
SETTLED_S = 2

_PACKAGE = Path(__file__).resolve().parents[2]
_CODE = (".py", ".toml")


def cache_folder() -> Path:
    return platformdirs.user_cache_path("nvmelab") / "campaigns"


def cached(
    root: Path, folders: Sequence[Path], arguments: object, load: Callable[[], Dataset]
) -> Dataset:
    """What `load` gives. A cache that cannot be read or written costs time, and nothing else."""
    if any(root.is_relative_to(each) for each in Path(tempfile.gettempdir()).glob("nvmelab-*")):
        return load()  # An archive was unpacked there, and will never be there again.
    files = [each for folder in folders for each in _files(folder)]
    if sum(status.st_size for _, status in files) < LEAST_BYTES:
        return load()
    settled = max(status.st_ctime for _, status in files) < time.time() - SETTLED_S
    code = [(path, status) for path, status in _files(_PACKAGE) if path.endswith(_CODE)]
    states = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for path, s in files + code]
    key = _digest((states, arguments, sys.version, pd.__version__, np.__version__))
    entry = cache_folder() / _digest(root).hex()
    if data := _read(entry, key):
        return data
    data = load()
    if settled:
        with suppress(OSError):
            _write(entry, key, data)
    return data


def _files(folder: str | Path) -> Iterator[tuple[str, os.stat_result]]:
    """Folders too. A name that starts with a dot is of something that loading does not read."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if not entry.name.startswith((".", "__pycache__")):
            with suppress(OSError):
                yield entry.path, entry.stat()
                # A link is followed, as loading follows it, unless it leads in a circle.
                if entry.is_dir() and (not entry.is_symlink() or _is_elsewhere(entry, folder)):
                    yield from _files(entry.path)


def _is_elsewhere(link: os.DirEntry[str], folder: str | Path) -> bool:
    target = os.path.realpath(link)
    return all(os.path.realpath(each) != target for each in (folder, *Path(folder).parents))


def _digest(value: object) -> bytes:
    return hashlib.sha256(ascii(value).encode()).digest()


def _read(entry: Path, key: bytes) -> Dataset | None:
    try:
        with entry.open("rb") as file:
            status = os.fstat(file.fileno())
            # A pickle can run code, so only one that nobody else could have written is opened.
            if status.st_uid != os.geteuid() or status.st_mode & 0o022:
                return None
            if file.read(len(key)) != key:
                return None
            checksum, content = file.read(len(key)), file.read()
    except OSError:
        return None
    if hashlib.sha256(content).digest() != checksum:
        return None
    data: Dataset = pickle.loads(content)
    return data


def _write(entry: Path, key: bytes, data: Dataset) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    content = pickle.dumps(data, pickle.HIGHEST_PROTOCOL)
    with tempfile.TemporaryDirectory(dir=entry.parent, prefix=".") as folder:
        partial = Path(folder, entry.name)
        partial.touch(0o600)
        with partial.open("wb") as file:
            file.writelines((key, hashlib.sha256(content).digest(), content))
        partial.rename(entry)
    entries = sorted(entry.parent.glob("[!.]*"), key=lambda path: path.stat().st_mtime)
    for oldest in entries[:-MOST_ENTRIES]:
        oldest.unlink()
