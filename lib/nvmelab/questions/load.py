"""Latency and CPU against the load that was offered."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.conditions import fell_behind, kept_up
from nvmelab.analysis.curves import ADDED, arranged
from nvmelab.analysis.points import AnyRow
from nvmelab.analysis.selection import complete, results_for_rows, set_apart, single_loads, stacked
from nvmelab.model.columns import FABRICS, STANDARD, WORKLOAD
from nvmelab.model.factors import EXPERIMENT, count, factors_of, groups, keys
from nvmelab.model.offered import BY_FIO_OPTIONS, JOB_RATES
from nvmelab.model.words import listed, short, term
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import MORE_CORES, MOST_SIDES, Speaker, placed, sentence

# The tail that best shows what a client would see comes first.
LATENCIES = ("scheduled_p99_us", "p99_us", "lat_mean_us")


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
            for finding in _of_figure(rows.sort_values("offered_iops", kind="stable"), study.say):
                yield finding._replace(around=list(rows["point"]), x=["offered_iops"])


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
    rates, curves = _ways_to_set_the_rate(rows), groups(rows, ["curve"])
    carried = [points for curve in curves if (points := _records(curve[kept_up(curve)]))]
    every = _records(rows)
    latencies = results_for_rows(rows, LATENCIES)
    latency = next((name for name in latencies if all(_at_most(p, name) > 0 for p in every)), "")
    if fell_behind(rows).all():
        yield _none_carried(every[0], rates, say)
    elif latency and carried and len(curves) == 1:
        yield _one_curve(rows, carried[0], latency, rates, say)
    elif latency and carried:
        yield _highest_loads([points[-1] for points in carried], latency, rates, say)
    yield from _light_load_cost([points[0] for points in carried], rates, say)


def _none_carried(least: AnyRow, rates: list[str], say: Speaker) -> Finding:
    text = f"for {say.about(least, but=rates)}, even the least load falls behind: "
    text += f"{short(least['iops'])} of the {short(least['offered_iops'])} IOPS offered are done"
    return Finding(sentence(text), least["iops"], ids_of(least), y=["iops"])


def _one_curve(
    rows: pd.DataFrame, carried: list[AnyRow], latency: str, rates: list[str], say: Speaker
) -> Finding:
    ends = [carried[0], carried[-1]] if len(carried) > 1 else carried
    text = f"for {say.about(*ends, but=rates)}, {term(latency)} is "
    text += listed([_at_load(point, latency, say) for point in ends])
    if behind := _records(rows[fell_behind(rows)])[:1]:
        text += f"; at {short(behind[0]['offered_iops'])} the load falls behind"
    value = _at_most(ends[-1], latency)
    return Finding(sentence(text), value, ids_of(*ends, *behind), y=[latency])


def _highest_loads(tops: list[AnyRow], latency: str, rates: list[str], say: Speaker) -> Finding:
    """Of many stacks, those that keep up furthest and least far."""
    tops = sorted(tops, key=lambda point: (-point["offered_iops"], _at_most(point, latency)))
    named = tops if len(tops) <= MOST_SIDES else [tops[0], tops[-1]]
    sides = zip(named, say.sides(*named, but=rates), strict=True)
    text = f"for {say.about(*named, but=rates)}, at the highest load that each kept up with, "
    text += f"{term(latency)} is "
    text += listed([placed(_at_load(point, latency, say), side) for point, side in sides])
    return Finding(sentence(text), _at_most(tops[0], latency), ids_of(*named), y=[latency])


def _light_load_cost(lightest: list[AnyRow], rates: list[str], say: Speaker) -> Iterator[Finding]:
    """Polling costs as much at any load, so this is where it shows."""
    measured = [point for point in lightest if point["busy_cores"] > 0]
    measured.sort(key=lambda point: -point["busy_cores"])
    if len(measured) < 2:
        return
    more, less = measured[0], measured[-1]
    ratio = more["busy_cores"] / less["busy_cores"]
    # More cores for as many more IOPS are no finding, and neither are intervals that overlap.
    if (
        ratio < MORE_CORES * max(1, more["offered_iops"] / less["offered_iops"])
        or more["busy_cores_low"] <= less["busy_cores_high"]
    ):
        return
    named = measured if len(measured) <= MOST_SIDES else [more, less]
    sides = zip(named, say.sides(*named, but=rates), strict=True)
    whose = "the target's " if all(point["transport"] in FABRICS for point in named) else ""
    text = f"for {say.about(*named, but=rates)}, at the least load that each kept up with, "
    text += f"{whose}busy cores are "
    text += listed([placed(_at_load(point, "busy_cores", say), side) for point, side in sides])
    yield Finding(sentence(text), ratio, ids_of(*named), y=["busy_cores"])


def _at_most(point: AnyRow, latency: str) -> float:
    """Its value, or else its upper bound."""
    return float(point[latency if pd.notna(point[latency]) else f"{latency}_high"])


def _at_load(point: AnyRow, result: str, say: Speaker) -> str:
    return f"{say.quantity(result, point)} at {short(point['offered_iops'])} IOPS"


def _records(rows: pd.DataFrame) -> list[AnyRow]:
    return list(rows.to_dict("records"))
