"""Findings on the varied factors: what each does, what it costs in CPU, and which do nothing."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from statistics import median_high
from typing import Any, NamedTuple

import pandas as pd

from nvmelab.analysis.best import is_near
from nvmelab.analysis.contrasts import BETWEEN, LIGHT, Contrast, contrasts
from nvmelab.analysis.effects import weighed
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import Point
from nvmelab.analysis.selection import known, main_results
from nvmelab.analysis.verdicts import NO_CHANGE
from nvmelab.analysis.weighing import CLEAR, ratio_of, stands_out
from nvmelab.model.columns import FABRICS
from nvmelab.model.words import amount, listed, quantity, short, term
from nvmelab.questions.latency import percentile_columns
from nvmelab.questions.question import Finding
from nvmelab.questions.sentences import MORE_CORES, Speaker, fitted, times

_CLEAR_BETWEEN = 1.3  # The widest of many gaps is wide by chance too.
_BY_FAR = 1.5
_ENDS = {"target", "initiator", "engine"}
_SAME_CORES = 1.15

Row = dict[str, Any]
Case = list[Row]  # The weighed rows of one contrast.


class Ranked(NamedTuple):
    finding: Finding
    size: float
    topic: str = ""  # Only the largest of each topic is kept.


class FactorFindings:
    def __init__(self, points: pd.DataFrame, say: Speaker, workloads: bool) -> None:
        self._say, self._tails = say, percentile_columns(points)
        # A setting that only one of the stacks has is a detail of that stack.
        self._partial = [
            name for name in say.user_columns if name in points and points[name].isna().any()
        ]
        found = contrasts(points, ["stack", *["workload"] * workloads])
        wide = any(contrast.lead.name == "bw_mibps" for contrast in found)
        spare = {"busy_cores", "" if wide else "bw_mibps"}
        results = known(
            points, *(n for n in main_results(points) if n not in spare), "iops_per_core"
        )
        cases: dict[int, Case] = defaultdict(list)
        for row in weighed(found, results, between=True):
            cases[id(row["contrast"])].append(row)
        self._cases = list(cases.values())
        # The cases of one change, such as from the kernel to SPDK, in one experiment.
        self._changes: dict[tuple[Any, ...], list[Case]] = defaultdict(list)
        own = [
            name
            for name in results
            if name in say.user_columns and not say.user_columns[name].percentile
        ]
        for rows in (each for case in self._cases for each in _tellings(case, own)):
            change = (
                rows[0].get(name) for name in ("experiment", "factor", "base_value", "new_value")
            )
            self._changes[*map(str, change), rows[0]["result"] in own].append(rows)

    @cached_property
    def costs(self) -> list[Ranked]:
        return _largest(filter(None, map(self._cost, self._cases)))

    @cached_property
    def effects(self) -> list[Ranked]:
        found = [self._effect(cases) for cases in self._changes.values() if _matters(cases)]
        if self.costs:
            found = [one for one in found if one.finding.y != ["iops_per_core"]]
        # That writes differ from reads is news only where nothing else does more, or by far.
        return [
            one
            for place, one in enumerate(_largest(found))
            if place == 0
            or one.topic != "mix"
            or (one.finding.x and not 1 / _BY_FAR < one.finding.value < _BY_FAR)
        ]

    def idle(self) -> Iterator[Finding]:
        """The choices that change nothing, in one sentence for each result."""
        changes = [(cases[0][0]["contrast"].names, cases) for cases in self._changes.values()]
        moved = {name for names, cases in changes if _matters(cases) for name in names}
        idle = [(names, own) for names, own in changes if not {*moved, "pattern"} & set(names)]
        for result in dict.fromkeys(cases[0][0]["result"] for _, cases in idle):
            own = [(names, cases) for names, cases in idle if cases[0][0]["result"] == result]
            rows = [row for _, cases in own for case in cases for row in case]
            words = list(
                dict.fromkeys(term(n, self._say.user_columns) for names, _ in own for n in names)
            )
            which = listed(words if len(words) < 5 else [*words[:3], "the other factors"], "or")
            sentence = fitted(
                f"changing {which} {_no_change(rows, term(result, self._say.user_columns))}"
            )
            found = _about(rows[0]["contrast"], sentence, 1.0, rows, [result])
            if (name := rows[0]["contrast"].names[0]) == "block_kib":
                found = found._replace(x=[name], around=rows[0]["contrast"].sweep)
            yield found

    def _effect(self, cases: list[Case]) -> Ranked:
        sizes = [max(map(_shown, rows)) for rows in cases]
        # Where the effect shows, the case to quote is that of random reads on the fastest stack.
        strong = [rows for rows, size in zip(cases, sizes, strict=True) if size**2 >= max(sizes)]
        rows, usual = max(strong, key=_prominence), median_high(sizes)
        contrast, shown = rows[0]["contrast"], max(rows, key=_shown)
        factor = self._say.column(contrast.names[0])
        ends = _ENDS & set(contrast.names)
        mix = factor.name == "pattern" or (factor.name == "read_pct" and contrast.choices <= 3)
        topic = "mix" if mix else "stack" if ends else factor.name
        topic += " latency" * (not mix and shown["result"].endswith("_us"))
        topic += shown["result"] * (
            shown["result"] in self._say.user_columns and shown["result"][-3:] != "_us"
        )
        size = math.log(usual) or math.log(max(sizes)) / len(sizes)
        # More drives, larger blocks, the usual workloads or the load generator are less news than
        # a choice.
        expected = factor.noun or factor.name == "block_kib"
        size *= 0.1 if expected else 0.4 if mix or factor.name == "tool" else 1
        size *= 0.25 if factor.name in self._partial else 1
        size *= 0.4 if shown["load"] == BETWEEN else 1.15 if len(ends) > 1 else 1
        remark = "; elsewhere it matters little" * (usual == 1)
        for row in (row for case in cases for row in case if row["result"] == shown["result"]):
            if (
                _shown(row) > CLEAR
                and (row["ratio"] > 1) != (shown["ratio"] > 1)
                and row["contrast"] is not contrast
            ):
                other = row["contrast"]
                where = self._say.case(row["pair"].new, other.held, other.names)
                same = where == self._say.case(shown["pair"].new, other.held, other.names)
                where = (
                    f" for {self._say.workload(row['pair'].new, other.names)}" if same else where
                )
                remark = f", but the reverse{where}"
        sentence = self._sentence(rows, remark)
        found = _about(contrast, sentence, shown["ratio"], rows, [shown["result"]])
        if shown["base_value"] == "pcie" and shown["result"] == "lat_mean_us":
            found = self._fabric_cost([case[0] for case in cases]) or found
        if factor.kind == "workload":
            # Two patterns make no curve, and a mix that changes with more makes a false one.
            drawn = not mix or contrast.names == ("read_pct",)
            found = found._replace(x=list(contrast.names) * drawn, around=contrast.sweep)
        return Ranked(found, size, topic)

    def _fabric_cost(self, rows: list[Row]) -> Finding | None:
        """What a fabric adds under SPDK and under the kernel, where both ran the same case."""
        cases: dict[tuple[Any, ...], dict[str, Row]] = defaultdict(dict)
        for row in sorted(rows, key=lambda row: row["pair"].base["pattern"] != "randread"):
            new, held = row["pair"].new, [n for n in row["contrast"].held if n not in _ENDS]
            if row["result"] == "lat_mean_us" and row["ratio"] > 1 and row["verdict"] != NO_CHANGE:
                cases[tuple(str(new[name]) for name in held)][new["initiator"]] = row
        if not (both := next((own for own in cases.values() if {"spdk", "kernel"} <= {*own}), {})):
            return None
        spdk, kernel = both["spdk"], both["kernel"]
        added = [row["new"] - row["base"] for row in (spdk, kernel)]
        new, contrast = spdk["pair"].new, spdk["contrast"]
        ours, theirs = (quantity("lat_mean_us", each) for each in added)
        text = f"{amount('transport', new['transport'])} adds {ours} to a local drive's latency"
        text += f" with SPDK and {theirs} with the kernel"
        work, held = self._say.workload(new), [n for n in contrast.held if n not in _ENDS]
        sentence = fitted(
            f"for {work}, " * bool(work) + text, self._say.case(new, held, contrast.names)
        )
        found = _about(contrast, sentence, added[0], [spdk, kernel], ["lat_mean_us"])
        return found._replace(around=found.points)

    def _sentence(self, rows: Case, remark: str) -> str:
        say, last, contrast = self._say, rows[-1], rows[0]["contrast"]
        pair, result, factor = last["pair"], last["result"], contrast.names[0]
        base, new = (say.side(point, contrast) for point in pair)
        was, now = (say.quantity(result, point).removesuffix(" IOPS") for point in pair)
        work = say.workload(pair.new, contrast.names) or say.workload(pair.base, contrast.names)
        case, what = (
            say.case(pair.new, contrast.held, contrast.names),
            term(result, say.user_columns),
        )
        plural = factor in ("pattern", "read_pct") and "%" not in base + new
        start = f"for {work}, " * bool(work and not (plural and " KiB" not in work))
        if not plural and not isinstance(pair.new[factor], str) and _shown(last) > 1:
            go = f"{'peak ' * (len(rows) > 1)}{what} {'go' if result == 'iops' else 'goes'}"
            return fitted(f"{start}{go} from {was} with {base} to {now} with {new}", case, remark)
        if result not in ("iops", "bw_mibps"):
            verb = ("cut" if last["ratio"] < 1 else "raise") + "s" * (not plural)
            change = f"against {base}, {new} {verb} {what}{f' for {work}' * bool(start)}"
            return fitted(f"{change} from {was} to {now}", self._other_way(last), case, remark)
        first = f"{times(rows[0]['ratio'])} times the {what} of"
        first = first if _shown(rows[0]) > 1 else f"the same {what} as"
        text = f"{start}{new} give{'s' * (not plural)} {first} {base}"
        if len(rows) > 1:
            same = "the same, within noise," if last["verdict"] else "about the same"
            peak = f"{times(last['ratio'])} times" if _shown(last) > 1 else same
            peak = "" if first.startswith(peak) else f"{peak} "
            light = say.load(rows[0]["pair"], contrast)
            text += f"{' both' * (not peak)} at {light} and {peak}at peak"
        elif len(contrast.base) + len(contrast.new) > 2:
            text += " at peak"
        return fitted(text, f": {now} against {was}", case, remark, keep=[2, 0, 1])

    def _other_way(self, row: Row) -> str:
        """The furthest percentile that tells against a better mean, if the evidence allows."""
        for name in (
            self._tails[::-1] if row["result"] == "lat_mean_us" and row["ratio"] < 1 else ()
        ):
            ratio = ratio_of(row["pair"], name)
            if ratio.low > 1 and ratio.value > CLEAR:
                return f", but its {term(name)} is {times(ratio.value)} times as long"
        return ""

    def _cost(self, rows: Case) -> Ranked | None:
        """What each side spends on the most IOPS that both reach."""
        say, contrast = self._say, rows[0]["contrast"]
        factor, sides = say.column(contrast.names[0]), (contrast.base, contrast.new)
        rates = [_shown(row) for row in rows if row["result"] in ("iops", "iops_per_core")]
        # With one I/O at a time, busy cores are the cost of waiting and not of throughput.
        unqueued = {row["load"] for row in rows} == {LIGHT}
        if factor.kind != "stack" or factor.noun or unqueued or max(rates, default=1) == 1:
            return None
        remote = any(side[0]["transport"] in FABRICS for side in sides)
        ends = _ENDS & set(contrast.names)
        costs = ["busy_cores", "target_cores" if remote else "initiator_cores"]
        costs += ["jobs"] * bool(ends)
        if remote and ends and "target" not in ends:
            costs = ["initiator_busy_cores", "initiator_cores", "jobs"]
        for cost, pair in ((cost, _at_equal_iops(sides, cost)) for cost in costs):
            if pair is None:
                continue
            less, more = sorted(pair, key=lambda point: point[cost])
            if (value := more[cost] / less[cost]) < MORE_CORES:
                return None
            count, work = short(less[cost]), say.workload(more) or say.workload(less)
            spends = f"keeps {count} core{'s' * (count != '1')} busy"
            spends = spends if "busy" in cost else f"needs {amount(cost, less[cost])}"
            text = f"for {short(min(p['iops'] for p in pair))} {work or 'I/Os'} a second, "
            other = say.side(more, contrast)
            text += f"{say.side(less, contrast)} {spends} "
            text += f"and {other} " if "busy" in cost else f"where {other} needs "
            sentence = fitted(
                text + short(more[cost]), say.case(less, contrast.held, contrast.names)
            )
            results = ["iops", *[cost] * ("busy" in cost)]
            size = math.log(value) * (1 if ends else 0.2) * (1 if less["read_pct"] == 100 else 0.25)
            return Ranked(_about(contrast, sentence, value, [{"pair": pair}], results), size)
        return None


def _largest(found: Iterable[Ranked]) -> list[Ranked]:
    """The largest of each topic."""
    ranked = sorted(found, key=lambda one: -one.size)
    return [one for n, one in enumerate(ranked) if all(one.topic != o.topic for o in ranked[:n])]


def _shown(row: Row) -> float:
    """The size of a change that the evidence bears out, and otherwise 1."""
    least = _CLEAR_BETWEEN if row["load"] == BETWEEN else 1
    return float(row["size"]) if stands_out(row, row["result"]) and row["size"] >= least else 1.0


def _matters(cases: list[Case]) -> bool:
    """Without repeats, one case among several that stands out is no evidence."""
    sizes = [max(map(_shown, rows)) for rows in cases]
    sure = any(row["verdict"] and _shown(row) > 1 for rows in cases for row in rows)
    return sure or median_high(sizes) > 1


def _no_change(rows: list[Row], what: str) -> str:
    widest = max(max(row["ratio"], 1 / row["ratio"]) for row in rows)
    where = ", at light load or at peak" * (len({row["load"] for row in rows}) > 1)
    if all(row["verdict"] for row in rows) and max(row["size"] for row in rows) == 1:
        gap = f"gives gaps of up to {widest - 1:.0%}, all within the noise of the repeats"
        return f"makes no difference to {what} beyond the noise{where}" if widest < CLEAR else gap
    if widest >= CLEAR:
        return f"moves {what} by less than {CLEAR - 1:.0%} in most cases"
    return f"moves {what} by at most {max(1, math.ceil(100 * (widest - 1)))}%{where}"


def _tellings(rows: Case, own: list[str]) -> Iterator[Case]:
    """What a contrast does to throughput and latency, and what to the dataset's own results."""
    ours = [row for row in rows if row["result"] not in own]
    yield _telling(ours or rows)
    if ours and (theirs := [row for row in rows if row["result"] in own and _shown(row) > 1]):
        yield [max(theirs, key=_shown)]


def _telling(rows: Case) -> Case:
    """Of one contrast's rows, those that a sentence would give."""
    lead = rows[0]["contrast"].lead.name
    between = [row for row in rows if row["load"] == BETWEEN and _shown(row) > 1]
    rows = [row for row in rows if row["load"] != BETWEEN] or rows
    loads = {row["load"] for row in rows}
    main = "lat_mean_us" if loads == {LIGHT} and lead != "bw_mibps" else lead
    chosen = [row for row in rows if row["result"] == main] or rows[:1]
    if max(map(_shown, chosen)) > 1:
        one_load = all(map(operator.is_, chosen[0]["pair"], chosen[-1]["pair"]))
        return chosen[-1:] if one_load else chosen
    # Each side peaks at its own depth, so latencies there say nothing of the factor.
    others = [r for r in rows if len(loads) == 1 or r["load"] == LIGHT or r["result"][-3:] != "_us"]
    # Larger blocks take longer and are fewer. Only their bandwidth says anything.
    other = max(chosen if lead == "bw_mibps" else others or chosen, key=_shown)
    return [*between, chosen[-1]] if between else [other] if _shown(other) > 1 else chosen


def _prominence(rows: Case) -> tuple[bool, float]:
    pair: Pair = rows[-1]["pair"]
    return pair.base["pattern"] == "randread", max(0, *(point["iops"] for point in pair))


def _at_equal_iops(sides: Sequence[list[Point]], cost: str) -> Pair | None:
    """On each side, the point that comes near the lower of the two peaks at the least cost."""
    sides = [[point for point in side if point[cost] > 0 < point["iops"]] for side in sides]
    busy = "busy" in cost
    if not all(sides) or not (busy or all(len({p[cost] for p in side}) > 1 for side in sides)):
        return None
    # Where more jobs or cores give next to nothing, the count that happens to be best is chance.
    spans = [[point["iops"] for point in side] for side in sides]
    if not busy and max(slower := min(spans, key=max)) < MORE_CORES * min(slower):
        return None
    goal = min(max(point["iops"] for point in side) for side in sides)
    found = []
    for near in ([p for p in side if is_near(p["iops"], goal)] for side in sides):
        # Busy cores are measured, so of those that cost about the same the nearest is taken.
        least = min(point[cost] for point in near) * (_SAME_CORES if busy else 1)
        found.append(
            min((p for p in near if p[cost] <= least), key=lambda p: abs(p["iops"] - goal))
        )
    # Busy cores at unlike throughput are no like-for-like cost.
    return None if busy and max(point["iops"] for point in found) > CLEAR * goal else Pair(*found)


def _about(contrast: Contrast, sentence: str, value: float, rows: Case, y: list[str]) -> Finding:
    both = [*contrast.base, *contrast.new]
    loads = sorted(contrast.loads, key=lambda n: ("depth" in n, -len({p[n] for p in both})))
    rests = list(dict.fromkeys(point["point"] for row in rows for point in row["pair"]))
    return Finding(sentence, value, rests, [p["point"] for p in both], [*loads, *contrast.names], y)
