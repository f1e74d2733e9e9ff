"""A seal is a comment near the end of a file, with the checksum of all the rest of that file.

It tells that nvmelab wrote the file and that nobody has changed it since. It travels with the file,
so this can also be told on another machine, or in a fresh clone of a paper's repository.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

_TAIL_BYTES = 512  # The seal and what follows it lie within so many bytes of the end.
_BLOCK_BYTES = 1 << 20
_PREFIX = b"nvmelab sha256:"
_DIGITS = 64


class _Format(NamedTuple):
    comment: Callable[[bytes], bytes]  # Wraps a text so that the format's readers pass over it.
    ending: bytes = b""  # The seal goes before this, where the format says what must come last.


def _markup_comment(text: bytes) -> bytes:
    return b"<!-- " + text + b" -->\n"


def _pdf_comment(text: bytes) -> bytes:
    return b"% " + text + b"\n"


def _png_text_chunk(text: bytes) -> bytes:
    data = b"Comment\0" + text
    chunk = b"tEXt" + data
    return struct.pack(">I", len(data)) + chunk + struct.pack(">I", zlib.crc32(chunk))


def _empty_gzip_member(text: bytes) -> bytes:
    """RFC 1952: a header with a comment, an empty stream, and zeros for its checksum and size."""
    return b"\x1f\x8b\x08\x10\0\0\0\0\0\xff" + text + b"\0" + b"\x03\0" + bytes(8)


_FORMATS = {
    "html": _Format(_markup_comment),
    "svg": _Format(_markup_comment),
    "pdf": _Format(_pdf_comment, ending=b"startxref"),
    "png": _Format(_png_text_chunk, ending=b"\0\0\0\0IEND"),
    "gz": _Format(_empty_gzip_member),
    "tgz": _Format(_empty_gzip_member),
}


def add_seal(path: Path, name: str) -> None:
    """Seal a finished file. The end of `name` gives its format."""
    form = _format_of(name)
    with path.open("r+b") as file:
        checksum, tail = _checksum_before_tail(file)
        checksum.update(tail)
        ending = tail[tail.rindex(form.ending) :]
        file.seek(-len(ending), os.SEEK_END)
        file.write(form.comment(_PREFIX + checksum.hexdigest().encode()) + ending)


def has_intact_seal(path: Path) -> bool:
    with path.open("rb") as file:
        checksum, tail = _checksum_before_tail(file)
    stated = tail.rpartition(_PREFIX)[2][:_DIGITS]
    before, seal, after = tail.rpartition(_format_of(path.name).comment(_PREFIX + stated))
    checksum.update(before + after)
    return bool(seal) and checksum.hexdigest().encode() == stated


def _format_of(name: str) -> _Format:
    return _FORMATS[name.lower().rpartition(".")[2]]


def _checksum_before_tail(file: BinaryIO) -> tuple["hashlib._Hash", bytes]:
    """The checksum of all but the file's last bytes, and those bytes."""
    checksum, tail = hashlib.sha256(), b""
    while block := file.read(_BLOCK_BYTES):
        tail += block
        checksum.update(tail[:-_TAIL_BYTES])
        tail = tail[-_TAIL_BYTES:]
    return checksum, tail
