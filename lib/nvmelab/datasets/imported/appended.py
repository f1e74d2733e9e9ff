"""Finds how the like runs within one file relate: they ran together, or they are repeats."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable

from nvmelab.datasets.imported import series
from nvmelab.datasets.imported.headings import HEADING
from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.parts import Part
from nvmelab.formats.records import Load

Run = list[Part]  # Those that ran together.

_CLEAR_MOVE = 1.25
_HOST = re.compile(rf"(?:{'|'.join(sorted(words.INITIATOR_KEYS | words.HOST_KEYS))})\W*\d+", re.I)


def relate_appended(files: Iterable[list[Part]]) -> None:
    """Sets `run_place` and `point_place` of the parts that are to be joined."""
    in_turn: list[list[Run]] = []
    for parts in files:
        for alike in _like_parts(parts) if len(parts) > 1 else ():
            runs = _by_time(alike)
            for run in runs:
                for part in run if len(run) > 1 else ():
                    part.run_place = run[0].place
            in_turn += (each for each in _by_heading(runs) if len(each) > 1)
    unmarked = [runs for runs in in_turn if not _is_counted(runs)]
    iops = [series.after_warm_up(_iops(runs)) for runs in unmarked]
    are_repeats = bool(iops) and series.are_repeats(iops, series.APPENDED)
    for runs in in_turn:
        if _is_counted(runs) or (are_repeats and not _moves(runs)):
            for part in (part for run in runs for part in run):
                part.point_place = runs[0][0].place


def _like_parts(parts: list[Part]) -> list[list[Part]]:
    """Those with the same job, options, disks and headings, but for a host's number in those."""
    alike: dict[Hashable, list[Part]] = defaultdict(list)
    good = [part for part in parts if series.iops_of(part.load)]
    all_pasted = all(_pasted_options(part.load) for part in good)
    for part in good:
        load = part.load
        factors = frozenset(
            (name, _HOST.sub("", value) if name.startswith(HEADING) else value)
            for name, value in load.factors.items()
        )
        options = _pasted_options(load) if all_pasted else load.options
        settings = frozenset(
            each for each in options.items() if not words.IDLE_OPTIONS.fullmatch(each[0])
        )
        disks = frozenset(disk.name for disk in load.fio_run.disks) if load.fio_run else None
        alike[load.name, factors, settings, disks].append(part)
    return [parts for parts in alike.values() if len(parts) > 1]


def _pasted_options(load: Load) -> dict[str, str]:
    section = load.fio_run.jobs[0].sections[0] if load.fio_run else None
    return section.options if section and section.is_complete else {}


def _by_time(parts: list[Part]) -> list[Run]:
    runs: list[Run] = []
    is_dated = all(part.load.clock_s for part in parts)
    for part in sorted(parts, key=lambda part: part.load.clock_s or 0) if is_dated else parts:
        if runs and series.ran_together([runs[-1][0].load, part.load]):
            runs[-1].append(part)
        else:
            runs.append([part])
    return runs


def _by_heading(runs: list[Run]) -> list[list[Run]]:
    """One host's run is no repeat of another's, nor is a run of two hosts one of three."""
    alike = defaultdict(list)
    for run in runs:
        factors = frozenset(each for part in run for each in part.load.factors.items())
        alike[len(run), factors].append(run)
    return [each for each in alike.values() if not _overlap(each)]


def _overlap(runs: list[Run]) -> bool:
    loads = [run[0].load for run in runs]
    # Runs of under a second can have the same time.
    is_telling = all(load.clock_s and (load.runtime_s or 0) >= 1 for load in loads)
    return is_telling and not series.ran_in_turn(loads)


def _moves(runs: list[Run]) -> bool:
    """One series may rise or fall where all the others agree."""
    iops = series.after_warm_up(_iops(runs))
    # Three runs are often in order by chance.
    return series.moves(iops, _CLEAR_MOVE if len(iops) > 3 else series.APPENDED.usual_spread)


def _is_counted(runs: list[Run]) -> bool:
    """Whether each one's heading calls it a repeat, as "Run 2" does."""
    return all(run[0].counter in words.REPEAT_KEYS for run in runs)


def _iops(runs: list[Run]) -> series.Series:
    return {n: sum(series.iops_of(part.load) for part in run) for n, run in enumerate(runs)}
