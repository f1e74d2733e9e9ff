"""Workloads: their names, their order, and which of many stand for the rest."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from nvmelab.analysis.points import Point
from nvmelab.model.columns import STANDARD
from nvmelab.model.flushes import NO_FLUSH, flush_in_words
from nvmelab.model.names import Among, name
from nvmelab.model.ordering import natural_order
from nvmelab.model.words import PLAIN, amount, names_a_pattern, value_text

BULK_KIB = 64  # From this block size up, throughput is bandwidth and not IOPS.
USUAL_KIB = 4
_PATTERNS = ("randread", "randwrite", "read", "write", "randrw", "rw")


class Workload(NamedTuple):
    label: str  # "4 KiB random read"
    prose: str  # "4 KiB random reads"
    pattern: str  # Empty if it is not known.
    block_kib: float
    read_pct: float

    @classmethod
    def of(cls, point: Point, others: Sequence[str] = ()) -> "Workload":
        """The `others` are the factors that belong to it beside pattern, mix and block size."""
        pattern, size, mix = point.factors.get("pattern", ""), point["block_kib"], point["read_pct"]
        words = [amount("block_kib", size)] if size > 0 else []
        asides = [name(point, Among(others, point.user_columns))]
        if pattern and not pattern.endswith("rw"):
            label = " ".join([*words, value_text("pattern", pattern)])
            prose = f"{label}s"
        elif not pattern and mix in (0, 100):
            label = " ".join([*words, "read" if mix else "write"])
            prose = f"{label}s"
        else:
            words += value_text("pattern", pattern).split()[:1]
            label = prose = " ".join([*words, "I/O" if mix >= 0 or not pattern else "mixed I/O"])
            asides.insert(0, amount("read_pct", mix) if mix >= 0 else "")
        if (flush := point.factors.get("flush", NO_FLUSH)) != NO_FLUSH:
            label, prose = (
                f"{label}, {flush_in_words(flush)}",
                f"{prose} with {flush_in_words(flush)}",
            )
        if aside := ", ".join(filter(None, asides)):
            is_bare = label == "I/O"
            label, prose = (
                (aside, aside) if is_bare else (f"{label}, {aside}", f"{prose} ({aside})")
            )
        return cls(label, prose, pattern, size, mix)

    @property
    def is_bulk(self) -> bool:
        if self.block_kib > 0:
            return self.block_kib >= BULK_KIB
        return self.pattern in ("read", "write", "rw")

    @property
    def order(self) -> tuple[Any, ...]:
        patterns = [*_PATTERNS, *STANDARD["pattern"].values, self.pattern]
        size, mix = (0 if math.isnan(each) else each for each in (self.block_kib, self.read_pct))
        return patterns.index(self.pattern), size, -mix, natural_order(self.label)


def named_apart(points: Sequence[Point], others: Sequence[str]) -> list[Workload]:
    """Each point's workload, with a name that says nothing new only where two would be alike."""

    def briefly(point: Point, *, without_patterns: bool) -> Workload:
        named = (name for name in others if point.factors.get(name) != PLAIN)
        if without_patterns and "pattern" in point.factors:
            named = (name for name in named if not names_a_pattern(point.factors.get(name, "")))
        return Workload.of(point, list(named))

    names = [briefly(point, without_patterns=True) for point in points]
    for fuller in (partial(briefly, without_patterns=False), partial(Workload.of, others=others)):
        uses = Counter(each.label for each in names)
        names = [
            each if uses[each.label] == 1 else fuller(point)
            for each, point in zip(names, points, strict=True)
        ]
    return names


def by_importance(workloads: Sequence[Workload]) -> list[int]:
    """Their places. Each pattern comes once, at its usual block size, before any comes again.

    Random I/O is usually quoted at 4 KiB, and sequential I/O in the largest blocks. A pattern's
    second turn goes to the size that is furthest from that.
    """

    def unusualness(place: int) -> tuple[Any, ...]:
        each = workloads[place]
        size = math.log(each.block_kib / USUAL_KIB) if each.block_kib > 0 else 0
        return -size if each.pattern in ("read", "write", "rw") else abs(size), each.order

    turns: dict[int, int] = {}
    for pattern in Counter(each.pattern for each in workloads):
        places = (place for place, each in enumerate(workloads) if each.pattern == pattern)
        usual, *rest = sorted(places, key=unusualness)
        turns |= {place: turn for turn, place in enumerate([usual, *rest[-1:], *rest[:-1]])}
    return sorted(turns, key=lambda place: (turns[place], workloads[place].order))
