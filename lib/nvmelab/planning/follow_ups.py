"""Keys of a plan that need results before their points are known, such as a share of the peak.

Such a key is taken off its point, and the rest is measured as an ordinary point: the base. The
key's maker, which is the module of its name under makers/, then says which points follow.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from nvmelab.model.plan import Settings
from nvmelab.model.step import Results
from nvmelab.planning.parts import parts

# A forecast assumes these IOPS for a base point that has not run yet.
ASSUMED_IOPS = 100_000

FollowUp = dict[str, Any]  # One key, and its value as a plan gives it.
_UNSET = Settings()


class Measured(NamedTuple):
    settings: Settings
    runs: Sequence[Results]


class Maker(ABC):
    """Makes points from results. It keeps no state, so a resumed campaign gets the same points."""

    order = 0  # Of a base point's makers, those with a lower order finish first.
    sets: tuple[str, ...]  # The keys in which its points may differ from their base.

    @abstractmethod
    def next_points(
        self, asked: Settings, base: Measured, made: Sequence[Measured]
    ) -> list[Settings]:
        """The points to measure now, and none once it is done.

        `asked` is the base with the maker's key. `made` are the points that any maker has made
        from this base, oldest first. Give one of those again with more `repeats` to extend it.
        """

    def expected_points(
        self, asked: Settings, base: Measured, made: Sequence[Measured]
    ) -> list[Settings]:
        """A guess at all that are still to come, for a forecast. `made` may lack their runs."""
        return self.next_points(asked, base, made)


def makers() -> dict[str, Maker]:
    """By key."""
    return dict(sorted(parts("makers").items(), key=lambda item: item[1].order))


def split(asked: Settings) -> tuple[Settings, list[FollowUp]]:
    """The base, and each key that was taken off it."""
    keys = [key for key in makers() if getattr(asked, key) != getattr(_UNSET, key)]
    base = replace(asked, **{key: getattr(_UNSET, key) for key in keys})
    return base, [{key: msgspec.to_builtins(getattr(asked, key))} for key in keys]


def next_points(
    follow_ups: Sequence[FollowUp], base: Measured, made: Sequence[Measured]
) -> list[Settings]:
    """The next points of the first maker that is not done."""
    for key, maker in makers().items():
        points = [
            point
            for asked in _asked(key, follow_ups, base.settings)
            for point in maker.next_points(asked, base, made)
        ]
        if points := _new(points, made):
            return points
    return []


def expected_points(
    follow_ups: Sequence[FollowUp], base: Measured, made: Sequence[Measured]
) -> list[Settings]:
    base = base._replace(runs=base.runs or [{"iops": ASSUMED_IOPS}])
    points: list[Settings] = []
    for key, maker in makers().items():
        for asked in _asked(key, follow_ups, base.settings):
            so_far = [*made, *(Measured(point, ()) for point in points)]
            points += _new(maker.expected_points(asked, base, so_far), so_far)
    return points


def _asked(key: str, follow_ups: Sequence[FollowUp], base: Settings) -> Iterator[Settings]:
    for follow_up in follow_ups:
        if key in follow_up:
            yield replace(base, **{key: getattr(msgspec.convert(follow_up, Settings), key)})


def _new(points: list[Settings], made: Sequence[Measured]) -> list[Settings]:
    """The points that have not been made yet, or only with fewer repeats."""
    known = [each.settings for each in made]
    for point in points:
        alike = (each for each in known if replace(each, repeats=point.repeats) == point)
        if all(each.repeats < point.repeats for each in alike):
            known.append(point)
    return known[len(made) :]
