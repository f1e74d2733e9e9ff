"""fio's normal output, in the layouts before and since version 2.17."""

import re
from dataclasses import dataclass, field

from nvmelab.formats.fio.disk_stats import disks_in_text
from nvmelab.formats.fio.jobs import SUMMARY_JOB, Report, read_reports
from nvmelab.formats.fio.options import drop_contradicted_pattern
from nvmelab.formats.fio.pasted_jobs import announced_sections, options_for_reading, pasted_jobs
from nvmelab.formats.fio.rates import RATES, add_paces
from nvmelab.formats.fio.text_results import AMOUNT, read_results
from nvmelab.formats.records import Job, Reading, remark
from nvmelab.formats.units import clock_seconds, size_bytes
from nvmelab.model.errors import InputError

MARK = re.compile(r": \(groupid=\d+, jobs=\d+\): err=|: \(g=\d+\): rw=")
RATE = re.compile(r"^ *(?:read|write|trim) ?: *(?:IOPS|io)=\d", re.M)
NO_JOB_LINE = "some results lack the line with (groupid=...) that begins their job"

_PLANNED = re.compile(r"\s*(?:<[^>]*> )?(.*?): \(g=(\d{1,9})\): rw=(\w+), bs=(.*)")
_OPTION = re.compile(r"(ioengine|iodepth)=([^,\s]+)")
_RANGE = re.compile(rf"({AMOUNT})-({AMOUNT})")
_JOB = re.compile(
    r"\s*(.*?): \(groupid=(\d{1,9}), jobs=(\d{1,9})\): err= ?(-?\d+.*?)(?:: pid=(\d+)(.*))?"
)
_RUNTIME = re.compile(r"(?:B/|runt= *)(\d{1,15}) ?msec")
_DISK = re.compile(r"\s*(\S+): ios=\d")
_STARTING = re.compile(r"Starting (\d{1,9}) (?:thread|process)\w*(?: and (\d{1,9}))?")
_VERSION = re.compile(r"\bfio-\d[\w.-]*")
# Up to 3.25, fio drops the carry when it rounds: 10.98k is printed as 10.0k.
_LOSES_CARRY = re.compile(r"fio-(?:2\.|3\.(?:1?\d|2[0-5])(?!\d))")


@dataclass
class _Block:
    """The lines about one job."""

    job: Job
    pid: str
    printed_at: str
    lines: list[str] = field(default_factory=list)


@dataclass
class _Printed:
    """One printing of the results, with what was announced before it."""

    head: list[str] = field(default_factory=list)
    blocks: list[_Block] = field(default_factory=list)
    foot: list[str] = field(default_factory=list)


def read_fio_text(text: str) -> Reading:
    reports, damaged = [], []
    above: list[str] = []  # What stands between two printings is among the lines of the first.
    printings = _printings(text)
    _pair_with_announcements(printings)
    for printed in printings:
        try:
            reports.append(_report(printed, above))
        except InputError as error:
            damaged.append(str(error))
        above = printed.foot or (printed.blocks[-1].lines if printed.blocks else printed.head)
    if _has_stray_results(printings):
        damaged.append(NO_JOB_LINE)
    if not reports:
        raise InputError(damaged[0])
    reading = read_reports(reports)
    reading.findings += [
        remark("warning", "damaged-file", f"A report is left out: {cause}.") for cause in damaged
    ]
    return reading


def _printings(text: str) -> list[_Printed]:
    # Each client's results have a foot of their own.
    clients = f"{SUMMARY_JOB}: (" in text or "\nhostname=" in f"\n{text}"
    printings = [_Printed()]
    for line in text.split("\n"):
        now = printings[-1]
        if len(line) > 2000:
            line = line[-2000:]  # Progress lines that were joined.
        if "(groupid=" in line and (block := _block(line)):
            if now.blocks and not _is_printed_with(block, now, clients):
                now = _next_printing(printings, block)
            now.blocks.append(block)
        elif (
            ": (g=" in line
            and _PLANNED.match(line)
            and (now.blocks or (not clients and _began(now)))
        ):
            printings.append(_Printed([line]))
        elif (
            "Run status group" in line
            or "Disk stats" in line
            or (now.foot and not clients)
            or (now.blocks and RATE.match(line) and _has_ended(now.blocks[-1]))
        ):
            now.foot.append(line)
        else:
            (now.blocks[-1].lines if now.blocks else now.head).append(line)
    return printings


def _has_ended(block: _Block) -> bool:
    """Whether prose or a fence has followed its results. Each of fio's lines has "=" or "(...)"."""
    written = (line for line in block.lines[1:] if line.strip(" \t."))
    return any("=" not in line and "sec)" not in line for line in written)


def _has_stray_results(printings: list[_Printed]) -> bool:
    """Rates under no job's line, other than those quoted from one."""
    outside = {line.strip() for each in printings for line in (*each.head, *each.foot)}
    inside = {line.strip() for each in printings for block in each.blocks for line in block.lines}
    return any(map(RATE.match, outside - inside))


def _pair_with_announcements(printings: list[_Printed]) -> None:
    """Several fio processes that write to one log all announce their jobs before any reports."""
    waiting = [each for each in printings if not each.blocks and not _complaint(each)]
    unannounced = [each for each in printings if each.blocks and not each.head]
    is_crowded = any(0 < _started(each) < _reported(each) for each in printings)
    if not (waiting and (unannounced or is_crowded)):
        return
    for announced, printed in zip(waiting, unannounced, strict=False):
        printed.head = announced.head
        printings.remove(announced)
    for printed in printings:
        ends = [sum("IO depths" in line for line in block.lines) for block in printed.blocks]
        if _reported(printed) != _started(printed) or set(ends) != {1}:
            raise InputError("several fio processes wrote to it, and lines are mixed or missing")


def _complaint(printed: _Printed) -> str:
    return next((line.strip() for line in printed.head if line.startswith("fio: ")), "")


def _block(line: str) -> _Block | None:
    if not (match := _JOB.fullmatch(line.rstrip())):
        return None
    # A progress line may end where the name begins.
    name = re.sub(r"^Jobs: .*\] *", "", match[1])
    error = "" if match[4].startswith("0") else match[4]
    job = Job(name=name, group=int(match[2]), members=int(match[3]), flows=[], error=error)
    return _Block(job, match[5] or "", match[6] or "")


def _is_printed_with(block: _Block, printed: _Printed, clients: bool) -> bool:
    """Whether a job's results are of the same report as those above them."""
    first, last = printed.blocks[0], printed.blocks[-1]
    is_same_job = (first.job.name, first.job.group, first.pid) == (
        block.job.name,
        block.job.group,
        block.pid,
    )
    if is_same_job and first.printed_at != block.printed_at:
        return False
    if last.job.name == SUMMARY_JOB or (printed.foot and not clients):
        return False
    if block.job.group > last.job.group:
        return True
    now_s, before_s = clock_seconds(block.printed_at), clock_seconds(last.printed_at)
    if not (now_s and before_s):
        return clients or _started(printed) > _reported(printed)
    # fio stamps the jobs of one report within a moment, and each client's as that ends.
    runtimes_ms = _RUNTIME.findall("\n".join(last.lines)) if clients else []
    return 0 <= now_s - before_s <= max([1000, *map(int, runtimes_ms)]) / 1000


def _started(printed: _Printed) -> int:
    """The jobs that fio said it was starting."""
    counts = _STARTING.findall("\n".join(printed.head))
    return sum(int(count or 0) for pair in counts for count in pair)


def _reported(printed: _Printed) -> int:
    return sum(block.job.members or 0 for block in printed.blocks)


def _began(printed: _Printed) -> bool:
    """Whether an invocation got past announcing its jobs, although it printed no results."""
    return bool(printed.foot) or any(map(_STARTING.match, printed.head[-50:]))


def _next_printing(printings: list[_Printed], block: _Block) -> _Printed:
    """--status-interval prints the same processes again, with all that they have done so far."""
    last = printings[-1]
    if last.blocks and last.blocks[0].pid == block.pid and block.pid.strip("0"):
        printings[-1] = _Printed(
            last.head + [line for line in last.foot if line.startswith("fio:")]
        )
    else:
        printings.append(_Printed())
    return printings[-1]


def _report(printed: _Printed, above: list[str]) -> Report:
    head = "\n".join(printed.head)
    if not printed.blocks:
        complaint = _complaint(printed)[:200]
        raise InputError(f"fio printed no results{f' ({complaint})' if complaint else ''}")
    if not printed.foot and _is_cut(printed):
        raise InputError("the fio text is cut short")
    planned = [match for line in printed.head if (match := _PLANNED.match(line))]
    by_group: dict[int, list[re.Match[str]]] = {}
    for match in planned:
        by_group.setdefault(int(match[2]), []).append(match)
    disks = _disks(printed.foot)
    version = _VERSION.search(head)
    may_lose_carry = not version or bool(_LOSES_CARRY.match(version[0]))
    pasted = pasted_jobs(above + printed.head)
    for block in printed.blocks:
        job = block.job
        group = by_group.get(job.group, [])
        announced = group if job.members != 1 else [each for each in group if each[1] == job.name]
        tables = [(each[1], _options([each])) for each in announced]
        job.sections = announced_sections(tables or [(job.name, {})], pasted)
        job.options = options_for_reading(job.sections) | _options(announced)
        read_results(job, block.lines, may_lose_carry)
        if not announced:  # An excerpt has only the word of the command above it.
            drop_contradicted_pattern(job)
        if not RATES.isdisjoint(job.options):
            add_paces(job, set(job.options))
        # The disks are listed for the whole report, whichever group used them.
        job.devices = disks if len(by_group) <= 1 or len(disks) == 1 else ()
    return Report(
        jobs=[block.job for block in printed.blocks],
        form="text",
        version=version[0] if version else "",
        printed_at=printed.blocks[-1].printed_at,
        messages=head,
        disks=disks_in_text(printed.foot),
    )


def _is_cut(printed: _Printed) -> bool:
    """Without its foot, a report is whole only if its last job is, and none is missing."""
    last_lines = printed.blocks[-1].lines
    if not (started := _started(printed)):
        return len(last_lines) < 2  # An excerpt is read as far as it goes.
    return _reported(printed) < started or not any("IO depths" in line for line in last_lines)


def _options(planned: list[re.Match[str]]) -> dict[str, str]:
    """Those on which the jobs of a block agree."""
    tables = []
    for match in planned:
        table = {"rw": match[3], **dict(_OPTION.findall(match[4]))}
        ranges = _RANGE.findall(match[4])
        low, high = (
            ranges[1 if "write" in match[3] and len(ranges) > 1 else 0] if ranges else ("", "")
        )
        if low != high:
            table["bsrange"] = f"{round(size_bytes(low) or 0)}-{round(size_bytes(high) or 0)}"
        elif size := size_bytes(low):
            table["bs"] = str(round(size))
        tables.append(table)
    agreed = {
        key: value
        for key, value in (tables[0] if tables else {}).items()
        if all(table.get(key) == value for table in tables)
    }
    if len(sizes := {table.get("bs") or table.get("bsrange", "") for table in tables}) > 1:
        agreed["bssplit"] = ":".join(sorted(sizes))
    return agreed


def _disks(foot: list[str]) -> tuple[str, ...]:
    """A RAID or mapped device is listed with aggregates, and then its members are."""
    lines = [line for line in foot if _DISK.match(line)]
    stacked = [line for line in lines if "aggr" in line]
    return tuple(line.split(":")[0].strip() for line in stacked or lines)
