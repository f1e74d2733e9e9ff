"""Keeps apart the points that have the same factors, and suggests a template for them."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.grouping import LooseRun, factor_key
from nvmelab.formats.values import stated_value

Point = list[LooseRun]

# fio's options that change a result, unlike names, seeds and logs.
_TUNING = frozenset(
    """direct buffered sync fsync fdatasync hipri sqthread_poll fixedbufs registerfiles cmd_type
    iodepth_batch iodepth_batch_submit iodepth_batch_complete iodepth_batch_complete_min
    iodepth_batch_complete_max rate rate_iops rate_process thinktime random_distribution
    percentage_random bssplit bsrange size ioscheduler zonemode zone_append cpus_allowed
    numa_cpu_nodes buffer_compress_percentage dedupe_percentage prio prioclass verify""".split()  # noqa: SIM905
)
_TOKEN = re.compile(r"[^\W\d_]+|\d+|.", re.S)
_FIELD = "\0"
_FIELDS_ADVICE = "with {repeat} for repeats, {host} for initiators that ran together, or a factor."


def name_differing_options(runs: list[LooseRun]) -> None:
    """An option becomes the factor `fio_<option>` where it tells look-alike runs apart."""
    by_tuning = defaultdict(list)
    for run in runs:
        if options := run.parts[0].load.options:
            tuning = frozenset([(name, options[name]) for name in _TUNING.intersection(options)])
            by_tuning[tuning].append(run)
    if len(by_tuning) < 2:
        return
    settings = defaultdict(set)
    for tuning, tuned in by_tuning.items():
        for run in tuned:
            settings[factor_key(run.pooled.row)].add(tuning)
    differing = {
        name
        for seen in settings.values()
        for name, _ in frozenset.union(*seen) - frozenset.intersection(*seen)
    }
    for name in sorted(differing):
        for run in runs:
            if options := run.parts[0].load.options:
                value = options.get(name, "default") or "1"
                run.pooled.row.setdefault(f"fio_{name}", stated_value(f"fio_{name}", value))


def point_id(point: Point) -> str:
    part = point[0].parts[0]
    if part.typed and part.typed.get("point"):
        return str(part.typed["point"])
    return part.named.pattern if part.named else part.source


def tell_apart(points: list[Point], assembly: Assembly) -> None:
    """Give look-alikes the factor `variant`: what differs between their paths."""
    alike: dict[Hashable, list[Point]] = defaultdict(list)
    for point in points:
        if good := next((run for run in point if run.pooled.row["status"] == "ok"), None):
            alike[factor_key(good.pooled.row)].append(point)
    shapes = defaultdict(list)
    for group in alike.values():
        if len(group) == 1:
            continue
        sources = [
            point[0].parts[0].source if point[0].parts[0].typed else point_id(point)
            for point in group
        ]
        shape, differences = _compare(sources)
        variants = [" ".join(filter(None, difference)) or "plain" for difference in differences]
        for point, variant in zip(
            group, variants if len(set(variants)) == len(group) else sources, strict=True
        ):
            for run in point:
                run.pooled.row["variant"] = variant
        if group[0][0].pooled.row.get("busy_cores_of") == "capture":
            continue  # These have a finding of their own.
        numbered = [all(map(str.isdecimal, column)) for column in zip(*differences, strict=True)]
        places = tuple(place for place, token in enumerate(shape) if token == _FIELD)
        shapes[bool(group[0][0].parts[0].typed), len(shape), places, tuple(numbered)].append(
            (shape, sources)
        )
    for (typed, _, _, kinds), groups in shapes.items():
        sources = groups[0][1]
        count = sum(len(paths) for _, paths in groups)
        message = (
            f"It has the same factors as {sources[1]}. Nothing says how they relate, so {count} "
            "such results stay apart, by the factor 'variant'."
        )
        if typed:
            advice = "Add a column for what differs, or number them in a column 'repeat'."
        else:
            template = _template([shape for shape, _ in groups], kinds)
            advice = f"Try --names '{template}', {_FIELDS_ADVICE}"
        assembly.find("warning", "look-alike", sources[0], message, advice)


def _compare(paths: list[str]) -> tuple[list[str], list[tuple[str, ...]]]:
    """The tokens that the paths share, marked where they differ, and each one's differences."""
    split = [re.split("(/)", path) for path in paths]
    if len(set(map(len, split))) > 1:
        split = [[path] for path in paths]
    shape: list[str] = []
    columns: list[tuple[str, ...]] = []
    for names in zip(*split, strict=True):
        for column in _aligned(names):
            if len(set(column)) == 1:
                shape.append(column[0])
            elif shape and shape[-1] == _FIELD:
                columns[-1] = tuple(map(str.__add__, columns[-1], column))
            else:
                shape.append(_FIELD)
                columns.append(column)
    return shape, list(zip(*columns, strict=True)) or [("",)] * len(paths)


def _aligned(names: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Token against token, or else the shared start, the rest and the shared end."""
    if len(set(names)) == 1:
        return [(token,) for token in _TOKEN.findall(names[0])]
    tokens = [_TOKEN.findall(name) for name in names]
    if len(set(map(len, tokens))) == 1:
        return list(zip(*tokens, strict=True))
    start = os.path.commonprefix(tokens)
    end = os.path.commonprefix([each[len(start) :][::-1] for each in tokens])[::-1]
    middles = tuple("".join(each[len(start) : len(each) - len(end)]) for each in tokens)
    return [*((token,) for token in start), middles, *((token,) for token in end)]


def _template(shapes: list[list[str]], numbered: tuple[bool, ...]) -> str:
    last_number = max((place for place, is_number in enumerate(numbered) if is_number), default=-1)
    fields = iter(
        "{repeat}" if place == last_number else f"{{factor{place + 1}}}"
        for place in range(len(numbered))
    )
    tokens = (
        next(fields) if column[0] == _FIELD else column[0] if len(set(column)) == 1 else "*"
        for column in zip(*shapes, strict=True)
    )
    names = re.sub(r"\*+", "*", "".join(tokens)).split("/")
    return "/".join(names[next((place for place, name in enumerate(names) if "{" in name), 0) :])
