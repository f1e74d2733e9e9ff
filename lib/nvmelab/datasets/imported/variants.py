"""Keeps apart the points that have the same factors, by the factor `variant`."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.imported.grouping import ImportedRun, factor_key
from nvmelab.datasets.imported.inference.infer import infer
from nvmelab.datasets.imported.inference.results import results_of
from nvmelab.datasets.imported.inference.slots import find_slots
from nvmelab.datasets.imported.parts import Part
from nvmelab.model.words import PLAIN, as_text

Point = list[ImportedRun]

_SAMPLE = 200  # The points from which a template is suggested.
_AUTO_ADVICE = "--names auto, which infers factors, repeats and initiators from the paths."


def point_id(point: Point) -> str:
    part = point[0].parts[0]
    if part.typed and part.typed.get("point"):
        return str(part.typed["point"])
    return part.named.pattern if part.named else part.source


def tell_apart(points: list[Point], assembly: Assembly, inferred: bool = False) -> None:
    """A variant is what differs between the paths, and is the same all along a curve."""
    by_factors: dict[Hashable, list[Point]] = defaultdict(list)
    for point in points:
        if good := next((run for run in point if run.pooled.row["status"] == "ok"), None):
            by_factors[factor_key(good.pooled.row)].append(point)
    groups = list(by_factors.values())
    if not (alike := [group for group in groups if len(group) > 1]):
        return
    variants = _variants(groups)
    used = {name for names in variants if len(names) > 1 for name in names}
    for group, names in zip(groups, variants, strict=True):
        for point, name in zip(group, names, strict=True):
            # A point that has no twin still belongs to the curve of its variant.
            if len(group) > 1 or (name in used and "variant" not in point[0].pooled.row):
                for run in point:
                    run.pooled.row["variant"] = name
    # Captures have a finding of their own.
    alike = [group for group in alike if group[0][0].pooled.row.get("busy_cores_of") != "capture"]
    for typed in (False, True):
        if of_kind := [group for group in alike if bool(group[0][0].parts[0].typed) == typed]:
            _warn(of_kind, groups, assembly, inferred)


def _label(part: Part) -> tuple[str, str]:
    if part.typed is not None:
        return part.named.pattern.removesuffix(part.place) if part.named else part.path, ""
    name = part.named.pattern if part.named else part.source
    path, mark, place = name.rpartition("#") if part.source != part.path else (name, "", "")
    return path, mark + place


def _variants(groups: list[list[Point]]) -> list[list[str]]:
    parts = [point[0].parts[0] for group in groups for point in group]
    labels = list(map(_label, parts))
    results = results_of(parts, labels)
    place_of = {label: place for place, label in enumerate(results.labels)}
    places = iter(map(place_of.__getitem__, labels))
    members = [[next(places) for _ in group] for group in groups]
    alike = [indexes for indexes in members if len(indexes) > 1]
    telling = []
    for slot in find_slots(results)[1]:
        seen = [set(map(slot.values.get, indexes)) for indexes in alike]
        # A time or a serial number differs at every point of a curve.
        never_recurs = len(alike) > 1 and sum(map(len, seen)) == len(set().union(*seen))
        is_serial = slot.kind in ("stamp", "number") and never_recurs
        if any(len(values) > 1 for values in seen) and not is_serial and slot.kind != "place":
            telling.append(slot.values)
    variants = [
        [" ".join([as_text(each[at]) or "" for each in telling if at in each]) for at in indexes]
        for indexes in members
    ]
    return _made_distinct(groups, variants)


def _made_distinct(groups: list[list[Point]], variants: list[list[str]]) -> list[list[str]]:
    """Where the paths do not tell, a table's caption does, or else the order of the results."""
    for group, names in zip(groups, variants, strict=True):
        if len(set(names)) < len(names):
            captions = [point[0].pooled.row.get("label") or "" for point in group]
            if len(set(captions)) > 1:
                names[:] = (f"{a} {b}".strip() for a, b in zip(names, captions, strict=True))
    counted = {
        name
        for names in variants
        if len(set(names)) < len(names)
        for name, count in Counter(names).items()
        if count > 1
    }
    # Where few points have a twin, the first goes unnumbered, and so do all those that have none.
    are_rare = 2 * sum(len(names) > 1 for names in variants) < len(variants)
    for names in variants:
        seen: Counter[str] = Counter()
        for at, name in enumerate(names):
            seen[name] += 1
            if name in counted and (seen[name] > 1 or not are_rare):
                names[at] = f"{name} {seen[name]}".strip()
            elif not name:
                names[at] = PLAIN
    return variants


def _warn(
    alike: list[list[Point]], groups: list[list[Point]], assembly: Assembly, inferred: bool
) -> None:
    first, second = (point[0].parts[0] for point in alike[0][:2])
    message = (
        f"It has the same factors as {second.source}. Nothing says how they relate, so "
        f"{sum(map(len, alike))} such results stay apart, by the factor 'variant'."
    )
    if first.typed and first.path == second.path:
        advice = "Add a column for what differs, or number them in a column 'repeat'."
    elif inferred:
        advice = "Name what differs in the templates that `nvmelab describe` prints."
    else:
        advice = _suggestion(alike, groups)
    assembly.find("warning", "look-alike", first.source, message, advice)


def _suggestion(alike: list[list[Point]], groups: list[list[Point]]) -> str:
    points = [point for group in (*alike, *groups) for point in group[:_SAMPLE]][:_SAMPLE]
    parts = {part.source: part for point in points for run in point for part in run.parts}
    templates = [text for rule in infer(list(parts.values())).naming.rules for text in rule.names]
    if len(templates) > 1 or "{" not in templates[0] or "'" in templates[0]:
        return f"Try {_AUTO_ADVICE}"
    return f"Try --names '{templates[0]}', or {_AUTO_ADVICE}"
