"""Folds the samples that a host sent into the call stacks of the measured window."""

import gzip
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from nvmelab.formats.call_stacks import FOLDED_SUFFIX, read_samples, write_folded
from nvmelab.model.campaign import Run
from nvmelab.model.stored_secrets import without

SAMPLES_FILE = "samples.txt.gz"


def fold_samples(run: Run, folder: Path, secrets: Sequence[str]) -> Run:
    """Fails a profile that lacks a host. The samples go in any case: they are large."""
    for name, host in run.hosts.items() if run.status == "ok" else ():
        event, stacks = _in_window(folder / name / SAMPLES_FILE, host.window_s or (0, 0))
        if stacks:
            folded = write_folded(without_secrets(stacks, secrets))
            (folder / name / f"{event}{FOLDED_SUFFIX}").write_bytes(folded)
        else:
            reason = f"{name}: perf took no sample within the measured window"
            run = replace(run, status="failed", reason=reason)
    for path in folder.glob(f"*/{SAMPLES_FILE}"):
        path.unlink()
    return run


def without_secrets(stacks: Counter[str], secrets: Sequence[str]) -> Counter[str]:
    cleaned = Counter[str]()
    for stack, count in stacks.items():
        cleaned[without(stack, secrets) if secrets else stack] += count
    return cleaned


def _in_window(path: Path, window: tuple[float, float]) -> tuple[str, Counter[str]]:
    """The event that was sampled, and the samples of each stack."""
    event, stacks = "", Counter[str]()
    try:
        with gzip.open(path, "rt", errors="replace") as lines:
            for sample in read_samples(lines):
                if window[0] <= sample.time_s <= window[1]:
                    event = "cycles" if "cycles" in sample.event else "cpu-clock"
                    stacks[sample.stack] += 1
    except (OSError, EOFError, zlib.error):
        stacks.clear()
    return event, stacks
