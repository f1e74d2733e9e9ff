"""Durations and points in words."""

from collections.abc import Sequence

from nvmelab.model.campaign import Point
from nvmelab.model.columns import FACTORS
from nvmelab.model.step import Slot
from nvmelab.planning.follow_ups import ASSUMED_IOPS


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"


def point_names(points: Sequence[Point]) -> dict[str, str]:
    """For each point's id, its experiment and the factors that set it apart there."""
    experiments: dict[str, list[Point]] = {}
    for point in points:
        experiments.setdefault(point.experiment, []).append(point)
    names = {}
    for experiment, own in experiments.items():
        telling = _telling_factors(own)
        for point in own:
            values = (f"{name}={point.factors[name]}" for name in telling if name in point.factors)
            names[point.id] = " ".join([experiment, *values])
    return {point.id: names[point.id] for point in points}


def _telling_factors(points: Sequence[Point]) -> list[str]:
    """Only as many as tell the points apart. What the plan gave comes before what follows."""
    factors = dict.fromkeys(name for point in points for name in point.factors)
    asked = {name for point in points for name in point.settings} - {"engine", "drive_state"}
    chosen: list[str] = []
    distinct = 1
    for name in sorted(factors, key=lambda name: name in FACTORS and name not in asked):
        rows = {tuple(point.factors.get(each) for each in (*chosen, name)) for point in points}
        if len(rows) > distinct:
            chosen.append(name)
            distinct = len(rows)
    return chosen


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


def run_name(slot: Slot) -> str:
    return "extra run" if slot.is_extra else f"repeat {slot.repeat}"


def size(count_bytes: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9)):
        if count_bytes >= factor:
            amount = count_bytes / factor
            return f"{amount:,.{1 if amount < 10 else 0}f} {unit}"
    return f"{max(1, count_bytes / 1e6):.0f} MB"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int, between: str = ", ") -> str:
    more = f" and {len(names) - most} more" if names[most:] else ""
    return between.join(names[:most]) + more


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
