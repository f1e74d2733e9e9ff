"""Reads the fio JSON of a large folder on several cores."""

import os
import sys
import threading
from collections.abc import Iterator
from itertools import chain, repeat

from nvmelab.formats.files import read_bytes
from nvmelab.formats.fio.json_report import read_plain
from nvmelab.formats.records import Reading
from nvmelab.model.errors import InputError

# Fewer files than this do not pay for a process.
FILES_PER_PROCESS = 1000
_MAX_PROCESSES = 8
_CALLERS_SHARE = 1.15  # Of an equal one.
_CHUNK = 250
_MAX_BYTES = 4 << 20


def read_ahead(paths: list[str]) -> Iterator[Reading | None]:
    """Each file's reading in turn, or None for one that the caller must read itself."""
    # Forking is quick, but safe only without other threads, such as those of a notebook's kernel.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    cores = len(os.sched_getaffinity(0)) if can_fork else 1
    processes = min(cores, len(paths) // FILES_PER_PROCESS, _MAX_PROCESSES)
    done = 0
    if processes > 1:
        import multiprocessing
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        # The caller reads the first share while the others read and send the rest.
        first_share = round(_CALLERS_SHARE * len(paths) / processes)
        try:
            with ProcessPoolExecutor(processes - 1, multiprocessing.get_context("fork")) as pool:
                readings = pool.map(_plain_reading, paths[first_share:], chunksize=_CHUNK)
                for reading in chain(repeat(None, first_share), readings):
                    done += 1
                    yield reading
        except (OSError, BrokenExecutor, AssertionError):
            pass  # No process could be started, or one was ended.
    yield from repeat(None, len(paths) - done)


def _plain_reading(path: str) -> Reading | None:
    try:
        data = read_bytes(path) if os.path.getsize(path) <= _MAX_BYTES else b""
    except (InputError, OSError):
        return None
    return read_plain(data) if data.startswith(b"{") else None
