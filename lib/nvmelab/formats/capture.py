"""A CPU capture by sar or mpstat, whichever way it was printed."""

from typing import NamedTuple

import msgspec

from nvmelab.formats.records import remark
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding


class Shares(NamedTuple):
    """Percentages of one CPU or of all. Interrupts are unknown where `system` includes them."""

    busy: float
    user: float
    system: float
    irq: float | None
    softirq: float | None
    iowait: float
    steal: float


class Sample(msgspec.Struct, gc=False):
    """Stamps are whole seconds, rounded down: since the epoch, or else since midnight."""

    start_s: int | None
    end_s: int | None
    whole: Shares | None  # The row for all CPUs.
    each: dict[str, Shares]  # The CPUs that were on line.
    offline: int = 0


class Capture(msgspec.Struct):
    samples: list[Sample]
    cpus: int | None
    epoch: bool = False
    findings: list[Finding] = []
    others: "list[Capture]" = []  # Of the other hosts in the same file.

    def __post_init__(self) -> None:
        if not self.samples:
            raise InputError("this sysstat output holds no CPU samples")
        listed = max(len(sample.each) + sample.offline for sample in self.samples)
        if listed < (self.cpus or 0) and not any(sample.whole for sample in self.samples):
            message = f"It lists {listed} of the {self.cpus} CPUs, and busy cores count only those."
            self.findings.append(remark("warning", "cpu-subset", message, "Capture with -P ALL."))


class CpuRow(msgspec.Struct, gc=False):
    """A row under either set of sysstat's names: user includes guest time, and usr does not."""

    cpu: str | int = "all"
    user: float = 0.0
    usr: float = 0.0
    nice: float = 0.0
    guest: float = 0.0
    gnice: float = 0.0
    system: float = 0.0
    sys: float = 0.0
    irq: float | None = None
    soft: float | None = None
    iowait: float = 0.0
    steal: float = 0.0
    idle: float = 0.0


def add_row(sample: Sample, row: CpuRow) -> None:
    """A row that is far from adding up to 100 is of a CPU that was off line, or is damaged."""
    user = row.user + row.usr + row.nice + row.guest + row.gnice
    system = row.system + row.sys
    unused = row.idle + row.iowait + row.steal
    # Old versions count guest time twice.
    if not (
        0 <= unused < 102 and 97 < user + system + (row.irq or 0) + (row.soft or 0) + unused < 202
    ):
        sample.offline += str(row.cpu).isdigit() and not user + system + unused
        return
    shares = Shares(max(0.0, 100 - unused), user, system, row.irq, row.soft, row.iowait, row.steal)
    if str(row.cpu).isdigit():
        sample.each[str(row.cpu)] = shares
    else:
        sample.whole = shares
