"""The CPU tables that sar, mpstat and iostat print, in any locale."""

import re
from collections import defaultdict
from itertools import pairwise

from nvmelab.formats.records import DAY_S, remark
from nvmelab.formats.sysstat.capture import Capture, CpuRow, Sample, add_row
from nvmelab.formats.units import second_of_day

MARK = re.compile(r"\sCPU\s.{0,200}%idle|^Linux \S+ \(.{0,300}\(\d+ CPU\)|^avg-cpu:", re.M)

_BANNER = re.compile(r"^Linux \S+ \((\S+)\).*?(\(\d+ CPU\))?[ \t]*$", re.M)
_IOSTAT = re.compile(r"^(.*)\navg-cpu:(.*%idle.*)\n(.*)", re.M)

_CPU_HEADER = re.compile(r"\sCPU\s.{0,200}%idle")
_CPU_COUNT = re.compile(r"\((\d{1,6}) CPU\)")
_VALUE = re.compile(r"\d{1,9}(?:[.,]\d{1,9})?%?")
_TOPOLOGY = ("CORE", "SOCK", "NODE")
_EPOCH_S = 10**9


def read_sysstat_text(text: str) -> Capture:
    """Each host whose banner the text holds has a capture of its own."""
    banners = list(_BANNER.finditer(text))
    starts = [0, *(banner.start() for banner in banners[1:]), len(text)]
    by_host: dict[object, list[str]] = defaultdict(list)
    for host, (start, end) in zip(
        [each.groups() for each in banners] or [()], pairwise(starts), strict=True
    ):
        by_host[host].append(text[start:end])
    texts = [host_text for host_text in map("".join, by_host.values()) if "%idle" in host_text] or [
        text
    ]
    first, *first.others = (
        _read_iostat(host_text)
        if "avg-cpu:" in host_text and not _CPU_HEADER.search(host_text)
        else _read_sar(host_text)
        for host_text in texts
    )
    return first


def _read_iostat(text: str) -> Capture:
    samples: list[Sample] = []
    last_s = None
    for above, header, line in _IOSTAT.findall(text):
        names, values = [word.lstrip("%") for word in header.split()], line.split()
        if len(names) == len(values) and all(map(_VALUE.fullmatch, values)):
            end_s = second_of_day(above.strip().partition(" ")[2] or above.partition("T")[2])
            if end_s is not None and last_s is not None:
                end_s = last_s + (end_s - last_s) % DAY_S
            add_row(sample := Sample(last_s, end_s, None, {}), _row("all", names, values))
            if sample.whole:
                samples.append(sample)
            last_s = end_s
    count = _CPU_COUNT.search(text)
    # Without -y, its first report is the mean since boot.
    since_boot = not re.search(r"iostat.* -\w*y", text)
    capture = Capture(samples[since_boot:] or samples, int(count[1]) if count else None)
    if since_boot and len(samples) == 1:
        message = "Its one report is probably the mean since boot."
        capture.findings.append(remark("warning", "cpu-since-boot", message))
    return capture


def _read_sar(text: str) -> Capture:
    timed: list[Sample] = []
    average = Sample(None, None, None, {})
    names: list[str] = []
    label_at, previous_s = 0, None
    for line in text.split("\n"):
        words = line.split()
        if "%idle" in words:
            names, label_at = _columns(words)
            previous_s = _stamp_s(words[:label_at])
        elif names and words and "RESTART" not in words and "COM" not in words:
            values = words[-len(names) :]
            if len(words) <= len(names) or not all(map(_VALUE.fullmatch, values)):
                names = []  # Another table has begun.
                continue
            # "Average:" is one word where the time may be two.
            *stamp, label = words[: min(label_at + 1, len(words) - len(names))]
            stamp_s = _stamp_s(stamp)
            sample = average if stamp_s is None else _sample_at(timed, stamp_s, previous_s)
            add_row(sample, _row(label, names, values))
            previous_s = stamp_s
    samples = [sample for sample in timed or [average] if sample.whole or sample.each]
    count = _CPU_COUNT.search(text)
    epoch = bool(timed) and (timed[0].end_s or 0) >= _EPOCH_S
    capture = Capture(samples, int(count[1]) if count else None, epoch)
    if (
        len(samples) == 1
        and samples[0].end_s is not None
        and samples[0].start_s == samples[0].end_s
    ):
        message = "Its one sample has no length, so it is probably the mean since boot."
        capture.findings.append(remark("warning", "cpu-since-boot", message))
    return capture


def _stamp_s(words: list[str]) -> int | None:
    """A time of day, or the seconds since the epoch that `mpstat -U` prints."""
    text = " ".join(words)
    return int(text) if len(text) == 10 and text.isdecimal() else second_of_day(text)


def _columns(header: list[str]) -> tuple[list[str], int]:
    """The names of a CPU table's values, and the place of its CPU column."""
    if "CPU" not in header:
        return [], 0
    label_at = header.index("CPU")
    return [word.lstrip("%") for word in header[label_at + 1 :] if word not in _TOPOLOGY], label_at


def _sample_at(samples: list[Sample], stamp_s: int, previous_s: int | None) -> Sample:
    """The sample that ends at this time of day, which counts on past midnight."""
    last_s = samples[-1].end_s if samples else None
    end_s = stamp_s if last_s is None else last_s + (stamp_s - last_s) % DAY_S
    if end_s != last_s:
        # mpstat repeats the header with the new sample's own time.
        length_s = None if previous_s is None else (stamp_s - previous_s) % DAY_S
        start_s = (
            end_s - length_s if length_s is not None and (length_s or last_s is None) else last_s
        )
        samples.append(Sample(start_s, end_s, None, {}))
    return samples[-1]


def _row(label: str, names: list[str], values: list[str]) -> CpuRow:
    known = {
        name: float(value.rstrip("%").replace(",", "."))
        for name, value in zip(names, values, strict=True)
        if name in CpuRow.__struct_fields__[1:]
    }
    return CpuRow(label, **known)
