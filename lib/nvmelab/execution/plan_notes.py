"""What a user is told of a plan before it runs: what was fitted, and which points come later."""

from collections.abc import Sequence

from nvmelab.model.campaign import Point
from nvmelab.planning.follow_ups import ASSUMED_IOPS


def fitted_lines(changes: Sequence[str]) -> list[str]:
    """A change that several experiments share is said once."""
    experiments: dict[str, list[str]] = {}
    for change in changes:
        name, _, text = change.partition(": ")
        named = text and " " not in name
        experiments.setdefault(text if named else change, []).extend([name] if named else [])
    return [
        f"Fitted: {', '.join(names)}{': ' if names else ''}{text}."
        for text, names in experiments.items()
    ]


def follow_ups_in_words(points: Sequence[Point]) -> dict[str, str]:
    """The keys that wait for these points' results, as a plan writes them, with their values."""
    values: dict[str, dict[str, None]] = {}
    for follow_up in (each for point in points for each in point.follow_ups):
        for key, value in follow_up.items():
            table = value if isinstance(value, dict) else {"": value}
            for name, each in table.items():
                text = f"{each:g}" if isinstance(each, float) else str(each)
                values.setdefault(f"{key}.{name}".rstrip("."), {})[text] = None
    return {key: "/".join(each) for key, each in values.items()}


def follow_up_notes(points: Sequence[Point]) -> list[str]:
    """What a forecast of these points has had to assume."""
    if not (keys := follow_ups_in_words(points)):
        return []
    return [
        f"The points for {' and '.join(keys)} are made during the run, from its results. Until "
        f"then their loads are a guess, from a peak of {ASSUMED_IOPS:,} IOPS."
    ]
