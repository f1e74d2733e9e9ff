"""Findings on the best that was measured: the peaks, and the least latency."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nvmelab.analysis.best import best_row, is_near
from nvmelab.analysis.conditions import depth, sound
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.scaling_limits import is_sure
from nvmelab.analysis.selection import known
from nvmelab.model.columns import STANDARD
from nvmelab.model.factors import EXPERIMENT, Design, groups
from nvmelab.model.words import listed, quantity, short
from nvmelab.questions.question import Finding
from nvmelab.questions.sentences import Speaker, fitted

_USUAL_KIB = 4
_BULK_KIB = 16  # Sequential I/O in larger blocks is bought by the MiB/s.
_LEAST_STEPS, _FALLS, _SETTLED = 20, 1.5, 0.2


def peaks(points: pd.DataFrame, say: Speaker, limits: pd.DataFrame | None) -> Iterator[Finding]:
    """That of the leading pattern in detail, then those of the others in one sentence."""
    tops = []
    for rows in groups(points, ["pattern"] * (points["pattern"].nunique() > 1)):
        bulk = rows["pattern"].isin(["read", "write", "rw"]) & (rows["block_kib"] > _BULK_KIB)
        for result in known(rows, *["bw_mibps"] * bool(bulk.any()), "iops", "bw_mibps")[:1]:
            # Random I/O is quoted at 4 KiB, wherever that was measured.
            usual = rows[(rows["block_kib"] == _USUAL_KIB) & (rows[result] > 0)]
            rows = usual if result == "iops" and len(usual) else rows
            if rows[result].max() > 0:
                tops.append((result, rows, best_row(rows, result)))
    order = [*STANDARD["pattern"].values]
    tops.sort(key=lambda top: [*order, top[2]["pattern"]].index(top[2]["pattern"]))
    if tops:
        yield _peak(*tops[0], say, limits)
    named = [(result, top) for result, _, top in tops[1:] if say.workload(top)]
    if others := [each for each in named if each[1]["read_pct"] in (0, 100)][:3] or named[:1]:
        parts = [
            f"{say.workload(top)} {'at' if place else 'peak at'} {say.quantity(result, top)}"
            for place, (result, top) in enumerate(others)
        ]
        (result, top), ids = others[0], [top["point"] for _, top in others]
        case = say.case(top, say.choices) * (len(others) == 1)
        yield Finding(fitted(listed(parts), case), top[result], ids, ids, [], [result])


def settling(points: pd.DataFrame, seconds: pd.DataFrame, say: Speaker) -> Iterator[Finding]:
    """How the longest run ends, where that is far from how it starts, as on a fresh drive."""
    seconds = seconds[seconds["point"].isin(sound(points, "error")["point"])]
    if len(seconds) < _LEAST_STEPS:
        return
    run = seconds[seconds["run"] == seconds["run"].iloc[int(seconds["second"].argmax())]]
    iops = run["iops"].rolling(max(1, len(run) // 20), center=True, min_periods=1).median()
    first, last = iops.iloc[0], run["iops"].tail(len(run) // 5).mean()
    if len(run) >= _LEAST_STEPS and first > _FALLS * last > 0:
        (point,) = points[points["point"] == run["point"].iloc[0]].head(1).to_dict("records")
        after = run.loc[(iops / last - 1).abs() > _SETTLED, "second"].max()
        ends = (quantity("iops", value) for value in (first, last))
        steady = after < 0.8 * run["second"].max()
        text = f"{say.workload(point) or 'I/Os'} start at {next(ends)} and "
        text += f"{'settle at' if steady else 'fall to'} {next(ends)}"
        took = f"{short(after / 60, 2)} minutes" if after > 90 else f"{short(after, 2)} s"
        when = f", after about {took}" if steady else ", with no steady state yet"
        sentence = fitted(text + when, say.case(point, say.choices))
        yield Finding(sentence, last, [point["point"]], [], [], ["iops"])


def least_latency(points: pd.DataFrame, say: Speaker) -> Iterator[Finding]:
    unqueued = (depth(points) <= 1) | (depth(points).isna() & points["iops"].isna())
    if len(rows := points[(points["lat_mean_us"] > 0) & unqueued]):
        ranks = zip(
            rows["pattern"] != "randread", rows["lat_mean_us"], range(len(rows)), strict=True
        )
        best = rows.iloc[min(ranks)[2]].to_dict()
        text = f"with no queue, {say.workload(best) or 'I/Os'} take "
        text += f"{say.quantity('lat_mean_us', best)} on average"
        tail = f", with a p99 of {say.quantity('p99_us', best)}" if best["p99_us"] > 0 else ""
        sentence = fitted(text, tail, say.case(best, say.choices), keep=[1, 0])
        about = [best["point"]], list(rows["point"]), say.choices, ["lat_mean_us"]
        yield Finding(sentence, best["lat_mean_us"], *about)


def _peak(
    result: str, rows: pd.DataFrame, top: AnyRow, say: Speaker, limits: pd.DataFrame | None
) -> Finding:
    rows = next(own for own in groups(rows, EXPERIMENT) if top["point"] in set(own["point"]))
    design = Design(rows)
    stack = [name for name in design.independent if design.columns[name].kind != "load"]
    own = next(each for each in groups(rows, stack) if top["point"] in set(each["point"]))
    loads = Design(own).independent
    rests, level = [top["point"]], ""
    text = f"{say.workload(top) or 'I/Os'} {'peak at' if loads else 'reach'}"
    if loads:
        effort = own[loads].prod(axis="columns", numeric_only=True).to_numpy()
        near = is_near(own[result], top[result]).to_numpy()
        first = own[near].iloc[int(effort[near].argmin())].to_dict()
        level = f" at {say.amounts(top, loads)}"
        if effort[near].min() == effort.max():
            level += ", the highest load tried"
        elif is_sure(own[near]) and first["point"] != top["point"]:
            share = min(first[result] / top[result], 0.99)
            level = f", and reach {share:.0%} of that with {say.amounts(first, loads)}"
            rests.append(first["point"])
    named: Any = {} if limits is None else limits.dropna(subset="value").set_index("point")["limit"]
    limit = f"; the limit is the {named[top['point']]}" if top["point"] in named else ""
    case = say.case(top, [*say.stacks, *stack])
    sentence = fitted(f"{text} {say.quantity(result, top)}", case, level, limit)
    axes = sorted(loads, key=lambda name: -own[name].nunique())
    return Finding(sentence, top[result], rests, list(rows["point"]), [*axes, *stack], [result])
