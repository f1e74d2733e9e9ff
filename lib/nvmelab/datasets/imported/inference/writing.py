"""Writes the templates that give each result the values of its slots."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from nvmelab.datasets.description import Description, Files
from nvmelab.datasets.imported.inference.families import Family
from nvmelab.datasets.imported.inference.results import Results
from nvmelab.datasets.imported.inference.slots import Run, Slot, is_contiguous
from nvmelab.datasets.imported.parts import Naming
from nvmelab.datasets.templates import HOST, MAX_OPEN_PARTS, REPEAT, field_value, fills

# How much of a family's names is spelt out: no more than needed, its words, or all.
_FIELDS, _WORDS, _ALL = range(3)
_SPECIAL = re.compile(r"[{}\\]")


class Study(NamedTuple):
    families: list[Family]
    slots: list[Slot]
    results: Results
    factors: dict[str, Any]  # Of all its results.


def write_templates(studies: list[Study], cpu: str) -> Naming:
    """Each template is tried, and those that give a result other values are spelt out further."""
    runs = defaultdict(list)
    for slot in (slot for study in studies for slot in study.slots):
        for run in slot.runs:
            runs[run[0].family].append((slot, run))
    study_of = {family: study for study in studies for family in study.families}
    spelling = dict.fromkeys(study_of, _FIELDS)
    while True:
        rules: dict[str, dict[str, Any]] = {}
        for family, study in study_of.items():
            absent = {
                slot.name: slot.absent
                for slot in study.slots
                if slot.absent and family.members[0] not in slot.values
            }
            for text, factors in _templates(family, runs[family], spelling[family]):
                rules.setdefault(text, study.factors | absent | factors)
        naming = Naming((), Description(files=_in_order(rules, cpu)))
        wrong = [
            family
            for family, study in study_of.items()
            if not _is_right(family, study, naming) and spelling[family] < _ALL
        ]
        if not wrong:
            used = {text: factors for text, factors in rules.items() if text not in naming.unused}
            naming.rules = list(_in_order(used, cpu))
            return naming
        for family in wrong:
            spelling[family] += 1


def _templates(
    family: Family, runs: list[tuple[Slot, Run]], spelling: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    pieces: list[str | None] = [None] * len(family.atoms)  # None is the name's own text.
    spelt = []
    for slot, run in sorted(runs, key=lambda pair: pair[0].name not in (REPEAT, HOST)):
        start, end = run[0].start, run[-1].end
        texts = family.texts(start, end)
        values = set(zip(texts, map(slot.values.__getitem__, family.members), strict=True))
        room = sum(map(bool, pieces)) < MAX_OPEN_PARTS - 2 and is_contiguous(run)
        if slot.name in (REPEAT, HOST):
            piece = f"{{{slot.name}}}"
        elif not room or spelling == _ALL or (spelling == _WORDS and slot.kind != "number"):
            piece = ""
        elif not slot.name:
            piece = "*" if len(values) > 1 else ""
        elif slot.varies and all(fills(slot.name, *pair) for pair in values):
            piece = f"{{{slot.name}}}"
        else:
            piece = ""
        if piece:
            pieces[start:end] = [piece, *[""] * (end - start - 1)]
        elif slot.name:
            spelt.append(slot)
    literal_columns = [
        family.columns[at]
        for at, piece in enumerate(pieces)
        if piece is None and not family.atoms[at].isalpha()
    ]
    distinct = {texts: place for place, texts in enumerate(zip(*literal_columns, strict=True))} or {
        (): 0
    }
    for place in distinct.values():
        text = "".join(
            _SPECIAL.sub("*", column[place]) if piece is None else piece
            for piece, column in zip(pieces, family.columns, strict=True)
        )
        index = family.members[place]
        factors = {slot.name: field_value(slot.name, slot.values[index]) for slot in spelt}
        yield re.sub(r"\*+", "*", text), factors


def _in_order(rules: dict[str, dict[str, Any]], cpu: str) -> tuple[Files, ...]:
    """The most particular first. Neighbours with the same factors share an entry."""
    entries: list[Files] = []
    for text in sorted(rules, key=_particularity):
        if entries and entries[-1].factors == rules[text]:
            entries[-1].names += (text,)
        else:
            entries.append(Files(names=(text,), factors=rules[text], cpu=cpu))
    return tuple(entries)


def _particularity(text: str) -> tuple[int, bool, int]:
    path = text.partition("#")[0]
    return -path.count("/"), "#" not in text, -len(re.sub(r"\{\w+\}|\*", "", text))


def _is_right(family: Family, study: Study, naming: Naming) -> bool:
    matches = [
        each for index in family.members if (each := naming.find(study.results.parts[index]))
    ]
    if len(matches) < len(family.members) or any(named.other_reading for named, _ in matches):
        return False
    meant: dict[str, list[Any]] = {
        name: [value] * len(matches)
        for name, value in ({REPEAT: None, HOST: None, "experiment": None} | study.factors).items()
    }
    for slot in study.slots:
        if slot.name and (family.members[0] in slot.values or slot.name not in meant):
            meant[slot.name] = [slot.values.get(index, slot.absent) for index in family.members]
    for name, values in meant.items():
        if name in (REPEAT, HOST):
            given = [getattr(named, name) for named, _ in matches]
        else:
            given = [named.fields.get(name, rule.factors.get(name)) for named, rule in matches]
            values = [value if value is None else field_value(name, value) for value in values]
        if given != values:
            return False
    return True
