"""Whether a regression still stands."""

from typing import NamedTuple

from nvmelab.analysis import verdicts
from nvmelab.analysis.history.timeline import Timeline
from nvmelab.analysis.history.tracks import Track
from nvmelab.analysis.selection import require_gateable


class Gate(NamedTuple):
    outcome: verdicts.Gate
    limit_pct: float
    failing: list[Track]
    too_noisy: list[Track]  # A step of the limit may be missed in these.


def gate(timeline: Timeline, limit_pct: float) -> Gate:
    """A result fails while its level is worse than an earlier one by more than the limit.

    It is undecided if its newest nights would overturn that or gave no result, or if it was
    failing when it was last measured.
    """
    results = (track.result.name for track in timeline.tracks)
    require_gateable(timeline.nights.rows, dict.fromkeys(results), limit_pct)
    current = list(filter(timeline.is_current, timeline.judged))
    newest = {id(each.track): each.ratio for each in timeline.unconfirmed}
    failing, is_open = [], not current
    for track in timeline.judged:
        levels = track.course.levels
        fails, will_fail = (
            any(track.loss_pct(now / level) > limit_pct for level in levels)
            for now in (levels[-1], levels[-1] * newest.get(id(track), 1))
        )
        if not timeline.is_current(track):
            is_open |= fails
        elif fails and will_fail:
            failing.append(track)
        else:
            is_open |= fails or will_fail or timeline.has_failed(track)
    family = len(timeline.tracks)
    too_noisy = [each for each in current if each.course.least_seen(family) > 1 + limit_pct / 100]
    if failing:
        return Gate("fail", limit_pct, failing, too_noisy)
    return Gate("undecided" if is_open else "pass", limit_pct, [], too_noisy)
