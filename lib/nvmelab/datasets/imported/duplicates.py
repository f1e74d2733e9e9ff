"""Leaves out what a folder holds twice, so that no run counts twice."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from posixpath import basename, dirname, splitext

from nvmelab.datasets.imported.inference.families import masked
from nvmelab.datasets.imported.parts import Folder, Part
from nvmelab.formats.load_reports import is_shown_by
from nvmelab.formats.records import Load

_FORMS = ("json", "text", "terse")  # Of fio's reports, from the one that says most.
_ROUNDED = 0.01


def drop_copies(folder: Folder) -> None:
    """Identical runs and tables, and one run in a second format."""
    causes = {
        copy.source: f"it is the same as {kept.source if kept.typed is None else kept.path}"
        for kept, copy in _identical(folder.parts)
    }
    folder.drop(causes)
    causes = {
        copy.source: f"it holds the run of {kept.source} in another format"
        for kept, copy in _in_other_formats(folder.parts)
    }
    folder.drop(causes)


def _identical(parts: list[Part]) -> Iterator[tuple[Part, Part]]:
    """Each copy with its original."""
    tables = defaultdict(list)
    alike: dict[Hashable, list[list[Part]]] = defaultdict(list)
    for part in parts:
        if part.typed is not None:
            tables[part.path].append(part)
        elif fingerprint := _fingerprint(part):
            alike[fingerprint].append([part])
    for rows in tables.values():
        alike[tuple(str(part.typed) for part in rows)].append(rows)
    repeated = [copies for copies in alike.values() if len(copies) > 1]
    paths = [part.path for part in parts] if repeated else []
    siblings = Counter([*map(masked, paths), *map(dirname, paths)])
    for copies in repeated:
        originals: dict[Hashable, list[Part]] = {}
        for copy in sorted(copies, key=lambda copy: _copy_rank(copy[0], siblings)):
            kept = originals.setdefault(_settings(copy[0]), copy)
            yield from zip(kept, copy, strict=True) if kept is not copy else ()


def _fingerprint(part: Part) -> Hashable:
    """What two runs would not have in common by chance. None for an excerpt with only its rates."""
    load = part.load
    flows = [(f.iops, f.bw_mibps, f.runtime_s, f.lat_mean_us, f.clat_mean_us) for f in load.flows]
    if not flows or (part.place and not load.clock_s and not any(flows[0][3:])):
        return None
    return load.name, load.clock_s, *flows


def _settings(part: Part) -> Hashable:
    return part.load.status, frozenset(part.load.options.items())


def _copy_rank(part: Part, siblings: Counter[str]) -> tuple[int, ...]:
    """The original has a file to itself, and the most others of its name's form or its folder."""
    shares_a_file = part.typed is None and bool(part.place)
    path = part.path
    return shares_a_file, -siblings[masked(path)], -siblings[dirname(path)], len(path)


def _in_other_formats(parts: list[Part]) -> Iterator[tuple[Part, Part]]:
    if len({part.load.form for part in parts} - {""}) < 2:
        return
    alike = defaultdict(list)
    for part in parts:
        if part.load.form and part.load.flows:
            alike[part.load.name, part.load.runtime_s].append(part)
    for group in alike.values():
        for poorer in (part for part in group if part.load.form != _FORMS[0]):
            if kept := next((part for part in group if _says_more(part, poorer)), None):
                yield kept, poorer


def _says_more(part: Part, other: Part) -> bool:
    """Whether the two are one run, of which the first has the richer report."""
    load, poorer = part.load, other.load
    if _FORMS.index(load.form) >= _FORMS.index(poorer.form):
        return False
    if load.local_end_s is not None and poorer.local_end_s is not None:
        is_same_time = abs(load.local_end_s - poorer.local_end_s) <= 2
    else:
        is_same_time = splitext(basename(part.path))[0] == splitext(basename(other.path))[0]
    is_same_latency = math.isclose(_latency(load), _latency(poorer), rel_tol=_ROUNDED)
    return is_same_time and is_same_latency and is_shown_by(poorer, load.flows)


def _latency(load: Load) -> float:
    return load.flows[0].lat_mean_us or 0
