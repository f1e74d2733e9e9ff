"""Latency and CPU against the load that was offered."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.best import best_of
from nvmelab.analysis.conditions import fell_behind, kept_up
from nvmelab.analysis.curves import ADDED, arranged
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.selection import complete, set_apart, single_loads, stacked
from nvmelab.model.columns import FABRICS, STANDARD, WORKLOAD, Column, column
from nvmelab.model.factors import EXPERIMENT, count, factors_of, groups, keys
from nvmelab.model.names import name
from nvmelab.model.offered import BY_FIO_OPTIONS, JOB_RATES
from nvmelab.model.words import amount, short, term
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import MORE_CORES, Speaker, fitted

# The tail that best shows what a client would see comes first.
LATENCIES = ("scheduled_p99_us", "p99_us", "lat_mean_us")
_HIGHEST_LOAD = Column("offered_iops", better="higher")


class OfferedLoad(Question):
    order = 40
    notebook = "12-load"

    def owns(self, points: pd.DataFrame) -> "pd.Series[bool]":
        curves = load_curves(single_loads(points))
        return points["point"].isin(curves.loc[curves["swept"], "point"])

    def findings(self, study: Study) -> Iterator[Finding]:
        """How latency rises with the load, and what a light one costs in CPU."""
        curves = load_curves(single_loads(study.points))
        if curves["swept"].any():
            curves = curves[curves["swept"]]
        if len(curves):
            # One figure speaks for all: that of random reads, or else the fullest.
            rows = max(
                groups(curves, ["figure"]),
                key=lambda figure: (figure["pattern"].eq("randread").all(), len(figure)),
            )
            yield from _of_figure(rows.sort_values("offered_iops", kind="stable"), study.say)


def load_curves(frame: pd.DataFrame) -> pd.DataFrame:
    """The points that were offered a fixed rate, with the `figure` and the `curve` of each.

    A curve is one stack under rising load. `peak_iops` is what it did at full speed, if measured.
    `swept` says that some curve of the figure has more than one load.

    >>> import pandas as pd
    >>> rates = [1000, 1000, 2000, 2000]
    >>> rows = {"target": ["kernel", "spdk"] * 2, "offered_iops": rates, "iops": rates}
    >>> load_curves(pd.DataFrame(rows))["curve"].tolist()
    ['kernel target', 'kernel target', 'SPDK target', 'SPDK target']
    """
    frame = complete(set_apart(frame, (*ADDED, "peak_iops", "swept")))
    paced = frame["offered_iops"].notna()
    offered = frame[paced & frame["iops"].notna()]
    rates = _ways_to_set_the_rate(offered)
    stack = [*EXPERIMENT, *(name for name in factors_of(offered) if name not in rates)]
    peaks = dict(zip(keys(frame[~paced], stack), frame.loc[~paced, "iops"], strict=True))
    peak_iops = pd.Series([peaks.get(key) for key in keys(offered, stack)], offered.index, float)
    offered = offered.assign(peak_iops=peak_iops)
    swept = arranged(offered, "offered_iops", ignoring=rates)
    ids = [*EXPERIMENT, "point"]
    drawn = set(keys(swept, ids))
    rest = offered.loc[[key not in drawn for key in keys(offered, ids)]]
    curves = stacked([swept, *map(_at_one_load, groups(rest, [*EXPERIMENT, *WORKLOAD]))])
    several = curves.loc[curves.duplicated(["figure", "curve"]), "figure"]
    return curves.assign(swept=curves["figure"].isin(several))


def _at_one_load(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(axis="offered_iops", figure=naming.subject(rows), curve=naming.labels(rows))


def _ways_to_set_the_rate(offered: pd.DataFrame) -> list[str]:
    """Also a factor of the user's own that only names each of fio's limits, such as "light"."""
    rates = ["offered_iops", "offered_pct", *JOB_RATES]
    if not (offered["offered_by"] == BY_FIO_OPTIONS).all():
        return rates
    factors = [name for name in factors_of(offered) if name not in rates]
    for factor in (each for each in factors if each not in STANDARD):
        alike = groups(offered, [*EXPERIMENT, *(other for other in factors if other != factor)])
        if all(count(one, [factor]) == count(one, ["offered_iops"]) == len(one) for one in alike):
            rates.append(factor)
    return rates


def _of_figure(rows: pd.DataFrame, say: Speaker) -> Iterator[Finding]:
    """`rows` are in the order of their loads."""
    rows = rows.assign(curve_in_prose=_curves_in_prose(rows))
    curves = groups(rows, ["curve"])
    # Each curve's points below the first load at which it fell behind.
    carried = [_records(one[kept_up(one) & ~fell_behind(one).cummax()]) for one in curves]
    carried = [points for points in carried if points]
    latency = next((name for name in LATENCIES if rows[name].notna().all()), "")
    if not carried:
        yield _none_carried(rows, say)
    elif latency and len(curves) == 1:
        yield _one_curve(rows, carried[0], latency, say)
    elif latency:
        yield _highest_loads(rows, [points[-1] for points in carried], latency, say)
    yield from _light_load_cost(rows, [points[0] for points in carried], say)


def _curves_in_prose(rows: pd.DataFrame) -> list[str]:
    """Each row's curve as the subject of a sentence."""
    no_factors = [*_ways_to_set_the_rate(rows), *ADDED, "peak_iops", "swept"]
    among = naming.among(rows.drop_duplicates("curve").drop(columns=no_factors, errors="ignore"))
    return [name(row, among, style="prose") or row["curve"] for row in _records(rows)]


def _none_carried(rows: pd.DataFrame, say: Speaker) -> Finding:
    least = _records(rows)[0]
    text = f"even the least load falls behind: {short(least['iops'])} of the "
    text += f"{short(least['offered_iops'])} IOPS offered are delivered"
    return _finding(fitted(_opening(least, say) + text), least["iops"], rows, [least], "iops")


def _one_curve(rows: pd.DataFrame, carried: list[AnyRow], latency: str, say: Speaker) -> Finding:
    first, last = carried[0], carried[-1]
    start, end = (
        f"{say.quantity(latency, p)} at {short(p['offered_iops'])}" for p in (first, last)
    )
    text = f"{_opening(first, say)}{term(latency)} is {start} IOPS offered"
    if last is not first:
        text += f" and {end}"
    beyond = ", the highest load tried"
    if behind := _records(rows[fell_behind(rows)])[:1]:
        beyond = f"; at {short(behind[0]['offered_iops'])} the load falls behind"
    points = [first, last, *behind]
    return _finding(fitted(text, beyond), last[latency], rows, points, latency, "busy_cores")


def _highest_loads(rows: pd.DataFrame, tops: list[AnyRow], latency: str, say: Speaker) -> Finding:
    """The stacks that keep up furthest and least far. At one load, the quickest and the slowest."""
    best = best_of(tops, _HIGHEST_LOAD, column(latency))
    others = [top for top in tops if top is not best]
    worst = best_of(others or tops, _HIGHEST_LOAD, column(latency), worst=True)
    its_curve = rows[rows["curve"] == worst["curve"]]
    is_lower = worst["offered_iops"] < best["offered_iops"]
    # Each stack has loads of its own, so the lower one may only have missed a load between two.
    may_keep_up = (
        its_curve["iops"].max() >= best["offered_iops"] or not fell_behind(its_curve).any()
    )
    if is_lower and may_keep_up:
        first, second = (
            f"{say.quantity(latency, p)} at {short(p['offered_iops'])} IOPS with {_stack(p)}"
            for p in (best, worst)
        )
        text = f"{term(latency)} is {first}, and {second}"
        sentence = fitted("", _opening(best, say), text, keep=[1, 0])
    else:
        text = f"{_stack(best)} keeps up with {short(best['offered_iops'])} IOPS at a "
        text += f"{term(latency)} of {say.quantity(latency, best)}"
        reach = f"reaches {short(worst['offered_iops'])} " if is_lower else ""
        other = f", and {_stack(worst)} {reach}at {say.quantity(latency, worst)}" if others else ""
        sentence = fitted("", _opening(best, say), text, other, keep=[2, 0, 1])
    return _finding(sentence, best[latency], rows, [best, worst], latency, "busy_cores")


def _light_load_cost(rows: pd.DataFrame, lightest: list[AnyRow], say: Speaker) -> Iterator[Finding]:
    """Polling costs the same at any load, so this is where it shows."""
    measured, busy = [p for p in lightest if p["busy_cores"] > 0], column("busy_cores")
    if len(measured) < 2:
        return
    less, more = best_of(measured, busy), best_of(measured, busy, worst=True)
    ratio = more["busy_cores"] / less["busy_cores"]
    # More cores for as many more IOPS are no finding, and neither is a gap within the noise.
    if (
        ratio < MORE_CORES * max(1, more["offered_iops"] / less["offered_iops"])
        or more["busy_cores_low"] <= less["busy_cores_high"]
    ):
        return
    count = short(more["busy_cores"], 2)
    cores = "core" if count == "1" else "cores"
    if more["transport"] in FABRICS:
        cores = f"target {cores}"
    text = f"at light load {_stack(more)} keeps {count} {cores} busy for "
    text += f"{short(more['offered_iops'])} IOPS, and {_stack(less)} {short(less['busy_cores'], 2)}"
    if less["offered_iops"] != more["offered_iops"]:
        text += f" for {short(less['offered_iops'])}"
    points, other = [more, less], ""
    # If SPDK ran in several modes, add the one that keeps the fewest cores busy.
    modes = [p for p in measured if isinstance(p.get("reactors"), str)]
    if modes and (calmest := best_of(modes, busy)) is not less and calmest is not more:
        mode = amount("reactors", calmest["reactors"], say.user_columns)
        other = f"; with {mode} SPDK keeps {short(calmest['busy_cores'], 2)}"
        points.append(calmest)
    yield _finding(fitted(text, other), ratio, rows, points, "busy_cores")


def _finding(
    sentence: str, value: float, figure: pd.DataFrame, points: list[AnyRow], *results: str
) -> Finding:
    around = list(figure["point"])
    return Finding(sentence, value, ids_of(*points), around, ["offered_iops"], list(results))


def _records(rows: pd.DataFrame) -> list[AnyRow]:
    return list(rows.to_dict("records"))


def _opening(point: AnyRow, say: Speaker) -> str:
    work = say.workload(point)
    return f"for {work}, " if work else ""


def _stack(point: AnyRow) -> str:
    return str(point["curve_in_prose"])
