"""Each result of each point over the nights, with the course that it took."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

import pandas as pd

from nvmelab.analysis.history.nights import Nights
from nvmelab.analysis.naming import UNNAMED, subject
from nvmelab.analysis.selection import known, main_results, require_gateable, watched_results
from nvmelab.model.columns import WORKLOAD, Column, Row
from nvmelab.model.declarations import own_columns
from nvmelab.model.factors import declared, keys
from nvmelab.model.flushes import results_for
from nvmelab.model.names import Among, name
from nvmelab.model.words import term
from nvmelab.stats.steps import Course, find_courses


class Followed(NamedTuple):
    """A point that is followed from night to night."""

    number: int
    name: str
    factors: Row  # Those that are the same on all its nights.


class Track(NamedTuple):
    point: Followed
    result: Column
    nights: list[int]  # Those on which it has a value.
    values: list[float]
    course: Course

    @property
    def term(self) -> str:
        return term(self.result.name, {self.result.name: self.result})

    def loss_pct(self, ratio: float) -> float:
        return 100 * (1 - ratio if self.result.better == "higher" else ratio - 1)


def tracks_of(nights: Nights, metrics: Sequence[str] = ()) -> list[Track]:
    """Of these results, or else of those that `compare` takes.

    A night's value is the mean of its good runs. Of a percentile it is the middle run's.
    """
    rows = nights.rows
    require_gateable(rows, metrics)
    wanted = list(metrics) or _usual_results(rows)
    cells: dict[str, list[float]] = {}
    measured = []
    for point in _followed(nights):
        results = (each for metric in wanted for each in results_for(point.factors, metric))
        for result in known(rows, *results):
            column = declared(rows, result)
            if result not in cells:
                cells[result] = rows[result].where(nights.is_good).tolist()
            by_night = {
                night: median(runs) if column.percentile else fmean(runs)
                for night, places in nights.places[point.number].items()
                if (runs := [cells[result][at] for at in places if cells[result][at] > 0])
            }
            if by_night:
                measured.append((point, column, list(by_night), list(by_night.values())))
    courses = find_courses([values for *_, values in measured])
    return _with_shared_steps(
        [Track(*each, course) for each, course in zip(measured, courses, strict=True)]
    )


def _with_shared_steps(tracks: list[Track]) -> list[Track]:
    """Each is looked at again on the nights on which another has a step."""
    shifts = ((track, shift) for track in tracks for shift in track.course.shifts)
    nights = {track.nights[shift.after] for track, shift in shifts if shift.is_step}
    looks = max(1, len(tracks) * len(nights))
    return [
        track._replace(
            course=track.course.with_steps_at(
                [bisect_left(track.nights, each) for each in nights], looks
            )
        )
        for track in tracks
    ]


def _usual_results(rows: pd.DataFrame) -> list[str]:
    """Without a p99 the mean latency is followed, and without IOPS whatever results there are."""
    watched = watched_results(rows)
    if not known(rows, "iops"):
        return [*watched, *main_results(rows)]
    has_p99 = rows.filter(["p99_us", "flush_p99_us"]).count().any()
    return watched if has_p99 else [*watched, "lat_mean_us"]


def _followed(nights: Nights) -> list[Followed]:
    """Each is named by its workload, and by what else tells it from the others."""
    names = nights.named
    firsts = nights.rows.iloc[[next(iter(places.values()))[0] for places in nights.places]]
    points = [dict(zip(names, key, strict=True)) for key in keys(firsts, names)]
    factors = [factor for factor in names if factor != "experiment"]
    telling = Among.points(points, factors, own_columns(firsts)).telling
    others = Among((each for each in telling if each not in WORKLOAD), own_columns(firsts))
    workloads = firsts.filter([*WORKLOAD, "transport"])
    followed = []
    for number, point in enumerate(points):
        workload = subject(workloads.iloc[[number]]) if any(map(point.get, WORKLOAD)) else ""
        text = ", ".join(filter(None, [workload, name(point, others)]))
        followed.append(Followed(number, text or UNNAMED, point))
    return followed
