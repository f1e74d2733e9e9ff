"""Joins the steps of many results on one night into an event."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nvmelab.analysis.history.tracks import Track
from nvmelab.stats.steps import Shift


class Member(NamedTuple):
    """One result's part in an event."""

    track: Track
    number: int  # Of the shift, among those of the track's course.
    shift: Shift  # A step is on the likeliest night of its event, which may not be its own.


class Event(NamedTuple):
    is_step: bool
    nights: range  # Of a step, those that may be its first. Of a trend, those that it went on for.
    members: list[Member]


def events_of(tracks: Sequence[Track]) -> list[Event]:
    """In order. Steps that may have been on the same night are one, as are trends that overlap."""
    events = []
    for is_step in (True, False):
        left = [
            (Member(track, number, shift), _span(track, number))
            for track in tracks
            for number, shift in enumerate(track.course.shifts)
            if shift.is_step == is_step
        ]
        while left:
            night = _likeliest_night(left)
            members, spans = zip(*(each for each in left if night in each[1]), strict=True)
            left = [each for each in left if night not in each[1]]
            starts, stops = [span.start for span in spans], [span.stop for span in spans]
            if is_step:
                moved = [_on_night(member, night) for member in members]
                events.append(Event(True, range(max(starts), min(stops)), moved))
            else:
                events.append(Event(False, range(min(starts), max(stops)), list(members)))
    return sorted(events, key=lambda event: event.nights.start)


def _span(track: Track, number: int) -> range:
    """A point that skips nights may have changed on any of those."""
    shift = track.course.shifts[number]
    places = range(shift.before + 1, shift.after + 1)
    if shift.is_step:
        places = track.course.possible_nights(number, track.values)
    return range(track.nights[places[0] - 1] + 1, track.nights[places[-1]] + 1)


def _likeliest_night(spans: Sequence[tuple[Member, range]]) -> int:
    """The one that suits the most shifts, and of such nights, the one that most fit best."""
    suits = Counter(night for _, span in spans for night in span)
    fits = Counter(member.track.nights[member.shift.after] for member, _ in spans)
    return max(suits, key=lambda night: (suits[night], fits[night]))


def _on_night(member: Member, night: int) -> Member:
    place = bisect_left(member.track.nights, night)
    return member._replace(shift=Shift(place - 1, place))
