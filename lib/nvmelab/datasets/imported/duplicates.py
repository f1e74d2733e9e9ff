"""Leaves out what a folder holds twice, so that no run counts twice."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from posixpath import basename, splitext

from nvmelab.datasets.imported.parts import Folder, Part

# Fewer I/Os than this can be the same by chance.
_TELLING_IOS = 1000
_ROUNDED = 0.005


def drop_prose(folder: Folder) -> None:
    """Beside a tool's own output, the tables of a README are a summary of it."""
    if folder.in_prose and any(part.typed is None for part in folder.parts):
        _drop(folder, folder.in_prose, "its tables are taken to sum up the other files")


def drop_copies(folder: Folder) -> None:
    """One run in two formats, and a table whose IOPS are those of the tools' files."""
    _drop_other_formats(folder)
    tables = defaultdict(list)
    for part in folder.parts:
        if part.typed and part.typed.get("iops"):
            tables[part.path].append(part.typed["iops"])
    if tables:
        rates = sorted(_iops(part) for part in folder.parts if part.typed is None)
        summaries = {
            path
            for path, typed in tables.items()
            if 2 * sum(_is_among(iops, rates) for iops in typed) > len(typed)
        }
        _drop(folder, summaries, "its IOPS are those of the other files, so it sums them up")


def _drop_other_formats(folder: Folder) -> None:
    by_stem = defaultdict(list)
    for part in folder.parts:
        if part.typed is None:
            by_stem[splitext(basename(part.path))[0], part.place].append(part)
    copies = set()
    for parts in (parts for parts in by_stem.values() if len(parts) > 1):
        most_detailed: dict[Hashable, Part] = {}
        for part in sorted(parts, key=_detail, reverse=True):
            counts = tuple((flow.ios, flow.runtime_s) for flow in part.load.flows)
            if sum(ios or 0 for ios, _ in counts) < _TELLING_IOS:
                continue
            kept = most_detailed.setdefault((counts, part.load.local_end_s), part)
            extension = splitext(part.path)[1]
            # In log.1 and log.2, the ending counts runs and names no format.
            if extension != splitext(kept.path)[1] and not extension[1:].isdigit():
                copies.add(part.path)
    _drop(folder, copies, "it holds the same run as a file of the same name in another format")


def _detail(part: Part) -> tuple[bool, int]:
    return any(flow.tail and flow.tail.bins for flow in part.load.flows), len(part.load.options)


def _iops(part: Part) -> float:
    return sum(flow.iops or 0 for flow in part.load.flows)


def _is_among(iops: float, rates: list[float]) -> bool:
    at = bisect_left(rates, iops * (1 - _ROUNDED))
    return at < len(rates) and rates[at] <= iops * (1 + _ROUNDED)


def _drop(folder: Folder, paths: set[str], cause: str) -> None:
    if not paths:
        return
    folder.parts[:] = [part for part in folder.parts if part.path not in paths]
    findings = folder.assembly.findings
    findings[:] = [finding for finding in findings if finding.where not in paths]
    for path in sorted(paths):
        advice = "To read it, load it as a dataset of its own."
        folder.assembly.find("note", "duplicate-file", path, f"Left out: {cause}.", advice)
