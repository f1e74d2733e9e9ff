"""Reads a file's bytes, unpacked and within a limit."""

import gzip
import io
import os
import stat
import zlib
from pathlib import Path

from nvmelab.model.errors import InputError

MAX_FILE_BYTES = 256 << 20
_GZIP_MARK = b"\x1f\x8b"


def read_bytes(path: str | Path) -> bytes:
    """The content, gunzipped if need be. The error names the cause but not the file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError("not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise InputError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        with io.FileIO(path) as file:
            data = file.readall()
    except OSError as error:
        raise InputError(str(error.strerror).lower()) from None
    return _gunzip(data) if data.startswith(_GZIP_MARK) else data


def read_start(path: str, size: int = 100) -> bytes:
    """The first bytes, gunzipped if need be. Empty on an error, which `read_bytes` will name."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            packed = file.peek().startswith(_GZIP_MARK)
            return gzip.GzipFile(fileobj=file).read(size) if packed else file.read(size)
    except (OSError, EOFError, zlib.error):
        return b""


def _gunzip(data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            unpacked = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("the gzip data is cut short or damaged") from None
    if len(unpacked) > MAX_FILE_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return unpacked
