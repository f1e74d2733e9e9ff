"""Checks a campaign that came in an archive against the checksums that were packed with it."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from nvmelab.model.campaign import CAMPAIGN_FILE, CHECKSUMS_FILE

_LINE = re.compile(rb"^([0-9a-f]{64})  ([^\r\n]+)", re.M)


def changed_files(folder: Path) -> Iterator[tuple[str, str]]:
    """Each file that results come from, and that is no longer as packed, with what became of it."""
    sums = folder / CHECKSUMS_FILE
    for digest, listed in _LINE.findall(sums.read_bytes()) if sums.is_file() else ():
        name = os.fsdecode(listed)
        parts = name.split("/")
        if parts[0] not in (CAMPAIGN_FILE, "runs", "hosts") or ".." in parts:
            continue
        if not (folder / name).is_file():
            yield name, "is missing"
            continue
        with (folder / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest.decode():
                yield name, "has changed"
