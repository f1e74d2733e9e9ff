"""Compares two datasets, or two values of one factor, point by point."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from nvmelab.analysis import compare_gate, compare_match, compare_setup
from nvmelab.analysis.compare_gate import BETTER, NO_CHANGE, WORSE, Change, Gate
from nvmelab.analysis.compare_sides import factor_named, narrowed
from nvmelab.analysis.failures import unmended
from nvmelab.analysis.pairs import Pair, Point
from nvmelab.analysis.places import as_planned, point_names
from nvmelab.datasets.table import Row
from nvmelab.model.columns import PERCENTILES, RESULTS, factors_among
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError, suggestion
from nvmelab.stats.ratios import Sample
from nvmelab.stats.stopping import STOPPING_CONFIDENCE

DEFAULT_METRICS = ("iops", "p99_us")
_OUTCOME = (
    *("metric", "base", "new", "ratio", "ratio_low", "ratio_high", "ratio_interval"),
    *("family_low", "family_high", "n_base", "n_new", "verdict", "gate", "repeats_needed"),
    *("note", "base_point", "new_point"),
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


def compare(
    base: Dataset,
    new: Dataset,
    *,
    metrics: Sequence[str] = (),
    fail_over_pct: float | None = None,
    ignore: Collection[str] = (),
    loose: Collection[str] = (),
) -> Comparison:
    """`ignore` names factors that may differ, and `loose` those that only settle ties."""
    _check(metrics, fail_over_pct)
    ignored = [factor_named(name, base, new) for name in ignore]
    pairs = compare_match.match(base.points, new.points, ignored, loose)
    sides = _Side("base", base, [a for a, _ in pairs]), _Side("new", new, [b for _, b in pairs])
    rows = _rows(*sides, list(dict.fromkeys(metrics)), fail_over_pct)
    needs = [need for side in sides for need in side.needs()]
    needs += _needs(rows)
    if not pairs:
        needs.append(compare_match.why_none(base.points, new.points, [*ignored, *loose]))
    elif rows.empty:
        needs.append("No matched point has IOPS or p99. Name another result with --metric.")
    gate: Gate = "fail" if (rows["gate"] == "fail").any() else "undecided" if needs else "pass"
    return Comparison(
        rows,
        pd.concat([side.unmatched() for side in sides], ignore_index=True),
        compare_setup.differences(
            *(side.facts() for side in sides), one_sided=bool(base.campaigns and new.campaigns)
        ),
        needs,
        fail_over_pct,
        None if fail_over_pct is None else gate,
    )


def compare_values(
    data: Dataset, factor: str, base: str, new: str, *, ignore: Collection[str] = (), **options: Any
) -> Comparison:
    """The points at one value of a factor against those at another. Options are `compare`'s."""
    factor = factor_named(factor, data)
    sides = [narrowed(data, factor, [value], keep_unknown=False) for value in (base, new)]
    if sides[0].points.index.equals(sides[1].points.index):
        raise InputError(f"'{base}' and '{new}' are the same value of {factor}.")
    followers = compare_match.FOLLOWERS.get(factor, ())
    return compare(*sides, ignore=[factor, *ignore], loose=followers, **options)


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


def _check(metrics: Sequence[str], fail_over_pct: float | None) -> None:
    for metric in metrics:
        if metric not in RESULTS:
            raise InputError(f"'{metric}' is not a result. {suggestion(metric, RESULTS)}")
    if fail_over_pct is not None and not 0 <= fail_over_pct < math.inf:
        raise InputError(f"The limit is a percentage of 0 or more, not {fail_over_pct:g}.")


class _Side:
    """One dataset, with its matched points in the order of the pairs."""

    def __init__(self, role: str, data: Dataset, matched: list[Any]) -> None:
        self.role, self.data = role, data
        # A matched row stands for two tables, so it goes by its factors and not by a label.
        self.names = point_names(data.points.assign(label=data.points["experiment"]))
        self.matched = as_planned(data.points).loc[matched]
        self.runs = data.runs[data.runs["status"] == "ok"]
        self.failed = set(unmended(data)["point"])
        self.failed |= set(data.points.loc[data.points["repeats"] == 0, "point"])

    def samples(self, metric: str) -> dict[str, Sample]:
        values = defaultdict(list)
        for point, value in self.runs[["point", metric]].dropna().itertuples(index=False):
            values[point].append(value)
        return defaultdict(lambda: Sample.of([]), {k: Sample.of(v) for k, v in values.items()})

    def stopped_early(self) -> bool:
        points = (point for campaign in self.data.campaigns for point in campaign.points)
        return any(point.settings.get("precision_pct") for point in points)

    def needs(self) -> list[str]:
        needs = []
        if len(failed := self.names[self.data.points["point"].isin(self.failed)]):
            needs.append(
                f"{len(failed)} of the {self.role} side's points failed or never ran, such as "
                f"'{failed.iloc[0]}'. Resume the campaign, or leave them out with --where."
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
        if mixed := compare_setup.mixed_pools(self.data, self.matched["point"]):
            changed = next(iter(mixed.values()))
            needs.append(
                f"{len(mixed)} of the {self.role} side's points pool runs that differ in "
                f"{', '.join(changed)}. Give each side campaigns of one set-up."
            )
        return needs

    def unmatched(self) -> pd.DataFrame:
        return pd.DataFrame({"side": self.role, "where": self.names.drop(self.matched.index)})

    def facts(self) -> compare_setup.Facts:
        return compare_setup.setup_facts(self.data, self.matched["point"])


def _rows(base: _Side, new: _Side, metrics: list[str], limit_pct: float | None) -> pd.DataFrame:
    stopped_early = base.stopped_early() or new.stopped_early()
    risk = 1 - STOPPING_CONFIDENCE if stopped_early else compare_gate.RISK
    samples = {m: (base.samples(m), new.samples(m)) for m in metrics or DEFAULT_METRICS}
    factors = [
        name for name in factors_among(new.matched.columns) if new.matched[name].notna().any()
    ]
    factors = [name for name in factors if name not in ("where", *_OUTCOME)]
    rows, judged = [], []
    for old, point, where in zip(
        base.matched.to_dict("records"),
        new.matched.to_dict("records"),
        new.names.loc[new.matched.index],
        strict=True,
    ):
        shared = {name: point[name] for name in factors if old.get(name) == point[name]}
        head = {"experiment": point["experiment"], "where": where} | shared
        for metric, (ours, theirs) in samples.items():
            both = ours[old["point"]], theirs[point["point"]]
            if metrics or any(map(_has, (old, point), both, (metric, metric))):
                row, change = _row(Pair(old, point, {}), metric, *both, risk)
                rows.append(head | row | {"gate": None if limit_pct is None else "undecided"})
                judged += [(rows[-1], change)] if change else []
    judgements = compare_gate.judge([change for _, change in judged], limit_pct)
    for (row, _), (verdict, family, gate, needed) in zip(judged, judgements, strict=True):
        row |= {"verdict": verdict, "family_low": family.low, "family_high": family.high}
        row |= {"gate": gate, "repeats_needed": needed}
    kept = [name for name in factors if any(name in row for row in rows)]
    return pd.DataFrame(rows, columns=["experiment", "where", *kept, *_OUTCOME])


def _has(point: Point, sample: Sample, metric: str) -> bool:
    return sample.n > 0 or pd.notna(point[metric]) or pd.notna(point[f"{metric}_low"])


def _row(
    pair: Pair, metric: str, base: Sample, new: Sample, risk: float
) -> tuple[Row, Change | None]:
    row = {"metric": metric, "base": pair.base[metric], "new": pair.new[metric]}
    row |= {"n_base": base.n or pair.base["repeats"], "n_new": new.n or pair.new["repeats"]}
    row |= {"base_point": pair.base["point"], "new_point": pair.new["point"]}
    if obstacle := _obstacle(pair, metric, base, new):
        return row | pair.ratio(metric).named("ratio") | {"note": obstacle}, None
    ratio = row["new"] / row["base"]
    if math.isnan(ratio):
        ratio, row["note"] = new.mean / base.mean, "without histograms, each run's own percentile"
    change = Change(metric, base, new, ratio, risk)
    _, low, high = change.interval()
    ends = {"ratio_low": low, "ratio_high": high, "ratio_interval": "ci95"}
    return row | {"ratio": ratio} | ends, change


def _obstacle(pair: Pair, metric: str, base: Sample, new: Sample) -> str:
    """Why there can be no verdict."""
    sides = (("base", pair.base, base), ("new", pair.new, new))
    for role, point, sample in sides:
        if point["repeats"] == 0:
            return f"the {role} side has no good run"
        if not _has(point, sample, metric):
            return f"the {role} side has no {metric}; choose with --metric"
    kinds = {point["percentile_of"] for _, point, _ in sides if pd.notna(point["percentile_of"])}
    if metric in PERCENTILES and len(kinds) > 1:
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
    return "" if min(base.mean, new.mean) > 0 else "a value of zero has no ratio"


def _needs(rows: pd.DataFrame) -> list[str]:
    """Why some rows have no verdict, or hold the gate."""
    counts = Counter(rows.loc[rows["verdict"].isna(), "note"])
    needed = rows["repeats_needed"].dropna()
    if len(few := needed[needed < math.inf]):
        counts[f"too few repeats to tell; about {few.max():.0f} on each side would do"] = len(few)
    counts["too noisy or too near the limit to tell, even with 100 repeats"] = len(needed) - len(
        few
    )
    return [f"{count} of {len(rows)} results: {why}." for why, count in counts.items() if count]
