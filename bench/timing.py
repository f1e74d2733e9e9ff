"""What the benchmarks share: timed commands, and the rows of the result."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.fieller import ratio_interval
from nvmelab.stats.intervals import t_interval

NVMELAB = Path(sys.executable).with_name("nvmelab")

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Bench:
    """`folder` is empty and is every command's working folder."""

    folder: Path
    small: bool
    asked_repeats: int | None

    def repeats(self, usual: int) -> int:
        return self.asked_repeats or (min(usual, 2) if self.small else usual)


class Timed(NamedTuple):
    seconds: float
    peak_mb: float
    output: bytes


def timed(command: Command, folder: Path) -> Timed:
    """A command that fails ends the benchmarks: its time would mean nothing."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read().decode(errors='replace')}")
        return Timed(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


@dataclass(frozen=True, kw_only=True)
class Row:
    work: str
    ours: str
    baseline: str = ""
    figure: tuple[float, float, float]  # With its 95% interval, which is NaN for one repeat.
    unit: str
    at_most: float | None

    def cells(self) -> list[str]:
        value, low, high = self.figure
        interval = "" if math.isnan(high) else f" [{low:.3g}, {high:.3g}]"
        target = "" if self.at_most is None else f"≤ {self.at_most:g}{self.unit}"
        result = f"{value:.3g}{self.unit}{interval}"
        return [self.work, self.ours, self.baseline, result, target, self.verdict()]

    def verdict(self) -> str:
        value, low, high = self.figure
        if self.at_most is None:
            return ""
        if low <= self.at_most < high:
            return "too close to tell"
        return "met" if value <= self.at_most else "missed"


def mean_row(work: str, values: Sequence[float], unit: str, at_most: float | None) -> Row:
    figure = t_interval(values)
    return Row(work=work, ours=_mean(values, unit), figure=figure, unit=unit, at_most=at_most)


def ratio_row(
    work: str, ours: Sequence[float], base: Sequence[float], at_most: float | None, unit: str = " s"
) -> Row:
    return Row(
        work=work,
        ours=_mean(ours, unit),
        baseline=_mean(base, unit),
        figure=ratio_interval(ours, base),
        unit="×",
        at_most=at_most,
    )


def _mean(values: Sequence[float], unit: str) -> str:
    mean = math.fsum(values) / len(values)
    return f"{mean:{',.0f' if mean >= 100 else '.3g'}}{unit} (n={len(values)})"
