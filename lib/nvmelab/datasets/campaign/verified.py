"""How many writes a run read back. Does not import pandas."""

from collections import Counter
from pathlib import Path

import msgspec

from nvmelab.formats.files import read_bytes
from nvmelab.model.errors import InputError

REPORT = "verify.json"


class _Direction(msgspec.Struct):
    total_ios: int


class _Job(msgspec.Struct):
    jobname: str
    error: int
    read: _Direction
    write: _Direction


class _Report(msgspec.Struct):
    """Its writes are only replayed and take no time, so it is no report of a load."""

    jobs: list[_Job]


def verified_ios(host_folder: Path) -> Counter[str]:
    """By the name of the job. Empty without `verify`. Raises unless all went well."""
    counts: Counter[str] = Counter()
    if not (path := host_folder / REPORT).exists():
        return counts
    _, brace, rest = read_bytes(path).partition(b"{")  # fio may print notes first.
    try:
        jobs = msgspec.json.decode(brace + rest, type=_Report).jobs
    except msgspec.DecodeError as error:
        raise InputError(f"{REPORT}: {error}") from None
    for job in jobs:
        if job.error:
            raise InputError(f"{REPORT}: fio reported error {job.error}")
        # A block that was written twice is read once. A mix counts its replayed reads too.
        counts[job.jobname] += min(job.read.total_ios, job.write.total_ios)
    if not counts.total():
        raise InputError(f"{REPORT}: no block was read back")
    return counts
