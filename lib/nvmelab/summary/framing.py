"""The two lines that frame page one's findings: what was tested, and how far to trust it."""

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.conditions import sound
from nvmelab.model.columns import STANDARD
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import factors_of, sweeps, values
from nvmelab.model.words import counted, listed, short, term, value_text
from nvmelab.questions.sentences import is_random

_MOST_NAMED = 8
_ORIGINS = {
    "published": "These are published numbers, not measured here",
    "emulated": "The hosts were emulated, so this shows the method and is no measure of hardware",
}
_SETTING = ("tool", "engine", "transport", "target", "backing")


def tested(points: pd.DataFrame) -> str:
    """What was measured, and what was varied."""
    text = f"Tested: {counted(len(points), 'point')}"
    workloads = [_workloads(rows) for _, rows in points.groupby(is_random(points), sort=False)]
    if any(workloads):
        text += f" of {listed([each for each in workloads if each], 'and of')}"
    if setting := _setting(points):
        text += f" ({setting})"
    varied = _varied(points)
    return f"{text}. Varied: {listed(varied)}." if varied else f"{text}."


def trust(points: pd.DataFrame) -> str:
    """How far the findings can be trusted, from the origin, the repeats and the checks."""
    measured = points[points["repeats"] != 0]
    repeated = measured.filter(regex="_interval$").isin(["ci95"]).any(axis="columns")
    parts = [_ORIGINS[origin] for origin in points["origin"].unique() if origin in _ORIGINS]
    if repeated.all() and len(measured):
        runs = " to ".join(dict.fromkeys(map(short, measured["repeats"].agg(["min", "max"]))))
        parts.append(
            f"Each point has {runs} runs, and a difference holds at 95% confidence unless its "
            "sentence doubts it"
        )
    elif (measured["repeats"] == 1).any():
        single = (measured["repeats"] == 1).sum()
        which = "Each point is a single run" if single == len(measured) else ""
        which = which or f"{single:,} of {len(measured):,} points are single runs"
        parts.append(f"{which}, so a small difference may be noise")
    elif len(measured):
        parts.append("No spread between runs is known, so a small difference may be noise")
    if missing := len(points) - len(measured):
        parts.append(f"{counted(missing, 'point')} {'has' if missing == 1 else 'have'} no result")
    unsound = measured.drop(index=sound(measured).index)
    if len(unsound):
        varied = [name for name in factors_of(points) if points[name].nunique() > 1]
        alike = naming.shared(unsound, varied) if len(unsound) > 1 else ""
        which = counted(len(unsound), "doubtful point") + (f" ({alike})" if alike else "")
        parts.append(f"The findings leave out {which}")
    if values(measured, "doubted_by").astype(str).str.contains("impossible-clat").any():
        parts.append("Where only completion latency is in error, IOPS and mean latency stand")
    if doubted := int(values(measured, "doubt").notna().sum()):
        parts.append(
            f"In this report † marks the {counted(doubted, 'point')} with a warning or an error"
        )
    return " ".join(f"{part}." for part in parts)


def _workloads(rows: pd.DataFrame) -> str:
    """As in "4 KiB random reads, writes and mixes"."""
    blocks = [value_text("block_kib", size) for size in sorted(rows["block_kib"].dropna().unique())]
    patterns = [value_text("pattern", name).split() for name in rows["pattern"].dropna().unique()]
    parts = []
    if blocks:
        parts += [listed(blocks) if len(blocks) < 3 else f"{blocks[0]} to {blocks[-1]}", "KiB"]
    if patterns:
        directions = [f"{words[-1]}s".replace("mixeds", "mixes") for words in patterns]
        parts += [*patterns[0][:-1], listed(directions)]
    elif blocks:
        parts.append("I/O")
    return " ".join(parts)


def _setting(points: pd.DataFrame) -> str:
    """The tool and the stack, as far as all the points share them."""
    factors = [name for name in factors_of(points) if name in _SETTING]
    if "file" in set(points["backing"]):
        factors = [name for name in factors if name != "transport"]
    if "target" in factors:
        factors.append("initiator")
    return naming.shared(points, factors)


def _varied(points: pd.DataFrame) -> list[str]:
    """The user's own factors come first."""
    swept = sweeps(points)[["factor", "together"]].to_numpy()
    factors = dict.fromkeys(name for factor, together in swept for name in (factor, *together))
    names = [term(name, own_columns(points)) for name in sorted(factors, key=STANDARD.__contains__)]
    return names if len(names) <= _MOST_NAMED + 1 else [*names[:_MOST_NAMED], "more"]
