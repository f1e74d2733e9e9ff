"""What the searches of a campaign for the most IOPS within a limit have found, in a line each."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from nvmelab.datasets.campaign.limit_search import limit_of, limited_of
from nvmelab.execution.point_names import point_names
from nvmelab.model.campaign import Point
from nvmelab.planning.steps.history import History


def describe_limits(points: Sequence[Point], history: History) -> Iterator[str]:
    names = point_names(points)
    for point in filter(limit_of, points):
        if not (runs := history.runs(point.id)):
            continue
        made = [(each, history.runs(each.id)) for each in points if each.made_from == point.id]
        limited = limited_of(point, runs, made)
        answer = limited.answer({"iops": fmean(run["iops"] for run in runs)})
        most, low, high = (answer.get(f"iops_at_limit{part}") for part in ("", "_low", "_high"))
        if answer["limit_verdict"] == "none":
            yield f"{names[point.id]}: no load keeps the limit."
        elif answer["limit_verdict"] == "peak":
            yield f"{names[point.id]}: even the peak of {most:,.0f} IOPS keeps the limit."
        elif answer["limit_verdict"] == "found":
            bounds = f"[{low:,.0f}, {high:,.0f}]"
            yield f"{names[point.id]}: the most within the limit is {most:,.0f} IOPS {bounds}."
        if most and (stalls := limited.stalls_set_aside()):
            yield f"{names[point.id]}: {stalls}"
