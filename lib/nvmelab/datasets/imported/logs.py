"""fio's logs in a folder: a timeline for the run that wrote them, or else a run of their own."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Container

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.imported.log_runs import THROUGHOUT, lone_part
from nvmelab.datasets.imported.parts import Folder, Part
from nvmelab.formats.fio.log import NAME, RATES, Log, Timeline, windows_ms
from nvmelab.formats.records import Load
from nvmelab.model.words import short

_OPTIONS = ("write_iops_log", "write_bw_log", "write_lat_log", "write_hist_log")
# How far the mean of logs in another folder may be from the rate of the run that claims them.
_TOLERANCE = 0.15
_SAME_WORK = 0.05  # The same, where the logs are to correct its count of jobs.


def read_logs(folder: Folder, paths: list[str]) -> dict[str, Timeline]:
    """Read the files that are named as logs. Returns the timeline of each part, by its source."""
    by_prefix: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        if name := NAME.fullmatch(path):
            by_prefix[name[1]][name[2]].append(path)
    writers = _writers(folder.parts) if by_prefix else {}
    timelines = {}
    for prefix, kinds in by_prefix.items():
        owners = _owners(prefix, writers, by_prefix)
        if len(owners) == 1:
            kind = next((kind for kind in RATES if kind in kinds), "iops")
            logs, load = _read(folder, kinds.get(kind, [])), owners[0].load
            timeline, ends_s = Timeline(kind, logs), _ends_s(logs)
            _count_hidden_jobs(timeline, ends_s, load)
            is_whole = len(ends_s) == load.factors.get("jobs")
            if is_whole and not _is_beside(prefix, owners[0]) and _differs(timeline, load):
                owners = []
            elif logs and (is_whole or not load.factors.get("jobs")):
                timelines[owners[0].source] = timeline
                if load.fio_run and len(load.fio_run.jobs) == 1:  # Or else the report shows it.
                    _warn_of_early_ends(owners[0].source, ends_s, folder.assembly)
        elif owners:
            message = f"{len(owners)} runs wrote logs of this name, so they are used for none."
            folder.assembly.find("note", "unused-log", f"{prefix}_*.log", message)
        if not owners and (part := lone_part(folder, prefix, kinds)):
            folder.parts.append(part[0])
            timelines[part[0].source] = part[1]
            _warn_of_early_ends(part[0].source, _ends_s(part[1].logs), folder.assembly)
    return {source: timeline for source, timeline in timelines.items() if timeline.logs}


def add_timeline(source: str, parts: list[Timeline], assembly: Assembly) -> None:
    """Of the parts of one run, if they all logged the same.

    It ends with the first job, since the sum then falls for no cause in the storage.
    """
    if len(kinds := {part.kind for part in parts}) == 1:
        whole = Timeline(kinds.pop(), [log for part in parts for log in part.logs])
        seconds = whole.by_second()[: round(min(_ends_s(whole.logs)))]
        assembly.add_timeline(source, seconds, whole.result)


def _ends_s(logs: list[Log]) -> list[float]:
    """When each job ended, counted from the start of the first."""
    jobs = [job for log in logs for job in log.jobs()]
    starts_ms = (windows_ms(job.only(job.direction[0]))[0][0] for job in jobs)
    start_ms = min(starts_ms, default=0)
    return [float(job.time_ms[-1] - start_ms) / 1000 for job in jobs]


def _warn_of_early_ends(source: str, ends_s: list[float], assembly: Assembly) -> None:
    if ends_s and min(ends_s) < THROUGHOUT * max(ends_s):
        message = (
            f"The first of its {len(ends_s)} jobs ended after {short(min(ends_s))} of "
            f"{short(max(ends_s))} s, and the timeline ends with it. The results are of the "
            "whole run."
        )
        advice = "Give the jobs one runtime and time_based, or set exitall."
        assembly.find("warning", "jobs-overlap", source, message, advice)


def _count_hidden_jobs(timeline: Timeline, ends_s: list[float], load: Load) -> None:
    """A group's JSON gives only its jobs' total time, and so too few of them if some ended early.

    Logs that an earlier run left behind would add to both that time and the work that was done.
    """
    counted = load.factors.get("jobs") or math.inf
    if len(ends_s) <= counted or not load.runtime_s:
        return
    if round(sum(ends_s) / load.runtime_s) <= counted and not _differs(timeline, load, _SAME_WORK):
        load.factors |= {"jobs": len(ends_s), "devices": None}
        load.in_flight = None


def _writers(parts: list[Part]) -> dict[str, list[Part]]:
    """The parts that would have written logs of each name."""
    writers = defaultdict(list)
    for part in parts:
        options = part.load.options
        stated = {
            re.split(r"[/\\]", options[key])[-1] or part.load.name
            for key in _OPTIONS
            if key in options
        }
        for name in stated or {_stem(part), part.load.name} if part.typed is None else ():
            writers[name].append(part)
    return writers


def _stem(part: Part) -> str:
    return posixpath.basename(part.path).partition(".")[0]


def _is_beside(prefix: str, part: Part) -> bool:
    return posixpath.dirname(prefix) == posixpath.dirname(part.path)


def _owners(prefix: str, writers: dict[str, list[Part]], prefixes: Container[str]) -> list[Part]:
    """The nearest reports that name the logs, or whose own name the logs' name begins with."""
    here, name = posixpath.split(prefix)
    starts = (name[: joint.start()] for joint in reversed(list(re.finditer(r"[-_.](?!\d)", name))))
    for known in (name, *starts):
        by_distance = defaultdict(list)
        for part in writers.get(known, ()):
            there = posixpath.dirname(part.path)
            has_its_own = there != here and posixpath.join(there, name) in prefixes
            if (known == name or known == _stem(part)) and not has_its_own:
                by_distance[_distance(here, there)].append(part)
        if (nearest := min(by_distance, default=math.inf)) < math.inf:
            return by_distance[nearest]
    return []


def _distance(here: str, there: str) -> float:
    """0 for the same folder, 1 for one within the other, and 2 for neighbours."""
    above_here, above_there = posixpath.dirname(here), posixpath.dirname(there)
    ties = (here == there, above_here == there or above_there == here, above_here == above_there)
    return ties.index(True) if any(ties) else math.inf


def _differs(timeline: Timeline, load: Load, tolerance: float = _TOLERANCE) -> bool:
    seconds = timeline.by_second()
    rate = sum(getattr(flow, timeline.result) or 0 for flow in load.flows)
    return bool(len(seconds)) and not math.isclose(seconds.mean(), rate, rel_tol=tolerance)


def _read(folder: Folder, paths: list[str]) -> list[Log]:
    """All of them or none, since a missing job would make a sum too low."""
    logs = [content for path in paths if isinstance(content := folder.read(path), Log)]
    return logs if len(logs) == len(paths) else []
