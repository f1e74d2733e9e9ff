"""The quick way to the CPU use in a window, for the sar.json of a campaign.

That file has a line for each CPU and second, and is nearly all of a large campaign. The runners
always ask for the same columns, so the lines in the window are read as one table of numbers.
Anything else is left to the general reader, which gives the same result.
"""

import datetime
import re
from calendar import timegm

import msgspec
import numpy as np

from nvmelab.formats.units import second_of_day
from nvmelab.model.columns import Row

# As `sadf -j -- -u ALL` prints them, each with two decimals.
_COLUMNS = ("usr", "nice", "sys", "iowait", "steal", "irq", "soft", "guest", "gnice", "idle")
_SAMPLE_START = re.compile(
    rb'\s*\{\s*"timestamp": (\{[^{}]*\}),\s*"cpu-load": \[\s*\{"cpu": "all"'
    + "".join(rf', "{name}": \d+\.\d\d' for name in _COLUMNS).encode()
    + rb"\},"
)
_SAMPLE_END = re.compile(rb"\]\s*\},?")
_FIRST_SAMPLE = b'"statistics": ['
_NOT_NUMBERS = bytes(set(range(256)).difference(b"0123456789,"))


class _Stamp(msgspec.Struct, gc=False):
    date: datetime.date
    time: str
    interval: int
    tz: str = ""
    utc: int = 0


class _Host(msgspec.Struct):
    statistics: tuple[()]


class _Rest(msgspec.Struct):
    sysstat: dict[str, list[_Host]]


_decode_rest = msgspec.json.Decoder(_Rest).decode
_decode_stamp = msgspec.json.Decoder(_Stamp).decode


def quick_usage(data: bytes, window: tuple[float, float]) -> Row | None:
    """As `cpu.usage` of `cpu.in_window`, or None where the general reader must decide."""
    try:
        first = data.index(_FIRST_SAMPLE) + len(_FIRST_SAMPLE)
        samples, lengths, last = _in_window(data, first, window)
        # What is around the samples must be whole, and hold no sample of another form.
        (_,) = _decode_rest(data[:first] + data[last:]).sysstat["hosts"]
        # The header counts offline CPUs too, which have no line.
        (cpus,) = {sample.count(b"{") for sample in samples}
        digits = b",".join(sample.translate(None, _NOT_NUMBERS) for sample in samples)
        table = np.fromstring(digits, np.int64, sep=",").reshape(len(samples), cpus, -1)
        by_column = np.moveaxis(table, 2, 0)  # In hundredths of a percent.
        numbers, usr, nice, system, iowait, steal, irq, soft, guest, gnice, idle = by_column
    except (ValueError, LookupError, RecursionError):
        return None
    # A damaged line does not add up to 100%, nor does an old sysstat's for an offline CPU.
    if (numbers != numbers[0]).any() or (abs(table[..., 1:].sum(axis=2) - 10_000) > 100).any():
        return None
    busy = np.maximum(0, 10_000 - idle - iowait - steal)
    shares = {"busy": busy, "user": usr + nice + guest + gnice, "system": system, "irq": irq}
    shares |= {"softirq": soft, "iowait": iowait, "steal": steal}
    cores = {
        kind: float(np.average(values.sum(axis=1), weights=lengths)) / 10_000
        for kind, values in shares.items()
    }
    return {"cpus": cpus, **cores, "peak_core_pct": float(busy.mean(axis=0).max()) / 100}


def _in_window(
    data: bytes, position: int, window: tuple[float, float]
) -> tuple[list[bytes], list[int], int]:
    """The CPUs' lines of each sample that lies wholly inside, its seconds, and where all end."""
    inside, lengths = [], []
    previous_s = None
    while start := _SAMPLE_START.match(data, position):
        if not (end := _SAMPLE_END.match(data, data.index(b"]", start.end()))):
            raise ValueError("more than CPU use")
        stamp, position = _decode_stamp(start[1]), end.end()
        second = second_of_day(stamp.time)
        if second is None or not (stamp.utc or stamp.tz in ("UTC", "GMT")) or stamp.interval < 1:
            raise ValueError("no time in UTC")
        end_s = second + timegm(stamp.date.timetuple())
        start_s = end_s - stamp.interval
        # The interval is rounded, so the stamp before is the better start, unless sampling paused.
        if previous_s is not None and 0 <= end_s - previous_s <= stamp.interval + 1:
            start_s = previous_s
        previous_s = end_s
        if window[0] <= start_s < end_s <= window[1] - 1:
            inside.append(data[start.end() : end.start()])
            lengths.append(end_s - start_s)
    return inside, lengths, position
