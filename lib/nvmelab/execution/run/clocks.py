"""Sets each host's clock against this machine's, from the readings in its clock.tsv."""

import math
import time
from pathlib import Path
from typing import NamedTuple

# NTP corrects a clock's rate by at most 500 ppm, and may do so on both machines.
_LARGEST_DRIFT = 0.001
_LARGEST_STEP_S = 0.1


class Reading(NamedTuple):
    """A host's time, read at some moment between two times of this machine."""

    host_s: float
    arrived_s: float
    asked_s: float = -math.inf  # Known only for the reading at the start of a call.

    @property
    def least_offset_s(self) -> float:
        return self.host_s - self.arrived_s

    @property
    def most_offset_s(self) -> float:
        return self.host_s - self.asked_s


def _readings(host_folder: Path) -> list[Reading]:
    path = host_folder / "clock.tsv"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []  # Whole lines only.
    return [Reading(*map(float, line.split())) for line in lines]


def clock_offset_s(host_folder: Path) -> float:
    """Each reading was late by its time in transit, so the largest difference is the truest."""
    return max(reading.least_offset_s for reading in _readings(host_folder))


def _host_fault(host_folder: Path) -> str | None:
    """Says so if no one offset fits all readings. A slow answer only widens what fits."""
    if not (readings := _readings(host_folder)):
        return None
    ahead = max(readings, key=lambda reading: reading.least_offset_s)
    behind = min(readings, key=lambda reading: reading.most_offset_s)
    error_s = ahead.least_offset_s - behind.most_offset_s
    between_s = abs(ahead.arrived_s - behind.arrived_s)
    if error_s <= _LARGEST_STEP_S + _LARGEST_DRIFT * between_s:
        return None
    moved = "gained" if ahead.arrived_s > behind.arrived_s else "lost"
    return (
        f"{host_folder.name}: its clock {moved} {error_s:.1f} s in {between_s:.1f} s against this "
        "machine's, so it was stepped or one of the two runs at the wrong rate"
    )


def own_offset_s() -> float:
    """This machine's time of day less its monotonic clock. Only a step or a sleep changes it."""
    # Of several tries, the largest is that in which we were not held up between the two clocks.
    return max(time.time() - time.monotonic() for _ in range(3))


def clock_faults(step_folder: Path, own_offset_before_s: float) -> list[str]:
    if abs(step_s := own_offset_s() - own_offset_before_s) > _LARGEST_STEP_S:
        return [f"this machine's clock was stepped by {step_s:+.1f} s, or the machine slept"]
    return list(filter(None, map(_host_fault, sorted(step_folder.glob("*/")))))
