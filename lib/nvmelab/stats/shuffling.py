"""The random order of a round, which keeps together the points that are costly to part."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence


def shuffled(layers: Mapping[str, Sequence[Hashable]], seed: int, repeat: int) -> list[str]:
    """The points' ids. Those that agree in their first `layers` stay together, at every depth.

    Any order is as likely as its reverse, so drift favours neither of two points. The order
    follows from the ids, the seed and the repeat alone, and is the same in a resumed campaign.
    """
    # A group draws its lot under the least of its ids, and under its depth.
    groups: dict[tuple[bytes, Hashable], bytes] = {}
    lots = {}
    for point in sorted(layers):
        path = [b""]
        for depth, layer in enumerate((*layers[point], point)):
            if (key := (path[-1], layer)) not in groups:
                groups[key] = hashlib.sha256(f"{seed}/{repeat}/{depth}/{point}".encode()).digest()
            path.append(groups[key])
        lots[point] = path
    return sorted(lots, key=lots.__getitem__)
