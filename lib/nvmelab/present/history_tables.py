"""A history in words and as a table."""

from collections.abc import Iterable, Sequence

import pandas as pd

from nvmelab.analysis.history.gate import Gate
from nvmelab.analysis.history.timeline import TREND, Departure, Timeline
from nvmelab.analysis.history.tracks import Track
from nvmelab.analysis.naming import UNNAMED
from nvmelab.analysis.points import Estimate
from nvmelab.model.declarations import own_columns
from nvmelab.model.words import as_text, counted, cut_short, heading, ratio_text, short
from nvmelab.present.items import Grid
from nvmelab.present.tables import interval_text, number_text
from nvmelab.questions.history import extent
from nvmelab.stats.steps import FEWEST_NIGHTS

TITLE = "Lasting steps and trends"
_MOST_LINES = 20


def steps_grid(steps: pd.DataFrame, most: int | None = None) -> Grid:
    """Of the rows of `history`, the newest event first."""
    rows = []
    for step in steps.sort_values("event", ascending=False, kind="stable").to_dict("records"):
        before, after = (str(as_text(step[name])) for name in ("before", "after"))
        verdict = f"{step['verdict']} (trend)" if step["kind"] == TREND else step["verdict"]
        result = heading(step["result"], own_columns(steps))
        levels = (number_text(step[name]) for name in ("base", "new"))
        ratio = interval_text(*Estimate.of(step, "ratio")[:3], decimals=3)
        rows.append([before, after, step["where"], result, *levels, ratio, verdict])
    headings = ["Before", "After", "Point", "Result", "From", "To", "Ratio", "Verdict"]
    part = f"The newest {most} of {len(rows)}. " if most and len(rows) > most else ""
    return Grid(
        headings=headings,
        numeric=[each in ("From", "To", "Ratio") for each in headings],
        rows=rows[:most],
        note=f"{part}From and To are the levels on either side. Brackets give the 95% interval.",
    )


def headline(timeline: Timeline, gate: Gate | None = None) -> str:
    if not timeline.judged:
        text = f"No point has the {FEWEST_NIGHTS} nights that it takes to tell a step."
    elif timeline.events:
        text = f"{counted(len(timeline.events), 'event')} {extent(timeline)}."
    else:
        text = f"No lasting step or trend was found {extent(timeline)}."
    if gate is None:
        return text
    beyond = f"worse by more than {gate.limit_pct:g}%"
    if gate.outcome == "fail":
        verb = "is" if len(gate.failing) == 1 else "are"
        return (
            f"{text} The gate fails: {counted(len(gate.failing), 'result')} {verb} still {beyond}."
        )
    if gate.outcome == "pass":
        return f"{text} The gate passes: no result stands {beyond}."
    return f"{text} The gate cannot tell whether any result is {beyond}."


def remarks(timeline: Timeline, gate: Gate | None = None) -> list[str]:
    """What a reader must know beside the events. A line that starts with a space is an item."""
    nights, current = timeline.nights, list(filter(timeline.is_current, timeline.tracks))
    lines = _titled(
        "The newest nights differ, and are too few to tell",
        [_departure(each, timeline) for each in timeline.unconfirmed],
    )
    lines += _titled("Outliers", [_departure(each, timeline) for each in timeline.outliers])
    lines += _titled(
        "No result on the point's last night", _named(filter(timeline.has_failed, current))
    )
    few = (each for each in current if len(each.nights) < FEWEST_NIGHTS)
    lines += _titled(
        "Too few nights to judge", list(dict.fromkeys(each.point.name for each in few))
    )
    retired = (each.point.name for each in timeline.tracks if not timeline.is_current(each))
    lines += _titled("No longer measured", list(dict.fromkeys(retired)))
    if gate:
        noisy = [
            f"{_name(track)}, which varies by {short(100 * track.course.noise, 2)}%"
            for track in gate.too_noisy
        ]
        lines += _titled(
            f"Too noisy or too short to be sure of a step of {gate.limit_pct:g}%", noisy
        )
    for factor in nights.roles.fleeting:
        lines.append(
            f"Each value of {factor} is taken for a point. If it is not, add --ignore {factor}."
        )
    if nights.unplaced:
        lines.append(f"Left out for want of a {nights.order}: {counted(nights.unplaced, 'run')}.")
    return lines


def _titled(title: str, items: Sequence[str]) -> list[str]:
    if not items:
        return []
    return [f"{title} ({len(items)}):", *(f"  {each}" for each in cut_short(items, _MOST_LINES))]


def _name(track: Track) -> str:
    return track.term if track.point.name == UNNAMED else f"{track.term} of {track.point.name}"


def _named(tracks: Iterable[Track]) -> list[str]:
    return list(map(_name, tracks))


def _departure(departure: Departure, timeline: Timeline) -> str:
    track, places, ratio = departure
    ends = (timeline.nights.labels[track.nights[place]] for place in (places[0], places[-1]))
    when = " to ".join(dict.fromkeys(str(as_text(end)) for end in ends))
    return f"{when}: {_name(track)}, {ratio_text(ratio)} times its level"
