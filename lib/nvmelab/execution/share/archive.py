"""A campaign as one file to hand over: a gzipped tar with a checksum for each file in it."""

import gzip
import hashlib
import io
import os
import re
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nvmelab.execution.share.campaign_files import is_campaign_file
from nvmelab.execution.share.copying import Copier
from nvmelab.execution.share.redaction.redactor import Redactor
from nvmelab.model.campaign import CAMPAIGN_FILE, CHECKSUMS_FILE, Campaign
from nvmelab.model.campaign_reading import decode_campaign
from nvmelab.model.errors import InputError
from nvmelab.model.replacing import replacing

_SUFFIX = re.compile(r"\.(tar\.gz|tgz)\Z", re.I)
_MAX_RECORD_BYTES = 64 << 20


class Packed(NamedTuple):
    files: int
    left_out: list[str]  # Links, and files that are not as nvmelab writes them.
    withheld: list[str]  # The kinds of nvmelab's own files that could not be made safe.
    stand_ins: dict[str, str]  # For the names in the user's plan.


def is_archive(path: Path) -> bool:
    return bool(_SUFFIX.search(path.name)) and path.is_file()


def pack(folder: Path, out: Path, *, redact: bool, keep_names: bool = False) -> Packed:
    """The archive appears whole or not at all. It never holds a secret."""
    if not (folder / CAMPAIGN_FILE).is_file():
        raise InputError(f"{folder} is no campaign's folder: it has no {CAMPAIGN_FILE}.")
    if not _SUFFIX.search(out.name):
        raise InputError(f"--out {out}: the name must end in .tar.gz.")
    redactor = Redactor(folder, keep_names=keep_names) if redact else None
    copier = redactor or Copier(folder)
    top = _SUFFIX.sub("", out.name).strip(".") or "campaign"
    paths = [path for path in _files(folder) if (folder / path).absolute() != out.absolute()]
    sums, left_out, withheld = [], [], set()
    with (
        replacing(out) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for path in paths:
            source = folder / path
            # A link may lead to anything on this machine.
            is_plain = source.is_file() and not source.is_symlink() and "\n" not in str(path)
            if not is_plain or not is_campaign_file(path):
                left_out.append(str(path))
            elif copy := copier.copy(path):
                name, data = copy
                _add(tar, f"{top}/{name}", data, source.stat().st_mtime)
                sums.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
            elif redact:
                withheld.add(_kind_of(path))
            else:
                left_out.append(str(path))
        made_s = (folder / CAMPAIGN_FILE).stat().st_mtime
        _add(tar, f"{top}/{CHECKSUMS_FILE}", os.fsencode("".join(sums)), made_s)
    return Packed(len(sums), left_out, sorted(withheld), redactor.renamed if redactor else {})


def _kind_of(path: PurePosixPath) -> str:
    """One name for the files that are in every run, and for all of a folder such as plan/."""
    if path.parts[0] in ("runs", "hosts") or len(path.parts) == 1:
        return re.sub(r"\d+", "*", path.name)
    return f"{path.parts[0]}/"


def _files(folder: Path) -> Iterator[PurePosixPath]:
    """The record comes first. A name that starts with a dot is of something unfinished."""
    yield PurePosixPath(CAMPAIGN_FILE)
    for place, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(place, name))]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files + links):
            path = PurePosixPath(place, name).relative_to(folder)
            if not name.startswith(".") and str(path) not in (CAMPAIGN_FILE, CHECKSUMS_FILE):
                yield path


def _add(tar: tarfile.TarFile, name: str, data: bytes, changed_s: float) -> None:
    """Without an owner, whose name would say who packed it."""
    member = tarfile.TarInfo(name)
    member.size, member.mtime = len(data), int(changed_s)
    tar.addfile(member, io.BytesIO(data))


def campaign_in_archive(path: Path) -> Campaign:
    """The record of the first campaign in it. Nothing is unpacked."""
    try:
        with tarfile.open(path, "r|gz") as tar:
            for member in tar:
                if member.isfile() and PurePosixPath(member.name).name == CAMPAIGN_FILE:
                    file = tar.extractfile(member)
                    assert file
                    data = file.read(_MAX_RECORD_BYTES)
                    return decode_campaign(data, path / member.name)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the archive is damaged: {error}.") from None
    raise InputError(f"{path} holds no campaign: it has no {CAMPAIGN_FILE}.")
