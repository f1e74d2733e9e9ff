"""The parts of a finding's sentence."""

from collections.abc import Sequence

import pandas as pd

from nvmelab.analysis.contrasts import Contrast
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import AnyRow
from nvmelab.model import words
from nvmelab.model.columns import FABRICS, WORKLOAD, Column, column
from nvmelab.model.declarations import own_columns
from nvmelab.model.names import Among, name
from nvmelab.model.words import amount, capital, counted, listed, short, value_text

MAX_WORDS = 30
MORE_CORES = 1.25  # The ratio of two costs in CPU that is worth a sentence.


def fitted(core: str, *extras: str, keep: Sequence[int] = ()) -> str:
    """A sentence with as many of the `extras` as fit. `keep` ranks them, the first best."""
    ranks, kept = list(keep) or list(range(len(extras))), set[int]()
    for place in sorted(range(len(extras)), key=ranks.__getitem__):
        if len(f"{core}{''.join(extras[n] for n in (*kept, place))}".split()) <= MAX_WORDS:
            kept.add(place)
    parts = f"{core}{''.join(extras[place] for place in sorted(kept))}".split()
    text = " ".join(parts[:MAX_WORDS]) + ("…" if len(parts) > MAX_WORDS else ".")
    # A user's own name keeps its spelling.
    return text if "=" in parts[0] or "_" in parts[0] else capital(text)


def times(ratio: float) -> str:
    return short(ratio, 3 if 0.995 <= ratio < 1.15 else 2)


class Speaker:
    """Words a point among these, leaving out what all of them share."""

    def __init__(self, points: pd.DataFrame) -> None:
        self.user_columns = own_columns(points)
        # A block size is named only where random, or sequential, I/O had several.
        self._sizes = points.groupby(is_random(points))["block_kib"].nunique().to_dict()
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
        several = self._sizes.get(str(pattern).startswith("rand"), 0) > 1
        if point["block_kib"] > 0 and "block_kib" not in changed and several:
            text = f"{amount('block_kib', point['block_kib'])} {text or 'I/Os'}"
        return text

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


def is_random(points: pd.DataFrame) -> "pd.Series[bool]":
    return points["pattern"].fillna("").astype(str).str.startswith("rand")
