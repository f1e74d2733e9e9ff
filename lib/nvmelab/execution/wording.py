"""Durations and points in words."""

from collections.abc import Sequence

from nvmelab.model.campaign import Point


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"


def point_names(points: Sequence[Point]) -> dict[str, str]:
    """For each point's id, its experiment and the factors that set it apart there."""
    values: dict[tuple[str, str], set[object]] = {}
    factors = dict.fromkeys(name for point in points for name in point.factors if name != "iodepth")
    for point in points:
        for name in factors:
            values.setdefault((point.experiment, name), set()).add(point.factors.get(name))
    return {
        point.id: " ".join(
            [point.experiment]
            + [
                f"{name}={value}"
                for name, value in point.factors.items()
                if len(values.get((point.experiment, name), ())) > 1
            ]
        )
        for point in points
    }
