"""The parts of a finding's sentence."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

import pandas as pd

from nvmelab.analysis.contrasts import Contrast
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.verdicts import NO_CHANGE
from nvmelab.model import words
from nvmelab.model.columns import FABRICS, FACTORS, WORKLOAD, Column, column
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import EXPERIMENT, Design, factors_of, keys, stated, varying
from nvmelab.model.names import Among, name
from nvmelab.model.words import amount, as_text, capital, counted, listed, short, value_text

MAX_WORDS = 30
_ENDS = ("target", "initiator")
_NOT_A_DRIVE = {"null": "null device", "ram": "RAM disk", "file": "on a file"}
MORE_CORES = 1.25  # The ratio of two costs in CPU that is worth a sentence.


def sentence(*parts: str) -> str:
    """The parts as one sentence. Nothing is left out for length."""
    text = " ".join("".join(parts).split()) + "."
    first_word = text.split()[0]
    # A user's own name keeps its spelling.
    return text if "=" in first_word or "_" in first_word else capital(text)


def fitted(core: str, *extras: str, keep: Sequence[int] = ()) -> str:
    return sentence(core, *extras)


def conditions(point: AnyRow) -> str:
    """What changes the meaning of a point's numbers, as in "null device". It may be empty."""
    notes = (
        _NOT_A_DRIVE.get(point.get("backing", "")),
        "purged drives" if point.get("drive_state") == "purged" else None,
        point.get("drive_note"),
    )
    return ", ".join(note for note in notes if isinstance(note, str))


def usual_first(point: AnyRow) -> tuple[int, bool]:
    """Sorts random reads first, and 4 KiB before other sizes. A sentence takes the first case.

    No result plays a part, so the case is never chosen for being extreme.
    """
    patterns = [*column("pattern").values, point["pattern"]]
    return patterns.index(point["pattern"]), point["block_kib"] != 4


def times(ratio: float) -> str:
    return short(ratio, 3 if 0.995 <= ratio < 1.15 else 2)


def not_shown(row: AnyRow) -> str:
    """All that may be said of a weighed ratio that does not stand out."""
    if pd.isna(row["verdict"]):
        return "without repeats, no difference was shown"
    low, high = row["verdict_low"], row["verdict_high"]
    interval = f"the ratio is between {times(low)} and {times(high)}"
    return f"no difference was shown: {interval}" if row["verdict"] == NO_CHANGE else interval


class Speaker:
    """Words a point among these, leaving out what all of them share."""

    def __init__(self, points: pd.DataFrame) -> None:
        self.user_columns = own_columns(points)
        self._points = points
        self.has_workloads = len(points[list(WORKLOAD)].dropna(how="all").drop_duplicates()) > 1
        # What a best case must name.
        self.stacks = [n for n in ("transport", "target", "initiator") if points[n].nunique() > 1]
        user_factors = [
            n for n in self.user_columns if n in points and self.user_columns[n].role == "factor"
        ]
        self.choices = [*self.stacks, *(n for n in user_factors if points[n].nunique() > 1)]

    def column(self, name: str) -> Column:
        return column(name, self.user_columns)

    def quantity(self, result: str, point: AnyRow) -> str:
        return words.quantity(result, point[result], self.user_columns)

    def workload(self, point: AnyRow, changed: Sequence[str] = ()) -> str:
        """As in "128 KiB sequential writes", but without the factors that are `changed`."""
        pattern, mix = point["pattern"], point["read_pct"]
        if not isinstance(pattern, str) or "pattern" in changed:
            text = ""
        elif mix in (0, 100) and "read_pct" not in changed:
            text = f"{value_text('pattern', pattern)}s"
        else:
            text = f"{'random' if pattern.startswith('rand') else 'sequential'} I/Os"
            if mix >= 0 and "read_pct" not in changed:
                text += f" ({amount('read_pct', mix)})"
        if point["block_kib"] > 0 and "block_kib" not in changed:
            text = f"{amount('block_kib', point['block_kib'])} {text or 'I/Os'}"
        return text

    def opening(self, point: AnyRow) -> str:
        """As in "for 4 KiB random reads, ". It is empty if the workload is not known."""
        work = self.workload(point)
        return f"for {work}, " if work else ""

    def held(self, *points: AnyRow, but: Collection[str] = ()) -> str:
        """In brackets: all that these points share and that varies in the study, and `conditions`.

        The workload is left to `workload`, and the factors in `but` to the sentence itself.
        """
        shared = [name for name in self._to_name(points, but) if _agree(points, name)]
        # `conditions` has these, or else they are what a reader expects.
        shared = [name for name in shared if name != "backing"]
        if points[0].get("drive_state") == "purged":
            shared = [name for name in shared if name != "drive_state"]
        parts = [self._aside(points[0], shared)]
        if len(notes := set(map(conditions, points))) == 1:
            parts += notes
        text = ", ".join(filter(None, parts))
        return f" ({text})" if text else ""

    def sides(self, *points: AnyRow, but: Collection[str] = ()) -> list[str]:
        """Each point by all that tells it from the others, which is what `held` leaves out."""
        names = [name for name in self._to_name(points, but) if not _agree(points, name)]
        ends = [name for name in names if name in _ENDS]
        notes_differ = len(set(map(conditions, points))) > 1
        sides = []
        for point in points:
            stack = name(point, Among(ends), style="prose")
            rest = [self._aside(point, [name for name in names if name not in ends])]
            if notes_differ and isinstance(point.get("drive_note"), str):
                rest.append(point["drive_note"])
            text = ", ".join(filter(None, rest))
            sides.append(f"{stack} ({text})" if stack and text else stack or text)
        return sides

    def _aside(self, point: AnyRow, names: Sequence[str]) -> str:
        if point.get("initiator") in self._with_one_engine:
            names = [name for name in names if name != "engine"]
        return name(point, Among(names, self.user_columns), style="aside")

    def _to_name(self, points: Sequence[AnyRow], but: Collection[str]) -> list[str]:
        names = list(self._varied)
        if any(point.get("point") in self._in_several_experiments for point in points):
            names += self._experiments
        return [name for name in names if name not in but]

    @cached_property
    def _varied(self) -> list[str]:
        """The factors that vary, less the workload and those that follow from the rest."""
        design = Design(self._points)
        needed = {*design.independent, *_ENDS, "transport"} - {*WORKLOAD}
        # A standard factor with one value was only not stated everywhere. A user's may be a switch.
        needed -= {name for name in FACTORS if len(stated(design, name)) < 2} - {"offered_iops"}
        return [name for name in design.codes if name in needed]

    @cached_property
    def _experiments(self) -> list[str]:
        return varying(self._points, EXPERIMENT)

    @cached_property
    def _in_several_experiments(self) -> set[str]:
        """The ids of the points that no factor tells from one of another experiment."""
        if not self._experiments:
            return set()
        factors = keys(self._points, factors_of(self._points))
        uses = Counter(factors)
        ids = zip(self._points["point"], factors, strict=True)
        return {point for point, key in ids if uses[key] > 1}

    @cached_property
    def _with_one_engine(self) -> set[str]:
        """The initiators whose engine goes without saying."""
        engines = self._points.groupby("initiator")["engine"].nunique()
        return set(engines.index[engines == 1]) if len(engines) > 1 else set()

    def side(self, point: AnyRow, contrast: Contrast) -> str:
        """One side of a comparison, with everything that changed with it."""
        names = [name for name in contrast.names if pd.notna(point[name])]
        ends = [name for name in names if name in ("target", "initiator")]
        if not ends:
            lead = self.column(names[0])
            if lead.name == "transport" and point["transport"] == "pcie":
                return "a local drive"
            alike = [name for name in names if self.column(name).kind == lead.kind]
            text = listed([amount(name, point[name], self.user_columns) for name in alike])
            if lead.name in ("pattern", "read_pct") and point["read_pct"] in (0, 100):
                text = f"{value_text('pattern', point['pattern'])}s"
            others = name(point, Among((n for n in names if n not in alike), self.user_columns))
            return f"{text} ({others})" if others else text
        if point["transport"] in FABRICS or "target" in ends:
            text = name(point, Among(ends), style="prose")
        elif point["initiator"] == "spdk":
            text = "SPDK"
        else:
            text, names = "the kernel", [*names, "engine"]
        others = name(point, Among((n for n in names if n not in ends), self.user_columns))
        return f"{text} ({others})" if others else text

    def case(self, point: AnyRow, names: Sequence[str], changed: Sequence[str] = ()) -> str:
        """What else had to be chosen, in brackets. Of several transports, always the one."""
        names = [*(n for n in self.stacks if n == "transport" and n not in changed), *names]
        among = Among((factor for factor in names if factor not in WORKLOAD), self.user_columns)
        text = name(point, among, style="aside")
        return f" ({text})" if text else ""

    def load(self, pair: Pair, contrast: Contrast) -> str:
        """The load that both points ran at, by what varies along the contrast."""
        moving = [n for n in contrast.loads if len({point[n] for point in contrast.new}) > 1]
        if contrast.counts and len({point[" depth"] for point in pair} - {1}):
            return self.amounts(pair.new, contrast.counts)
        named = [name for name in moving if name != "queue_depth"] or moving
        return "depth 1" if pair.new[" depth"] == 1 else self.amounts(pair.new, named)

    def amounts(self, point: AnyRow, loads: Sequence[str]) -> str:
        """ "4 jobs and iodepth 8", "1 core each"."""
        named = [name for name in loads if pd.notna(point[name])]
        if named == ["target_cores", "initiator_cores"] and point[named[0]] == point[named[1]]:
            return f"{counted(int(point[named[0]]), 'core')} each"
        return (
            listed([amount(name, point[name], self.user_columns) for name in named]) or "light load"
        )


def _agree(points: Sequence[AnyRow], name: str) -> bool:
    return len({as_text(point.get(name, math.nan)) for point in points}) == 1


def is_random(points: pd.DataFrame) -> "pd.Series[bool]":
    return points["pattern"].fillna("").astype(str).str.startswith("rand")
