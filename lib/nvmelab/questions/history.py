"""When it got slower, and what changed on that night."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
import pandas as pd

from nvmelab.analysis.conditions import sound
from nvmelab.analysis.history.nights import Nights
from nvmelab.analysis.history.runs import runs_with_setups
from nvmelab.analysis.history.timeline import STEP, STEP_COLUMNS, Timeline
from nvmelab.analysis.selection import Where, selected, set_apart
from nvmelab.analysis.verdicts import BETTER, WORSE
from nvmelab.model.columns import DATE, Row
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import own_columns
from nvmelab.model.words import as_text, counted, first_few, listed, short, term
from nvmelab.questions.question import Finding, Question, Study
from nvmelab.questions.sentences import sentence

_MOST_CHANGES = 6

Frame = Dataset | pd.DataFrame
Names = str | Sequence[str]


def history(
    frame: Frame,
    *,
    order: str = "date",
    where: Where = None,
    metrics: Names = (),
    ignore: Names = (),
) -> pd.DataFrame:
    """A row for each lasting step or slow trend: `before`, `after`, `ratio` and what `changed`.

    A dataset brings its runs, with their versions and settings. A frame gives what its rows show.
    `ignore` names factors that tell no points apart, such as a commit's author.

    >>> steps = history(nvmelab.load("nightly-sample"), metrics="iops")
    >>> set(steps["verdict"])
    {'worse'}
    """
    return timeline_of(frame, order, where, metrics, ignore).steps_frame()


def nights(
    frame: Frame,
    *,
    order: str = "date",
    where: Where = None,
    metrics: Names = (),
    ignore: Names = (),
) -> pd.DataFrame:
    """A row for each point, result and night: its `value`, the fitted `level`, and any `mark`.

    The options are those of `history`.

    >>> int(nights(nvmelab.load("nightly-sample"))["night"].max())
    20
    """
    return timeline_of(frame, order, where, metrics, ignore).nights_frame()


def timeline_of(
    frame: Frame, order: str, where: Where = None, metrics: Names = (), ignore: Names = ()
) -> Timeline:
    rows = runs_with_setups(frame) if isinstance(frame, Dataset) else frame
    rows = selected(set_apart(rows, STEP_COLUMNS), where)
    metrics, ignore = ([each] if isinstance(each, str) else each for each in (metrics, ignore))
    return Timeline(rows, order, metrics, ignore)


class History(Question):
    order = 2
    notebook = "19-history"

    def findings(self, study: Study) -> Iterator[Finding]:
        if not (timeline := study.timeline):
            return
        ids, trusted = timeline.nights.rows["point"], set(sound(study.all_points)["point"])
        for text, lead, places in answers_of(timeline):
            if trusted.intersection(points := list(ids.take(places).unique())):
                yield Finding(text, lead["ratio"], points, y=[lead["result"]])


def answers_of(timeline: Timeline) -> list[tuple[str, Row, list[int]]]:
    """For each event, the newest first: a sentence, its leading step and the rows around that."""
    course = timeline.nights
    if not timeline.events:
        text = f"no lasting step or trend was found in {extent(timeline)}"
        newest = [max(course.places[each.point.number].items())[1] for each in timeline.judged]
        places = [place for each in newest for place in each]
        first = timeline.judged[0]
        lead = {"where": first.point.name, "result": first.result.name, "ratio": 1.0}
        return [(sentence(text), lead, places)]
    answers = []
    by_event = groupby(timeline.steps, itemgetter("event"))
    for event, (_, grouped) in zip(timeline.events, by_event, strict=True):
        steps = list(grouped)
        lead = min(steps, key=_lead_first)
        track, _, shift = event.members[steps.index(lead)]
        around = (track.nights[place] for place in shift)
        places = [place for night in around for place in course.places[track.point.number][night]]
        answers.append((_event_in_words(lead, steps, course), lead, places))
    return answers[::-1]


def extent(timeline: Timeline) -> str:
    """As in "90 nights, with 30 points"."""
    course = timeline.nights
    each = "night" if course.order == DATE.name else "value"
    text = counted(len(course.labels), each) + ("" if each == "night" else f" of {course.order}")
    return f"{text}, with {counted(len(course.places), 'point')}"


def _percent(ratio: float) -> str:
    """As in "fell by 12%". A rise of more than double is given as a multiple."""
    if ratio >= 2:
        return f"rose to {short(ratio, 2)} times"
    return f"{'rose' if ratio > 1 else 'fell'} by {short(100 * abs(ratio - 1), 2)}%"


def _lead_first(step: Row) -> tuple[bool, bool, float]:
    """A loss before a gain, a rate before a latency, and then the largest."""
    return step["verdict"] != WORSE, step["result"].endswith("_us"), -abs(np.log(step["ratio"]))


def _event_in_words(lead: Row, steps: Sequence[Row], course: Nights) -> str:
    before, first, last = (as_text(lead[name]) for name in ("before", "earliest", "latest"))
    if lead["kind"] != STEP:
        when = f"in a slow trend from {before} to {last}"
    elif first != last:
        when = f"somewhere from {first} to {last}"
    else:
        when = f"on {first}" if course.order == DATE.name else f"at {course.order} {first}"
    result = term(lead["result"], own_columns(course.rows))
    text = f"{when}, {result} {_percent(lead['ratio'])} ({lead['where']})"
    others = [step["verdict"] for step in steps if step is not lead]
    words = {WORSE: "got worse", BETTER: "got better"}
    more = [
        f"{counted(others.count(verdict), 'more result')} {words.get(verdict, f'got {verdict}')}"
        for verdict in dict.fromkeys(others)
    ]
    text = sentence(text, f"; {listed(more)}" if more else "")
    if not lead["changed"]:
        return f"{text} Nothing else is known to have changed."
    return f"{text} Changed: {first_few(lead['changed'].split('; '), _MOST_CHANGES, '; ')}."
