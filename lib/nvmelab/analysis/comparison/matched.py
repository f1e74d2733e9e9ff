"""Compares two datasets, or two values of one factor, point by point."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from nvmelab.analysis import selection
from nvmelab.analysis.changes import GRAIN_PCT
from nvmelab.analysis.comparison import option_differences, setup_differences
from nvmelab.analysis.comparison.option_differences import Difference
from nvmelab.analysis.comparison.sides import factor_named, narrowed
from nvmelab.analysis.comparison.unjudged import unjudged
from nvmelab.analysis.conditions import is_probe
from nvmelab.analysis.failures import runs_lacking, unmended
from nvmelab.analysis.naming import point_names
from nvmelab.analysis.pairing import Pair, in_words, obstacles, pair, rivals
from nvmelab.analysis.points import Estimate, points_in
from nvmelab.analysis.selection import require_gateable, watched_results
from nvmelab.analysis.verdicts import BETTER, NO_CHANGE, WORSE, Gate
from nvmelab.analysis.weighing import has_result, weigh
from nvmelab.model.columns import column
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError
from nvmelab.model.factors import as_planned, factors_of
from nvmelab.model.flushes import SOME_FLUSHES, is_flushed, results_for
from nvmelab.model.setups import Facts
from nvmelab.model.words import as_text, first_few, listed

_OUTCOME = (
    *("metric", "base", "new", "ratio", "ratio_low", "ratio_high", "ratio_interval"),
    *("family_low", "family_high", "n_base", "n_new", "verdict", "gate", "repeats_needed"),
    *("note", "base_point", "new_point", "base_min", "base_max", "new_min", "new_max"),
    *("verdict_low", "verdict_high", "paired_rounds"),
)
_ADDED = ("where", *_OUTCOME)


@dataclass(frozen=True)
class Comparison:
    """`rows` has one for each matched point and metric."""

    rows: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_OUTCOME))
    unmatched: pd.DataFrame = field(default_factory=pd.DataFrame)  # `side` and `where`.
    differences: pd.DataFrame = field(default_factory=pd.DataFrame)  # `what`, `base` and `new`.
    needs: Sequence[str] = ()  # What stands in the way of a verdict on the whole.
    fail_over_pct: float | None = None
    gate: Gate | None = None  # None without a limit.
    factor: str | None = None  # The one that split a single dataset.
    left_out: Sequence[str] = ()  # Latencies that were not judged, and do not hold the gate.

    @property
    def caveat(self) -> str:
        """Empty if every verdict rests on rounds that ran both sides in a random order."""
        judged = self.rows[self.rows["verdict"].notna()]
        if not (apart := judged["paired_rounds"].isna().sum()):
            return ""
        if not self.factor:
            return (
                "The sides were measured separately, so drift between them cannot be excluded. "
                "To exclude it, sweep the change in one campaign and compare with --factor."
            )
        which = "The sides" if apart == len(judged) else f"The sides of {apart} results"
        return (
            f"{which} are not known to have run in the same shuffled rounds, so drift between "
            "them cannot be excluded."
        )

    @property
    def summary(self) -> str:
        return summary(self)

    @property
    def judged(self) -> pd.DataFrame:
        """For reading: with each verdict's own interval, and bounds where there is no value."""
        rows, ends = self.rows, {}
        for end, extreme in (("low", "min"), ("high", "max")):
            ends[f"ratio_{end}"] = rows[f"verdict_{end}"].fillna(rows[f"ratio_{end}"])
            for side in ("base", "new"):
                ends[f"{side}_{end}"] = rows[f"{side}_{extreme}"].where(rows[side].isna())
        return rows.assign(**ends, base_interval="bounds", new_interval="bounds")


def compare(
    base: Dataset,
    new: Dataset,
    *,
    metrics: Sequence[str] = (),
    fail_over_pct: float | None = None,
    ignore: Collection[str] = (),
    factor: str | None = None,
    in_memory: tuple[Collection[str], Collection[str]] = ((), ()),
) -> Comparison:
    """`ignore` names factors and options of fio that may differ.

    `factor` is the one that split a single dataset. `in_memory` has the ids of each side's points
    whose I/O did not reach a drive.
    """
    for data in (base, new):
        require_gateable(data.points, metrics, fail_over_pct)
    # Within one report a pair is of two tables, so it is not named after either.
    sides = _Side("base", base, by_table=not factor), _Side("new", new, by_table=not factor)
    free, free_options = _free([*ignore, *filter(None, [factor])], *sides)
    free += [f"own_{name}" for name in free if name in _ADDED]
    # Two datasets are matched one to one. Within one, the kernel may have several engines.
    pairs = pair(sides[0].points, sides[1].points, free=free, once=not factor)
    if not factor and (two := rivals(pairs)):
        raise InputError(_ambiguity(*two, *sides))
    for side, matched in zip(sides, zip(*pairs, strict=True), strict=False):
        side.matched = sorted({point.place for point in matched})
    options = {_places(each): _option_differences(each, *sides) for each in pairs}

    def unlike(pair: Pair) -> str:
        # Within a campaign, all that differs follows from the factor.
        differing = () if factor and new.campaigns else options[_places(pair)]
        changed = [each.option for each in differing if each.changes_workload]
        is_cached = [point["point"] in ids for point, ids in zip(pair, in_memory, strict=True)]
        return _why_unlike(changed, is_cached, free_options)

    rows, holds = _rows(pairs, *sides, metrics, fail_over_pct, unlike, by_round=bool(factor))
    # Once every new point has its match, the rest of a longer baseline is of no concern.
    needs = sides[0].needs(only_matched=sides[1].unmatched().empty) + sides[1].needs()
    # Nothing shows which value of a factor a damaged file had.
    for side in sides[:1] if factor else sides:
        needs += _damaged(side.data, "dataset's" if factor else f"{side.role} side's")
    needs += _needs(rows, holds, fail_over_pct)
    gaps = unjudged(pairs, metrics, gated=fail_over_pct is not None)
    needs += [gap.why for gap in gaps if gap.holds_gate]
    # A campaign lists what it was to measure. Other results leave no trace of a run that died.
    if pairs and not (factor or new.campaigns) and len(absent := sides[0].unmatched()):
        needs.append(
            f"The new side lacks {len(absent)} of the base's points, such as "
            f"'{absent['where'].iloc[0]}'. Measure them, or leave them out with --where."
        )
    if not pairs:
        needs.append(_why_none(*sides, free, once=not factor))
    elif rows.empty:
        needs.append("No matched point has IOPS or p99. Name another result with --metric.")
    gate: Gate = "fail" if (rows["gate"] == "fail").any() else "undecided" if needs else "pass"
    return Comparison(
        rows,
        pd.concat([side.unmatched() for side in sides], ignore_index=True),
        _differences(*sides, [each for of_pair in options.values() for each in of_pair]),
        needs,
        fail_over_pct,
        None if fail_over_pct is None else gate,
        factor,
        [gap.why for gap in gaps if not gap.holds_gate],
    )


def compare_values(data: Dataset, factor: str, base: str, new: str, **options: Any) -> Comparison:
    """The points at one value of a factor against those at another. Options are `compare`'s."""
    factor = factor_named(factor, data)
    sides = [narrowed(data, factor, [value], keep_unknown=False) for value in (base, new)]
    if sides[0].points.index.equals(sides[1].points.index):
        raise InputError(f"'{base}' and '{new}' are the same value of {factor}.")
    return compare(*sides, factor=factor, **options)


def summary(result: Comparison) -> str:
    """The outcome in a sentence or two."""
    counts = result.rows["verdict"].value_counts()
    kinds = ((WORSE, "worse"), (BETTER, "better"), (NO_CHANGE, "for which no difference was shown"))
    parts = [f"{counts[verdict]} {words}" for verdict, words in kinds if verdict in counts]
    sure = " The verdicts hold together with 95% confidence." if parts else ""
    if without := result.rows["verdict"].isna().sum():
        parts.append(f"{without} without a verdict")
    text = f"Of {len(result.rows)} results compared: {', '.join(parts)}.{sure}"
    text = text if parts else "Nothing was compared."
    if parts and len(result.unmatched):
        text += f" Points without a match: {len(result.unmatched)}."
    text = " ".join([text, *result.left_out])
    if result.gate is None:
        return text
    beyond = f"worse by more than {result.fail_over_pct:g}%"
    return (
        text
        + {
            "pass": f" The gate passes: none is {beyond}.",
            "fail": f" The gate fails: {(result.rows['gate'] == 'fail').sum()} {beyond}.",
            "undecided": f" The gate cannot decide whether any is {beyond}.",
        }[result.gate]
    )


def _free(names: Sequence[str], *sides: "_Side") -> tuple[list[str], set[str]]:
    """The factors and the options of fio that these name. A factor `fio_direct` is both."""
    known = {name for side in sides for each in side.settings.values() for name in each.names}
    known.add("direct")  # Text does not show it.
    columns = {name for side in sides for name in side.data.points}
    factors, options = [], set()
    for name in names:
        options.add(option := name.strip().removeprefix("fio_"))
        if option not in known or name in columns:
            factors.append(factor_named(name, *(side.data for side in sides)))
        elif f"fio_{option}" in columns:
            factors.append(f"fio_{option}")
    options |= {each for each, factor in option_differences.FACTORS.items() if factor in factors}
    return factors, options


def _places(pair: Pair) -> tuple[int, int]:
    return pair.base.place, pair.new.place


def _option_differences(pair: Pair, base: "_Side", new: "_Side") -> list[Difference]:
    old, now = base.settings.get(pair.base["point"]), new.settings.get(pair.new["point"])
    return list(option_differences.differences(pair, old, now)) if old and now else []


def _why_unlike(options: list[str], is_cached: list[bool], free: Collection[str]) -> str:
    """Why two matched points did not run the same workload, if they did not."""
    if changed := [option for option in options if option not in free]:
        flags = " ".join(f"--ignore {option}" for option in changed)
        return (
            f"the sides differ in fio's {listed(changed)}, and so in their workload. Measure them "
            f"alike, or add {flags} if that is what you compare"
        )
    if is_cached[0] != is_cached[1] and "direct" not in free and not options:
        return (
            f"few of the {'base' if is_cached[0] else 'new'} side's I/Os reached a drive, unlike "
            "the other's. `nvmelab check` says why. Add --ignore direct if that is what you compare"
        )
    return ""


def _differences(base: "_Side", new: "_Side", options: Sequence[Difference]) -> pd.DataFrame:
    one_sided = bool(base.data.campaigns and new.data.campaigns)
    setup = setup_differences.differences(base.facts(), new.facts(), one_sided=one_sided)
    of_fio = pd.DataFrame(options, columns=Difference._fields)
    named = setup["what"].astype(str).str.replace(r"^(?:plan fio_options\.|fio_)", "", regex=True)
    of_fio = of_fio[~of_fio["option"].isin(named)]
    rows = [
        (
            f"fio {option}",
            *(first_few(list(each[side].unique()), 3, "; ") for side in ("base", "new")),
        )
        for option, each in of_fio.groupby("option")
    ]
    return pd.DataFrame([*setup.itertuples(index=False), *rows], columns=setup.columns)


def _damaged(data: Dataset, whose: str) -> list[str]:
    findings = data.findings
    # A loose file that cannot be read may be all that is left of a failed point.
    lost = (findings["check"] == "damaged-file") & (data.origin == "imported")
    unread = findings[lost | (findings["severity"] == "error")]
    return [
        f"{len(unread)} of the {whose} files are damaged, such as '{where}'. {message}"
        for where, message in unread[["where", "message"]].to_numpy()[:1]
    ]


class _Side:
    """One dataset, and which of its points have a match."""

    def __init__(self, role: str, data: Dataset, *, by_table: bool) -> None:
        # Each search takes its own way to its answer, and only the answers can be compared.
        data = selection.narrowed(data, data.points[~is_probe(data.points)])
        self.role, self.data = role, data
        self.frame = selection.set_apart(as_planned(data.points), _ADDED).reset_index(drop=True)
        # Where no load keeps a limit any more, that is the worst of losses and no missing result.
        if (none := self.frame["limit_verdict"] == "none").any():
            for name, cell in Estimate(0.0, 0.0, 0.0, "bounds").named("iops_at_limit").items():
                self.frame.loc[none, name] = cell
        self.points = points_in(self.frame)
        named = data.points if by_table else data.points.drop(columns="label")
        self.names = point_names(named.reset_index(drop=True))
        self.settings = option_differences.settings_by_point(data)
        self.matched: list[int] = []

    def needs(self, *, only_matched: bool = False) -> list[str]:
        needs, points = [], self.data.points
        short = points["point"].isin(unmended(self.data)["point"]) | (points["repeats"] == 0)
        short |= runs_lacking(self.data) > 0
        short = short.reset_index(drop=True)
        if only_matched:
            short &= short.index.isin(self.matched)
        if len(failed := self.names[short]):
            remedy = "Resume the campaign" if self.data.campaigns else "Measure them again"
            needs.append(
                f"{len(failed)} of the {self.role} side's points failed or are unfinished, such as "
                f"'{failed.iloc[0]}'. {remedy}, or leave them out with --where."
            )
        if mixed := setup_differences.mixed_pools(self.data, self.frame["point"][self.matched]):
            changed = next(iter(mixed.values()))
            needs.append(
                f"{len(mixed)} of the {self.role} side's points pool runs that differ in "
                f"{', '.join(changed)}. Give each side campaigns of one set-up."
            )
        return needs

    def unmatched(self) -> pd.DataFrame:
        return pd.DataFrame({"side": self.role, "where": self.names.drop(self.matched)})

    def facts(self) -> Facts:
        return setup_differences.setup_facts(self.data, self.frame["point"][self.matched])


def _rows(
    pairs: list[Pair],
    base: _Side,
    new: _Side,
    metrics: Sequence[str],
    fail_over_pct: float | None,
    unlike: Callable[[Pair], str],
    *,
    by_round: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """And for each row that more repeats would not settle, why."""
    watched = dict.fromkeys([*watched_results(new.frame), *watched_results(base.frame)])
    asked = [
        (each, metric)
        for each in pairs
        for metric in _metrics_of(each, metrics, watched)
        if metrics or any(has_result(point, metric) for point in each)
    ]
    weighed = weigh(asked, fail_over_pct=fail_over_pct, by_round=by_round, unlike=unlike)
    factors, partners = factors_of(new.frame), Counter(each.new.place for each in pairs)
    # A lone point has no others to be told from, and so no name that says what it is.
    is_lone = len(new.points) == 1 < len(base.points)
    rows = []
    for ((old, point), metric), row in zip(asked, weighed, strict=True):
        where = base.names[old.place] if is_lone else new.names[point.place]
        if partners[point.place] > 1 and not is_lone:
            where += f", against {base.names[old.place]}"
        head = {"experiment": point["experiment"], "where": where, "metric": metric}
        head |= {name: point[name] for name in factors if old[name] == point[name]}
        rows.append(head | row | {"base_point": old["point"], "new_point": point["point"]})
    shared = [name for name in factors if any(name in row for row in rows)]
    holds = [row["note"] for row in rows if row["verdict"] is None or row.get("holds_gate")]
    return pd.DataFrame(rows, columns=["experiment", "where", *shared, *_OUTCOME]), holds


def _metrics_of(pair: Pair, metrics: Sequence[str], watched: Iterable[str]) -> list[str]:
    """A flush's latency has no counterpart on a side that does not flush."""
    names = []
    for metric in metrics or watched:
        old, new = (results_for(point, metric) for point in pair)
        shared = [name for name in new if name in old]
        names += [metric] if metrics and not shared else shared
    return list(dict.fromkeys(names))


def _ambiguity(first: Pair, second: Pair, base: _Side, new: _Side) -> str:
    """Of two pairs that share a point."""
    ours, theirs = (base, new) if first.base is second.base else (new, base)
    point = getattr(first, ours.role)
    one, other = (getattr(each, theirs.role) for each in (first, second))
    names = ["experiment", *one.factors, *other.factors]
    apart = [name for name in dict.fromkeys(names) if as_text(one[name]) != as_text(other[name])]
    apart = apart or ["dataset"]
    value = as_text(one[apart[0]]) or as_text(other[apart[0]])
    return (
        f"Ambiguous: '{ours.names[point.place]}' of the {ours.role} side matches both "
        f"'{theirs.names[one.place]}' and '{theirs.names[other.place]}' of the {theirs.role} side. "
        f"They differ in {', '.join(apart)}: choose, as with --where {apart[0]}={value}."
    )


def _why_none(base: _Side, new: _Side, free: list[str], *, once: bool) -> str:
    if not (differences := obstacles(base.points, new.points, free=free, once=once)):
        return "No points match, since a side has none."
    flags = " ".join(f"--ignore {name}" for name in differences)
    when = "If that is meant"
    if SOME_FLUSHES in (values := differences.get("flush", ())) and all(map(is_flushed, values)):
        when = (
            f"'{SOME_FLUSHES}' means that a side's reports do not show which call flushed or how "
            "often, as fio's text may not, or that its jobs differ in that. Record both sides as "
            "JSON, or if you know that they are comparable"
        )
    return (
        f"No points match: the nearest differ in {in_words(differences)}. "
        f"{when}, add {flags} to `nvmelab compare`."
    )


def _needs(rows: pd.DataFrame, holds: list[str], limit_pct: float | None) -> list[str]:
    """Why some rows have no verdict, or hold the gate."""
    counts = Counter(holds)
    for metric, needed in rows["repeats_needed"].dropna().groupby(rows["metric"], sort=False):
        if len(few := needed[needed < math.inf]):
            why = f"too few repeats to tell {metric}; about {few.max():.0f} on each side would do"
            counts[why] = len(few)
        why = "too noisy or too near the limit to tell, even with 100 repeats"
        if column(str(metric)).percentile and (limit_pct or 0) < GRAIN_PCT:
            why = f"known only to a histogram's bin of {GRAIN_PCT:.1f}%"
        remedy = "Widen the limit, or choose other results with --metric"
        counts[f"{metric} is {why}. {remedy}"] = len(needed) - len(few)
    return [f"{count} of {len(rows)} results: {why}." for why, count in counts.items() if count]
