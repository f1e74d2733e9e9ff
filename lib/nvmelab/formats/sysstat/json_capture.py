"""The JSON of `sadf -j` and `mpstat -o JSON`."""

import datetime
import re
from calendar import timegm
from typing import Annotated

import msgspec
from msgspec import Meta, field

from nvmelab.formats.nesting import check_nesting
from nvmelab.formats.records import DAY_S, remark
from nvmelab.formats.sysstat.capture import Capture, CpuRow, Sample, add_row
from nvmelab.formats.units import second_of_day
from nvmelab.model.errors import InputError

START = re.compile(r'\{\s*"sysstat"\s*:')

_SAMPLE = re.compile(r',?\s*\{\s*"timestamp"')
_DECIMAL_COMMA = re.compile(r'(": \d+),(\d)')
_CLOSING = "]}]}}"


class _Stamp(msgspec.Struct, gc=False):
    date: datetime.date | None = None
    time: str = ""
    tz: str = ""
    utc: int = 0
    interval: Annotated[int, Meta(ge=0, le=10**9)] = 0


class _Statistics(msgspec.Struct, gc=False):
    timestamp: _Stamp | str = ""
    rows: list[CpuRow] = field(default=[], name="cpu-load")
    old_rows: list[CpuRow] = field(default=[], name="cpu-load-all")


class _Host(msgspec.Struct):
    cpus: Annotated[int, Meta(ge=0, le=10**6)] = field(default=0, name="number-of-cpus")
    statistics: list[_Statistics] = []


class _Hosts(msgspec.Struct):
    hosts: Annotated[list[_Host], Meta(min_length=1, max_length=1)]


class _Document(msgspec.Struct):
    sysstat: _Hosts


def read_sysstat_json(text: str, *, lists_every_cpu: bool = False) -> Capture:
    host, whole = _decode(text)
    samples: list[Sample] = []
    epoch = all(
        _is_utc(entry.timestamp) for entry in host.statistics if entry.rows or entry.old_rows
    )
    previous_s = None
    for entry in host.statistics:
        sample = _empty_sample(entry.timestamp, previous_s, epoch)
        for row in entry.rows or entry.old_rows:
            add_row(sample, row)
        if sample.whole or sample.each:
            samples.append(sample)
            previous_s = sample.end_s
    capture = Capture(samples, host.cpus or None, epoch, lists_every_cpu=lists_every_cpu)
    if not whole:
        message = f"The JSON was left unclosed; its {len(samples)} whole samples are used."
        capture.findings.append(remark("warning", "damaged-file", message))
    return capture


def _decode(text: str) -> tuple[_Host, bool]:
    """The host's record, and whether the JSON was whole. A signal leaves it unclosed."""
    start = START.search(text)
    text = text[start.start() if start else 0 :]
    check_nesting(text.encode())
    try:
        return msgspec.json.decode(text, type=_Document).sysstat.hosts[0], True
    except (msgspec.DecodeError, RecursionError) as error:
        cause = error
    text = _DECIMAL_COMMA.sub(r"\1.\2", text)
    last_sample = max((match.start() for match in _SAMPLE.finditer(text)), default=0)
    endings = (
        text[: text.rfind("}}") + 2],
        text.rstrip(", \t\n") + _CLOSING,
        text[:last_sample] + _CLOSING,
    )
    for number, mended in enumerate(endings):
        try:
            return msgspec.json.decode(mended, type=_Document).sysstat.hosts[0], number == 0
        except (msgspec.DecodeError, RecursionError):
            continue
    raise InputError(f"the sysstat JSON is cut short or damaged: {cause}")


def _is_utc(stamp: _Stamp | str) -> bool:
    return isinstance(stamp, _Stamp) and bool(
        stamp.date and (stamp.utc or stamp.tz in ("UTC", "GMT"))
    )


def _empty_sample(stamp: _Stamp | str, previous_s: int | None, epoch: bool) -> Sample:
    stamp = _Stamp(time=stamp) if isinstance(stamp, str) else stamp
    if (end_s := second_of_day(stamp.time)) is None:
        return Sample(None, None, None, {})
    if epoch and stamp.date:
        end_s += timegm(stamp.date.timetuple())
    elif previous_s is not None:
        end_s = previous_s + (end_s - previous_s) % DAY_S
    # The interval is rounded, so the stamp before is the better start, unless sampling paused.
    paused = previous_s is None or not 0 <= end_s - previous_s <= stamp.interval + 1
    return Sample(
        end_s - stamp.interval if stamp.interval and paused else previous_s, end_s, None, {}
    )
