"""From the jobs of a fio report, in any format, to the loads that ran one after another."""

import math
import re
from collections import defaultdict

import msgspec

from nvmelab.formats.fio.fio_runs import add_fio_runs
from nvmelab.formats.fio.options import describe_jobs, workload_of
from nvmelab.formats.records import Flow, Job, Load, Reading, remark
from nvmelab.formats.units import clock_seconds, duration_s
from nvmelab.model.finding import Finding
from nvmelab.model.fio_run import Disk

SUMMARY_JOB = "All clients"

_MIN_OVERLAP = 0.9
_MOMENT_S = 0.05  # By which a job may outlast its runtime.
_MAX_CLAT_SHARE = 1.05  # Of the total latency, of which it is a part. Text is rounded.
# Over this many I/Os, chance moves a mix by about one point.
_MIX_IOS, _MIX_POINTS = 2500, 5
_SIGNAL = re.compile(r"terminating on signal \d+")
_MESSAGE = re.compile(r"^(?:fio: |note: |.*\*(?:ERROR|WARNING)\*|.*: rounded (?:up|down) ).*", re.M)
_TIME = re.compile(r"(\d\d):(\d\d):(\d\d)")


class Report(msgspec.Struct, gc=False, kw_only=True):
    jobs: list[Job]
    form: str
    version: str = ""
    elapsed_s: float | None = None
    printed_s: float | None = None  # Epoch seconds.
    printed_at: str = ""  # The same moment on the host's clock.
    messages: str = ""  # What fio printed before it.
    disks: tuple[Disk, ...] = ()


def without_summary(flows: list[Flow]) -> list[Flow]:
    """`mixed` repeats the other directions when they are present."""
    return [flow for flow in flows if flow.direction != "mixed"] or flows


def read_reports(reports: list[Report]) -> Reading:
    reading = Reading([], [], reports[0].version)
    for report in reports:
        jobs = [job for job in report.jobs if job.name != SUMMARY_JOB] or report.jobs
        stages = _stages(jobs, report.elapsed_s, reading.findings) if len(jobs) > 1 else [jobs]
        loads = [_load(stage, reading.findings) for stage in stages]
        _set_ends(loads, report)
        for load in loads:
            load.form = report.form
        if report.messages:
            _heed_messages(report.messages, loads, reading.findings)
        if len(jobs) > 1:
            for load, stage in zip(loads, stages, strict=True):
                _add_tenants(load, stage)
        add_fio_runs(loads, stages, report.disks)
        reading.loads += loads
    return reading


def _stages(jobs: list[Job], elapsed_s: float | None, findings: list[Finding]) -> list[list[Job]]:
    """The jobs that ran together, in order of time."""
    by_group = defaultdict(list)
    for job in jobs:
        by_group[job.group, job.options.get("wait_for", "")].append(job)
    first, *groups = (by_group[key] for key in sorted(by_group))
    lengths_s = [max(job.runtime_s for job in group) for group in (first, *groups)]
    # Groups that together outlast the whole invocation cannot have taken turns.
    crowded = sum(lengths_s) > elapsed_s + 1 if elapsed_s else None
    stages, guessed = [first], False
    for group in groups:
        together = _ran_together(stages[-1], group[0], crowded)
        guessed |= together is None
        if together:
            stages[-1] += group
        else:
            stages.append(group)
    if guessed:
        message = f"Its {len(stages)} groups are taken to have run one after another."
        advice = "If new_group made them run together, use fio's JSON output, which shows that."
        findings.append(remark("note", "groups-in-turn", message, advice))
    return [part for stage in stages for part in _overlapping(stage)]


def _overlapping(jobs: list[Job]) -> list[list[Job]]:
    """Cuts a stage where a delayed job began only after all the earlier ones had ended."""
    if not any(_is_set(job, "startdelay") for job in jobs):
        return [jobs]
    parts: list[list[Job]] = []
    end_s = -math.inf
    for start_s, job in sorted(zip(_starts_s(jobs), jobs, strict=True), key=lambda pair: pair[0]):
        if start_s >= end_s - _MOMENT_S:
            parts.append([])
        parts[-1].append(job)
        end_s = max(end_s, start_s + job.runtime_s)
    return parts


def _starts_s(jobs: list[Job]) -> list[float]:
    """When each one's window began: by their host's clock, or else after the first had begun."""
    if all(job.start_s and job.host == jobs[0].host for job in jobs):
        return [job.start_s or 0 for job in jobs]
    return [
        sum(duration_s(job.options.get(name, "0")) or 0 for name in ("startdelay", "ramp_time"))
        for job in jobs
    ]


def _ran_together(stage: list[Job], job: Job, crowded: bool | None) -> bool | None:
    if job.start_s and all(earlier.start_s for earlier in stage):
        end_s = max((earlier.start_s or 0) + earlier.runtime_s for earlier in stage)
        return job.start_s + min(_MOMENT_S, job.runtime_s / 2) < end_s
    if "wait_for" in job.options or _is_set(job, "stonewall") or _is_set(job, "wait_for_previous"):
        return False
    return _is_set(job, "new_group") or crowded


def _is_set(job: Job, flag: str) -> bool:
    return job.options.get(flag, "0") != "0"


def _load(jobs: list[Job], findings: list[Finding]) -> Load:
    flows = [flow for job in jobs for flow in job.flows]
    for flow in flows:
        if (flow.clat_mean_us or 0) > _MAX_CLAT_SHARE * (flow.lat_mean_us or math.inf):
            findings.append(_drop_completion_latency(flow))
    load = Load(name=jobs[0].name, flows=flows, options=jobs[0].options)
    load.factors, load.in_flight = describe_jobs(jobs, flows)
    load.mix_is_a_result = bool(load.options) and "pattern" not in load.factors
    if error := next((job.error for job in jobs if job.error), ""):
        load.status, load.reason = "failed", f"fio reported error {error}"
    elif not flows:
        load.status, load.reason = "failed", "no I/O was completed"
    elif len(flows) > 1:
        findings += _overlap_findings(jobs)
        if all({"rwmixread", "rwmixwrite"}.intersection(job.options) for job in jobs):
            findings += _mix_findings(load)
    if starts := [job.start_s for job in jobs if job.start_s]:
        load.start_s = min(starts)
    if None not in (times_s := [job.user_cpu_s for job in jobs]):
        load.user_cpu_s = sum(filter(None, times_s))
    return load


def _drop_completion_latency(flow: Flow) -> Finding:
    message = (
        f"Its mean completion latency ({flow.clat_mean_us:,.0f} µs) exceeds its mean total latency "
        f"({flow.lat_mean_us:,.1f} µs), which cannot be. Completion latencies and their "
        "percentiles are left out; IOPS and total latency stand."
    )
    flow.clat_mean_us = None
    if flow.tail and flow.tail.of == "clat":
        flow.tail = None
    advice = "fio garbles them under sqthread_poll. Set lat_percentiles=1."
    return remark("error", "impossible-clat", message, advice)


def _add_tenants(load: Load, jobs: list[Job]) -> None:
    tenants = defaultdict(list)
    for job in jobs:
        tenants[job.group, workload_of(job)].append(job)
    if len(tenants) < 2:
        return
    names = [tenant_jobs[0].name for tenant_jobs in tenants.values()]
    load.tenants = tuple(_load(tenant_jobs, []) for tenant_jobs in tenants.values())
    for number, tenant in enumerate(load.tenants, start=1):
        if names.count(tenant.name) > 1:
            tenant.name += f" {number}"
        tenant.factors["tenant"] = tenant.name
        tenant.end_s, tenant.local_end_s = load.end_s, load.local_end_s
        tenant.clock_s = load.clock_s
        if load.status != "ok":
            tenant.status, tenant.reason = load.status, load.reason
    load.has_one_tail = any(len(set(side)) == 1 for side in zip(*tenants, strict=True))


def _overlap_findings(jobs: list[Job]) -> list[Finding]:
    windows = [
        (start_s, start_s + (flow.runtime_s or 0))
        for job, start_s in zip(jobs, _starts_s(jobs), strict=True)
        for flow in job.flows
    ]
    starts, ends = zip(*windows, strict=True)
    shared_s, whole_s = max(0, min(ends) - max(starts)), max(ends) - min(starts)
    if any(map(_verified_writes, jobs)):
        message = f"The reads of '{jobs[0].name}' verify its writes, and may have followed them."
    elif shared_s < _MIN_OVERLAP * whole_s:
        message = (
            f"The parts of '{jobs[0].name}' were measured together for only "
            f"{shared_s / whole_s:.0%} of {whole_s:.3g} s."
        )
    else:
        return []
    advice = "Their summed rate may never have been reached; measure them over one window."
    return [remark("warning", "jobs-overlap", message, advice)]


def _mix_findings(load: Load) -> list[Finding]:
    asked_pct = load.factors.get("read_pct") or 0
    reads, writes = (
        sum(flow.ios or 0 for flow in load.flows if flow.direction == direction)
        for direction in ("read", "write")
    )
    if not 0 < asked_pct < 100 or reads + writes < _MIX_IOS:
        return []
    if abs((read_pct := 100 * reads / (reads + writes)) - asked_pct) <= _MIX_POINTS:
        return []
    message = f"'{load.name}' asked for {asked_pct}% reads, but {read_pct:.0f}% of its I/Os were."
    return [remark("warning", "mix-missed", message, "A limit on the rate overrides the mix.")]


def _verified_writes(job: Job) -> bool:
    writes = job.options.get("rw", "").startswith(("write", "randwrite"))
    return writes and {flow.direction for flow in job.flows} == {"read", "write"}


def _set_ends(loads: list[Load], report: Report) -> None:
    clock = _TIME.search(report.printed_at)
    local_s = int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]) if clock else None
    for load in loads:
        if load.start_s and report.printed_s:
            load.end_s = load.start_s + (load.runtime_s or 0)
            if local_s is not None:
                load.local_end_s = local_s + load.end_s - int(report.printed_s)
        elif load is loads[-1]:
            load.end_s, load.local_end_s = report.printed_s, local_s
    clock_s = report.printed_s or clock_seconds(report.printed_at)
    for load in reversed(loads):
        load.clock_s = load.end_s or clock_s
        clock_s = clock_s and clock_s - (load.runtime_s or 0)


def _heed_messages(text: str, loads: list[Load], findings: list[Finding]) -> None:
    if signal := _SIGNAL.search(text):
        # The signal ended the last load that had begun.
        last = next((load for load in reversed(loads) if load.flows), loads[-1])
        if last.status == "ok":
            last.status, last.reason = "interrupted", f"fio was {signal[0]}"
    if lines := list(dict.fromkeys(_MESSAGE.findall(text))):
        more = f" (and {len(lines) - 3} more)" if len(lines) > 3 else ""
        quoted = "; ".join(line[:200].strip() for line in lines[:3])
        findings.append(remark("note", "tool-messages", f"fio said: {quoted}{more}"))
