"""Keeps what was made of a large campaign or folder, in the user's cache folder.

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
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeVar

import platformdirs

from nvmelab.model.campaign import CAMPAIGN_FILE

T = TypeVar("T")

# With fewer bytes and fewer files, a dataset loads in the time that Python takes to start.
LEAST_BYTES, LEAST_FILES = 32 << 20, 5000
MOST_ENTRIES = 16
# A file that changes twice within one tick of its filesystem's clock keeps its time.
SETTLED_S = 2

_PACKAGE = Path(__file__).resolve().parents[1]
_CODE = (".py", ".toml")


def cache_folder() -> Path:
    return platformdirs.user_cache_path("nvmelab") / "datasets"


def cached(folders: Sequence[Path], arguments: object, make: Callable[[], T]) -> T:
    """What `make` gives. A cache that cannot be read or written costs time, and nothing else."""
    return _cached_parts([folders], (folders, arguments), lambda _: make())[0]


def cached_each(folders: Sequence[Path], arguments: object, make: Callable[[Path], T]) -> list[T]:
    """What `make` gives for each folder. The `arguments` must tell these folders from others."""
    return _cached_parts([[each] for each in folders], arguments, lambda part: make(part[0]))


class _State(NamedTuple):
    """Of the files in some folders."""

    digest: bytes
    files: int
    size: int
    is_settled: bool


def _cached_parts(
    parts: Sequence[Sequence[Path]], arguments: object, make: Callable[[Sequence[Path]], T]
) -> list[T]:
    """One entry holds all the parts, each under the digest of its files."""
    unpacked = os.path.join(tempfile.gettempdir(), "nvmelab-")
    if any(os.fspath(folder).startswith(unpacked) for part in parts for folder in part):
        return list(map(make, parts))  # An archive was unpacked there, and will never be again.
    states = [_state([each for folder in part for each in _files(folder)]) for part in parts]
    files, size = sum(each.files for each in states), sum(each.size for each in states)
    if files < LEAST_FILES and size < LEAST_BYTES:
        return list(map(make, parts))
    key = _digest((_state(_code()).digest, sys.version))
    entry = cache_folder() / _digest(arguments).hex()
    stored: dict[bytes, bytes] = pickle.loads(content) if (content := _read(entry, key)) else {}
    made: list[T] = []
    kept = {}
    for part, state in zip(parts, states, strict=True):
        pickled = stored.get(state.digest)
        made.append(pickle.loads(pickled) if pickled else make(part))
        if state.is_settled:
            kept[state.digest] = pickled or pickle.dumps(made[-1], pickle.HIGHEST_PROTOCOL)
    if kept.keys() - stored.keys():
        with suppress(OSError):
            _write(entry, key, pickle.dumps(kept, pickle.HIGHEST_PROTOCOL))
    return made


def _state(files: list[tuple[str, os.stat_result]]) -> _State:
    states = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for path, s in files]
    last_change_s = max((status.st_ctime for _, status in files), default=0)
    size = sum(status.st_size for _, status in files)
    return _State(_digest(states), len(files), size, last_change_s < time.time() - SETTLED_S)


def _code() -> list[tuple[str, os.stat_result]]:
    """Our own, and a file of pandas and of numpy, which are not imported to ask their versions."""
    libraries = [spec.origin for name in ("pandas", "numpy") if (spec := find_spec(name))]
    ours = [(path, status) for path, status in _files(_PACKAGE) if path.endswith(_CODE)]
    return ours + [(path, os.stat(path)) for path in libraries if path]


def _files(folder: str | Path, in_campaign: bool = False) -> Iterator[tuple[str, os.stat_result]]:
    """Folders too. A name that starts with a dot is of something that loading does not read."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except NotADirectoryError:
        yield os.fspath(folder), os.stat(folder)
        return
    except OSError:
        return
    in_campaign |= any(entry.name == CAMPAIGN_FILE for entry in entries)
    for entry in entries:
        if entry.name.startswith((".", "__pycache__")):
            continue
        try:
            yield entry.path, entry.stat()
        except OSError:
            continue
        # Loading follows links to folders only within a campaign. One may lead in a circle.
        is_followed = not entry.is_symlink() or (in_campaign and _is_elsewhere(entry, folder))
        if entry.is_dir() and is_followed:
            yield from _files(entry.path, in_campaign)


def _is_elsewhere(link: os.DirEntry[str], folder: str | Path) -> bool:
    target = os.path.realpath(link)
    return all(os.path.realpath(each) != target for each in (folder, *Path(folder).parents))


def _digest(value: object) -> bytes:
    return hashlib.sha256(ascii(value).encode()).digest()


def _read(entry: Path, key: bytes) -> bytes | None:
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
    return content if hashlib.sha256(content).digest() == checksum else None


def _write(entry: Path, key: bytes, content: bytes) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent, prefix=".") as folder:
        partial = Path(folder, entry.name)
        partial.touch(0o600)
        with partial.open("wb") as file:
            file.writelines((key, hashlib.sha256(content).digest(), content))
        partial.rename(entry)
    entries = sorted(entry.parent.glob("[!.]*"), key=lambda path: path.stat().st_mtime)
    for oldest in entries[:-MOST_ENTRIES]:
        oldest.unlink()
