"""Decides what each slot is: a factor with a name, repeats, initiators, or nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.inference.families import FILE, PLACE
from nvmelab.datasets.imported.inference.relations import relation
from nvmelab.datasets.imported.inference.results import Results
from nvmelab.datasets.imported.inference.slots import Slot
from nvmelab.datasets.templates import HOST, REPEAT
from nvmelab.formats.units import size_bytes
from nvmelab.formats.values import column_name
from nvmelab.model import columns
from nvmelab.model.words import PLAIN

_UNNAMED = {"stamp": "date", "number": "number", PLACE: "job", FILE: "case"}
_MAX_DIGITS = 9
_LEAST_ID = 1000


def assign_roles(slots: list[Slot], results: Results, stated: Container[str]) -> None:
    """Set each slot's name. `stated` are the factors that the user gave for all results."""
    size = len(results.labels)
    if any(slot.key == "transport" for slot in slots):
        for slot in slots:
            _merge_spellings_of_nvme(slot)
    live = [
        slot
        for slot in slots
        if slot.kind not in ("echo", "filler", "place") and (slot.varies or len(slot.values) < size)
    ]
    serials = []
    for slot in reversed(live.copy()):
        if is_serial := _marks_each_file(slot, live, results):
            serials.append(slot)
        if is_serial or _adds_nothing(slot, live, results):
            live.remove(slot)
    for slot in reversed(live):
        if slot.kind == "number" and (role := _relation(slot, live, results)):
            taken = (other for other in live if other.name == role)
            if not any(other.values.keys() & slot.values.keys() for other in taken):
                slot.name = role
    if serials and not any(slot.name for slot in live):
        serials[-1].name = _repeats_in_order(serials[-1], live, results)
    used = {name for facts in results.facts for name in facts}
    for slot in slots:
        if slot.kind == "column" and (slot in live or slot.key not in stated):
            slot.name = slot.key
            used.add(slot.key)
    for slot in live:
        if not slot.name:
            name = _readable_name(slot, results)
            slot.name = _unused(name + (_to_one_unit(slot) if slot.kind == "number" else ""), used)
            if slot.kind in ("word", "pair") and _absence_tells(slot, live, results):
                slot.absent = PLAIN


def _merge_spellings_of_nvme(slot: Slot) -> None:
    """In "nvme_local" and "nvmf_tcp", the transport has said all that differs."""
    texts = set(slot.values.values()) if slot.kind == "word" else ()
    if len(same := set(filter(words.NVME.fullmatch, texts))) > 1:
        slot.values = {at: PLAIN if text in same else text for at, text in slot.values.items()}


def _others(slot: Slot, live: list[Slot], results: Results) -> list[Hashable]:
    """All that tells each result apart, but for this slot."""
    indexes = range(len(results.labels))
    rest = (map(other.values.get, indexes) for other in live if other is not slot)
    return list(zip(results.settings, *rest, strict=True))


def _adds_nothing(slot: Slot, live: list[Slot], results: Results) -> bool:
    if slot.kind in ("word", "pair"):
        stated = (value in results.stated(index).values() for index, value in slot.values.items())
        earlier = (other for other in live[: live.index(slot)] if other.kind == "word")
        return all(stated) or any(_change_together(slot, other) for other in earlier)
    if slot.kind == "column" or (slot.key and slot.key not in words.COUNTING_KEYS):
        return False
    settings = {(value, results.settings[index]) for index, value in slot.values.items()}
    count = len(set(slot.values.values()))
    others = _others(slot, live, results)
    needed = len({others[index] for index in slot.values}) < len(slot.values)
    if slot.level == PLACE or slot.kind == "stamp":
        return not needed and (slot.level == PLACE or len(settings) == count)
    return not needed and len(settings) == count and _is_serial(slot)


def _marks_each_file(slot: Slot, live: list[Slot], results: Results) -> bool:
    """A time or a serial number would give each point of a curve a series of its own."""
    if slot.kind not in ("stamp", "number") or (slot.key and slot.key not in words.COUNTING_KEYS):
        return False
    if len(set(slot.values.values())) < len(slot.values):
        return False
    if slot.kind != "stamp" and not _is_serial(slot):
        return False
    if len({results.settings[index] for index in slot.values}) > max(1, len(slot.values) / 4):
        return True
    return sum(len(group) > 1 for group in _alike(slot, live, results)) > 1


def _alike(slot: Slot, live: list[Slot], results: Results) -> list[list[int]]:
    """The results that differ in nothing but this slot."""
    others = _others(slot, live, results)
    groups = defaultdict(list)
    for index in slot.values:
        groups[others[index]].append(index)
    return list(groups.values())


def _repeats_in_order(slot: Slot, live: list[Slot], results: Results) -> str:
    """Times and serial numbers count the runs of a point, if several points bear that out."""
    groups = [
        sorted(group, key=lambda index: (len(slot.values[index]), slot.values[index]))
        for group in _alike(slot, live, results)
    ]
    numbered = [dict(enumerate(map(results.parts.__getitem__, group))) for group in groups]
    if slot.level == PLACE or sum(len(group) > 1 for group in groups) < 2:
        return ""
    return REPEAT if relation("", numbered) == REPEAT else ""


def _is_serial(slot: Slot) -> bool:
    texts = set(slot.values.values())
    if not all(text.isdigit() and len(text) <= _MAX_DIGITS for text in texts):
        return False
    numbers = set(map(int, texts))
    # The number of a process or of a batch job is long, and not round as a setting is.
    is_id = min(numbers) > _LEAST_ID and 2 * sum(n % 4 == 0 for n in numbers) < len(numbers)
    return len(numbers) > 2 and (is_id or max(numbers) - min(numbers) < 1.2 * len(numbers))


def _change_together(slot: Slot, other: Slot) -> bool:
    if slot.level == other.level or slot.values.keys() != other.values.keys():
        return False
    pairs = {(value, other.values[index]) for index, value in slot.values.items()}
    return len(pairs) == len(dict(pairs)) == len({second for _, second in pairs})


def _relation(slot: Slot, live: list[Slot], results: Results) -> str:
    if not all(text.isdigit() and len(text) <= _MAX_DIGITS for text in slot.values.values()):
        return ""
    groups = [
        {int(slot.values[index]): results.parts[index] for index in group}
        for group in _alike(slot, live, results)
    ]
    return relation(slot.key, groups)


def _absence_tells(slot: Slot, live: list[Slot], results: Results) -> bool:
    """Whether some result differs from another only in lacking this part of the name."""
    if len(slot.values) == len(results.labels):
        return False
    others = _others(slot, live, results)
    having = {others[index] for index in slot.values}
    return any(key in having for index, key in enumerate(others) if index not in slot.values)


def _readable_name(slot: Slot, results: Results) -> str:
    if slot.key:
        return words.NOUNS.get(slot.key, slot.key) if slot.kind != "pair" else slot.key
    texts = set(slot.values.values())
    if slot.kind == "word":
        for name, known in words.KINDS.items():
            if 2 * sum(bool(known.search(text)) for text in texts) > len(texts):
                return name
        return _UNNAMED.get(slot.level, "setup")
    options = Counter(
        name
        for index, text in slot.values.items()
        for name, value in results.parts[index].load.options.items()
        if value == text
    )
    same = (name for name, count in options.items() if count == len(slot.values))
    return next(same, _UNNAMED[slot.kind])


def _to_one_unit(slot: Slot) -> str:
    """Makes numbers of "500us" and "2ms", so that they are an axis. Returns the name's ending."""
    split = {
        text: re.fullmatch(r"(\d{1,9})(\D*)", text.lower()) for text in set(slot.values.values())
    }
    amounts = {text: (int(parts[1]), parts[2]) for text, parts in split.items() if parts}
    units = {unit for number, unit in amounts.values() if number or unit}
    if len(amounts) < len(split) or not units or "" in units:
        return ""
    if units <= words.TIME_UNITS.keys():
        sizes: dict[str, float] = {unit: words.TIME_UNITS[unit] for unit in units}
    else:
        base = 1024 if all(number.bit_count() < 2 for number, _ in amounts.values()) else 1000
        sizes = {unit: size_bytes(f"1{unit}", base) or 0 for unit in units}
    least = min(sorted(sizes), key=sizes.__getitem__)
    values = {
        text: number * (sizes[unit] / sizes[least] if unit != least and number else 1.0)
        for text, (number, unit) in amounts.items()
        if sizes[least] or len(units) == 1
    }
    if len(set(values.values())) < len(split):
        return ""
    slot.values = {index: values[text] for index, text in slot.values.items()}
    return f"_{least}"


def _unused(name: str, used: set[str]) -> str:
    """A name of the user's own, since a column of ours would not take just any value."""
    name = column_name(name)
    if not re.fullmatch(r"[^\W\d_]\w*", name):
        name = "setup"
    if name in (REPEAT, HOST, "variant", *columns.FACTORS) or not columns.factors_among([name]):
        name += "_name"
    numbered = (f"{name}_{number}" for number in range(2, len(used) + 3))
    free = next(each for each in (name, *numbered) if each not in used)
    used.add(free)
    return free
