"""fio's JSON and json+ reports, from version 2.1 on."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, field

from nvmelab.formats.fio.direction import Direction, Sync, read_flow, read_flushes
from nvmelab.formats.fio.disk_stats import disks_in_json
from nvmelab.formats.fio.flushes import add_flushes
from nvmelab.formats.fio.jobs import Report, read_reports, without_summary
from nvmelab.formats.fio.options import ALIASES, drop_contradicted_pattern, named_devices, whole
from nvmelab.formats.fio.rates import RATES, add_paces
from nvmelab.formats.nesting import TOO_DEEP, check_nesting
from nvmelab.formats.records import Amount, Job, Reading, remark
from nvmelab.model.errors import InputError
from nvmelab.model.flushes import CALLS

START = re.compile(r'\{\s*"(?:fio version|disk_util|global options|client_stats|jobs)"\s*:')

NOT_A_NUMBER = re.compile(r'(?<=" : )-?(?:nan|inf)\b')
_MAX_DAMAGED = 100
_QUEUED = 1.5  # I/Os in flight for each job, which no synchronous engine reaches.
_DEFAULTS = {"rw": "read", "bs": "4k", "iodepth": "1", "ioengine": "psync"}
_NONE = Raw(b"null")


class _Job(msgspec.Struct, gc=False):
    jobname: str
    groupid: int = 0
    error: int = 0
    first_error: int = 0
    elapsed: Amount = 0.0
    job_start: Amount = 0.0
    job_runtime: Amount = 0.0
    usr_cpu: Amount | None = None  # In percent of job_runtime.
    ctx: Amount | None = None
    hostname: str = ""
    port: int = 0
    options: Raw = field(default=_NONE, name="job options")
    read: Direction | None = None
    write: Direction | None = None
    trim: Direction | None = None
    mixed: Direction | None = None
    sync: Sync | None = None


class _Document(msgspec.Struct, gc=False):
    version: str = field(default="", name="fio version")
    timestamp: Amount = 0.0
    timestamp_ms: Amount = 0.0
    time: str = ""
    options: Raw = field(default=_NONE, name="global options")
    jobs: list[_Job] = []
    client_stats: list[_Job] = []
    disk_util: Raw = Raw(b"[]")


_decode = msgspec.json.Decoder(_Document).decode


def read_plain(data: bytes) -> Reading | None:
    """The fast way, for a file that is one sound report and nothing else."""
    try:
        return read_reports([_report(data)])
    except (ValueError, RecursionError, InputError):
        return None


def read_fio_json(text: str) -> Reading:
    """The reports in a text, whatever stands around them."""
    reports: list[Report] = []
    damaged = []
    for report_or_cause in _find_reports(NOT_A_NUMBER.sub("0", text)):
        if isinstance(report_or_cause, Report):
            reports.append(report_or_cause)
        else:
            damaged.append(report_or_cause)
    if not reports:
        raise InputError(damaged[0] if damaged else "it holds no fio report")
    kept: list[Report] = []
    for report in reports:
        if kept and _continues(kept[-1], report):
            report.messages += kept.pop().messages
        kept.append(report)
    reading = read_reports(kept)
    if damaged:
        message = f"A report is left out: {damaged[-1]}."
        reading.findings.append(remark("warning", "damaged-file", message))
    return reading


def _find_reports(text: str) -> Iterator[Report | str]:
    """Each report, or the reason why it cannot be read."""
    scan, position, failures = json.JSONDecoder(strict=False).raw_decode, 0, 0
    last = None
    while failures < _MAX_DAMAGED and (start := START.search(text, position)):
        before, position = text[position : start.start()], start.end()
        try:
            position = scan(text, start.start())[1]
            last = _report(text[start.start() : position].replace("\t", " ").encode())
            last.messages = before
            yield last
            continue
        except json.JSONDecodeError as error:
            cut = "\n}" not in text[error.pos :]
            yield f"the fio JSON is {'cut short' if cut else 'damaged'} at line {error.lineno}"
        except RecursionError:
            yield TOO_DEEP
        except (ValueError, InputError) as error:
            yield f"not a sound fio report: {error}"
        failures += 1
    if last and not failures:
        last.messages += text[position:]


def _continues(report: Report, later: Report) -> bool:
    """Whether `later` is the same invocation, as --status-interval prints it again."""
    if [job.name for job in report.jobs] != [job.name for job in later.jobs]:
        return False
    first, later_first = report.jobs[0], later.jobs[0]
    if first.start_s and later_first.start_s and first.is_timed:
        return first.start_s == later_first.start_s
    runtime_s = max(job.runtime_s for job in later.jobs)
    if not (report.printed_s and later.printed_s):
        return runtime_s > max(job.runtime_s for job in report.jobs) + 0.5
    # Another invocation would have needed its whole age to pass. `elapsed` is rounded up, and a
    # report from the ramp, which has no latencies yet, may come within the first second.
    in_ramp = not any(job.is_timed for job in report.jobs) and any(
        job.is_timed for job in later.jobs
    )
    age_s = max((later.elapsed_s or 0) - (not in_ramp), int(runtime_s))
    return 0 <= later.printed_s - report.printed_s < age_s and not report.jobs[0].error


def _report(data: bytes) -> Report:
    check_nesting(data)
    document = _decode(data)
    entries = document.jobs or document.client_stats
    if not entries:
        raise InputError("it lists no job")
    shared = _options(document.options)
    twins = Counter(map(_twin_key, entries)) if len(entries) > 1 else {}
    jobs = [_job(entry, shared, twins.get(_twin_key(entry), 1)) for entry in entries]
    if any(
        not entry.mixed and not (entry.read and entry.write and entry.trim) for entry in entries
    ):
        _add_renamed_directions(data, jobs)
    return Report(
        jobs=jobs,
        form="json",
        version=document.version,
        elapsed_s=entries[-1].elapsed or None,
        printed_s=document.timestamp_ms / 1000 or document.timestamp or None,
        printed_at=document.time,
        disks=disks_in_json(document.disk_util),
    )


def _twin_key(entry: _Job) -> tuple[object, ...]:
    return entry.hostname, entry.port, entry.groupid, entry.jobname


def _options(raw: Raw) -> list[dict[str, str]]:
    """One table of options, or one for each client."""
    text = bytes(raw)
    # Each filename line adds files, and JSON shows that as a key that repeats.
    repeats = text.count(b'"filename"') > 1 or text.startswith(b"[")
    parsed = _decode_repeating(text.decode()) if repeats else _decode_options(text)
    tables = parsed if isinstance(parsed, list) else [parsed]
    return [table for table in tables if isinstance(table, dict)]


def _join_filenames(pairs: list[tuple[str, Any]]) -> dict[str, str]:
    table = {key: str(value) for key, value in pairs}
    names = [str(value) for key, value in pairs if key == "filename"]
    return table | ({"filename": ":".join(names)} if names else {})


_decode_options = msgspec.json.Decoder(dict[str, str] | None).decode
_decode_repeating = json.JSONDecoder(object_pairs_hook=_join_filenames).decode


def _job(entry: _Job, shared: list[dict[str, str]], twins: int) -> Job:
    host = f"{entry.hostname}:{entry.port}" if entry.hostname else ""
    options = _options_in_force(entry, shared)
    sections = (
        ("read", entry.read),
        ("write", entry.write),
        ("trim", entry.trim),
        ("mixed", entry.mixed),
    )
    total = options.get("lat_percentiles", "0") != "0"
    flows = [
        read_flow(name, part, host, total)
        for name, part in sections
        if part and (part.iops or part.bw)
    ]
    job = Job(
        name=entry.jobname,
        group=entry.groupid,
        host=host,
        flows=without_summary(flows),
        options=options,
        error=str(entry.error or entry.first_error or ""),
        start_s=entry.job_start / 1000 or None,
        context_switches=entry.ctx,
    )
    if entry.usr_cpu is not None and entry.job_runtime:
        job.user_cpu_s = entry.usr_cpu / 100 * entry.job_runtime / 1000
    if options:
        _count_members(job, entry, twins)
        drop_contradicted_pattern(job)
        _drop_contradicted_engine(job, entry, shared)
        if not RATES.isdisjoint(options):
            add_paces(job, {name for table in _options(entry.options) for name in table})
    is_timed = entry.sync and entry.sync.lat_ns and entry.sync.lat_ns.mean
    if is_timed or not options.keys().isdisjoint(CALLS):
        _add_flushes(job, entry.sync)
    return job


def _add_flushes(job: Job, sync: Sync | None) -> None:
    flushes, fsyncs = read_flushes(sync), sync.total_ios if sync else 0
    add_flushes(job, flushes, {"fsync" if fsyncs else "fdatasync": flushes.count or fsyncs})


def _options_in_force(entry: _Job, shared: list[dict[str, str]]) -> dict[str, str]:
    job_options = _options(entry.options)
    # A client loses the options of each job that follows a group, so no default is certain there.
    defaults = {} if entry.hostname and entry.groupid and not job_options else _DEFAULTS
    options: dict[str, str] = {}
    for table in (*shared, *job_options):
        if table.get("hostname", entry.hostname) == entry.hostname or len(shared) == 1:
            options = (options or defaults) | table
            options |= {name: table[alias] for alias, name in ALIASES.items() if alias in table}
    return options


def _drop_contradicted_engine(job: Job, entry: _Job, shared: list[dict[str, str]]) -> None:
    """The default engine is not psync everywhere. On Windows it keeps a queue."""
    if job.options.get("ioengine") != _DEFAULTS["ioengine"] or not job.members:
        return
    in_flight = sum((flow.iops or 0) * (flow.lat_mean_us or 0) / 1e6 for flow in job.flows)
    is_stated = any("ioengine" in table for table in (*shared, *_options(entry.options)))
    if in_flight > _QUEUED * job.members and not is_stated:
        del job.options["ioengine"]


def _count_members(job: Job, entry: _Job, twins: int) -> None:
    job.members = 1 if twins > 1 else whole(job.options.get("numjobs", "1"))
    runtime_s = job.runtime_s
    # A group shows its last job's options, but the run time of all its jobs.
    counted = round(entry.job_runtime / 1000 / runtime_s) if runtime_s > 0.1 else 0
    if counted > (job.members or 0) and "verify" not in job.options:
        job.members = counted
    elif "ioengine" in job.options and "iodepth" in job.options:  # Or else they were lost.
        job.devices = named_devices(job.options)


def _add_renamed_directions(data: bytes, jobs: list[Job]) -> None:
    """A patched fio may call its directions anything."""
    document = msgspec.json.decode(data)
    for entry, job in zip(document.get("jobs") or document["client_stats"], jobs, strict=True):
        for name, section in entry.items():
            unknown = name not in _Job.__struct_fields__ and isinstance(section, dict)
            if unknown and section.get("iops") and "runtime" in section:
                part = msgspec.json.decode(msgspec.json.encode(section), type=Direction)
                job.flows.append(read_flow(name, part, job.host, total=False))
