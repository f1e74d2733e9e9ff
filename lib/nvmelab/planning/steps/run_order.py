"""The order of the runs among points that take turns, round after round."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.points import Planned
from nvmelab.planning.steps.history import History, most_repeats
from nvmelab.planning.steps.stack import build_stack
from nvmelab.stats.shuffling import shuffled


class Turn(NamedTuple):
    point: Planned
    repeat: int
    round: str = ""  # The name of its round, if chance alone gave the run its place there.
    prepared_as: Planned | None = None  # The point whose devices are prepared, if not its own.


def turns(points: Sequence[Planned], lab: Lab, history: History) -> list[Turn]:
    """Points that share a stack stay together, so shuffling costs no further restart.

    A campaign without a seed keeps the plan's order. So does a single round, which pairs nothing.
    """
    repeats = range(1, max((most_repeats(each.settings) for each in points), default=0) + 1)
    if history.seed is None or len(repeats) < 2:
        return [Turn(point, repeat) for repeat in repeats for point in points]
    by_id = {each.id: each for each in points}
    stacks = {each.id: build_stack(each.settings, each.topology, lab) for each in points}
    order = [(id_, repeat) for repeat in repeats for id_ in shuffled(stacks, history.seed, repeat)]
    # A run that is retried after later ones is out of its random order, so it gets no round.
    reached = max((n for n, slot in enumerate(order) if slot in history.attempts), default=0)
    widest = _widest(points)
    group = hashlib.sha256(" ".join(sorted(by_id)).encode()).hexdigest()[:8]
    return [
        Turn(by_id[id_], repeat, f"{group}-{repeat}" if place >= reached else "", widest.get(id_))
        for place, (id_, repeat) in enumerate(order)
    ]


def _widest(points: Sequence[Planned]) -> dict[str, Planned]:
    """For each point, the point with the most devices that include all of its devices.

    Drives are prepared side by side, so taking them all at once costs the same in any order.
    A purge is the exception, since it is repeated for each run.
    """
    lasting = [each for each in points if each.settings.drive_state in ("filled", "steady")]
    devices = {each.id: frozenset(one.device for one in each.topology.volumes) for each in lasting}
    users = {devices[each.id]: each for each in lasting}
    widest = {used: max((other for other in users if other >= used), key=len) for used in users}
    return {id_: users[widest[used]] for id_, used in devices.items() if widest[used] != used}
