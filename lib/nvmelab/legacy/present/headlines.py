"""The findings that a report puts first, as sentences computed from the analyses' tables.

Only an interval over repeats supports "better" or "worse". Without one, a sentence gives numbers.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from nvmelab.model.columns import PERCENTILES
from nvmelab.present.tables import interval_text, number_text

from ..analysis import cores, grouping, latency, pairs, scaling
from ..analysis.sweeps import Sweep
from ..present import phrases
from ..present.wording import counted

Row = Mapping[Hashable, Any]

MAX_HEADLINES = 3
_GOAL = (*grouping.WORKLOAD, "side", "goal_iops")


def scaling_limits(sweeps: Sequence[Sweep]) -> list[str]:
    """Where the fastest curve of each of the fastest sweeps levels off."""
    found = [(sweep, rows) for sweep in sweeps if not (rows := scaling.limits(sweep)).empty]
    ranked = sorted(range(len(found)), key=lambda place: -found[place][1]["peak_iops"].max())
    return [_limit(*found[place]) for place in sorted(ranked[:MAX_HEADLINES])]


def fastest_points(sweeps: Sequence[Sweep]) -> list[str]:
    """The range of IOPS among the points of each sweep."""
    sentences = []
    for sweep in sweeps:
        rows = sweep.rows.assign(series=phrases.row_names(sweep.rows, (*sweep.series, sweep.axis)))
        if rows["iops"].count() == 1:
            sentences.append(f"{_start(sweep)}: {_value(_top(rows, 'iops'), 'iops')} IOPS.")
        elif rows["iops"].count():
            sentences.append(f"{_start(sweep)}: IOPS {_range(rows)}.")
    return sentences[:MAX_HEADLINES]


def layout_peaks(sweeps: Sequence[Sweep]) -> list[str]:
    """The most IOPS that each layout gave, and where they lie furthest apart."""
    sentences = []
    for sweep in sweeps:
        best = grouping.fastest(sweep.rows.dropna(subset="iops"), ["layout"]).to_dict("records")
        peaks = [f"{_value(row, 'iops')} with {phrases.describe(row, ['layout'])}" for row in best]
        if peaks:
            highest = f"{_start(sweep)}: the highest IOPS are {'; '.join(peaks)}{_doubt(best[0])}."
            sentences.append(highest + _widest_gap(sweep))
    return sentences[:MAX_HEADLINES]


def latency_savings(savings: pd.DataFrame) -> list[str]:
    """The range of each part's savings, and a tail that tells against SPDK if evidence allows."""
    if savings.empty:
        return []
    sentences = []
    parts = [phrases.part(savings.iloc[[place]]) for place in range(len(savings))]
    for part, rows in savings.groupby(pd.Series(parts, savings.index), sort=False):
        span = _span(rows, "saved_pct", _saving, savings)
        sentences.append(f"With SPDK in place of the kernel {part!s}, mean latency is {span}.")
    return sentences + _longer_tail(savings)


def lightest_latency(points: pd.DataFrame) -> list[str]:
    if points.empty:
        return []
    row = points.sort_values("lat_mean_us").to_dict("records")[0]
    load = phrases.workload(pd.DataFrame([row]))
    apart = grouping.telling_apart(points, grouping.factors_of(points))
    named = dict.fromkeys([*apart, "target", "initiator", "queue_depth"])
    stack = phrases.describe(row, (name for name in named if name not in grouping.WORKLOAD))
    where = ", ".join(filter(None, [load, stack]))
    p99 = "completion p99" if row["percentile_of"] == "clat" else "p99"
    tail = f", with a {p99} of {number_text(row['p99_us'])} µs" if row["p99_us"] > 0 else ""
    mean = f"{_value(row, 'lat_mean_us')} µs{tail}"
    return [f"The lowest mean latency is {mean}{f' ({where})' if where else ''}."]


def fabric_cost(cost: pd.DataFrame) -> list[str]:
    """The range of what the fabric adds, leaving out a row that does not add up as printed."""
    if cost.empty:
        return []
    wrong = cost[cost["agrees"].eq(False)] if "agrees" in cost else cost.iloc[:0]
    rows = cost.drop(index=wrong.index)
    sentences = []
    if len(rows):
        span = _span(rows, "added_us", lambda row: _micros(row["added_us"]), cost)
        sentences.append(f"To the mean latency, the fabric adds {span}.")
    return sentences + [
        f"The printed fabric cost of {row['printed_us']:.2f} µs ({_which(row, cost)}) does not "
        f"follow from the {row['local_us']:.2f} µs and {row['fabric_us']:.2f} µs printed beside it."
        for row in wrong.to_dict("records")
    ]


def per_core(ratios: pd.DataFrame) -> list[str]:
    """Both ends of the range, beside that of plain IOPS: fewer cores need not mean more IOPS."""
    if ratios.empty or (rows := ratios.dropna(subset="ratio")).empty:
        return []

    def times(row: Row) -> str:
        return f"{interval_text(row['ratio'], row['ratio_low'], row['ratio_high'])} times"

    plain = dict.fromkeys(number_text(end, 2) for end in rows["iops_ratio"].agg(["min", "max"]))
    return [
        f"Against the kernel target, the SPDK target's IOPS per busy core are "
        f"{_span(rows, 'ratio', times, ratios)}. Its IOPS are {' to '.join(plain)} times as many."
    ]


def cores_needed(tables: Sequence[pd.DataFrame], tolerance_pct: float) -> list[str]:
    """What the highest goal that is reached takes, on its cheapest and its dearest stack."""
    goals = (rows for table in tables for rows in grouping.groups(table, _GOAL))
    reached = [rows for rows in goals if rows["cores"].count()]
    if not reached:
        return []
    cells = max(reached, key=lambda rows: (rows["goal_iops"].iloc[0], -rows["cores"].min()))
    stack = cores.stack_of(cells)
    ranked = cells.dropna(subset="cores").sort_values("cores", kind="stable").to_dict("records")
    takes = dict.fromkeys(_cores(cell, stack) for cell in (ranked[0], ranked[-1]))
    short = (cells["outcome"] == "not reached").sum()
    others = f" It is out of reach for {counted(short, 'other stack')}." if short else ""
    if any(cell["cores_of"] != "allowed" for cell in (ranked[0], ranked[-1])):
        others += " Busy cores count all work on the host."
    return [
        f"{_start(cells)}: coming within {tolerance_pct:g}% of "
        f"{number_text(ranked[0]['goal_iops'], 0)} IOPS takes {_from_to(takes)}.{others}"
    ]


def printed_cores(tables: Sequence[pd.DataFrame], tolerance_pct: float) -> list[str]:
    cells = grouping.stacked(tables)
    if "agrees" not in cells or (compared := cells["agrees"].dropna()).empty:
        return []
    return [
        f"{compared.sum()} of the {len(compared)} printed core counts follow from the "
        f"measurements, with a tolerance of {tolerance_pct:g}%."
    ]


def _cores(cell: Row, stack: Sequence[str]) -> str:
    kind = f"{'measured busy ' if cell['cores_of'] != 'allowed' else ''}{cell['side']} core"
    count = f"{cell['cores']:.3g} {kind}{'' if cell['cores'] == 1 else 's'}"
    name = phrases.describe(cell, dict.fromkeys([*stack, "target", "initiator"]))
    return f"{count} ({name})" if name else count


def _saving(row: Row) -> str:
    way = "lower" if row["saved_pct"] >= 0 else "higher"
    return f"{abs(row['saved_pct']):.1f}% or {_micros(abs(row['saved_us']))} {way}"


def _span(rows: pd.DataFrame, column: str, say: Callable[[Row], str], table: pd.DataFrame) -> str:
    """The pairs with the least and the most of `column`. The best alone would flatter."""
    ranked = rows.sort_values(column, kind="stable").to_dict("records")
    ends = (ranked[0], ranked[-1])
    shared = _doubt(ends[0]) if _doubt(ends[0]) == _doubt(ends[1]) else ""
    told = (f"{say(row)} ({_which(row, table)}{'' if shared else _doubt(row)})" for row in ends)
    return _from_to(dict.fromkeys(told)) + shared


def _from_to(ends: Collection[str]) -> str:
    return f"{'from ' if len(ends) > 1 else ''}{' to '.join(ends)}"


def _limit(sweep: Sweep, limits: pd.DataFrame) -> str:
    # Of the curves that peak alike, the one that gets there first.
    high = limits[limits["peak_iops"] >= limits["peak_iops"].max() * (1 - scaling.WITHIN_PCT / 100)]
    row = _top(phrases.with_names(high[high[sweep.axis] == high[sweep.axis].min()], sweep), "iops")
    count = phrases.amount(sweep.axis, row[sweep.axis])
    link = f", {row['link_pct']:.0f}% of the line rate" if row["link_pct"] >= 1 else ""
    if sweep.axis in ("queue_depth", "iodepth") and row["lat_mean_us"] > 0:
        link += f", at a mean latency of {number_text(row['lat_mean_us'])} µs"
    rate = f"{_value(row, 'iops')} IOPS{link}{_doubt(row)}"
    if row["levels_off"]:
        end = f"scaling stops at {count}, with {rate}"
    elif _last_step_is_in_doubt(sweep, row):
        end = f"IOPS are highest at {count}, the most measured, with {rate}"
        end += ", but the last step's intervals overlap"
    else:
        end = f"scaling has not stopped at {count}, the most measured, with {rate}"
    if not sweep.series:
        return f"{', '.join(filter(None, [_start(sweep), row['series']]))}: {end}."
    least = sweep.rows[sweep.rows[sweep.axis] == sweep.rows[sweep.axis].min()].dropna(subset="iops")
    named = phrases.with_names(least, sweep)
    spread = ""
    if len(least) > 1:
        spread = f" At {phrases.amount(sweep.axis, least[sweep.axis].min())}, IOPS {_range(named)}."
    return f"{_start(sweep)}: on the best curve ({row['series']}), {end}.{spread}"


def _last_step_is_in_doubt(sweep: Sweep, last: Row) -> bool:
    rows = sweep.rows
    earlier = rows[(rows["curve"] == last["curve"]) & (rows[sweep.axis] < last[sweep.axis])]
    before = earlier.dropna(subset="iops").sort_values(sweep.axis).tail(1)
    overlap = (before["iops_interval"] == "ci95") & (before["iops_high"] >= last["iops_low"])
    return bool(overlap.any())


def _widest_gap(sweep: Sweep) -> str:
    """Layouts that peak alike may differ much on the way there."""
    rows = phrases.with_names(sweep.rows[sweep.rows["iops"] > 0], sweep)
    groups = grouping.groups(rows, [sweep.axis]) if sweep.axis else []
    counts = [each for each in groups if len(each) > 1]
    if not counts:
        return ""
    widest = max(counts, key=lambda each: each["iops"].max() / each["iops"].min())
    at = phrases.amount(sweep.axis, widest[sweep.axis].iloc[0])
    return f" They differ most at {at}, where they {_range(widest)}."


def _longer_tail(savings: pd.DataFrame) -> list[str]:
    for result, column in reversed(latency.TAIL_RATIOS.items()):
        if len(longer := savings[savings[f"{column}_low"] > 1]):
            row = _top(longer, column)
            part = phrases.part(pd.DataFrame([row]))
            return [
                f"With SPDK {part}, p{PERCENTILES[result]:g} latency is up to "
                f"{_value(row, column)} times the kernel's ({_which(row, savings)})."
            ]
    return []


def _range(rows: pd.DataFrame) -> str:
    by_iops = rows.dropna(subset="iops").sort_values("iops").to_dict("records")
    least, most = (f"{_value(row, 'iops')} ({row['series']})" for row in (by_iops[0], by_iops[-1]))
    return f"range from {least} to {most}"


def _which(row: Row, table: pd.DataFrame) -> str:
    """A pair, by its workload and by what else tells it from the others of its experiment."""
    own = table[table["experiment"].isin([row["experiment"]])]
    skipped = {"changed", *grouping.WORKLOAD, *latency.CHANGES.get(row.get("changed", ""), ())}
    others = phrases.describe(
        row, (name for name in pairs.telling_apart(own) if name not in skipped)
    )
    experiment = phrases.describe(row, grouping.varying(table, ["experiment"]))
    words = ", ".join(filter(None, [phrases.workload(pd.DataFrame([row])), others]))
    return ": ".join(filter(None, [experiment, words])) or "one pair"


def _doubt(row: Row) -> str:
    if row.get("verdict") == "~":
        return ", within the noise of the repeats"
    return ", in single runs" if row["repeats"] == 1 else ""


def _start(of: Sweep | pd.DataFrame) -> str:
    text = phrases.subject(of)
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
