"""Findings on tenants: what its neighbours do to a victim's latency."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.conditions import sound
from nvmelab.analysis.points import AnyRow as Point
from nvmelab.analysis.verdicts import NO_CHANGE
from nvmelab.model.factors import groups, values, varying
from nvmelab.model.words import clipped, quantity
from nvmelab.questions.sentences import MAX_WORDS, Finding, Speaker, fitted, times
from nvmelab.questions.tenants import interference

_WORDS = {"scheduled_p99_us": "scheduled p99", "p99_us": "p99", "lat_mean_us": "mean latency"}
_FEW_IOS = 1000  # Ten then lie beyond the p99.
_CLEAR = 1.5  # What a change of a tail must exceed without repeats.


def victims(tenants: pd.DataFrame) -> Iterator[Finding]:
    """The worst that befalls any tenant, and the same meeting on the stack where it is mildest."""
    points = sound(tenants)
    found = interference(points)
    if found.empty:
        return
    say = Speaker(points)
    compared = found[found["ratio"] > 0]
    if compared.empty:
        # The tenant that moves the least data is taken to be the one that suffers.
        row = found.loc[values(found, "bw_mibps").fillna(0).idxmin()].to_dict()
        text = f"{_latency(row)} is {quantity('p99_us', row['beside_us'])}"
        sentence = _sentence(row, f"{text}{say.case(row, say.stacks)}; no run shows it alone")
        yield Finding(sentence, row["beside_us"], [row["point"]], [], [], [row["latency"]])
        return
    worst = compared.loc[compared["ratio"].idxmax()].to_dict()
    own = compared[compared["tenant"] == worst["tenant"]]
    around = list(dict.fromkeys([*own["base_point"], *own["point"]]))
    meeting = next(one for one in groups(own, ["neighbours"]) if worst["point"] in {*one["point"]})
    told = varying(meeting, ["experiment", *naming.apart(meeting)])
    told = [name for name in dict.fromkeys([*say.stacks, *told]) if name != "experiment"]
    rests = [worst["base_point"], worst["point"]]
    text = f"{_latency(worst)} {_change(worst)}{say.case(worst, told)}{_doubt(worst)}"
    sentence = _sentence(worst, text)
    yield Finding(sentence, worst["ratio"], rests, around, ["neighbours"], [worst["latency"]])
    best = meeting.loc[meeting["beside_us"].idxmin()].to_dict()
    if (where := say.case(best, told)) != say.case(worst, told):
        text = f"beside that load {_latency(best)} is lowest with {where.strip(' ()')}: "
        text += f"it {_change(best)}"
        rests = [best["base_point"], best["point"]]
        yield Finding(fitted(text + _doubt(best)), best["ratio"], rests, [], [], [best["latency"]])


def _sentence(row: Point, text: str) -> str:
    """The neighbours are described where that leaves room. The tables always describe them."""
    fits = len(f"{row['neighbours']} {text}".split()) < MAX_WORDS
    return fitted(f"beside {row['neighbours'] if fits else 'its neighbours'}, {text}")


def _latency(row: Point) -> str:
    return f"{clipped(row['tenant'])}'s {_WORDS[row['latency']]}"


def _change(row: Point) -> str:
    alone, beside = (quantity("p99_us", row[name]) for name in ("alone_us", "beside_us"))
    if row["ratio"] > 1 and (_is_sure(row) or row["ratio"] > _CLEAR):
        return f"rises {times(row['ratio'])} times, from {alone} alone to {beside}"
    return f"is {beside}, against {alone} alone"


def _doubt(row: Point) -> str:
    if _is_sure(row):
        is_thin = row["latency"] != "lat_mean_us" and row["total_ios"] < _FEW_IOS
        return f"; only {row['total_ios']:.0f} I/Os were timed" * bool(is_thin)
    return "; more repeats must confirm it" if row["ratio"] > _CLEAR else "; that may be noise"


def _is_sure(row: Point) -> bool:
    if pd.isna(row["verdict"]):
        return not 1 / _CLEAR < row["ratio"] < _CLEAR
    return bool(row["verdict"] != NO_CHANGE)
