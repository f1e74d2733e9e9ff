"""A history: its steps, its nights, and what it says of the newest of them."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from nvmelab.analysis.history.events import Event, Member, events_of
from nvmelab.analysis.history.nights import Nights
from nvmelab.analysis.history.tracks import Track, tracks_of
from nvmelab.analysis.points import Estimate
from nvmelab.analysis.selection import like
from nvmelab.analysis.verdicts import verdict_of
from nvmelab.model.columns import DECLARATIONS, Row, with_interval
from nvmelab.stats.ratios import Ratio
from nvmelab.stats.steps import FEWEST_NIGHTS, LASTING

STEP, TREND, OUTLIER, UNCONFIRMED = "step", "trend", "outlier", "unconfirmed"
STEP_COLUMNS = (
    *("where", "result", "event", "kind", "before", "after", "base", "new"),
    *(*with_interval("ratio"), "verdict", "changed", "earliest", "latest", "ratio_now"),
)


class Departure(NamedTuple):
    """Some nights of a track that lie off its course."""

    track: Track
    places: range
    ratio: float


class Timeline:
    def __init__(
        self,
        frame: pd.DataFrame,
        order: str,
        metrics: Sequence[str] = (),
        ignored: Collection[str] = (),
    ) -> None:
        self.nights = Nights(frame, order, ignored)
        self.tracks = tracks_of(self.nights, metrics)
        self.events = events_of(self.tracks)
        self.judged = [track for track in self.tracks if len(track.nights) >= FEWEST_NIGHTS]

    @cached_property
    def steps(self) -> list[Row]:
        """A row for each step or trend, event by event."""
        return [
            self._step(member, event) | {"event": number}
            for number, event in enumerate(self.events, start=1)
            for member in event.members
        ]

    def steps_frame(self) -> pd.DataFrame:
        columns = [*self.nights.named, *STEP_COLUMNS]
        return like(self.nights.rows, self.steps, *columns)[[*columns, DECLARATIONS]]

    @cached_property
    def unconfirmed(self) -> list[Departure]:
        """The newest nights, where they differ from those before and are too few to tell."""
        found = ((each, each.course.newest(each.values, len(self.judged))) for each in self.judged)
        return [
            Departure(track, range(len(track.values) - count, len(track.values)), ratio)
            for track, (count, ratio) in found
            if count and self.is_current(track)
        ]

    @cached_property
    def outliers(self) -> list[Departure]:
        looks = sum(len(track.values) for track in self.judged)
        explained = {(id(one.track), at) for one in self.unconfirmed for at in one.places}
        for event in (each for each in self.events if each.is_step):
            for track, number, shift in event.members:
                places = (at for at, night in enumerate(track.nights) if night in event.nights)
                # A night between its own step and the event's is at one of the two levels.
                between = range(*sorted([shift.after, track.course.shifts[number].after]))
                explained |= {(id(track), at) for at in (*places, *between)}
        return [
            Departure(
                track, range(place, place + 1), track.values[place] / track.course.fitted[place]
            )
            for track in self.judged
            for place in track.course.outliers(track.values, looks)
            if (id(track), place) not in explained
        ]

    def is_current(self, track: Track) -> bool:
        """A point has been retired once it is missing for longer than it ever was."""
        tried = list(self.nights.places[track.point.number])
        longest = max((later - earlier for earlier, later in pairwise(tried)), default=0)
        return len(self.nights.labels) - 1 - tried[-1] < max(LASTING, longest)

    def has_failed(self, track: Track) -> bool:
        """Whether the point's last night gave no such result."""
        return track.nights[-1] < max(self.nights.places[track.point.number])

    def nights_frame(self) -> pd.DataFrame:
        """A row for each point, result and night. Points with a step or a trend come first."""
        marks: dict[tuple[int, int], Row] = {}
        for mark, departures in ((OUTLIER, self.outliers), (UNCONFIRMED, self.unconfirmed)):
            for track, places, ratio in departures:
                marks |= {(id(track), at): {"mark": mark, "ratio": ratio} for at in places}
        members = (member for event in self.events for member in event.members)
        for (track, _, shift), row in zip(members, self.steps, strict=True):
            named = {"mark": row["kind"], "ratio": row["ratio"], "changed": row["changed"]}
            marks[id(track), shift.after] = named
        moved = {track.point.number for track in self.tracks if track.course.shifts}
        rows = [
            {"where": track.point.name, "result": track.result.name, "night": night + 1}
            | {"at": self.nights.labels[night], "value": value, "level": level}
            | marks.get((id(track), place), {})
            for track in sorted(self.tracks, key=lambda each: each.point.number not in moved)
            for place, (night, value, level) in enumerate(
                zip(track.nights, track.values, track.course.fitted, strict=True)
            )
        ]
        return like(self.nights.rows, rows, "where", "result", "mark", "ratio", "changed")

    def _step(self, member: Member, event: Event) -> Row:
        track, number, shift = member
        course, labels = track.course, self.nights.labels
        before, after = (track.nights[place] for place in shift)
        ratio = course.ratio(number)
        # What changed is sought over all the nights that the step may have begun on.
        span = event.nights if event.is_step else range(before + 1, after + 1)
        start = max(night for night in track.nights if night < span[0])
        end = min(night for night in track.nights if night >= span[-1])
        changes = self.nights.changes(track.point.number, start, end)
        return track.point.factors | {
            "where": track.point.name,
            "result": track.result.name,
            "kind": STEP if event.is_step else TREND,
            "before": labels[before],
            "after": labels[after],
            "base": course.levels[number],
            "new": course.levels[number + 1],
            **Estimate(*ratio, "ci95").named("ratio"),
            "verdict": verdict_of(track.result, Ratio(*ratio)),
            "changed": "; ".join(changes) or None,
            "earliest": labels[min(night for night in track.nights if night > start)],
            "latest": labels[end],
            "ratio_now": course.levels[-1] / course.levels[number],
        }
