"""All that brings an earlier version's campaign up to date as it is read. No file is changed.

The first release of format 1 differs in these ways:

- It stored secrets among settings and factors, and so in logs. They get stand-ins.
- It made a point's id from any secret that the plan swept. The point is shown under another id.
- Its shipped plans prepared drives and tuned hosts otherwise. A resumed campaign keeps its values.
- Its records lack fields such as `request`, `seed` and `round`. The types' defaults stand for them.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from nvmelab.model.campaign import Campaign, Point, Run, point_id
from nvmelab.model.plan import TUNING
from nvmelab.model.stored_secrets import is_stand_in, numbered, secrets_in, table_without, without

# The keys whose values in the shipped plans have changed.
REVISED_KEYS = ("drive_state", "fill_s", "precondition_s", "round_s", "tuning_optional", *TUNING)


def stored_secrets(campaign: Campaign) -> list[str]:
    """Those that the record holds as it is stored. The campaign's logs may hold them too."""
    return sorted(set(secrets_in([(point.settings, point.factors) for point in campaign.points])))


def upgraded_campaign(campaign: Campaign) -> Campaign:
    """Its points keep their ids, since those name their folders."""
    stand_ins = {
        name: numbered(secrets_in([p.settings for p in campaign.points if p.experiment == name]))
        for name in {point.experiment for point in campaign.points}
    }
    points = tuple(
        replace(
            point,
            factors=table_without(point.factors, stand_ins[point.experiment]),
            settings=table_without(point.settings, {}),
        )
        for point in campaign.points
    )
    return replace(campaign, points=points)


def upgraded_point(point: Point) -> Point:
    """A point of an upgraded campaign, under an id that was not made from a secret."""
    if point.made_from or not any(map(is_stand_in, point.factors.values())):
        return point
    queue_depth = point.settings.get("queue_depth")
    return replace(point, id=point_id(point.experiment, point.factors, queue_depth))


def upgraded_run(run: Run, point: Point | None = None, secrets: Sequence[str] = ()) -> Run:
    """With its `point`, a swept secret gets the same numbered stand-in as it has there."""
    planned = point.factors if point else {}
    stand_ins = {name: value for name, value in planned.items() if is_stand_in(value)}
    factors = table_without(run.factors, {}) | stand_ins
    return replace(run, factors=factors, reason=without(run.reason, secrets))
