"""The names of a campaign's points, which are those that its table gives them."""

from collections.abc import Sequence

from nvmelab.datasets.tenants import identities
from nvmelab.model.campaign import Point
from nvmelab.model.columns import OF_PLANS, OF_TENANTS, Row
from nvmelab.model.names import full_names


def point_names(points: Sequence[Point]) -> dict[str, str]:
    """By id. A point with several tenants goes by the first, whose name has the others in it."""
    rows = [(point.id, row) for point in points for row in _rows(point)]
    names = full_names([row for _, row in rows], OF_PLANS | OF_TENANTS, style="query")
    by_id: dict[str, str] = {}
    for (point_id, _), name in zip(rows, names, strict=True):
        by_id.setdefault(point_id, name)
    return by_id


def _rows(point: Point) -> list[Row]:
    row: Row = {"point": point.id, "experiment": point.experiment, **point.factors}
    if not point.tenants:
        row["planned_queue_depth"] = point.settings.get("queue_depth")
    return list(identities(row, point.tenants).values())
