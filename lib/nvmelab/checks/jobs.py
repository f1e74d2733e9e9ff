"""Checks that fio's jobs did what their options seem to ask for."""

import re
from collections import Counter
from collections.abc import Callable

import pandas as pd

from nvmelab.analysis.conditions import DEPTH_IGNORED, RAN_TOGETHER, UNTIMED_WAIT
from nvmelab.checks.check import check, hits, hits_among
from nvmelab.checks.device import not_the_device
from nvmelab.checks.evidence import Evidence
from nvmelab.formats.fio.options import SYNC_ENGINES, fio_number, whole
from nvmelab.formats.units import duration_s, size_bytes
from nvmelab.model.columns import Row
from nvmelab.model.fio_run import FioJob, FioRun, Options, Section
from nvmelab.model.words import amount, first_few, short

_QUEUED = 1.5  # I/Os in flight for each job, which none reaches without a queue.
_SUBMITTING = 0.7  # Of a job's time.
_TIMED = 0.25  # Of a job's time: the least that its I/Os take, unless it waits for something else.
_OWN_WORK_US = 10  # The most that fio itself takes between two I/Os.
_LONG_ENOUGH_S = 60  # Beyond this, runtime may well have been meant as a cap.
# With one of these, something else is meant to end a job, and runtime is only a cap.
_OTHER_ENDS = (
    *("steadystate", "ss", "latency_target"),
    *("io_size", "io_limit", "number_ios", "fill_device", "fill_fs", "read_iolog"),
)
_MOST_REDUCIBLE_PCT = 75
_IN_ORDER = ("read", "write", "rw", "readwrite")
# Only jobs that are meant to run beside others have these.
_SHARING = ("new_group", "rate", "rate_iops", "thinktime", "flow", "startdelay", "cgroup")
_PRIORITIES = ("prio", "prioclass", "cmdprio_percentage", "nice")
_NAMES_A_PATTERN = re.compile("seq|ra?nd", re.IGNORECASE)
_NAMES_ZEROS = re.compile(r"(?<![a-z])(no[nt]?.?|without.)?zero.?buf[a-z]*(.(?:0|off)\b)?", re.I)


def _in_fio_runs(seen: Evidence, find: Callable[[FioRun], Row | None]) -> list[Row]:
    """A row for each run in which `find` finds something."""
    rows = {source: row for source, run in seen.fio_runs if (row := find(run))}
    return [{"where": source} | row for source, row in rows.items()]


def _sections(run: FioRun) -> list[tuple[str, Section]]:
    """Each once, after its host. Without group_reporting, every clone of a job repeats it."""
    sections = ((job.host, section) for job in run.jobs for section in job.sections)
    return list({(host, s.name, *s.options.items()): (host, s) for host, s in sections}.values())


def _moves_data(section: Section) -> bool:
    return section.options.get("ioengine") not in ("null", "cpuio")


@check(
    DEPTH_IGNORED,
    "warning",
    "{engine} has no queue, so each job kept one I/O in flight and not {value:.0f}.",
    "Use ioengine=io_uring or libaio with direct=1. With this engine, only more jobs add load.",
    cause="The engine has no queue, and ignored the depth at {}.",
    explains=("queue-not-full",),
)
def depth_ignored(seen: Evidence) -> pd.DataFrame:
    rows = seen.rows
    # io_submit_mode=offload gives any engine a queue, and text does not show that option.
    per_us = rows["iops"] / rows["jobs"].fillna(1) / 1e6  # Of each job.
    synchronous = rows["engine"].isin(SYNC_ENGINES) & ~(per_us * rows["lat_mean_us"] > _QUEUED)
    # libaio finishes a buffered I/O as it submits it, and so spends its time there.
    buffered = (rows["engine"] == "libaio") & (per_us * rows["slat_mean_us"] > _SUBMITTING)
    buffered &= rows["source"].isin([source for source, run in seen.fio_runs if _is_buffered(run)])
    if buffered.any():
        buffered &= ~rows["where"].isin(not_the_device.find(seen).get("where", []))
    engine = rows["engine"].mask(buffered, "Without direct=1, libaio")
    tripped = (synchronous | buffered) & (rows["iodepth"] > 1)
    return hits(rows, tripped, rows["iodepth"], engine=engine)


def _is_buffered(run: FioRun) -> bool:
    sections = (job.section for job in run.jobs)
    return all(each.is_direct is False and not each.sets("io_submit_mode") for each in sections)


@check(
    UNTIMED_WAIT,
    "warning",
    "IOPS × mean latency fills only {value:.1%} of a job's time. It spent the rest on something "
    "that the latency leaves out, such as flushes or a rate limit.",
    "Use --output-format=json+, which gives the options and the latency of flushes.",
    cause="The latency leaves out most of the time that a job waited at {}.",
    explains=("queue-not-full",),
)
def untimed_wait(seen: Evidence) -> pd.DataFrame:
    """Of runs whose report hides the options that would name the cause."""
    runs = seen.runs
    hidden = [source for source, run in seen.fio_runs if not run.jobs[0].section.is_complete]
    unexplained = runs["source"].isin(hidden) & runs["offered_iops"].isna()
    unexplained &= runs["flush_mean_us"].isna() & (runs["runtime_s"] > 0.5)
    each_us, lat_us = 1e6 * runs["jobs"].fillna(1) / runs["iops"], runs["lat_mean_us"]
    waits = (lat_us < _TIMED * each_us) & (each_us - lat_us > _OWN_WORK_US)
    return hits(runs, unexplained & waits, lat_us / each_us, lowest_first=True)


@check(
    "ended-early",
    "warning",
    "It ran for {took} of runtime={runtime}.",
    "Set time_based. Without it a job ends once it has moved its size.",
    cause="The run ended long before its runtime at {}.",
    explains=("queue-not-full",),
)
def ended_early(seen: Evidence) -> pd.DataFrame:
    return hits_among(_in_fio_runs(seen, _early_end), lowest_first=True)


def _early_end(run: FioRun) -> Row | None:
    """Only if every job fell short, since one that ended as it should may have ended the rest."""
    took_s = max(job.runtime_s for job in run.jobs)
    sections = [section for _, section in _sections(run)]
    if not 0 < took_s < min(_LONG_ENOUGH_S, min(map(_meant_to_run_s, sections)) / 2):
        return None
    took = f"{short(took_s)} s" if took_s >= 1 else f"{1000 * took_s:.0f} ms"
    advice = ended_early.advice
    if all(section.sets("time_based") for section in sections):
        advice = "It is time_based, so look for exitall, a full disk or a report cut short."
    return {"value": took_s, "took": took, "runtime": _runtime(sections[0]), "advice": advice}


def _runtime(section: Section) -> str:
    return section.options.get("runtime") or section.options.get("timeout", "")


def _meant_to_run_s(section: Section) -> float:
    """0 if it has no runtime, or one that is only a cap."""
    waits_for_another = section.sets("time_based") and section.sets("exitall")
    if section.sets(*_OTHER_ENDS) or waits_for_another or section.options.get("time_based") == "0":
        return 0
    return duration_s(_runtime(section)) or 0


@check(
    "same-offsets",
    "warning",
    "{value:.0f} sequential jobs {did} the same blocks of one file, so a cache or a merge of "
    "requests may have served all but one.",
    "Give each job a part of its own with offset_increment and size, or use one job with a deeper "
    "queue.",
    cause="Sequential jobs went over the same blocks at {}. Set offset_increment.",
)
def same_offsets(seen: Evidence) -> pd.DataFrame:
    on_nothing = set(seen.runs.loc[seen.runs["backing"] == "null", "source"])
    rows = _in_fio_runs(seen, _shared_start)
    return hits_among(row for row in rows if row["where"] not in on_nothing)


def _shared_start(run: FioRun) -> Row | None:
    """A job without a `filename` has files of its own."""
    starts: Counter[tuple[str, ...]] = Counter()
    for host, section in _sections(run):
        options = {"offset": "0", "directory": ""} | section.options
        is_apart = section.sets("offset_increment", "zonemode") or "$" in options["offset"]
        # fio deals a list of folders out among the jobs.
        is_shared = "filename" in options and ":" not in options["directory"]
        if options.get("rw") in _IN_ORDER and is_shared and not is_apart and _moves_data(section):
            place = (options[name] for name in ("directory", "filename", "offset"))
            starts[options["rw"], host, *place] += whole(options.get("numjobs")) or 1
    for (pattern, *_), count in starts.most_common(1):
        did = {"read": "read", "write": "wrote"}.get(pattern, "read and wrote")
        return {"value": count, "did": did} if count > 1 else None
    return None


@check(
    "compressible",
    "warning",
    "{evidence}. A drive, a hypervisor or a file system that compresses stores next to nothing.",
    "Write random data: leave that option out, and set refill_buffers.",
    cause="The data written compresses to next to nothing at {}. Set refill_buffers.",
)
def compressible(seen: Evidence) -> pd.DataFrame:
    rows = {}
    for source, run in seen.fio_runs:
        for job in run.jobs:
            if seen.data.campaigns and job.section.sets("verify_pattern"):
                continue  # A plan's `verify` marks each block so.
            writes = any(traffic.direction == "write" for traffic in job.traffic)
            if writes and _moves_data(job.section) and (sign := _reducible(job.section, source)):
                rows[source] = {"where": source, "value": None, "evidence": sign}
    return hits_among(rows.values())


def _reducible(section: Section, source: str) -> str:
    """The option that makes a job's data compressible, in the order in which fio heeds them."""
    options = section.options
    if options.get("verify_pattern") and options.get("verify") not in ("0", "none"):
        return _repeated(options, "verify_pattern")
    for name in ("buffer_compress_percentage", "dedupe_percentage"):
        if (whole(options.get(name)) or 0) >= _MOST_REDUCIBLE_PCT:
            return f"It wrote with {name}={options[name]}"
    if section.sets("buffer_compress_percentage", "dedupe_percentage", "verify"):
        return ""
    if options.get("buffer_pattern"):
        return _repeated(options, "buffer_pattern")
    if "zero_buffers" in options:
        return "It wrote zeros, with zero_buffers" if section.sets("zero_buffers") else ""
    # Text, and the JSON of older versions, show no bare flag. Only a name is left to tell of one.
    shows_flags = "" in options.values()
    for name in () if shows_flags else (source, section.name):
        if (words := _NAMES_ZEROS.search(name)) and not any(words.groups()):
            return "Its name says that it wrote with zero_buffers, a flag that its report omits"
    return ""


def _repeated(options: Options, name: str) -> str:
    """Between single quotes is a file, which may hold anything."""
    return "" if "'" in options[name] else f"It wrote one {name} over and over"


@check(
    RAN_TOGETHER,
    "warning",
    "Different workloads ran at once, so each slowed the others and their sum is of none of them: "
    "{jobs}.",
    "Was stonewall meant? With it in each section they take turns. If they are meant to share the "
    "drive, set new_group in each, and `nvmelab table --per-tenant` gives each its row.",
    cause="Different workloads ran at once at {}. Was stonewall meant?",
    explains=("tenants", "same-offsets", "bandwidth"),
)
def ran_together(seen: Evidence) -> pd.DataFrame:
    # A campaign runs tenants side by side because its plan says so.
    return hits_among([] if seen.data.campaigns else _in_fio_runs(seen, _missing_stonewall))


def _missing_stonewall(run: FioRun) -> Row | None:
    """Jobs that look like a list of tests, and not like readers beside writers."""
    sections = [section for _, section in _sections(run)]
    workloads = {_workload(section): section for section in sections}
    files = [s.options["filename"] for s in workloads.values() if "filename" in s.options]
    if len(set(files)) == len(workloads) > 1 and files[0].startswith("/dev/"):
        return None  # Each has a device of its own.
    if len({job.group for job in run.jobs}) > 1 or len({job.host for job in run.jobs}) > 1:
        return None
    if any(section.sets(*_SHARING, *_PRIORITIES) for section in sections):
        return None
    if len(workloads) == 1:
        return _unlisted_sizes(run.jobs[0])
    varied = [len(set(values)) > 1 for values in zip(*workloads, strict=True)]
    is_sweep = sum(varied) == 1 and not varied[0]
    names_patterns = all(_NAMES_A_PATTERN.search(each.name) for each in workloads.values())
    if not (len(workloads) > 2 or is_sweep or names_patterns):
        return None
    named = [f"{each.name} ({_in_words(key, varied)})" for key, each in workloads.items()]
    return {"value": len(workloads), "jobs": first_few(named, 4)}


def _unlisted_sizes(job: FioJob) -> Row | None:
    """JSON lists one section of a group. The bytes that were moved show whether the rest differ."""
    stated = fio_number(job.options.get("bs", ""), job.options.get("kb_base"))
    has_others = (job.members or 0) > (whole(job.options.get("numjobs")) or 1)
    if not (stated and has_others and job.section.is_complete and len(job.traffic) == 1):
        return None
    traffic = job.traffic[0]
    if job.section.sets("bsrange", "bssplit") or not traffic.iops:
        return None
    mean = traffic.bw_mibps * 2**20 / traffic.iops
    # The bytes include what the ramp left in flight.
    in_flight = (job.members or 0) * (whole(job.options.get("iodepth")) or 1)
    if abs(mean / stated - 1) < 0.05 + in_flight / max(1, traffic.ios):
        return None
    listed = f"{job.section.name} ({amount('block_kib', stated / 1024)})"
    return {
        "value": None,
        "jobs": f"{listed}, and others that make the mean {short(mean / 1024)} KiB",
    }


def _workload(section: Section) -> tuple[str, float, str]:
    options = section.options
    size_kib = (size_bytes(options.get("bs", "")) or 0) / 1024
    return options.get("rw", ""), size_kib, options.get("iodepth", "")


def _in_words(workload: tuple[str, float, str], varied: list[bool]) -> str:
    pattern, size_kib, depth = workload
    words = pattern, amount("block_kib", size_kib) if size_kib else "", f"iodepth {depth}"
    return ", ".join(each for each, differs in zip(words, varied, strict=True) if each and differs)


CHECKS = (depth_ignored, untimed_wait, ended_early, same_offsets, compressible, ran_together)
