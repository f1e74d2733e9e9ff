"""From a folder's results to the templates that name them, and a line that says what was found."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from nvmelab.datasets.imported.inference.experiments import experiments_of
from nvmelab.datasets.imported.inference.results import Results, results_of
from nvmelab.datasets.imported.inference.roles import assign_roles
from nvmelab.datasets.imported.inference.slots import Slot, find_slots
from nvmelab.datasets.imported.inference.writing import Study, write_templates
from nvmelab.datasets.imported.parts import Naming, Part
from nvmelab.datasets.templates import HOST, REPEAT
from nvmelab.model.ordering import natural_order
from nvmelab.model.words import as_text

_LISTED_VALUES = 4
_LISTED_FACTORS = 6
_RELATIONS = {REPEAT: "repeats", HOST: "initiators that ran together"}


class Inferred(NamedTuple):
    naming: Naming
    phrases: list[str]  # What was inferred, for the user.


def infer(
    parts: list[Part],
    *,
    stated: Container[str] = (),
    cpu: str = "",
    known: Mapping[str, str] | None = None,
) -> Inferred:
    """`known` maps a path to the same with a star for each name that is understood already."""

    def label(part: Part) -> tuple[str, str]:
        if known and part.path in known:
            return known[part.path], ""
        return part.path, part.place if part.typed is None else ""

    studies, phrases = [], []
    for name, study_parts in experiments_of(parts) if "experiment" not in stated else [("", parts)]:
        results = results_of(study_parts, map(label, study_parts))
        families, slots = find_slots(results)
        assign_roles(slots, results, stated)
        phrases += _phrases(slots, results)
        for slot in slots:
            if slot.kind == "column" and _is_stated(slot, results) and not _is_simple(slot):
                slot.name = ""
        studies.append(Study(families, slots, results, {"experiment": name} if name else {}))
    if len(studies) > 1:
        relations = [phrase for phrase in _RELATIONS.values() if phrase in phrases]
        phrases = [f"{len(studies)} experiments, each with its own factors", *relations]
    return Inferred(write_templates(studies, cpu), phrases)


def _is_stated(slot: Slot, results: Results) -> bool:
    settings = set(map(results.settings.__getitem__, slot.values))
    return all(slot.key in results.facts[setting] for setting in settings)


def _is_simple(slot: Slot) -> bool:
    """Whether a field can stand for it, so that a misnamed file is noticed at no cost."""
    return slot.key in ("iodepth", "jobs") and slot.varies and slot.runs[0][0].value is None


def _phrases(slots: list[Slot], results: Results) -> list[str]:
    factors = [
        f"{slot.name} ({_listed(slot)})"
        for slot in slots
        if slot.name not in ("", REPEAT, HOST) and not _is_stated(slot, results)
    ]
    if len(factors) > _LISTED_FACTORS:
        factors[_LISTED_FACTORS:] = [f"{len(factors) - _LISTED_FACTORS} more factors"]
    names = {slot.name for slot in slots}
    return factors + [phrase for name, phrase in _RELATIONS.items() if name in names]


def _listed(slot: Slot) -> str:
    texts = {as_text(value) or "" for value in {*slot.values.values(), slot.absent} - {None}}
    if len(texts) > _LISTED_VALUES or sum(map(len, texts)) > 60:
        return f"{len(texts)} values"
    return ", ".join(sorted(texts, key=natural_order))
