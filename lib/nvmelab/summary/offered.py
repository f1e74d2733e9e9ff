"""Findings on an offered load: how latency rises with it, and what a light one costs in CPU."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.conditions import fell_behind, kept_up
from nvmelab.analysis.points import AnyRow as Point
from nvmelab.model.factors import groups
from nvmelab.model.words import amount, short, term
from nvmelab.questions.load import LATENCIES
from nvmelab.questions.sentences import Finding, Speaker, fitted, stack_in_words

_MORE_CORES = 1.25


def load_findings(curves: pd.DataFrame, say: Speaker) -> Iterator[Finding]:
    """Of the fullest figure among the `load_curves`, random reads first."""
    if curves.empty:
        return
    rows = max(
        groups(curves, ["figure"]), key=lambda own: (own["pattern"].eq("randread").all(), len(own))
    )
    rows = rows.sort_values("offered_iops", kind="stable")
    stacks = groups(rows, ["curve"])
    carried = [own for own in map(_carried, stacks) if len(own)]
    carried.sort(key=lambda own: -own["offered_iops"].iloc[-1])
    latency = next((name for name in LATENCIES if rows[name].notna().all()), "")
    if not carried:
        yield _none_carried(rows, say)
    elif latency and len(stacks) == 1:
        yield _one_curve(rows, carried[0], latency, say)
    elif latency:
        yield _highest_loads(rows, carried, latency, say)
    if len(carried) > 1:
        yield from _light_load_cost(rows, [_point(own, 0) for own in carried], say)


def _carried(curve: pd.DataFrame) -> pd.DataFrame:
    """Its points below the first load at which it fell behind."""
    return curve[kept_up(curve) & ~fell_behind(curve).cummax()]


def _point(rows: pd.DataFrame, place: int) -> dict[Any, Any]:
    return rows.iloc[place].to_dict()


def _start(point: Point, say: Speaker) -> str:
    work = say.workload(point, ())
    return f"for {work}, " * bool(work)


def _stack(point: Point) -> str:
    return stack_in_words(str(point["curve"]))


def _about(rows: pd.DataFrame, points: list[Point], *results: str) -> tuple[Any, ...]:
    ids = list(dict.fromkeys(point["point"] for point in points))
    return ids, list(rows["point"]), ["offered_iops"], list(results)


def _none_carried(rows: pd.DataFrame, say: Speaker) -> Finding:
    least = _point(rows, 0)
    text = f"even the least load falls behind: {short(least['iops'])} of the "
    text += f"{short(least['offered_iops'])} IOPS offered are delivered"
    return Finding(fitted(_start(least, say) + text), least["iops"], *_about(rows, [least], "iops"))


def _one_curve(rows: pd.DataFrame, carried: pd.DataFrame, latency: str, say: Speaker) -> Finding:
    first, last = _point(carried, 0), _point(carried, -1)
    ends = [f"{say.quantity(latency, p)} at {short(p['offered_iops'])}" for p in (first, last)]
    text = f"is {ends[0]} IOPS offered" + f" and {ends[1]}" * (len(carried) > 1)
    behind = [_point(rows[fell_behind(rows)], 0)] if fell_behind(rows).any() else []
    beyond = "".join(f"; at {short(p['offered_iops'])} the load falls behind" for p in behind)
    sentence = fitted(
        f"{_start(first, say)}{term(latency)} {text}", beyond or ", the highest load tried"
    )
    about = _about(rows, [first, last, *behind], latency, "busy_cores")
    return Finding(sentence, last[latency], *about)


def _highest_loads(
    rows: pd.DataFrame, carried: list[pd.DataFrame], latency: str, say: Speaker
) -> Finding:
    """The stacks that keep up furthest and least far. At one load, the quickest and the slowest."""
    tops = sorted(
        (_point(own, -1) for own in carried), key=lambda p: (-p["offered_iops"], p[latency])
    )
    best, worst = tops[0], tops[-1]
    about = _about(rows, [best, worst], latency, "busy_cores")
    own = rows[rows["curve"] == worst["curve"]]
    lower = worst["offered_iops"] < best["offered_iops"]
    # Each stack has loads of its own, so the lower one may only have missed a load between two.
    if lower and (own["iops"].max() >= best["offered_iops"] or not fell_behind(own).any()):
        first, second = (
            f"{say.quantity(latency, p)} at {short(p['offered_iops'])} IOPS with {_stack(p)}"
            for p in (best, worst)
        )
        text = f"{term(latency)} is {first}, and {second}"
        return Finding(fitted("", _start(best, say), text, keep=[1, 0]), best[latency], *about)
    text = f"{_stack(best)} keeps up with {short(best['offered_iops'])} IOPS at a "
    text += f"{term(latency)} of {say.quantity(latency, best)}"
    other = f", and {_stack(worst)} "
    if lower:
        other += f"reaches {short(worst['offered_iops'])} "
    other += f"at {say.quantity(latency, worst)}"
    sentence = fitted("", _start(best, say), text, other * (worst is not best), keep=[2, 0, 1])
    return Finding(sentence, best[latency], *about)


def _light_load_cost(
    rows: pd.DataFrame, lightest: list[dict[Any, Any]], say: Speaker
) -> Iterator[Finding]:
    """Polling costs the same at any load, so this is where it shows."""
    known = sorted((p for p in lightest if p["busy_cores"] > 0), key=lambda p: p["busy_cores"])
    if len(known) < 2:
        return
    less, more = known[0], known[-1]
    ratio = more["busy_cores"] / less["busy_cores"]
    # More cores for as many more IOPS are no finding, and neither is a gap within the noise.
    if (
        ratio < _MORE_CORES * max(1, more["offered_iops"] / less["offered_iops"])
        or more["busy_cores_low"] <= less["busy_cores_high"]
    ):
        return
    cores = "target cores" if more["transport"] in naming.FABRICS else "cores"
    text = f"at light load {_stack(more)} keeps {short(more['busy_cores'], 2)} {cores} busy for "
    text += f"{short(more['offered_iops'])} IOPS, and {_stack(less)} {short(less['busy_cores'], 2)}"
    rate = f" for {short(less['offered_iops'])}" * (less["offered_iops"] != more["offered_iops"])
    text = text.replace(f" 1 {cores}", f" 1 {cores[:-1]}")
    # If SPDK ran in several modes, the one that keeps the fewest cores busy.
    calmest = [p for p in known if isinstance(p.get("reactors"), str)][:1]
    calm = [p for p in calmest if p is not less and p is not more]
    other = "".join(
        f"; with {amount('reactors', p['reactors'], say.own)} SPDK keeps "
        + short(p["busy_cores"], 2)
        for p in calm
    )
    about = _about(rows, [more, less, *calm], "busy_cores")
    yield Finding(fitted(text + rate, other), ratio, *about)
