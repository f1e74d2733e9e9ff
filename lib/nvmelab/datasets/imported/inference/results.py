"""What inference knows of each result: its path, and what the file itself says."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from nvmelab.datasets.imported.parts import Part

# The share of files that must agree with a reading of their names. A few may be misnamed.
_AGREEING = 0.9
_HOPELESS = 100  # Files that differ, with none that agrees.
# Where fio's options give none of these, its jobs differ in it, and no name can say better.
_SEVERAL = {"pattern": "", "block_kib": -1, "iodepth": -1}


class Results(NamedTuple):
    labels: list[tuple[str, str]]  # A path, and the place of a run within it.
    parts: list[Part]  # The first of each label's.
    settings: list[int]  # Each label's place in `facts`.
    facts: list[dict[str, Any]]  # The distinct sets of factors that files state.

    def stated(self, index: int) -> dict[str, Any]:
        return self.facts[self.settings[index]]


def results_of(parts: Iterable[Part], labels: Iterable[tuple[str, str]]) -> Results:
    """Parts with one label, such as a table's rows, state only what they agree on."""
    first: dict[tuple[str, str], Part] = {}
    stated: dict[tuple[str, str], dict[str, Any]] = {}
    for part, key in zip(parts, labels, strict=True):
        factors = part.load.factors if part.typed is None else part.typed
        if (shared := stated.get(key)) is None:
            first[key], stated[key] = part, factors
        else:
            stated[key] = {
                name: value for name, value in shared.items() if factors.get(name) == value
            }
    numbers: dict[tuple[Any, ...], int] = {}
    settings = [
        numbers.setdefault((bool(part.load.options), *factors.items()), len(numbers))
        for part, factors in zip(first.values(), stated.values(), strict=True)
    ]
    facts = [
        (_SEVERAL if has_options else {}) | {name: each for name, each in items if each is not None}
        for has_options, *items in numbers
    ]
    return Results(list(first), list(first.values()), settings, facts)


def mostly(votes: Iterable[tuple[bool | None, int]], size: int) -> bool | None:
    """Whether the files agree, from verdicts with their counts. None if no file says."""
    agreeing = differing = 0
    for verdict, count in votes:
        if verdict:
            agreeing += count
        elif verdict is not None:
            differing += count
            if differing > (1 - _AGREEING) * size or (not agreeing and differing > _HOPELESS):
                return False
    return agreeing >= _AGREEING * (agreeing + differing) if agreeing + differing else None
