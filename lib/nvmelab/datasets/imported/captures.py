"""Gives runs the CPU captures that belong to them."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

from nvmelab.datasets.cpu import in_window, plateau, usage
from nvmelab.datasets.imported.capture_names import captures_by_name
from nvmelab.datasets.imported.grouping import ImportedRun
from nvmelab.datasets.imported.parts import Folder, Naming, Part
from nvmelab.datasets.templates import AUTO, HOST, REPEAT, Named, Template
from nvmelab.formats.records import DAY_S, Load
from nvmelab.formats.sysstat.capture import Capture, Sample
from nvmelab.model.words import counted

_COLUMNS = {"cpu": "busy_cores", "initiator_cpu": "initiator_busy_cores"}
_LONE_ADVICE = "Name its runs with `cpu` under [[files]] in dataset.toml."

Claim = tuple[ImportedRun, str, list[str]]  # A run, its column and the paths of its captures.
Index = dict[Hashable, list[tuple[str, Named]]]


def attach_captures(folder: Folder, runs: list[ImportedRun], naming: Naming) -> set[str]:
    """Follow the `cpu` and `initiator_cpu` templates. Returns the paths that found a run."""
    indexes: dict[str, tuple[Template, Index]] = {}
    claims: list[Claim] = []
    for run in runs:
        for key, column in _COLUMNS.items():
            if (text := getattr(run.parts[0].rule, key, "")) not in ("", AUTO):
                if text not in indexes:
                    indexes[text] = _index(Template(text), folder)
                claims.append((run, column, _claimed(run, *indexes[text], folder)))
    if folder.captures:
        claims += _namesakes(folder, runs, naming)
        claims += _inferred(folder, runs, {path for _, _, paths in claims for path in paths})
    users = Counter(path for _, _, paths in claims for path in paths)
    for run, column, paths in claims:
        if paths and run.pooled.row["status"] == "ok":
            _measure(run, column, paths, folder, shared=any(users[path] > 1 for path in paths))
    if inferred := [run for run in runs if run.pooled.row.get("busy_cores_of") == "plateau"]:
        message = (
            f"The busy cores of {counted(len(inferred), 'run')} are inferred from "
            "the plateau of a capture, for want of a window to cut it to."
        )
        folder.assembly.find("note", "cpu-inferred", inferred[0].pooled.row["source"], message)
    return set(users)


def lone_parts(folder: Folder, paths: list[str], naming: Naming) -> list[Part]:
    """A capture that belongs to no run is a row of its own, with its mean over all samples."""
    if paths and any(part.rule and part.rule.cpu == AUTO for part in folder.parts):
        message = f"Left out: no name or clock ties it to a run ({len(paths)} such captures)."
        folder.assembly.find("note", "lone-capture", paths[0], message, _LONE_ADVICE)
        return []
    parts = []
    for path in paths:
        capture = folder.captures[path]
        part = Part(path, path, Load(), {"repeats": 1})
        naming.apply(part)
        parts.append(part)
        if (busy := record_usage(folder, path, path, "both", capture.samples)) is not None:
            part.typed = {"repeats": 1, "busy_cores": busy, "busy_cores_of": "capture"}
    if paths and folder.parts:
        message = (
            f"Nothing says which run it belongs to, so it is a row of its own ({len(paths)} such "
            "captures)."
        )
        folder.assembly.find("note", "lone-capture", paths[0], message, _LONE_ADVICE)
    return parts


def record_usage(
    folder: Folder, source: str, path: str, role: str, samples: list[Sample]
) -> float | None:
    if cores := usage(samples):
        host = {"both": "host", "initiator": path}.get(role, role)
        folder.assembly.evidence["cpu"].append(
            {"source": source, "host": host, "role": role} | cores
        )
        return float(cores["busy"])
    busy_pct = sum(sample.whole.busy for sample in samples if sample.whole) / len(samples)
    message = f"It was {busy_pct:.1f}% busy, but does not say of how many CPUs."
    folder.assembly.find("warning", "cpu-count", path, message, "Capture with -P ALL.")
    return None


def _namesakes(folder: Folder, runs: list[ImportedRun], naming: Naming) -> list[Claim]:
    """Without a `cpu` template, a capture belongs to the one run to which names give its fields."""
    paths, owners = defaultdict(list), defaultdict(list)
    for path in folder.captures:
        if named := naming.match(path):
            paths[named.folder, named.repeat, frozenset(named.fields.items())].append(path)
    for run in runs:
        named, rule = run.parts[0].named, run.parts[0].rule
        if named and rule and (named.fields or named.repeat) and not rule.cpu + rule.initiator_cpu:
            owners[named.folder, named.repeat, frozenset(named.fields.items())].append(run)
    pairs = ((owners[key], paths[key]) for key in owners)
    return [
        (run[0], "busy_cores", captures)
        for run, captures in pairs
        if len(run) == len(captures) == 1
    ]


def _inferred(folder: Folder, runs: list[ImportedRun], claimed: set[str]) -> list[Claim]:
    """Under `cpu = "auto"`, a capture goes to the run of its name, or else to those of its time."""
    runs = [run for run in runs if (rule := run.parts[0].rule) and rule.cpu == AUTO]
    runs = [run for run in runs if run.parts[0].typed is None]
    paths = [path for path in folder.captures if path not in claimed]
    captures: dict[tuple[int, str], list[str]] = defaultdict(list)
    for path, of_initiator, places, is_certain in captures_by_name(paths, [r.parts for r in runs]):
        if not is_certain:
            places = [n for n in places if _cut(folder.captures[path], runs[n].parts[0].load)]
        for place in places:
            captures[place, _COLUMNS["initiator_cpu" if of_initiator else "cpu"]].append(path)
    # Two captures of the drives' host may be of different hosts, and each initiator has one.
    return [
        (runs[place], column, each)
        for (place, column), each in captures.items()
        if len(each) == (1 if column == "busy_cores" else len(runs[place].parts))
    ]


def _index(template: Template, folder: Folder) -> tuple[Template, Index]:
    index: Index = defaultdict(list)
    for path in folder.captures:
        if named := template.match(path):
            index[_key(template, named.fields | {REPEAT: named.repeat})].append((path, named))
    return template, index


def _key(template: Template, values: dict[str, Any]) -> Hashable:
    return tuple(values.get(name) for name in template.names if name != HOST)


def _claimed(run: ImportedRun, template: Template, index: Index, folder: Folder) -> list[str]:
    """The captures whose fields equal the run's: one, or one for each {host}."""
    run_name, row = run.parts[0].named, run.pooled.row
    assert run_name
    captures = index.get(_key(template, row | run_name.fields | {REPEAT: run_name.repeat}), [])
    captures = [pair for pair in captures if pair[1].folder == run_name.folder] or captures
    if captures and len({named.host for _, named in captures}) == len(captures):
        return [path for path, _ in captures]
    message = f"{len(captures) or 'No'} readable captures match '{template.text}' for this run."
    folder.assembly.find(
        "warning", "no-capture", row["source"], message, "It is left without busy cores."
    )
    return []


def _measure(run: ImportedRun, column: str, paths: list[str], folder: Folder, shared: bool) -> None:
    row = run.pooled.row
    cuts = {path: _cut(folder.captures[path], run.parts[0].load) for path in paths}
    if shared and not all(cuts.values()):
        message = f"{paths[0]} covers several runs, and this one has no window within it."
        folder.assembly.find(
            "warning", "no-capture", row["source"], message, "It is left without busy cores."
        )
        return
    rule = run.parts[0].rule
    remote = row.get("transport") in ("tcp", "rdma") or (rule and rule.initiator_cpu)
    role = "initiator" if column != "busy_cores" else "target" if remote else "both"
    busy = [
        record_usage(folder, row["source"], path, role, cut or plateau(folder.captures[path]))
        for path, cut in cuts.items()
    ]
    if None not in busy:
        row[column] = sum(filter(None, busy))
        row["busy_cores_of"] = min(
            row.get("busy_cores_of", "window"), "window" if all(cuts.values()) else "plateau"
        )


def _cut(capture: Capture, load: Load) -> list[Sample]:
    """The samples within the load's window, if the capture's clock has that window at all."""
    end_s, runtime_s = load.end_s if capture.epoch else load.local_end_s, load.runtime_s
    first_s, last_s = capture.samples[0].end_s, capture.samples[-1].end_s
    if end_s is None or not runtime_s or first_s is None or last_s is None:
        return []
    if not capture.epoch:
        end_s = first_s + (end_s - first_s) % DAY_S
    # A report's own time is rounded down to the second.
    start_s = end_s - runtime_s + (load.start_s is None)
    samples = in_window(capture, start_s, end_s)
    return samples if samples and start_s < last_s else []
