"""Points that are made during a run: new ones, stored ones, and those that a forecast expects."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from nvmelab.model.campaign import CAMPAIGN_FILE, Point, point_id
from nvmelab.model.errors import InputError
from nvmelab.model.plan import Settings
from nvmelab.model.tomlfile import convert
from nvmelab.planning import follow_ups
from nvmelab.planning.follow_ups import Measured
from nvmelab.planning.placement.jobs import plan_jobs
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.placement.load_factors import load_factors
from nvmelab.planning.spec.points import Planned
from nvmelab.planning.steps.history import History


def made_now(base: Planned, points: Sequence[Planned], lab: Lab, history: History) -> list[Planned]:
    """What follows from `base` next. Nothing does while it, or a point made from it, lacks runs."""
    if not base.point.follow_ups:
        return []
    family = _family(base, points)
    if not all(history.enough(each.id, each.settings).stop for each in family):
        return []
    first, *made = _measured(family, history)
    wanted = follow_ups.next_points(base.point.follow_ups, first, made)
    return [_made(base, settings, lab) for settings in wanted]


def with_expected(points: Sequence[Planned], lab: Lab, history: History) -> list[Planned]:
    """For a forecast: the points with a guess at those still to be made, and none left to make."""
    expected = []
    for base in (each for each in points if each.point.follow_ups):
        first, *made = _measured(_family(base, points), history)
        wanted = follow_ups.expected_points(base.point.follow_ups, first, made)
        expected += [_made(base, settings, lab) for settings in wanted]
    closed = (each._replace(point=replace(each.point, follow_ups=())) for each in points)
    return merged(closed, expected)


def with_stored(points: Sequence[Planned], stored: Sequence[Point], lab: Lab) -> list[Planned]:
    """The plan's points, and those that the campaign has made from them so far.

    A stored record was not checked against today's rig, so only what a maker may set is read.
    """
    bases, made = {each.id: each for each in points}, []
    for point in (each for each in stored if each.made_from):
        where = f"{CAMPAIGN_FILE}: {point.id}"
        if base := bases.get(point.made_from):
            settings = convert(point.settings, Settings, where)
            made.append(_made(base, settings, lab))
        if not base or made[-1].id != point.id:
            raise InputError(f"{where} does not follow from any point of the plan.")
    return merged(points, made)


def merged(points: Iterable[Planned], made: Iterable[Planned]) -> list[Planned]:
    """A point that is made again, with more repeats, keeps its place."""
    return list({each.id: each for each in (*points, *made)}.values())


def _family(base: Planned, points: Sequence[Planned]) -> list[Planned]:
    return [base, *(each for each in points if each.point.made_from == base.id)]


def _measured(points: Sequence[Planned], history: History) -> list[Measured]:
    return [Measured(each.settings, history.runs(each.id)) for each in points]


def _made(base: Planned, wanted: Settings, lab: Lab) -> Planned:
    """It has its base's stack, devices and workload, which have passed the plan's checks."""
    makers = follow_ups.makers()
    keys = {key for each in base.point.follow_ups for name in each for key in makers[name].sets}
    changes = {key: getattr(wanted, key) for key in sorted(keys)}
    settings = replace(base.settings, **changes)
    jobs = plan_jobs(settings, base.topology, lab, {})
    factors = base.point.factors | load_factors(settings, jobs, {})
    stored = base.point.settings | msgspec.to_builtins(changes)
    experiment = base.point.experiment
    point = Point(
        id=point_id(experiment, factors | {"made_from": base.id}, settings.queue_depth),
        experiment=experiment,
        factors=factors,
        settings={key: value for key, value in stored.items() if value not in (None, {})},
        made_from=base.id,
    )
    return Planned(point, settings, base.topology)
