"""When it got slower, and what changed on that night."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pandas as pd

from nvmelab.analysis.conditions import sound
from nvmelab.analysis.history.order import select_by_date
from nvmelab.analysis.history.runs import runs_with_setups
from nvmelab.analysis.history.timeline import STEP, STEP_COLUMNS, Timeline
from nvmelab.analysis.history.tracks import Track
from nvmelab.analysis.naming import UNNAMED
from nvmelab.analysis.selection import Where, narrowed, set_apart
from nvmelab.model.columns import DATE, Row
from nvmelab.model.dataset import Dataset
from nvmelab.model.words import as_text, counted, first_few, listed, short
from nvmelab.questions.question import Finding, Question, Study
from nvmelab.questions.sentences import sentence

_MOST_CHANGES = 6

Frame = Dataset | pd.DataFrame
Names = str | Sequence[str]


def history(
    frame: Frame,
    *,
    order: str = "date",
    points: pd.DataFrame | None = None,
    where: Where = None,
    metrics: Names = (),
    ignore: Names = (),
) -> pd.DataFrame:
    """A row for each lasting step or slow trend: `before`, `after`, `ratio` and what `changed`.

    A dataset brings its runs, with their versions and settings. A frame gives what its rows show.
    `points` or `where` keeps some of them. `ignore` names factors that tell no points apart.

    >>> steps = history(nvmelab.load("nightly-sample"), metrics="iops")
    >>> set(steps["verdict"])
    {'worse'}
    """
    return timeline_of(frame, order, where, metrics, ignore, points).steps_frame()


def nights(frame: Frame, **options: Any) -> pd.DataFrame:
    """A row for each point, result and night: its `value`, the fitted `level`, and any `mark`.

    The options are those of `history`.

    >>> int(nights(nvmelab.load("nightly-sample"))["night"].max())
    16
    """
    return timeline_of(frame, **options).nights_frame()


def timeline_of(
    frame: Frame,
    order: str = DATE.name,
    where: Where = None,
    metrics: Names = (),
    ignore: Names = (),
    points: pd.DataFrame | None = None,
) -> Timeline:
    if points is not None:
        frame = narrowed(frame, points) if isinstance(frame, Dataset) else points
    rows = runs_with_setups(frame) if isinstance(frame, Dataset) else frame
    rows = select_by_date(set_apart(rows, STEP_COLUMNS), where)
    metrics, ignore = ([each] if isinstance(each, str) else each for each in (metrics, ignore))
    return Timeline(rows, order, metrics, ignore)


class History(Question):
    order = 2
    notebook = "19-history"

    def findings(self, study: Study) -> Iterator[Finding]:
        if not (timeline := study.timeline):
            return
        ids, trusted = timeline.nights.rows["point"], set(sound(study.all_points)["point"])
        for text, track, ratio, places in answers_of(timeline):
            if trusted.intersection(points := list(ids.take(places).unique())):
                yield Finding(text, ratio, points, y=[track.result.name])


class Answer(NamedTuple):
    text: str
    track: Track  # The one that it names.
    ratio: float
    places: list[int]  # Of the rows that it rests on.


def answers_of(timeline: Timeline) -> list[Answer]:
    """The events or that there are none, and near the top, any loss on the newest nights."""
    answers = event_answers(timeline)
    if not answers:
        text = sentence(f"no lasting step or trend was found {extent(timeline)}")
        places = [at for each in timeline.judged for at in _rows(timeline, each, [-1])]
        answers = [Answer(text, timeline.judged[0], 1.0, places)]
    if losses := [each for each in timeline.unconfirmed if each.track.loss_pct(each.ratio) > 0]:
        track, nights, ratio = min(losses, key=lambda each: _weight(each.track, each.ratio))
        when = "night" if len(nights) == 1 else f"{len(nights)} nights"
        more = f", and {counted(len(losses) - 1, 'more result')} got worse" if losses[1:] else ""
        text = sentence(f"on the newest {when}, {_moved(track, ratio)}{more}")
        text += " It is too early to tell whether that lasts."
        place = 1 if timeline.events else 0
        answers.insert(place, Answer(text, track, ratio, _rows(timeline, track, nights)))
    return answers


def event_answers(timeline: Timeline) -> list[Answer]:
    """The newest first."""
    answers = []
    by_event = groupby(timeline.steps, itemgetter("event"))
    for event, (_, rows) in zip(timeline.events, by_event, strict=True):
        steps = zip(event.members, rows, strict=True)
        (member, lead), *others = sorted(
            steps, key=lambda one: _weight(one[0].track, one[1]["ratio"])
        )
        text = sentence(
            f"{_when(lead, timeline.nights.order)}, {_moved(member.track, lead['ratio'])}",
            _others([step["verdict"] for _, step in others]),
        )
        if lead["changed"]:
            text += f" Changed: {first_few(changes_in(lead['changed']), _MOST_CHANGES, '; ')}."
        else:
            text += " Nothing else is known to have changed."
        answers.append(
            Answer(text, member.track, lead["ratio"], _rows(timeline, member.track, member.shift))
        )
    return answers[::-1]


def extent(timeline: Timeline) -> str:
    """As in "in IOPS and p99, over 90 nights and 30 points"."""
    order, points = timeline.nights.order, timeline.nights.places
    results = listed(list(dict.fromkeys(track.term for track in timeline.tracks)))
    count = max(map(len, points))
    span = (
        counted(count, "night") if order == DATE.name else f"{counted(count, 'value')} of {order}"
    )
    return f"in {results or 'no result'}, over {span} and {counted(len(points), 'point')}"


def changes_in(changed: str) -> list[str]:
    """For a reader, with long hashes cut as git cuts them."""
    return re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28}\b", r"\1", changed).split("; ")


def _rows(timeline: Timeline, track: Track, places: Iterable[int]) -> list[int]:
    by_night = timeline.nights.places[track.point.number]
    return [row for place in places for row in by_night[track.nights[place]]]


def _weight(track: Track, ratio: float) -> tuple[bool, bool, float]:
    """Sorts a loss before a gain, a rate before a latency, and then the largest first."""
    return track.loss_pct(ratio) < 0, track.result.better != "higher", -abs(math.log(ratio))


def _when(step: Row, order: str) -> str:
    before, first, last = (as_text(step[name]) for name in ("before", "earliest", "latest"))
    if step["kind"] != STEP:
        return f"in a slow trend from {before} to {last}"
    if first != last:
        return f"somewhere from {first} to {last}"
    return f"on {first}" if order == DATE.name else f"at {order} {first}"


def _moved(track: Track, ratio: float) -> str:
    """As in "IOPS fell by 12% (4 KiB random read)"."""
    by = f"{'rose' if ratio > 1 else 'fell'} by {short(100 * abs(ratio - 1), 2)}%"
    text = f"{track.term} {f'rose to {short(ratio, 2)} times its level' if ratio >= 2 else by}"
    return text if track.point.name == UNNAMED else f"{text} ({track.point.name})"


def _others(verdicts: list[str]) -> str:
    counts = Counter(verdicts).items()
    parts = [f"{counted(count, 'more result')} got {verdict}" for verdict, count in counts]
    return f"; {listed(parts)}" if parts else ""
