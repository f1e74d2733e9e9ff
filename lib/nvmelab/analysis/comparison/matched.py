"""Compares two datasets, or two values of one factor, point by point."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd

from nvmelab.analysis import compare_match, verdicts
from nvmelab.analysis.compare_sides import factor_named, narrowed
from nvmelab.analysis.comparison import setup_differences
from nvmelab.analysis.failures import runs_lacking, unmended
from nvmelab.analysis.naming import point_names
from nvmelab.analysis.ratios import Pair, Point
from nvmelab.analysis.selection import set_apart
from nvmelab.analysis.verdicts import BETTER, GRAIN_PCT, NO_CHANGE, WORSE, Change, Gate
from nvmelab.datasets.table import Row
from nvmelab.model.columns import Column, column, own_columns, results_among
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError, suggestion
from nvmelab.model.factors import as_planned, declared, factors_of
from nvmelab.model.rounds import paired, records
from nvmelab.stats.ratios import Sample

DEFAULT_METRICS = ("iops", "p99_us")
_OUTCOME = (
    *("metric", "base", "new", "ratio", "ratio_low", "ratio_high", "ratio_interval"),
    *("family_low", "family_high", "n_base", "n_new", "verdict", "gate", "repeats_needed"),
    *("note", "base_point", "new_point", "base_min", "base_max", "new_min", "new_max"),
    *("verdict_low", "verdict_high", "paired_rounds"),
)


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
) -> Comparison:
    """`ignore` names factors that may differ. `factor` is the one that split a single dataset."""
    _check(metrics, fail_over_pct, base, new)
    ignored = [factor_named(name, base, new) for name in ignore]
    ignored += [factor] if factor else []
    loose = compare_match.FOLLOWERS.get(factor or "", ())
    pairs = compare_match.match(base.points, new.points, ignored, loose)
    sides = _Side("base", base, [a for a, _ in pairs]), _Side("new", new, [b for _, b in pairs])
    rows = _rows(*sides, list(dict.fromkeys(metrics)), fail_over_pct, by_round=bool(factor))
    # Once every new point has its match, the rest of a longer baseline is of no concern.
    needs = sides[0].needs(only_matched=len(pairs) == len(new.points)) + sides[1].needs()
    needs += _needs(rows, fail_over_pct)
    # A campaign lists what it was to measure. Other results leave no trace of a run that died.
    if pairs and not (factor or new.campaigns) and len(absent := sides[0].unmatched()):
        needs.append(
            f"The new side lacks {len(absent)} of the base's points, such as "
            f"'{absent['where'].iloc[0]}'. Measure them, or leave them out with --where."
        )
    if not pairs:
        needs.append(compare_match.why_none(base.points, new.points, [*ignored, *loose]))
    elif rows.empty:
        needs.append("No matched point has IOPS or p99. Name another result with --metric.")
    gate: Gate = "fail" if (rows["gate"] == "fail").any() else "undecided" if needs else "pass"
    return Comparison(
        rows,
        pd.concat([side.unmatched() for side in sides], ignore_index=True),
        setup_differences.differences(
            *(side.facts() for side in sides), one_sided=bool(base.campaigns and new.campaigns)
        ),
        needs,
        fail_over_pct,
        None if fail_over_pct is None else gate,
        factor,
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
    kinds = ((WORSE, "worse"), (BETTER, "better"), (NO_CHANGE, "with no detectable change"))
    parts = [f"{counts[verdict]} {words}" for verdict, words in kinds if verdict in counts]
    sure = " The verdicts hold together with 95% confidence." if parts else ""
    if unjudged := result.rows["verdict"].isna().sum():
        parts.append(f"{unjudged} without a verdict")
    text = f"Of {len(result.rows)} results compared: {', '.join(parts)}.{sure}"
    text = text if parts else "Nothing was compared."
    if parts and len(result.unmatched):
        text += f" Points without a match: {len(result.unmatched)}."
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


def _check(metrics: Sequence[str], fail_over_pct: float | None, *sides: Dataset) -> None:
    for metric, points in product(metrics, (side.points for side in sides)):
        if metric not in (results := results_among(points.columns, own_columns(points))):
            raise InputError(f"'{metric}' is not a result. {suggestion(metric, results)}")
        if fail_over_pct is not None and declared(points, metric).better is None:
            raise InputError(f"To gate on '{metric}', say in dataset.toml which way is better.")
    if fail_over_pct is not None and not 0 <= fail_over_pct < math.inf:
        raise InputError(f"The limit is a percentage of 0 or more, not {fail_over_pct:g}.")


class _Side:
    """One dataset, with its matched points in the order of the pairs."""

    def __init__(self, role: str, data: Dataset, matched: list[Any]) -> None:
        self.role, self.data = role, data
        # A matched row stands for two tables, so it goes by its factors and not by a label.
        self.names = point_names(data.points.assign(label=data.points["experiment"]))
        self.matched = set_apart(as_planned(data.points).loc[matched], ("where", *_OUTCOME))
        self.runs = data.runs[data.runs["status"] == "ok"]

    def values(self, metric: str) -> dict[str, list[float]]:
        """Each point's, run by run."""
        values = defaultdict(list)
        for point, value in self.runs[["point", metric]].dropna().itertuples(index=False):
            values[point].append(value)
        return values

    def stopped_early(self) -> bool:
        points = (point for campaign in self.data.campaigns for point in campaign.points)
        return any(point.settings.get("precision_pct") for point in points)

    def needs(self, *, only_matched: bool = False) -> list[str]:
        needs, points = [], self.data.points
        short = points["point"].isin(unmended(self.data)["point"]) | (points["repeats"] == 0)
        short |= runs_lacking(self.data) > 0
        if only_matched:
            short &= points.index.isin(self.matched.index)
        if len(failed := self.names[short]):
            remedy = "Resume the campaign" if self.data.campaigns else "Measure them again"
            needs.append(
                f"{len(failed)} of the {self.role} side's points failed or are unfinished, such as "
                f"'{failed.iloc[0]}'. {remedy}, or leave them out with --where."
            )
        findings = self.data.findings
        # A loose file that cannot be read may be all that is left of a failed point.
        lost = (findings["check"] == "damaged-file") & (self.data.origin == "imported")
        if len(unread := findings[lost | (findings["severity"] == "error")]):
            first = unread.iloc[0]
            needs.append(
                f"{len(unread)} of the {self.role} side's files are damaged, such as "
                f"'{first['where']}'. {first['message']}"
            )
        if mixed := setup_differences.mixed_pools(self.data, self.matched["point"]):
            changed = next(iter(mixed.values()))
            needs.append(
                f"{len(mixed)} of the {self.role} side's points pool runs that differ in "
                f"{', '.join(changed)}. Give each side campaigns of one set-up."
            )
        return needs

    def unmatched(self) -> pd.DataFrame:
        return pd.DataFrame({"side": self.role, "where": self.names.drop(self.matched.index)})

    def facts(self) -> setup_differences.Facts:
        return setup_differences.setup_facts(self.data, self.matched["point"])


def _rows(
    base: _Side, new: _Side, metrics: list[str], limit_pct: float | None, *, by_round: bool
) -> pd.DataFrame:
    stopped_early = base.stopped_early() or new.stopped_early()
    values = {m: (base.values(m), new.values(m)) for m in metrics or DEFAULT_METRICS}
    # A lone point has no others to be told from, and so no name that says what it is.
    named = base if len(new.names) == 1 < len(base.names) else new
    factors = factors_of(new.matched)
    rows, judged = [], []
    for old, point, where in zip(
        records(base.matched) if by_round else base.matched.to_dict("records"),
        records(new.matched),
        named.names.loc[named.matched.index],
        strict=True,
    ):
        shared = {name: point[name] for name in factors if old.get(name) == point[name]}
        head = {"experiment": point["experiment"], "where": where} | shared
        for metric, (ours, theirs) in values.items():
            runs = {"base": ours[old["point"]], "new": theirs[point["point"]]}
            both = Sample.of(runs["base"]), Sample.of(runs["new"])
            if metrics or any(map(_has, (old, point), both, (metric, metric))):
                row, change = _row(
                    Pair(old, point), declared(new.matched, metric), *both, stopped_early
                )
                for role, own in runs.items():
                    row |= {f"{role}_min": min(own), f"{role}_max": max(own)} if own else {}
                rows.append(head | row | {"gate": None if limit_pct is None else "undecided"})
                judged += [(rows[-1], change)] if change else []
    judgements = verdicts.judge([change for _, change in judged], limit_pct)
    for (row, _), (verdict, alone, family, gate, needed, basis, _) in zip(
        judged, judgements, strict=True
    ):
        row |= {"ratio_low": alone.low, "ratio_high": alone.high}
        row |= {"verdict": verdict, "family_low": family.low, "family_high": family.high}
        row |= {"gate": gate, "repeats_needed": needed}
        row |= {"verdict_low": basis.low, "verdict_high": basis.high}
    kept = [name for name in factors if any(name in row for row in rows)]
    return pd.DataFrame(rows, columns=["experiment", "where", *kept, *_OUTCOME])


def _has(point: Point, sample: Sample, metric: str) -> bool:
    return sample.n > 0 or pd.notna(point[metric]) or pd.notna(point[f"{metric}_low"])


def _row(
    pair: Pair, result: Column, base: Sample, new: Sample, stopped_early: bool
) -> tuple[Row, Change | None]:
    metric = result.name
    row = {"metric": metric, "base": pair.base[metric], "new": pair.new[metric]}
    row |= {"n_base": base.n or pair.base["repeats"], "n_new": new.n or pair.new["repeats"]}
    row |= {"base_point": pair.base["point"], "new_point": pair.new["point"]}
    # A percentile that cannot be pooled has no value, but it has bounds.
    for role, point in zip(("base", "new"), pair, strict=True):
        if point[f"{metric}_interval"] == "bounds":
            row |= {f"{role}_min": point[f"{metric}_low"], f"{role}_max": point[f"{metric}_high"]}
    if obstacle := _obstacle(pair, result, base, new):
        return row | pair.ratio(result).named("ratio") | {"note": obstacle}, None
    ratio = row["new"] / row["base"]
    if math.isnan(ratio):
        ratio, row["note"] = new.mean / base.mean, "without histograms, each run's own percentile"
    change = Change(result, ratio, base, new, False, stopped_early)
    if runs := paired(*pair, metric):
        samples = Sample.of(runs.base), Sample.of(runs.new)
        change = Change(result, ratio, *samples, True, runs.stopped_early)
        row["paired_rounds"] = change.base.n
    return row | {"ratio": ratio, "ratio_interval": "ci95"}, change


def _obstacle(pair: Pair, result: Column, base: Sample, new: Sample) -> str:
    """Why there can be no verdict."""
    metric = result.name
    sides = (("base", pair.base, base), ("new", pair.new, new))
    for role, point, sample in sides:
        if point["repeats"] == 0:
            return f"the {role} side has no good run"
        if not _has(point, sample, metric):
            return f"the {role} side has no {metric}; choose with --metric"
    kinds = {point["percentile_of"] for _, point, _ in sides if pd.notna(point["percentile_of"])}
    if result.percentile and len(kinds) > 1:
        return "one side's percentiles are of completion latency, the other's of total latency"
    for role, point, sample in sides:
        if sample.n == 0 and pd.notna(point[metric]):
            return f"the {role} side has printed numbers but no runs, so no verdict"
        if sample.n == 1 and point[f"{metric}_interval"] == "ci95":
            return f"the {role} side sums up its repeats; export it with `table --per-run`"
        if sample.n == 0:
            return f"the {role} side has only bounds on {metric}; record json+ histograms"
    if min(base.n, new.n) < 2:
        return "one run shows no spread; measure at least 3 repeats on each side"
    # A rate that fell to nothing is the worst of losses. A latency of zero was not measured.
    usable = base.mean > 0 and (new.mean > 0 or result.better == "higher")
    return "" if usable else "a value of zero has no ratio"


def _needs(rows: pd.DataFrame, limit_pct: float | None) -> list[str]:
    """Why some rows have no verdict, or hold the gate."""
    counts = Counter(rows.loc[rows["verdict"].isna(), "note"])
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
