"""Loads any file or folder of results. docs/existing-results.md gives the rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.description import DESCRIPTION_FILE, Description
from nvmelab.datasets.imported import bench_fio, spdk_harness
from nvmelab.datasets.imported.captures import attach_captures, lone_parts
from nvmelab.datasets.imported.duplicates import drop_copies, drop_prose
from nvmelab.datasets.imported.grouping import LooseRun, join_points, join_runs
from nvmelab.datasets.imported.inference.infer import Inferred, infer
from nvmelab.datasets.imported.inference.vocabulary import LOAD_NAMES
from nvmelab.datasets.imported.logs import read_logs
from nvmelab.datasets.imported.option_factors import name_differing_options
from nvmelab.datasets.imported.parts import Folder, Naming, Part
from nvmelab.datasets.imported.variants import Point, point_id, tell_apart
from nvmelab.datasets.pooling import RATIOS, add_ratios, put_interval
from nvmelab.datasets.table import Row
from nvmelab.datasets.templates import AUTO
from nvmelab.datasets.tenants import name_lone_tenants
from nvmelab.formats.detect import ForeignError
from nvmelab.formats.fio.log import Log, iops_by_second
from nvmelab.formats.records import Load
from nvmelab.model.columns import Column
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError, with_stop
from nvmelab.stats.intervals import Interval

_EXPERIMENT = "results"
_MAX_CAUSES = 10
_INFERRED = "Some busy cores are inferred from the plateau of a CPU capture that outlasts its run."
_EMULATED = "Some of these numbers came from emulated hosts, and are no measure of hardware."


def describe_loose(root: Path, about: Description) -> tuple[Description, str]:
    """The description that `auto` stands for, and what it says in words."""
    folder, spdk, _ = _read_folder(Folder(root, Assembly("", about.own_columns())), about, True)
    if not folder.parts and not folder.captures:
        raise InputError(_nothing_to_read(root, folder))
    stated = Naming((), about)
    inferred = _infer(folder, [part for part in folder.parts if not stated.find(part)], about, spdk)
    files = (*stated.rules, *inferred.naming.rules)
    rules = [replace(rule, names=tuple(n for n in rule.names if n != AUTO)) for rule in files]
    return replace(about, names=(), files=tuple(rules)), _sentence(inferred.said)


def load_loose(
    root: Path,
    name: str,
    about: Description,
    names: Sequence[str],
    per_tenant: bool = False,
    histograms: bool = True,
) -> Dataset:
    assembly, naming = Assembly(name, about.own_columns()), Naming(names, about)
    assembly.keeps_histograms = histograms
    folder, spdk, logs = _read_folder(Folder(root, assembly, per_tenant), about, naming.infers)
    parts, said = _name_parts(folder, naming, about, spdk)
    runs = join_runs(parts, about.constants(), assembly)
    used = attach_captures(folder, runs, naming)
    _say_inferred(said, runs, assembly)
    lone = lone_parts(folder, [path for path in folder.captures if path not in used], naming)
    runs += join_runs(lone, about.constants(), assembly)
    if not folder.parts and not lone:
        raise InputError(_nothing_to_read(root, folder))
    for run in runs:
        spdk.add_monitors(run)
        _complete(run, logs, assembly)
    _add_versions(runs, assembly)
    name_differing_options(runs)
    tell_apart(joined := join_points(runs, assembly), assembly, naming.infers)
    points = _add_points(joined, about.origin, assembly)
    caveats = [*about.caveats, *[spdk_harness.CAVEAT] * spdk.compare(points)]
    caveats += [_EMULATED] * any(
        part.typed and part.typed.get("origin") == "emulated" for part in parts
    )
    caveats += [_INFERRED] * any(row.get("busy_cores_of") == "plateau" for row in points.values())
    _declare_loads(points.values(), assembly)
    for result in about.results:
        if not any(f"{result}_interval" in point for point in points.values()):
            message = f"No table has a column for the result '{result}'."
            assembly.find("warning", "unused-result", DESCRIPTION_FILE, message)
    folder.report_unread()
    for text in naming.unused:
        advice = "A template must match whole names, up to the end of the path."
        assembly.find("warning", "unused-template", text, "It matches no result.", advice)
    return assembly.dataset(
        origin=about.origin,
        path=root,
        title=about.title,
        credit=about.credit,
        caveats=tuple(caveats),
    )


def _read_folder(
    folder: Folder, about: Description, infers: bool
) -> tuple[Folder, spdk_harness.Harness, dict[str, list[Log]]]:
    paths = folder.paths(about.ignore)
    spdk = spdk_harness.Harness(folder, paths)
    logs = _read_files(folder, [path for path in paths if path not in spdk.side_files])
    drop_prose(folder)
    if infers:
        drop_copies(folder)
    if folder.per_tenant:
        name_lone_tenants([part.load for part in folder.parts if part.typed is None])
    for part in folder.parts:
        bench_fio.add_folder_factors(part.load)
    return folder, spdk, logs


def _read_files(folder: Folder, paths: list[str]) -> dict[str, list[Log]]:
    """Logs come last, since most of those that go with a report need not be read."""
    logs = dict.fromkeys(filter(folder.is_log, paths))
    for path, content in folder.read_all([path for path in paths if path not in logs]):
        if isinstance(content, Log):
            cause = "it looks like a fio log, but only a name such as job_iops.1.log says of what"
            folder.unread[path] = InputError(cause)
    return read_logs(folder, list(logs))


def _infer(
    folder: Folder, parts: list[Part], about: Description, spdk: spdk_harness.Harness
) -> Inferred:
    return infer(parts, stated=about.factors, cpu=AUTO * bool(folder.captures), known=spdk)


def _say_inferred(said: list[str], runs: list[LooseRun], assembly: Assembly) -> None:
    captured = sum(
        "busy_cores_of" in run.pooled.row
        for run in runs
        if (rule := run.parts[0].rule) and rule.cpu == AUTO
    )
    if captured:
        said = [*said, f"the CPU captures of {captured} run{'s' * (captured > 1)}"]
    if said:
        advice = "To correct it, save what `nvmelab describe` prints as dataset.toml, and edit it."
        assembly.find("note", "inferred", assembly.name, _sentence(said), advice)


def _sentence(said: list[str]) -> str:
    if not said:
        return "The files' names add nothing to what the files say."
    listed = " and ".join(filter(None, (", ".join(said[:-1]), said[-1])))
    return f"Inferred from the files' names: {listed}."


def _name_parts(
    folder: Folder, naming: Naming, about: Description, spdk: spdk_harness.Harness
) -> tuple[list[Part], list[str]]:
    """The parts, and what was inferred. A damaged repeat or initiator fails its run."""
    damaged = [
        Part(path, path, Load(status="failed", reason=str(error)))
        for path, error in folder.unread.items()
        if not isinstance(error, ForeignError)
    ]
    parts = (*folder.parts, *damaged)
    said: list[str] = []
    for part in parts:
        naming.apply(part)
    _warn_of_ambiguity(folder)
    if naming.infers:
        inferred, said = _infer(folder, [p for p in folder.parts if not p.named], about, spdk)
        for part in parts:
            if not part.named:
                inferred.apply(part)
    for part in parts:
        spdk.name(part)
    unnamed = [part for part in folder.parts if not part.named]
    if 0 < len(unnamed) < len(folder.parts) and naming:
        message = (
            f"No template matches it ({len(unnamed)} such results), so it has only its file's "
            "factors."
        )
        folder.assembly.find("note", "unnamed-file", unnamed[0].source, message)
    missed = [part for part in damaged if part.named and (part.named.host or part.named.repeat)]
    return folder.parts + missed, said


def _warn_of_ambiguity(folder: Folder) -> None:
    doubtful = defaultdict(list)
    for part in folder.parts:
        if part.named and part.named.other_reading:
            doubtful[part.named.template].append((part.source, part.named.other_reading))
    for template, found in doubtful.items():
        message = f"The template '{template}' is ambiguous: it gives {found[0][1]}."
        if len(found) > 1:
            message += f" It fits {len(found)} results in two ways."
        advice = "Spell out one of the values, with a template for each."
        folder.assembly.find("warning", "ambiguous-template", found[0][0], message, advice)


def _complete(run: LooseRun, logs: dict[str, list[Log]], assembly: Assembly) -> None:
    row = run.pooled.row
    if row["status"] != "ok":
        message = f"Its status is {row['status']}: {row.get('reason') or 'no reason is given'}."
        assembly.find("warning", "run-not-ok", row["source"], message, "It counts in no result.")
        return
    if run.parts[0].typed:
        _add_typed_ratios(row)
        return
    add_ratios(row)
    _remark_on_load(run, assembly)
    if logs and all(part.source in logs for part in run.parts):
        assembly.add_timeline(
            row["source"], iops_by_second([log for part in run.parts for log in logs[part.source]])
        )
    if (row.get("initiators") or 0) > 1:
        _add_initiators(run, assembly)


def _remark_on_load(run: LooseRun, assembly: Assembly) -> None:
    row, load = run.pooled.row, run.parts[0].load
    if not load.has_one_tail:
        names = ", ".join(tenant.name for tenant in load.tenants[:4])
        message = (
            f"Groups with different workloads ran side by side ({names}). Their rates are added, "
            "but a percentile of them all would describe none, and is left out."
        )
        advice = "`nvmelab table --per-tenant` gives each its own row."
        assembly.find("note", "tenants", row["source"], message, advice)
    cores = row.get("initiator_cores") or row.get("cores")
    if cores and load.options.get("sqthread_poll", "0") != "0" and cores == row.get("jobs"):
        message = (
            "Its jobs are taken for cores, but under sqthread_poll the kernel polls in another "
            "thread for each job, so it may have used twice as many."
        )
        advice = "Name that part of the path {jobs}, or capture the CPUs with sar."
        assembly.find("warning", "jobs-as-cores", row["source"], message, advice)


def _add_typed_ratios(row: Row) -> None:
    for name, bottom in RATIOS.items():
        if name in row or not row.get("iops") or not row.get(bottom):
            continue
        row[name] = row["iops"] / row[bottom]
        if (
            row.get("iops_interval") == row.get(f"{bottom}_interval") == "rounding"
            and row.get(f"{bottom}_low")
            and "iops_low" in row
        ):
            low, high = (
                row["iops_low"] / row[f"{bottom}_high"],
                row["iops_high"] / row[f"{bottom}_low"],
            )
            put_interval(row, name, Interval(row[name], low, high), "rounding")


def _add_initiators(run: LooseRun, assembly: Assembly) -> None:
    row, loads = run.pooled.row, [part.load for part in run.parts]
    for part in run.parts:
        by_host = defaultdict(list)
        for flow in part.load.flows:
            by_host[flow.host or (part.named and part.named.host) or ""].append(flow)
        for host, flows in by_host.items():
            devices = part.load.factors.get("devices") if len(by_host) == 1 else None
            assembly.add_part(row["source"], host, flows, devices)
    windows = [
        (load.end_s - load.runtime_s, load.end_s) for load in loads if load.end_s and load.runtime_s
    ]
    if len(windows) == len(loads) > 1:
        starts, ends = zip(*windows, strict=True)
        row["overlap_pct"] = (
            100 * max(0, min(ends) - max(starts)) / max(load.runtime_s or 0 for load in loads)
        )


def _add_versions(runs: list[LooseRun], assembly: Assembly) -> None:
    """Each version of fio stands for one invocation, so that a check can see them mixed."""
    invocations: dict[str, int] = {}
    for run in runs:
        if version := run.parts[0].version:
            number = invocations.setdefault(version, len(invocations) + 1)
            assembly.evidence["invocations"].append(
                {"source": run.pooled.row["source"], "invocation": number}
            )
    fact = {"host": "host", "kind": "tool", "name": "fio", "key": "version"}
    assembly.evidence["inventory"] += (
        fact | {"invocation": number, "value": version} for version, number in invocations.items()
    )


def _add_points(points: list[Point], origin: str, assembly: Assembly) -> dict[str, Row]:
    ids = [point_id(point) for point in points]
    uses = Counter(ids)
    rows = {}
    for point, name in zip(points, ids, strict=True):
        identity = {
            "origin": origin,
            "point": name if uses[name] == 1 else point[0].parts[0].source,
            "dataset": assembly.name,
        }
        for run in point:
            run.pooled.row |= identity
        rows[identity["point"]] = assembly.add_point(
            identity | {"experiment": point[0].pooled.row.get("experiment") or _EXPERIMENT},
            [run.pooled for run in point],
        )
    return rows


def _declare_loads(points: Iterable[Row], assembly: Assembly) -> None:
    """A count of the user's own, such as `threads`, says how hard the system was driven."""
    for point in points:
        for name in LOAD_NAMES.intersection(point):
            if isinstance(point[name], float):
                assembly.own.setdefault(name, Column(name, kind="load"))


def _nothing_to_read(root: Path, folder: Folder) -> str:
    if not root.is_dir() and folder.unread:
        return f"{root}: {with_stop(next(iter(folder.unread.values())))}"
    causes = [f"\n  {path}: {with_stop(error)}" for path, error in folder.unread.items()]
    more = f"\n  and {len(causes) - _MAX_CAUSES} more." if len(causes) > _MAX_CAUSES else ""
    return f"{root}: no results could be read.{''.join(causes[:_MAX_CAUSES])}{more}"
