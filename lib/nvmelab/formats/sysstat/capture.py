"""A CPU capture by sar or mpstat, whichever way it was printed."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec

from nvmelab.formats.records import remark
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding

# The row for all CPUs weighs each by its ticks, so it may be this factor from their plain mean.
_TICK_WEIGHTING = 1.5
_SLACK_PCT = 0.5  # For rounding, and for old versions, which read that row apart from the others.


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
    each: dict[str, Shares]  # The CPUs that were online.
    offline: int = 0  # Rows of zeros, which old versions print for an offline CPU.
    damaged: int = 0  # Rows of CPUs that do not add up.
    online: int = 0  # How many CPUs `whole` is the mean of, or 0 if unknown. `Capture` sets it.

    @property
    def listed(self) -> int:
        """How many CPUs have a row."""
        return len(self.each) + self.offline + self.damaged


class Capture(msgspec.Struct):
    """sysstat counts offline CPUs in its header, but gives them no row and no weight in `all`.

    So a CPU without a row was offline, unless the command asked for only some of the rows.
    """

    samples: list[Sample]
    cpus: int | None  # As the header says.
    epoch: bool = False
    findings: list[Finding] = []
    others: "list[Capture]" = []  # Of the other hosts in the same file.
    lists_every_cpu: bool = False  # The command is known to have had -P ALL.

    def __post_init__(self) -> None:
        if not self.samples:
            raise InputError("this sysstat output holds no CPU samples")
        listed = max(sample.listed for sample in self.samples)
        cpus = self.cpus or listed
        if listed >= cpus or (listed and self.lists_every_cpu):
            self._count_rows(listed)
        elif _rows_account_for_all(self.samples):
            self._count_rows(listed)
            self.findings.append(_offline_remark(listed, cpus))
        else:
            for sample in self.samples:
                sample.online = cpus - sample.offline
            has_all = any(sample.whole for sample in self.samples)
            self.findings.append(_assumed_remark(cpus) if has_all else _subset_remark(listed, cpus))

    def _count_rows(self, most_listed: int) -> None:
        """Fewer rows than the sample before mean that CPUs went offline, or that rows were lost."""
        listed = most_listed
        for sample in self.samples:
            if sample.listed >= listed or (sample.listed and self._is_complete(sample)):
                listed = sample.listed
            sample.online = listed - sample.offline

    def _is_complete(self, sample: Sample) -> bool:
        may_be_cut = sample is self.samples[-1]
        return self.lists_every_cpu or (not may_be_cut and _rows_account_for_all([sample]))


def _rows_account_for_all(samples: Sequence[Sample]) -> bool:
    """Whether the row for all CPUs can be the mean of just the CPUs that have rows."""
    pairs = [
        (sample.whole.busy, [shares.busy for shares in sample.each.values()])
        for sample in samples
        if sample.whole and sample.each
    ]
    if not pairs:
        return False
    whole = fmean(busy for busy, _ in pairs)
    least, mean, most = (fmean(of(rows) for _, rows in pairs) for of in (min, fmean, max))
    low, high = max(least, mean / _TICK_WEIGHTING), min(most, mean * _TICK_WEIGHTING)
    return low - _SLACK_PCT <= whole <= high + _SLACK_PCT


def _offline_remark(listed: int, cpus: int) -> Finding:
    message = (
        f"It lists {listed} of the {cpus} CPUs, and they account for its `all` row. The others "
        "are taken to be offline."
    )
    advice = "If rows were left out instead, busy cores are too low: capture with -P ALL."
    # Switching SMT off leaves half. Fewer may well be an excerpt of an evenly loaded host.
    return remark("note" if 2 * listed >= cpus else "warning", "cpus-offline", message, advice)


def _assumed_remark(cpus: int) -> Finding:
    message = (
        f"Busy cores take all {cpus} CPUs in its header to be online. They are too high if some "
        "were offline, as under nosmt."
    )
    return remark("note", "cpus-assumed", message, "Capture with -P ALL.")


def _subset_remark(listed: int, cpus: int) -> Finding:
    message = f"It lists {listed} of the {cpus} CPUs, and busy cores count only those."
    return remark("warning", "cpu-subset", message, "Capture with -P ALL.")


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
        if str(row.cpu).isdigit():
            if user + system + unused:
                sample.damaged += 1
            else:
                sample.offline += 1
        return
    shares = Shares(max(0.0, 100 - unused), user, system, row.irq, row.soft, row.iowait, row.steal)
    if str(row.cpu).isdigit():
        sample.each[str(row.cpu)] = shares
    else:
        sample.whole = shares
