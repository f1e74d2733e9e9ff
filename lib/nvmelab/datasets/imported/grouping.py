"""Joins parts into runs, and runs into points, only where their names or their file say so."""

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import cache
from string import digits
from typing import Any, TypeVar

import msgspec

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.imported.parts import Part
from nvmelab.datasets.pooling import PooledRun, drop_percentiles, pool_flows
from nvmelab.model.columns import FLUSH_RESULTS, Row, canonical_pattern, factors_among
from nvmelab.model.flushes import SOME_FLUSHES
from nvmelab.model.offered import BY_FIO_OPTIONS, shortfall_mark
from nvmelab.model.words import as_text

# The tools state these for certain, so a name cannot overrule them.
_CERTAIN = frozenset({"tool", "pattern", "read_pct", "block_kib", "flush", "jobs", "iodepth"})
_ADDED = ("jobs", "devices", "initiators", "initiator_cores")


class ImportedRun(msgspec.Struct, gc=False):
    parts: list[Part]
    pooled: PooledRun


T = TypeVar("T", Part, ImportedRun)


def join_runs(parts: list[Part], constants: Row, assembly: Assembly) -> list[ImportedRun]:
    """Parts whose names differ only in {host} ran together."""
    together: dict[Hashable, list[Part]] = defaultdict(list)
    for part in parts:
        together[_run_key(part)].append(part)
    runs = []
    for group in together.values():
        for hosts in _split_clashes(group, [_host_label(part) for part in group]):
            runs.append(ImportedRun(hosts, _pool(hosts, constants, assembly)))
    return runs


def join_points(runs: list[ImportedRun], assembly: Assembly) -> list[list[ImportedRun]]:
    """Runs whose names differ only in {repeat}, and whose factors agree, are repeats."""
    alike: dict[Hashable, list[ImportedRun]] = defaultdict(list)
    for run in runs:
        alike[_point_key(run)].append(run)
    points = []
    for group in alike.values():
        if len(group) == 1:
            points.append(group)
            continue
        labels = [_repeat_label(run.parts[0]) for run in group]
        for repeats in _split_clashes(group, labels):
            points += _split_by_factors(repeats, assembly)
    for repeats in points:
        _number_repeats(repeats)
    return points


def factor_key(row: Row) -> frozenset[tuple[str, Any]]:
    names = _factor_names(tuple(row))
    if row.get("offered_by"):  # The total only follows from what was set.
        names = [name for name in names if name != "offered_iops"]
    return frozenset([(name, row[name]) for name in names if row[name] is not None])


@cache
def _factor_names(names: tuple[str, ...]) -> list[str]:
    return [*factors_among(names), "experiment"] if "experiment" in names else factors_among(names)


def _name_key(part: Part, first_place: str) -> Hashable:
    """`first_place` stands for the part's own, where it is joined with others of its file."""
    if not (named := part.named):
        return part.path, first_place or part.place
    place = first_place or named.pattern.partition("#")[2]
    if "*" in place:  # Its job's name numbers it, so its place in the file adds nothing.
        place = place.lstrip(digits)
    return named.template, named.folder, place, *named.fields.items()


def _run_key(part: Part) -> Hashable:
    if part.typed is None and (part.run_place or (part.named and part.named.host)):
        return _name_key(part, part.run_place), part.repeat
    return part.source


def _host_label(part: Part) -> Hashable:
    return part.named and part.named.host, part.run_place and part.place


def _repeat_label(part: Part) -> Hashable:
    if part.typed and not part.repeat and "source" not in part.typed:
        return str(part.typed.get("repeat", part.source))
    return part.repeat or part.source, part.point_place and part.place


def _point_key(run: ImportedRun) -> Hashable:
    part = run.parts[0]
    if part.repeat or part.point_place:
        return _name_key(part, part.point_place)
    if part.typed and ("repeat" in part.typed or "source" in part.typed):
        return part.path, part.typed.get("point"), factor_key(run.pooled.row)
    return part.source


def _split_clashes(group: list[T], labels: list[Any]) -> list[list[T]]:
    """Where a host or a repeat comes twice, what a template's stars hid must tell them apart."""
    if len(set(labels)) == len(labels):
        return [group]
    by_pattern: dict[Hashable, list[T]] = defaultdict(list)
    seen: dict[Hashable, int] = defaultdict(int)
    for item, label in zip(group, labels, strict=True):
        part = item if isinstance(item, Part) else item.parts[0]
        is_a_row = part.typed is not None and not part.repeat  # Its pattern has its line's number.
        pattern = part.named.pattern if part.named and not is_a_row else ""
        seen[pattern, label] += 1
        by_pattern[pattern, seen[pattern, label]].append(item)
    return list(by_pattern.values())


def _split_by_factors(repeats: list[ImportedRun], assembly: Assembly) -> list[list[ImportedRun]]:
    by_factors: dict[frozenset[tuple[str, Any]], list[ImportedRun]] = defaultdict(list)
    failed: list[ImportedRun] = []
    for run in repeats:
        if run.pooled.row["status"] == "ok":
            by_factors[factor_key(run.pooled.row)].append(run)
        else:
            failed.append(run)
    first, *others = list(by_factors.values()) or [[]]
    # A template that names no factor leaves it to the files to tell points apart.
    if others and any(len(group) != len(first) for group in others):
        differing = sorted(
            {name for name, _ in frozenset.union(*by_factors) - frozenset.intersection(*by_factors)}
        )
        message = (
            f"Files that are named as repeats differ in {', '.join(differing)}, so they stay apart."
        )
        assembly.find("warning", "repeats-differ", others[0][0].pooled.row["source"], message)
    for run in failed:
        by_factors.get(factor_key(run.pooled.row), first).append(run)
    return [first, *others]


def _number_repeats(repeats: list[ImportedRun]) -> None:
    if repeats[0].parts[0].point_place and all(run.parts[0].load.clock_s for run in repeats):
        repeats.sort(key=lambda run: run.parts[0].load.clock_s or 0)
    for number, run in enumerate(repeats, start=1):
        part = run.parts[0]
        is_numbered = part.repeat.isdecimal() and len(part.repeat) < 15 and not part.point_place
        run.pooled.row.setdefault("repeat", int(part.repeat) if is_numbered else number)
    repeats.sort(key=lambda run: run.pooled.row["repeat"])


def _pool(parts: list[Part], constants: Row, assembly: Assembly) -> PooledRun:
    if (typed := parts[0].typed) is None:
        pooled = _pool_loads(parts)
    else:
        pooled = PooledRun({"status": "ok", "repeats": 1 if "repeat" in typed else None} | typed)
        context = (name for name, each in assembly.user_columns.items() if each.role == "context")
        pooled.context = {name: pooled.row.pop(name) for name in context if name in typed}
    pooled.row["source"] = " + ".join([part.source for part in parts])
    _add_stated(pooled.row, parts[0], constants, assembly)
    _derive_depth(pooled.row, parts)
    if (row := pooled.row).get("offered_iops") and row.get("iops") and not row.get("fell_behind"):
        row["fell_behind"] = shortfall_mark(
            row.get("iops_high") or row["iops"], row["offered_iops"]
        )
    return pooled


def _pool_loads(parts: list[Part]) -> PooledRun:
    """An interrupted run keeps its results on its own row. A failed one has none."""
    worst = min(parts, key=lambda part: part.load.status)  # failed, interrupted, ok
    status, reason = worst.load.status, worst.load.reason
    flows = [flow for part in parts for flow in part.load.flows]
    pooled = PooledRun({}) if status == "failed" else pool_flows(flows)
    if not parts[0].load.has_one_tail:
        drop_percentiles(pooled)
        pooled.row["tenants_summed"] = len(parts[0].load.tenants)
    if "offered_iops" in pooled.row:
        pooled.row["offered_by"] = BY_FIO_OPTIONS
    if ended_s := parts[0].load.clock_s or parts[0].load.end_s:
        pooled.began_s = ended_s - (parts[0].load.runtime_s or 0)
    pooled.row |= _factors(parts)
    pooled.row["status"] = status
    if reason:
        pooled.row["reason"] = reason if len(parts) == 1 else f"{worst.source}: {reason}"
    return pooled


def _factors(parts: list[Part]) -> Row:
    tables = [part.load.factors for part in parts]
    if len(parts) == 1 and not (parts[0].named and parts[0].named.host):
        return tables[0]
    tables = [{"initiators": 1} | table for table in tables]
    factors = {
        name: value
        for name, value in tables[0].items()
        if all(table.get(name) == value for table in tables)
    }
    for name in _ADDED:
        factors[name] = (
            sum(table[name] for table in tables)
            if all(table.get(name) for table in tables)
            else None
        )
    return factors


def _add_stated(row: Row, part: Part, constants: Row, assembly: Assembly) -> None:
    """What names and dataset.toml say. Constants only fill gaps in typed rows."""
    stated: Row = (
        constants
        | (part.rule.factors if part.rule else {})
        | (part.named.fields if part.named else {})
    )
    if stated.get("pattern"):
        stated["pattern"], read_pct = canonical_pattern(
            stated["pattern"], stated.get("read_pct", row.get("read_pct"))
        )
        stated |= {} if read_pct is None else {"read_pct": read_pct}
    if "offered_iops" in stated and part.typed is None:
        row |= {"offered_by": None, "fell_behind": None}
    for name, value in stated.items():
        known = row.get(name)
        if name in _ADDED and name in _CERTAIN and part.load.factors.get(name) == value:
            continue  # The name counts those of one initiator.
        if known is None or (part.typed is None and name not in _CERTAIN):
            row[name] = value
        elif part.typed is None and not _agrees(name, known, value):
            message = (
                f"The file says that {name} is {as_text(known)}, and is believed over the stated "
                f"{as_text(value)}."
            )
            assembly.find(
                "warning",
                "factor-conflict",
                part.source,
                message,
                "Check the template or dataset.toml.",
            )
    if part.typed is not None and row.get("pattern"):
        row["pattern"], row["read_pct"] = canonical_pattern(row["pattern"], row.get("read_pct"))
    if part.typed and not row.get("flush") and any(map(row.get, FLUSH_RESULTS)):
        row["flush"] = SOME_FLUSHES


def _agrees(name: str, known: Any, stated: Any) -> bool:
    # Some formats give only the mix that was achieved.
    return bool(abs(known - stated) <= 2 if name == "read_pct" else known == stated)


def _derive_depth(row: Row, parts: list[Part]) -> None:
    if row.get("queue_depth") is not None or not row.get("devices"):
        return
    counts = [part.load.in_flight or math.nan for part in parts]
    in_flight = (
        sum(counts) if sum(counts) > 0 else (row.get("jobs") or 0) * (row.get("iodepth") or 0)
    )
    row["queue_depth"] = in_flight / row["devices"] or None
