"""Cuts a CPU capture to the time of a load, and gives the cores that were busy in it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean, median

from nvmelab.formats.sysstat.capture import Capture, Sample, Shares
from nvmelab.model.columns import Row

# A capture whose quietest sample is this near to its top is all plateau.
_FLAT = 0.75


def in_window(capture: Capture, start_s: float, end_s: float) -> list[Sample]:
    """The samples that lie wholly inside. A stamp may be up to a second before the true time."""
    return [
        sample
        for sample in capture.samples
        if sample.start_s is not None
        and sample.end_s is not None
        and start_s <= sample.start_s < sample.end_s <= end_s - 1
    ]


def plateau(capture: Capture) -> list[Sample]:
    """The longest stretch above half way between idle and the top, less its rise and fall."""
    samples = capture.samples
    busy = [_cores(sample)["busy"] or 0.0 for sample in samples]
    # The median of three keeps one spike, such as SPDK's start, from setting the top.
    top = max(map(median, zip(busy, busy[1:], busy[2:], strict=False)), default=max(busy))
    if min(busy) >= _FLAT * top:
        return samples
    level = (min(busy) + top) / 2
    runs = groupby(range(len(busy)), lambda index: busy[index] >= level)
    stretch = max((list(indices) for high, indices in runs if high), key=len)
    inner = stretch[stretch[0] > 0 : len(stretch) - (stretch[-1] < len(busy) - 1)]
    return [samples[index] for index in inner or stretch]


def usage(samples: Sequence[Sample]) -> Row | None:
    """A row of `Dataset.cpu`: mean cores of each kind. None if the count of CPUs is unknown."""
    cpus = max((sample.online for sample in samples), default=0)
    if not cpus:
        return None
    lengths = [(sample.end_s or 0) - (sample.start_s or 0) for sample in samples]
    timed = all(sample.start_s is not None for sample in samples) and min(lengths) > 0
    weights = lengths if timed else None
    cores = [_cores(sample) for sample in samples]
    row: Row = {"cpus": cpus}
    for kind in Shares._fields:
        values = [value for each in cores if (value := each[kind]) is not None]
        row[kind] = fmean(values, weights) if len(values) == len(cores) else None
    by_cpu = defaultdict(list)
    for sample in samples:
        for cpu, shares in sample.each.items():
            by_cpu[cpu].append(shares.busy)
    row["peak_core_pct"] = max(map(fmean, by_cpu.values()), default=None)
    return row


def _cores(sample: Sample) -> dict[str, float | None]:
    # The row for all CPUs weighs each by its ticks, and a tickless idle CPU has too few.
    if sample.whole and len(sample.each) < sample.online:
        rows, scale = [sample.whole], sample.online / 100
    else:
        rows, scale = list(sample.each.values()) or list(filter(None, [sample.whole])), 0.01
    columns = zip(Shares._fields, zip(*rows, strict=True), strict=True)
    return {kind: None if None in values else sum(values) * scale for kind, values in columns}
