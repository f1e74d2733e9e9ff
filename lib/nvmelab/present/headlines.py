"""The findings that a report puts first, as sentences computed from the analyses' tables.

Only an interval over repeats supports "better" or "worse". Without one, a sentence gives numbers.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from nvmelab.analysis import grouping, latency, pairs, scaling
from nvmelab.analysis.sweeps import Sweep
from nvmelab.model.columns import PERCENTILES
from nvmelab.present import phrases
from nvmelab.present.tables import interval_text, number_text

Row = Mapping[Hashable, Any]

MAX_HEADLINES = 3


def scaling_limits(sweeps: Sequence[Sweep]) -> list[str]:
    """Where the fastest curve of each of the fastest sweeps levels off."""
    found = [(sweep, rows) for sweep in sweeps if not (rows := scaling.limits(sweep)).empty]
    ranked = sorted(range(len(found)), key=lambda place: -found[place][1]["peak_iops"].max())
    return [_limit(*found[place]) for place in sorted(ranked[:MAX_HEADLINES])]


def fastest_points(sweeps: Sequence[Sweep]) -> list[str]:
    """The range of IOPS among the points of each sweep."""
    sentences = []
    for sweep in sweeps:
        rows = sweep.rows.assign(name=phrases.row_names(sweep.rows, (*sweep.series, sweep.axis)))
        if rows["iops"].count() == 1:
            sentences.append(f"{_start(sweep)}: {_value(_top(rows, 'iops'), 'iops')} IOPS.")
        elif rows["iops"].count():
            sentences.append(f"{_start(sweep)}: IOPS {_range(rows)}.")
    return sentences[:MAX_HEADLINES]


def layout_peaks(sweeps: Sequence[Sweep]) -> list[str]:
    """The most IOPS that each layout gave."""
    sentences = []
    for sweep in sweeps:
        best = grouping.fastest(sweep.rows.dropna(subset="iops"), ["layout"]).to_dict("records")
        peaks = [f"{_value(row, 'iops')} with {phrases.describe(row, ['layout'])}" for row in best]
        if peaks:
            sentences.append(f"{_start(sweep)}: the highest IOPS are {'; '.join(peaks)}.")
    return sentences[:MAX_HEADLINES]


def latency_savings(savings: pd.DataFrame) -> list[str]:
    """The largest saving, and a tail that tells against SPDK if the evidence allows."""
    if savings.empty:
        return []
    clauses = []
    for rows in grouping.groups(savings, ["changed"]):
        row = _top(rows, "saved_pct")
        way = "lower" if row["saved_pct"] >= 0 else "higher"
        change = f"{abs(row['saved_pct']):.1f}% or {_micros(abs(row['saved_us']))} {way}"
        clauses.append(
            f"{change} {phrases.PARTS[row['changed']]} ({_which(row, rows)}{_doubt(row)})"
        )
    mean = f"With SPDK in place of the kernel, mean latency is at best {'; '.join(clauses)}."
    return [mean, *_longer_tail(savings)]


def lightest_latency(points: pd.DataFrame) -> list[str]:
    if points.empty:
        return []
    row = points.sort_values("lat_mean_us").to_dict("records")[0]
    load = phrases.workload(pd.DataFrame([row]))
    where = ", ".join(
        filter(None, [load, phrases.describe(row, ["target", "initiator", "queue_depth"])])
    )
    p99 = "completion p99" if row["percentile_of"] == "clat" else "p99"
    tail = f", with a {p99} of {number_text(row['p99_us'])} µs" if row["p99_us"] > 0 else ""
    mean = f"{_value(row, 'lat_mean_us')} µs{tail}"
    return [f"The lowest mean latency at light load is {mean}{f' ({where})' if where else ''}."]


def fabric_cost(cost: pd.DataFrame) -> list[str]:
    """The range of what the fabric adds, leaving out a row that does not add up as printed."""
    if cost.empty:
        return []
    wrong = cost[cost["agrees"].eq(False)] if "agrees" in cost else cost.iloc[:0]
    rows = cost.drop(index=wrong.index).sort_values("added_us").to_dict("records")
    ends = dict.fromkeys(
        f"{_micros(row['added_us'])} ({_which(row, cost)})" for row in rows[:1] + rows[-1:]
    )
    sentences = [f"The fabric adds {' to '.join(ends)} to the mean latency."] if ends else []
    return sentences + [
        f"The printed fabric cost of {row['printed_us']:.2f} µs ({_which(row, cost)}) does not "
        f"follow from the {row['local_us']:.2f} µs and {row['fabric_us']:.2f} µs printed beside it."
        for row in wrong.to_dict("records")
    ]


def per_core(ratios: pd.DataFrame) -> list[str]:
    if ratios.empty or ratios["ratio"].isna().all():
        return []
    row = _top(ratios, "ratio")
    ratio = interval_text(row["ratio"], row["ratio_low"], row["ratio_high"])
    least = number_text(ratios["ratio"].min())
    return [
        f"The SPDK target gives at best {ratio} times the kernel target's IOPS per busy core "
        f"({_which(row, ratios)}{_doubt(row)}), and at least {least} times."
    ]


def cores_needed(tables: Sequence[pd.DataFrame], tolerance_pct: float) -> list[str]:
    """The cheapest way to the highest goal that is reached, and how print compares."""
    cells = grouping.stacked(tables)
    if cells.empty or cells["cores"].isna().all():
        return []
    reached = cells.dropna(subset="cores")
    top = reached[reached["goal_iops"] == reached["goal_iops"].max()].sort_values("cores")
    row = top.to_dict("records")[0]
    kind = f"{'measured busy ' if row['cores_of'] != 'allowed' else ''}{row['side']} core"
    cores = f"{row['cores']:.3g} {kind}{'' if row['cores'] == 1 else 's'}"
    stack = phrases.describe(row, ["tool", "target", "initiator"])
    where = ", ".join(filter(None, [stack, phrases.subject(top.iloc[:1])]))
    sentences = [
        f"Coming within {tolerance_pct:g}% of {number_text(row['goal_iops'], 0)} IOPS takes "
        f"{cores} at the least: {where}."
    ]
    if "agrees" in cells and (compared := cells["agrees"].dropna()).size:
        sentences.append(
            f"{compared.sum()} of the {len(compared)} printed core counts follow from the "
            f"measurements, with a tolerance of {tolerance_pct:g}%."
        )
    return sentences


def _limit(sweep: Sweep, limits: pd.DataFrame) -> str:
    # Of the curves that peak alike, the one that gets there first.
    high = limits[limits["peak_iops"] >= limits["peak_iops"].max() * (1 - scaling.WITHIN_PCT / 100)]
    row = _top(phrases.with_names(high[high[sweep.axis] == high[sweep.axis].min()], sweep), "iops")
    count = phrases.amount(sweep.axis, row[sweep.axis])
    link = f", {row['link_pct']:.0f}% of the line rate" if row["link_pct"] >= 1 else ""
    if sweep.axis in ("queue_depth", "iodepth") and row["lat_mean_us"] > 0:
        link += f", at a mean latency of {number_text(row['lat_mean_us'])} µs"
    rate = f"{_value(row, 'iops')}{link}{_doubt(row)}"
    if row["levels_off"]:
        end = f"stop scaling at {count}, with {rate}"
    else:
        end = f"peak at {count}, the last measured, with {rate}"
    if not sweep.series:
        return f"{_start(sweep)}: IOPS {end}."
    least = sweep.rows[sweep.rows[sweep.axis] == sweep.rows[sweep.axis].min()].dropna(subset="iops")
    named = phrases.with_names(least, sweep).rename(columns={"series": "name"})
    spread = ""
    if len(least) > 1:
        spread = f" At {phrases.amount(sweep.axis, least[sweep.axis].min())} they {_range(named)}."
    return f"{_start(sweep)}: on the best curve ({row['series']}), IOPS {end}.{spread}"


def _longer_tail(savings: pd.DataFrame) -> list[str]:
    for result, column in reversed(latency.TAIL_RATIOS.items()):
        if len(longer := savings[savings[f"{column}_low"] > 1]):
            row = _top(longer, column)
            part = phrases.PARTS[row["changed"]]
            return [
                f"With SPDK {part}, p{PERCENTILES[result]:g} latency is up to "
                f"{_value(row, column)} times the kernel's ({_which(row, savings)})."
            ]
    return []


def _range(rows: pd.DataFrame) -> str:
    by_iops = rows.dropna(subset="iops").sort_values("iops").to_dict("records")
    least, most = (f"{_value(row, 'iops')} ({row['name']})" for row in (by_iops[0], by_iops[-1]))
    return f"range from {least} to {most}"


def _which(row: Row, table: pd.DataFrame) -> str:
    """A pair, by its workload and by what else tells it from the others of its experiment."""
    own = table[table["experiment"].isin([row["experiment"]])]
    skipped = {"changed", *grouping.WORKLOAD, *latency.CHANGES.get(row.get("changed", ""), ())}
    others = phrases.describe(
        row, (name for name in pairs.telling_apart(own) if name not in skipped)
    )
    return ", ".join(filter(None, [phrases.workload(pd.DataFrame([row])), others])) or "one pair"


def _doubt(row: Row) -> str:
    if row.get("verdict") == "~":
        return ", within the noise of the repeats"
    return ", in single runs" if row["repeats"] == 1 else ""


def _start(sweep: Sweep) -> str:
    text = phrases.subject(sweep)
    return text if text[0].isdigit() else f"In {text}"


def _micros(value: float) -> str:
    return f"{number_text(value, 2 if abs(value) < 100 else 0)} µs"


def _top(rows: pd.DataFrame, column: str) -> Row:
    return rows.sort_values(column, ascending=False, kind="stable").to_dict("records")[0]


def _value(row: Row, result: str) -> str:
    """With its interval over repeats. A printed number's rounding would only clutter."""
    if row[f"{result}_interval"] != "ci95":
        return number_text(row[result])
    return interval_text(row[result], row[f"{result}_low"], row[f"{result}_high"])
