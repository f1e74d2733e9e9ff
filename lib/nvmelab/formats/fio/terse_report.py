"""fio's terse output, versions 3 to 5: a line for each job, between semicolons."""

import re
from collections import Counter
from typing import NamedTuple

from nvmelab.formats.fio.disk_stats import disks_in_terse
from nvmelab.formats.fio.jobs import SUMMARY_JOB, Report, read_reports
from nvmelab.formats.records import Flow, Job, Reading, Tail, remark
from nvmelab.formats.units import NUMBER
from nvmelab.model.errors import InputError
from nvmelab.model.fio_run import Disk

MARK = re.compile(r"^[345];fio-?[^;\n]*;", re.M)

_NUMBER = re.compile(rf"({NUMBER})%?")
_NOT_A_NUMBER = re.compile(r"(?<=;)-?(?:nan|inf)(?=%)")
_PERCENTILE = re.compile(rf"({NUMBER})%=({NUMBER})")
_GROUP_AND_ERROR = re.compile(r"(.{0,300}?);(\d{1,9});(\d{1,9});((?:[^;]*;){12}[\d.]+%=.*)")
# Places in a direction's fields.
_BW, _IOPS, _RUNTIME, _SLAT, _CLAT, _PERCENTILES, _LAT, _SHARE = 1, 2, 3, 6, 10, 12, 34, 38
_WIDTH = {"3": 41, "4": 41, "5": 47}
# CPU use, and the shares of depths and of latencies.
_JOB_FIELDS = 5 + 7 + 22
_SWITCHES = 2
_DISK_FIELDS = 9


class _Line(NamedTuple):
    job: Job
    version: str
    kib: float
    share_pct: float  # Of its group's bandwidth.
    disks: tuple[str, ...]  # The same on all lines of one printing.
    counts: tuple[Disk, ...]


def read_fio_terse(text: str) -> Reading:
    lines, damaged, messages = [], [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if not MARK.match(line):
            messages.append(line)
        elif parsed := _line(line):
            lines.append(parsed)
        else:
            damaged.append(number)
    if damaged and (not lines or sum(line.share_pct for line in _printings(lines)[-1]) < 90):
        raise InputError(f"line {damaged[0]} of the terse output is cut short or damaged")
    if not lines:
        raise InputError("it holds no line of terse output")
    printings = _without_interim(_printings(_without_ramp(lines)))
    reports = [
        Report(
            jobs=[line.job for line in each],
            form="terse",
            version=each[0].version,
            disks=each[-1].counts,
        )
        for each in printings
    ]
    reports[-1].messages = "\n".join(messages)
    reading = read_reports(reports)
    if interim := len(lines) - sum(map(len, printings)):
        message = (
            f"Earlier lines ({interim}) are taken as interim reports, which later ones repeat."
        )
        reading.findings.append(remark("note", "interim-lines", message))
    if any(map(_is_guess, printings)):
        message = "Lines of one group are taken as jobs that ran together."
        advice = "If they are of separate invocations, keep each in its own file."
        reading.findings.append(remark("warning", "lines-together", message, advice))
    if damaged:
        message = f"Line {damaged[0]} is cut short or damaged, and is left out."
        reading.findings.append(remark("warning", "damaged-file", message))
    return reading


def _line(text: str) -> _Line | None:
    # A job that did no I/O has shares of nothing.
    layout, version, rest = _NOT_A_NUMBER.sub("0", text.rstrip()).split(";", 2)
    if not (match := _GROUP_AND_ERROR.match(rest)):
        return None
    fields, width, sections = match[4].split(";"), _WIDTH[layout], []
    while len(fields) > width and _PERCENTILE.fullmatch(fields[_PERCENTILES]):
        sections.append(fields[:width])
        fields = fields[width:]
    numbers = [field for section in sections for field in section if "=" not in field]
    if (
        not sections
        or len(fields) < _JOB_FIELDS
        or not all(map(_NUMBER.fullmatch, numbers + fields[:_JOB_FIELDS]))
    ):
        return None
    # One section is unified reporting's; one more than the layout has repeats the others.
    names = (
        ["mixed"] if len(sections) == 1 else ["read", "write", "trim"][: 2 if layout == "3" else 3]
    )
    try:
        flows = [flow for pair in zip(names, sections, strict=False) if (flow := _flow(*pair))]
        share_pct = max(float(section[_SHARE].rstrip("%")) for section in sections)
        kib = sum(float(section[0]) for section in sections)
    except ValueError:
        return None
    job = Job(name=match[1], group=int(match[2]), flows=flows, error=match[3].lstrip("0"))
    job.context_switches = float(fields[_SWITCHES].rstrip("%"))
    disk = tuple(fields[_JOB_FIELDS : _JOB_FIELDS + _DISK_FIELDS])
    used = len(disk) == _DISK_FIELDS and disk[-1].endswith("%") and set(disk[1:-1]) != {"0"}
    counts = disks_in_terse(fields[_JOB_FIELDS:])
    return _Line(job, version, kib, share_pct, disk if used else (), counts)


def _flow(direction: str, fields: list[str]) -> Flow | None:
    if not float(fields[_BW]) and not float(fields[_IOPS]):
        return None
    percentiles = _PERCENTILE.findall(";".join(fields[_PERCENTILES:]))
    printed = {float(pct): float(lat_us) for pct, lat_us in percentiles if float(lat_us)}
    return Flow(
        direction=direction,
        iops=float(fields[_IOPS]) or None,
        bw_mibps=float(fields[_BW]) / 1024,
        runtime_s=float(fields[_RUNTIME]) / 1000 or None,
        slat_mean_us=float(fields[_SLAT]) or None,
        clat_mean_us=float(fields[_CLAT]) or None,
        lat_mean_us=float(fields[_LAT]) or None,
        # Each maximum stands just before its mean.
        max_us=float(fields[_LAT - 1]) or float(fields[_CLAT - 1]) or None,
        tail=Tail("clat", printed) if printed else None,
    )


def _without_ramp(lines: list[_Line]) -> list[_Line]:
    """An interim line from the ramp has rates, but none of the latencies that later lines have."""
    timed = {line.job.name for line in lines if line.job.is_timed}
    return [
        line for line in lines if line.job.is_timed or line.job.error or line.job.name not in timed
    ]


def _printings(lines: list[_Line]) -> list[list[_Line]]:
    """Nothing marks where one printing ends, whether of one invocation or of several."""
    clients = any(line.job.name == SUMMARY_JOB for line in lines)
    printings: list[list[_Line]] = [[]]
    shares: Counter[object] = Counter()
    for line in lines:
        # A job's share is of the bandwidth in its own directions.
        among = (line.job.group, *(flow.direction for flow in line.job.flows))
        if printing := printings[-1]:
            ended = printing[-1].job.name == SUMMARY_JOB
            if ended or not (clients or _belongs(line, printing, shares[among])):
                printings.append([])
                shares.clear()
        printings[-1].append(line)
        shares[among] += round(line.share_pct)
    return printings


def _belongs(line: _Line, printing: list[_Line], taken_pct: float) -> bool:
    job, first, last = line.job, printing[0].job, printing[-1].job
    if job.group < last.group:
        return False
    if line.disks and printing[-1].disks:
        return line.disks == printing[-1].disks
    if job.group > last.group:
        return True
    if job.name == first.name and (last.name != job.name or job.runtime_s > 1.8 * first.runtime_s):
        return False
    return taken_pct < 95 or taken_pct + line.share_pct < 115


def _is_guess(printing: list[_Line]) -> bool:
    """Whether lines are added up although neither disks nor shares show that they ran together."""
    groups = Counter(line.job.group for line in printing)
    if printing[-1].job.name == SUMMARY_JOB or printing[0].disks:
        return False
    return any(groups[line.job.group] > 1 and not 0 < line.share_pct < 95 for line in printing)


def _without_interim(printings: list[list[_Line]]) -> list[list[_Line]]:
    """--status-interval prints the same jobs again and again, with time and bytes that grow."""
    kept, growing = printings[:1], False
    for printing in printings[1:]:
        # The final printing may follow the last interim one at once.
        growing = _has_grown(kept[-1], printing, 1 if growing else 1.3)
        if growing:
            kept.pop()
        kept.append(printing)
    return kept


def _has_grown(before: list[_Line], now: list[_Line], factor: float) -> bool:
    # Jobs behind a stonewall join as they begin.
    if [line.job.name for line in before] != [line.job.name for line in now[: len(before)]]:
        return False
    amounts = [
        (sum(line.job.runtime_s for line in each), sum(line.kib for line in each))
        for each in (before, now)
    ]
    return all(later >= factor * earlier for earlier, later in zip(*amounts, strict=True))
