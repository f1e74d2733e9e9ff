"""Sentences on how long a flush takes. They read out the scorecard's cells."""

from collections.abc import Iterator

from nvmelab.analysis.best import best_of
from nvmelab.analysis.conditions import is_sound
from nvmelab.analysis.experiment import Experiment
from nvmelab.analysis.points import Point
from nvmelab.analysis.views import FLUSH, FLUSH_TAIL, Line
from nvmelab.analysis.workloads import by_importance
from nvmelab.model.columns import FLUSH_RESULTS
from nvmelab.model.flushes import is_flushed
from nvmelab.questions.question import Finding, ids_of
from nvmelab.questions.sentences import Speaker, placed, sentence


def flush_latency(experiment: Experiment, say: Speaker) -> Iterator[Finding]:
    """For the most usual workload that flushed, on the fastest and the slowest system."""
    lines = [
        line
        for line in experiment.main_view.lines
        if line.topic == FLUSH and any(map(is_sound, line.points))
    ]
    if lines:
        usual = by_importance([line.workload for line in lines])[0]
        yield _timed(experiment, lines[usual], say)
        return
    flushed = [point for point in experiment.points if is_flushed(point["flush"])]
    # A typed table may give only a percentile.
    if flushed and not any(point[name] > 0 for point in flushed for name in FLUSH_RESULTS):
        text = f"for {say.workload(flushed[0]) or 'I/Os'}, the files do not say how long a flush "
        text += "takes, and the write's own latency leaves it out"
        yield Finding(sentence(text), float("nan"), ids_of(flushed[0]))


def _timed(experiment: Experiment, line: Line, say: Speaker) -> Finding:
    sound = list(filter(is_sound, line.points))
    fastest, slowest = (best_of(sound, line.result, worst=worst) for worst in (False, True))
    points = [fastest] if fastest is slowest else [fastest, slowest]
    sides = zip(points, say.sides(*points), strict=True)
    text = f"for {line.workload.prose}{say.held(*points)}, the flush takes "
    text += "; and ".join(_mean_and_tail(point, side, say) for point, side in sides)
    table = experiment.table_name(experiment.main_view, FLUSH)
    return Finding(sentence(text), fastest[FLUSH], ids_of(*points), y=[FLUSH], table=table)


def _mean_and_tail(point: Point, side: str, say: Speaker) -> str:
    text = placed(f"{say.quantity(FLUSH, point)} on average", side)
    return (
        f"{text}, with a p99 of {say.quantity(FLUSH_TAIL, point)}"
        if point[FLUSH_TAIL] > 0
        else text
    )
