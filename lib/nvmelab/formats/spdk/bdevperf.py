"""SPDK's bdevperf: its table, the older list of rates, and the JSON reply to perform_tests."""

import json
import re
from typing import Any

import msgspec

from nvmelab.formats.nesting import check_nesting
from nvmelab.formats.records import Amount, Flow, Load, Reading
from nvmelab.formats.spdk.latency import add_tails
from nvmelab.formats.units import NUMBER, likely_block_kib
from nvmelab.model.campaign import Status
from nvmelab.model.columns import canonical_pattern
from nvmelab.model.errors import InputError

MARK = re.compile(
    r'Device Information *:.{0,60}Fail/s|Running I/O for \d+ seconds|"mibps" *:'
    r"|EAL parameters: bdevperf"
)

_START = re.compile(r"Running I/O for (\d{1,9}) seconds")
_JSON = re.compile(r'\{\s*"results" *: *\[')
_JOB = re.compile(r"Job: .*\(Core Mask (\w+)(.*)|(?:Logical core|Core Mask): (\w+)()")
_SETTING = re.compile(r"(workload|percentage|depth|IO size): (\w{1,12})")
_ROW = re.compile(rf"\s*(\S.{{0,200}}?) *: +((?:{NUMBER} +){{5,6}})\S+ +(?:({NUMBER})|\S+)\s*")
_OLD_ROW = re.compile(rf"\s*(\S.{{0,200}}?) *: +({NUMBER}) IO(?:/s|PS) +({NUMBER}) Mi?B/s")
_OLD_FAILURES = re.compile(rf" +({NUMBER}) Fail/s")
_TOTAL = re.compile(r"\s*Total +:")


class _Job(msgspec.Struct):
    job: str
    iops: Amount
    mibps: Amount
    core_mask: str = ""
    workload: str = ""
    percentage: Amount | None = None
    queue_depth: Amount = 0
    io_size: Amount = 0
    runtime: Amount = 0
    io_failed: Amount = 0
    avg_latency_us: Amount = 0
    max_latency_us: Amount = 0
    status: str = ""


def read_bdevperf(text: str) -> Reading:
    """A load for each time that I/O was run."""
    reading = Reading([], [])
    _, *pieces = _START.split(text)
    for planned_s, part in zip(pieces[::2] or ["0"], pieces[1::2] or [text], strict=True):
        table, *sections = re.split(r"Latency summary|Latency histogram", part)
        jobs = _last_table(table)
        for results in [jobs] if jobs else _json_results(part):
            reading.loads.append(_load(results, int(planned_s)))
        if jobs:
            flows = reading.loads[-1].flows
            reading.findings += add_tails(flows, "".join(sections).split("Job: "))
        elif not _JSON.search(part):
            reason = "bdevperf's results are missing or cut short"
            reading.loads.append(Load(factors={"tool": "bdevperf"}, status="failed", reason=reason))
    return reading


def _last_table(text: str) -> list[_Job]:
    """The last whole table with rows: an empty one, with a Total of zero, follows at shutdown."""
    table: list[_Job] = []
    rows: list[_Job] = []
    heading: dict[str, Any] = {}
    headings, signalled = 0, False
    for line in text.split("\n"):
        if _TOTAL.match(line):
            if rows and (signalled or headings > len(rows)):
                rows[0].status = rows[0].status or ("interrupted" if signalled else "damaged")
            table, rows, headings = rows or table, [], 0
        elif "Received shutdown signal" in line:
            signalled = True
        elif job := _JOB.search(line):
            heading = _heading(job[1] or job[3], job[2] or "")
            headings += 1
        elif "ended in about" in line and "with error" in line:
            heading["status"] = "failed"
        elif row := _ROW.fullmatch(line):
            # Earlier tables have no column for the run time.
            runtime, iops, mibps, failed, _, lat_us = [0, *map(float, row[2].split())][-6:]
            counts: dict[str, Any] = {
                "runtime": runtime,
                "io_failed": failed,
                "avg_latency_us": lat_us,
                "max_latency_us": float(row[3] or 0),
            }
            rows.append(_Job(row[1], iops, mibps, **heading | counts))
        elif row := _OLD_ROW.match(line):
            rows.append(_Job(row[1], float(row[2]), float(row[3]), **heading))
        elif rows and (failures := _OLD_FAILURES.search(line)):
            rows[-1].io_failed = float(failures[1])
    return table


def _heading(mask: str, rest: str) -> dict[str, Any]:
    settings = dict(_SETTING.findall(rest))
    heading: dict[str, Any] = {"core_mask": mask, "workload": settings.get("workload", "")}
    for key, name in (
        ("percentage", "percentage"),
        ("depth", "queue_depth"),
        ("IO size", "io_size"),
    ):
        if settings.get(key, "").isdecimal():
            heading[name] = int(settings[key])
    return heading


def _json_results(text: str) -> list[list[_Job]]:
    starts = [start.start() for start in _JSON.finditer(text)]
    if starts:
        check_nesting(text[starts[0] :].encode())
    try:
        replies = (json.JSONDecoder().raw_decode(text, start)[0] for start in starts)
        return [msgspec.convert(reply["results"], list[_Job]) for reply in replies]
    except (ValueError, RecursionError) as error:
        raise InputError(f"bdevperf's JSON is cut short or damaged: {error}") from None


def _outcome(jobs: list[_Job], planned_s: int) -> tuple[Status, str]:
    marks = {job.status for job in jobs}
    if not any(job.iops for job in jobs):
        return "failed", "no I/O was completed"
    if "failed" in marks or any(job.io_failed for job in jobs):
        return "failed", "bdevperf reported failed I/O"
    if "damaged" in marks:
        return "failed", "a row of bdevperf's table is missing or damaged"
    # One that is killed under -S leaves an interim table as its last.
    if (
        marks & {"interrupted", "terminated"}
        or 0 < max(job.runtime for job in jobs) < 0.9 * planned_s
    ):
        return "interrupted", "bdevperf was stopped before its time was up"
    return "ok", ""


def _load(jobs: list[_Job], planned_s: int) -> Load:
    flows = [
        Flow(
            iops=job.iops,
            bw_mibps=job.mibps,
            runtime_s=job.runtime or None,
            lat_mean_us=job.avg_latency_us or None,
            max_us=job.max_latency_us or None,
        )
        for job in jobs
    ]
    load = Load(flows=flows, factors={"tool": "bdevperf", "initiator": "spdk"})
    load.status, load.reason = _outcome(jobs, planned_s)
    if not jobs:
        return load
    first = jobs[0]
    load.factors |= {
        "jobs": len(jobs),
        "devices": len({job.job for job in jobs}),
        "initiator_cores": len({job.core_mask for job in jobs}) if first.core_mask else None,
        "block_kib": likely_block_kib(
            sum(job.mibps for job in jobs), sum(job.iops for job in jobs)
        ),
    }
    if first.workload and len({(job.workload, job.percentage) for job in jobs}) == 1:
        pattern, read_pct = canonical_pattern(first.workload, first.percentage)
        load.factors |= {"pattern": pattern, "read_pct": read_pct}
    for name, values in (
        ("iodepth", {job.queue_depth for job in jobs}),
        ("block_kib", {job.io_size / 1024 for job in jobs}),
    ):
        if len(values) == 1 and all(values):
            load.factors[name] = values.pop()
    load.in_flight = round(sum(job.queue_depth for job in jobs)) or None
    return load
