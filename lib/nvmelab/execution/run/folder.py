"""A campaign's folder: its lock, its log of steps, and runs that appear whole or not at all."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from nvmelab.model.campaign import CAMPAIGN_FILE, RUN_FILE, Campaign, Run, invocations, slot_of
from nvmelab.model.errors import InputError
from nvmelab.model.step import STEPS_FILE, Outcome, Slot, Step
from nvmelab.model.text import decode_text

_PARTIAL = f".{CAMPAIGN_FILE}"
_PROGRESS_FILE = ".progress.json"


class Progress(msgspec.Struct, frozen=True):
    """The run's own estimate as a step begins, left for `nvmelab status`."""

    at_s: float
    step_s: float
    left_s: float  # With this step.


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keeps other runs out. A folder that this made, and that stayed empty, is removed again."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    occupied = folder.is_file() or any(each.name != _PARTIAL for each in folder.glob("*"))
    if occupied and not (folder / CAMPAIGN_FILE).exists():
        raise InputError(f"{folder} is there already, and is no campaign. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    with _opened(folder) as descriptor:
        # `status` takes the lock for an instant.
        if not any(_locks(descriptor, fcntl.LOCK_EX, after_s) for after_s in (0, 0.2)):
            raise InputError(f"{folder}: another nvmelab run is at work on this campaign.")
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                for each in made:
                    each.rmdir()


def is_held(folder: Path) -> bool:
    with _opened(folder) as descriptor:
        return not _locks(descriptor, fcntl.LOCK_SH, 0)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming(path):
            yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """The error of a write to an open file, such as that of a full disk, names no file itself."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def _locks(descriptor: int, kind: int, after_s: float) -> bool:
    time.sleep(after_s)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def write_campaign(folder: Path, campaign: Campaign) -> None:
    _write_whole(folder / CAMPAIGN_FILE, campaign)


def keep_files(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        _write(folder / name, text.encode())


def note_progress(folder: Path, progress: Progress | None) -> None:
    """None is the end."""
    path = folder / _PROGRESS_FILE
    if progress:
        _write(path.with_suffix(".new"), msgspec.json.encode(progress))
        path.with_suffix(".new").rename(path)
    else:
        path.unlink(missing_ok=True)


def read_progress(folder: Path) -> Progress | None:
    try:
        return msgspec.json.decode((folder / _PROGRESS_FILE).read_bytes(), type=Progress)
    except (OSError, ValueError):
        return None


def encode_record(record: Campaign | Run) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def _write_whole(path: Path, record: Campaign | Run) -> None:
    partial = path.with_name(f".{path.name}")
    _write(partial, encode_record(record))
    with _opened(partial) as descriptor:
        os.fsync(descriptor)
    partial.rename(path)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with naming(path):
        path.write_bytes(data)


def keep_inventory(folder: Path, surveyed: Path) -> int:
    """Files each host's inventory under a new invocation, and returns its number."""
    number = max(invocations(folder), default=0) + 1
    partial = folder / "hosts" / f".{number}"
    shutil.rmtree(partial, ignore_errors=True)
    for path in surveyed.glob("*/*"):
        if path.name != "clock.tsv":
            _write(partial / path.relative_to(surveyed), path.read_bytes())
    partial.rename(folder / "hosts" / str(number))
    return number


def log(folder: Path, entry: Step | Outcome) -> None:
    with naming(folder / STEPS_FILE), (folder / STEPS_FILE).open("a+b") as file:
        if file.tell():  # A kill or a full disk may have cut the last line short.
            file.seek(-1, os.SEEK_END)
            file.write(b"" if file.read(1) == b"\n" else b"\n")
        file.write(msgspec.json.encode(entry) + b"\n")


def read_log(folder: Path) -> list[tuple[Step, Outcome | None]]:
    """Each step with its outcome, which is None for one that never ended."""
    path = folder / STEPS_FILE
    decoder: msgspec.json.Decoder[Step | Outcome] = msgspec.json.Decoder(Step | Outcome)
    steps: list[tuple[Step, Outcome | None]] = []
    for line in decode_text(path.read_bytes()).split("\n") if path.exists() else ():
        try:
            entry = decoder.decode(line)
        except (msgspec.DecodeError, RecursionError):
            continue
        if isinstance(entry, Step):
            steps.append((entry, None))
        elif steps and steps[-1][0].number == entry.number:
            steps[-1] = (steps[-1][0], entry)
    return steps


def unfinished_folder(folder: Path, slot: Slot) -> Path:
    return folder / "runs" / slot.point / f".{slot.repeat}-{slot.attempt}"


def unfinished_slots(folder: Path) -> list[Slot]:
    return list(filter(None, map(slot_of, sorted(folder.glob("runs/*/.*")))))


def finish_run(folder: Path, run: Run) -> Path:
    """Gives a run its record and its final name, once all of it is on disk."""
    unfinished = unfinished_folder(folder, run.slot)
    unfinished.mkdir(parents=True, exist_ok=True)
    for path in unfinished.glob("*/*"):
        with _opened(path) as descriptor:
            os.fsync(descriptor)
    _write_whole(unfinished / RUN_FILE, run)
    return unfinished.rename(unfinished.with_name(unfinished.name[1:]))
