"""How a run ends, where that is far below how it starts, as on a fresh drive."""

from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis.best import is_near
from nvmelab.analysis.conditions import sound
from nvmelab.analysis.timelines import over_time
from nvmelab.model.words import quantity, short
from nvmelab.questions.question import Finding, Question, Study
from nvmelab.questions.sentences import sentence

_LEAST_STEPS = 20
_FALLS = 1.5  # The start over the end.
_BAND = 0.2  # A run that has settled stays within this share of its last level.


class Settling(Question):
    order = 100
    notebook = "11-over-time"

    def findings(self, study: Study) -> Iterator[Finding]:
        """Of the longest run."""
        seconds = study.evidence("seconds", over_time)
        if seconds is None:
            return
        # A run from fresh to steady is under a caveat for its mean, and is the subject here.
        points = sound(study.all_points, "error")
        seconds = seconds[seconds["point"].isin(points["point"])]
        if seconds.empty:
            return
        run = seconds[seconds["run"] == seconds["run"].iloc[int(seconds["second"].argmax())]]
        if len(run) < _LEAST_STEPS:
            return
        first, last = run["iops"].head(len(run) // 20).mean(), _last_fifth(run).mean()
        if first > _FALLS * last > 0:
            point = points[points["point"] == run["point"].iloc[0]].iloc[0].to_dict()
            text = "in the longest run, " if seconds["run"].nunique() > 1 else ""
            text += f"{study.say.about(point)} start at {quantity('iops', first)} and "
            text += _ending(run, last)
            yield Finding(sentence(text), last, [point["point"]], y=["iops"])


def _last_fifth(run: pd.DataFrame) -> "pd.Series[float]":
    return run["iops"].tail(len(run) // 5)


def _ending(run: pd.DataFrame, last: float) -> str:
    """It has settled if it stays in the band for its last fifth, and no longer falls there."""
    smooth = run["iops"].rolling(len(run) // 20, center=True, min_periods=1).median()
    after = run.loc[(smooth / last - 1).abs() > _BAND, "second"].max()
    end = _last_fifth(run)
    halves = end.head(len(end) // 2).mean(), end.tail(len(end) // 2).mean()
    if after < 0.8 * run["second"].max() and is_near(min(halves), max(halves)):
        took = f"{short(after / 60, 2)} minutes" if after > 90 else f"{short(after, 2)} s"
        return f"settle at {quantity('iops', last)}, after about {took}"
    return f"average {quantity('iops', last)} over the run's last fifth"
