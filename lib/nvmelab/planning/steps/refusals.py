"""Finds which points a failed check of the hosts was about, so that the rest can be measured."""

from collections.abc import Callable, Collection, Sequence

from nvmelab.model.step import Call, Step
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.points import Planned, idle_hosts
from nvmelab.planning.steps.survey import devices_of, survey_step


def refused_points(
    points: Sequence[Planned],
    optional: Collection[str],
    lab: Lab,
    errors_of: Callable[[Step], Sequence[str]],
) -> dict[str, str]:
    """By id, each point that fails the check by itself, with what its hosts say.

    Empty if the run must stop instead: a drive is not free, a point fails that is not in one of
    the `optional` experiments, or a host is left with nothing to do.
    """
    guards = tuple(("device_requires", each.key) for each in devices_of(points) if each.is_drive)
    reason = "a drive that is not free stops the whole run"
    if guards and errors_of(
        Step(kind="check", reason=reason, phases=((Call(lab.target, guards),),))
    ):
        return {}
    # Most points need the same checks, so each is asked only once.
    answers: dict[tuple[Call, ...], str] = {}
    refused = {}
    for point in points:
        step = survey_step([point], lab)
        if step.always not in answers:
            answers[step.always] = "; ".join(errors_of(step))
        if answers[step.always]:
            if point.point.experiment not in optional:
                return {}
            refused[point.id] = answers[step.always]
    kept = [each for each in points if each.id not in refused]
    return {} if idle_hosts(kept, points, lab) else refused
