"""Latency where an I/O need not queue, and the part of it that each layer takes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nvmelab.analysis.best import best
from nvmelab.analysis.conditions import DEPTH, depth
from nvmelab.analysis.curves import arranged, is_number
from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.points import AnyRow, Estimate, Point, points_in
from nvmelab.analysis.rates import flushes_per_io, flushing_us
from nvmelab.analysis.ratios import pairs_in
from nvmelab.analysis.selection import known, like, matching, set_apart, single_loads
from nvmelab.analysis.weighing import CLEAR, difference_of, ratio_of, weigh
from nvmelab.model.columns import FACTORS, results_among
from nvmelab.model.declarations import as_loaded
from nvmelab.model.factors import EXPERIMENT, declared, factors_of, values
from nvmelab.model.flushes import is_flushed, result_for
from nvmelab.model.words import amount, listed, quantity, short, term
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import (
    Speaker,
    is_shown,
    not_shown,
    placed,
    sentence,
    times,
    usual_first,
)

CHANGES = {"target": ["target"], "initiator": ["initiator"], "both": ["target", "initiator"]}
_LATENCY = "lat_mean_us"
_JUDGED = ("ratio", "verdict", "verdict_low", "verdict_high")
_DRIVER = ("initiator", "engine")


class SpdkLatency(Question):
    order = 80
    notebook = "04-latency"

    def findings(self, study: Study) -> Iterator[Finding]:
        """What SPDK does to mean latency: at both ends if that ran, for the usual workload."""
        unqueued = _unqueued(study.general_points)
        if not {"kernel", "spdk"} <= {*unqueued["target"], *unqueued["initiator"]}:
            return
        rows = savings(unqueued)
        for changed in reversed(CHANGES):
            if cases := _cases(rows[rows["changed"] == changed], unqueued):
                yield _saving(*cases[0], percentile_columns(unqueued), study.say)
                return


class FabricLatency(Question):
    order = 90
    notebook = "04-latency"

    def findings(self, study: Study) -> Iterator[Finding]:
        """What each fabric adds under each driver, for the usual workload."""
        unqueued = _unqueued(study.general_points)
        if "pcie" not in set(unqueued["transport"]):
            return
        if cases := _cases(fabric_cost(unqueued), unqueued):
            yield _added(cases, study.say)


def lightest(frame: pd.DataFrame) -> pd.DataFrame:
    """Of each stack and workload, the point under the least load that has a mean latency.

    If some of those have no queue, or nothing to show that they have, the others are left out.

    >>> lightest(nvmelab.load("intel-23.01").points)["experiment"].unique().tolist()
    ['latency']
    """
    timed = single_loads(as_loaded(frame))
    timed = timed[_means(timed).notna()]
    factors = factors_of(timed)
    loads = [name for name in factors if declared(timed, name).kind == "load"]
    stack = [*EXPERIMENT, *(name for name in factors if name not in loads)]
    numbers = [name for name in loads if is_number(timed, name)]
    least = best(timed.assign(**{DEPTH: depth(timed)}), DEPTH, *numbers, by=stack)
    least = least.drop(columns=DEPTH)
    unqueued = least[~_is_queued(least)]
    return unqueued if len(unqueued) else least


def savings(frame: pd.DataFrame) -> pd.DataFrame:
    """What SPDK saves in mean latency where it takes the kernel's place, which `changed` names.

    `latency` names that result, which is the flush's where writes were flushed. Each percentile's
    ratio follows, as `p99_ratio`. The verdicts hold together at 95%.

    >>> round(float(savings(lightest(nvmelab.load("intel-23.01").points))["saved_us"].max()), 2)
    7.52
    """
    frame = set_apart(frame[_means(frame).notna()], ["changed", "latency", *_JUDGED])
    pairs = [
        (changed, pair)
        for changed, ends in CHANGES.items()
        for pair in pairs_in(
            frame, {end: ["kernel"] for end in ends}, {end: ["spdk"] for end in ends}
        )
    ]
    weights = weigh((pair, _mean(pair.new)) for _, pair in pairs)
    rows, factors = [], factors_of(frame)
    for (changed, pair), weighed in zip(pairs, weights, strict=True):
        more, ratio = difference_of(pair, _mean(pair.new)), Estimate.of(weighed, "ratio")
        cut = (100 * (1 - end) for end in (ratio.value, ratio.high, ratio.low))
        row = {"changed": changed, "latency": _mean(pair.new)} | pair.identity(factors)
        row |= Estimate.of(weighed, "base").named("kernel_us")
        row |= Estimate.of(weighed, "new").named("spdk_us")
        row |= Estimate(-more.value, -more.high, -more.low, more.interval).named("saved_us")
        row |= Estimate(next(cut), next(cut), next(cut), ratio.interval).named("saved_pct")
        for name in percentile_columns(frame):
            row |= ratio_of(pair, result_for(pair.new, name)).named(name.replace("_us", "_ratio"))
        rows.append(row | {name: weighed[name] for name in _JUDGED})
    return like(frame, rows, "experiment", "changed", "latency")


def fabric_cost(frame: pd.DataFrame, printed: pd.DataFrame | None = None) -> pd.DataFrame:
    """What a fabric adds to the same driver's latency on a local drive, where no I/O queues.

    With the differences that a report `printed`, it also says whether ours round to them.

    >>> round(float(fabric_cost(nvmelab.load("hitachi-2018").points)["added_us"].iloc[0]), 2)
    0.69
    """
    frame = set_apart(frame, ["latency"])
    rows = frame[_means(frame).notna() & ~_is_queued(frame)]
    pairs = pairs_in(rows, {"transport": ["pcie"]}, {"transport": ["rdma", "tcp"]})
    cost = []
    for pair in pairs:
        mean = _mean(pair.new)
        row = pair.identity(factors_of(rows)) | {"latency": mean}
        row |= Estimate.of(pair.base, mean).named("local_us")
        row |= Estimate.of(pair.new, mean).named("fabric_us")
        added = difference_of(pair, mean)
        cost.append(row | added.named("added_us"))
        for printed_row in _printed_for(row, printed):
            theirs = Estimate.of(printed_row, "added_us")
            agrees = added.low <= theirs.high and theirs.low <= added.high
            cost[-1] |= theirs.named("printed_us") | {"agrees": agrees}
    return like(frame, cost, "experiment", "latency")


def percentile_columns(frame: pd.DataFrame) -> list[str]:
    """The known percentiles over all I/O, the lowest first."""
    percents = {name: declared(frame, name).percentile for name in results_among(frame.columns)}
    whole = [name for name, percent in percents.items() if percent is not None and name[0] == "p"]
    return sorted(known(frame, *whole), key=lambda name: percents[name] or 0)


def tails(frame: pd.DataFrame, printed: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each `percentile` of each point, with `lat_us` and the `ios_beyond` it.

    Each has its `figure` and `curve`, as from `along`. Where writes were flushed, the percentiles
    are those of the flush, and `percentile_of` says so.

    A report may have `printed` more percentiles than the table has columns for.

    >>> tails(lightest(nvmelab.load("intel-23.01").points))["percentile"].unique().tolist()
    [99.0, 99.9, 99.99, 99.999]
    """
    frame = set_apart(frame, ["percentile", "figure", "curve", "axis"])
    names = percentile_columns(frame)
    kept = [*EXPERIMENT, "origin", "point", "repeats", *factors_of(frame), "percentile_of"]
    rows: list[dict[Any, Any]] = []
    for point in frame.to_dict("records"):
        its_tails, timed = _printed_for(point, printed), point["total_ios"]
        if is_flushed(point.get("flush")):
            timed *= flushes_per_io(point["flush"], point["read_pct"])
            point["percentile_of"] = "flush"
        for name in [] if its_tails else names:
            percent = declared(frame, name).percentile or 0
            beyond = timed * (100 - percent) / 100
            tail = Estimate.of(point, result_for(point, name)).named("lat_us")
            its_tails.append({"percentile": percent, **tail, "ios_beyond": beyond})
        its_tails = [
            each for each in its_tails if pd.notna(each["lat_us"]) and each["percentile"] < 100
        ]
        if len(its_tails) > 1:
            rows += [
                {name: point[name] for name in kept if name in point} | each for each in its_tails
            ]
    table = like(frame, rows, "experiment", "figure")
    return arranged(table, "percentile") if rows else table


def _mean(point: AnyRow) -> str:
    return result_for(point, _LATENCY)


def _means(points: pd.DataFrame) -> "pd.Series[float]":
    """Each point's `_mean`."""
    flushed = values(points, "flush").map(is_flushed).astype(bool)
    return points[_LATENCY].mask(flushed, values(points, "flush_mean_us"))


def _unqueued(points: pd.DataFrame) -> pd.DataFrame:
    rows = points[(_means(points) > 0) & ~_is_queued(points)]
    return lightest(rows) if len(rows) else rows


def _is_queued(points: pd.DataFrame) -> "pd.Series[bool]":
    """Where the depth is not stated, Little's law says whether I/Os queued."""
    in_flight = values(points, "iops") * (points[_LATENCY] + flushing_us(points)) / 1e6
    return depth(points).fillna(in_flight.round()) > 1


def _cases(rows: pd.DataFrame, frame: pd.DataFrame) -> list[tuple[Pair, AnyRow]]:
    """Each derived row with its two points, in the usual order of the workloads."""
    if rows.empty:
        return []
    points = {point["point"]: point for point in points_in(frame)}
    cases = [
        (Pair(points[row["base_point"]], points[row["point"]]), row)
        for row in rows.to_dict("records")
    ]
    return sorted(cases, key=lambda case: (usual_first(case[0].new), case[0].base.place))


def _saving(pair: Pair, row: AnyRow, percentiles: list[str], say: Speaker) -> Finding:
    kernel, spdk = say.sides(*pair)
    mean = row["latency"]
    was, now = (say.quantity(mean, point) for point in pair)
    if is_shown(row, mean):
        verb = "cuts" if row["ratio"] < 1 else "raises"
        text = f"against {kernel}, {spdk} {verb} {term(mean)} for "
        text += f"{say.about(*pair)} from {was} to {now}"
        text += _tail_against(pair, percentiles, row["ratio"])
    else:
        text = f"for {say.about(*pair)}, {term(mean)} is {was} with {kernel} and {now} "
        text += f"with {spdk}; {not_shown(row)}"
    return Finding(sentence(text), row["ratio"], ids_of(*pair), y=[mean])


def _tail_against(pair: Pair, percentiles: list[str], mean_ratio: float) -> str:
    """The furthest percentile that clearly goes the other way than the mean."""
    for name in (result_for(pair.new, each) for each in reversed(percentiles)):
        ratio = ratio_of(pair, name)
        is_longer = ratio.value > CLEAR and ratio.low > 1
        is_shorter = ratio.value < 1 / CLEAR and ratio.high < 1
        if is_longer if mean_ratio < 1 else is_shorter:
            return f", but its {term(name)} is {times(ratio.value)} times as long"
    return ""


def _added(cases: list[tuple[Pair, AnyRow]], say: Speaker) -> Finding:
    """Of the first local point, and of those that differ from it only in their driver."""
    first = cases[0][0].base
    others = [*EXPERIMENT, *(name for name in first.factors if name not in _DRIVER)]
    chosen: dict[Any, tuple[Pair, AnyRow]] = {}
    # Where a driver ran against several targets, its own kind of target stands for it.
    for pair, row in sorted(cases, key=lambda case: not _is_one_stack(case[0].new)):
        if pair.base.key(others) == first.key(others):
            chosen.setdefault(pair.new.key(["transport", "initiator"]), (pair, row))
    remote = [pair.new for pair, _ in chosen.values()]
    parts: dict[str, list[str]] = {}
    stacks = say.sides(*remote, but=["transport"])
    for (pair, row), stack in zip(chosen.values(), stacks, strict=True):
        text = placed(_difference(row), stack)
        parts.setdefault(amount("transport", pair.new["transport"]), []).append(text)
    added = "; ".join(f"{transport} adds {listed(each)}" for transport, each in parts.items())
    about = say.about(*remote, but=["transport"])
    text = sentence(f"to a local drive's {term(_mean(first))} for {about}, {added}")
    rows = [row for _, row in chosen.values()]
    return Finding(text, rows[0]["added_us"], ids_of(*rows), y=[_mean(first)])


def _is_one_stack(point: Point) -> bool:
    return bool(point["target"] == point["initiator"])


def _difference(row: AnyRow) -> str:
    value, low, high, kind = Estimate.of(row, "added_us")
    if kind == "ci95" and low <= 0 <= high:
        return f"{short(low)} to {short(high)} µs (no difference was shown)"
    return quantity(_LATENCY, value)


def _printed_for(row: dict[Any, Any], printed: pd.DataFrame | None) -> list[dict[Any, Any]]:
    if printed is None or printed.empty:
        return []
    factors = {name: row.get(name) for name in printed.columns if name in FACTORS}
    return matching(printed, factors).to_dict("records")
