"""The table that says why each doubted point is doubted. Every † leads to a row of it."""

from collections.abc import Iterator, Sequence

from nvmelab.present.items import MARK, Grid
from nvmelab.report.content import REASONS_FILE, VALIDITY, Exhibit, Reason, Section
from nvmelab.report.prose import Prose


def in_reading_order(reasons: Sequence[Reason], sections: Sequence[Section]) -> list[Reason]:
    """In the order of their marks, so that a table cut short has those of the first pages."""
    points = dict.fromkeys(point for section in sections for point in _marked_points(section))
    places = {point: place for place, point in enumerate(points)}
    return sorted(reasons, key=lambda reason: places.get(reason.point, len(places)))


def reasons_section(reasons: Sequence[Reason]) -> Section:
    headings = ["Point", "Check", "What was found", "What to do"]
    rows = [[one.name, ", ".join(one.checks), one.message, one.advice] for one in reasons]
    table = Exhibit(
        title=f"Why each point is marked {MARK}",
        file=REASONS_FILE,
        labels=(),
        grid=Grid(headings, [False] * len(headings), rows),
        rows=len(rows),
        rank=0,
    )
    return Section(notebook="", part=VALIDITY, title="Doubted points", blocks=[table])


def _marked_points(section: Section) -> Iterator[str]:
    """Those of tables and sentences first, since a figure may draw every point."""
    for block in section.blocks:
        if isinstance(block, Prose):
            yield from block.points
        elif block.grid:
            yield from (point for mark in block.grid.marks for point in mark.points)
    yield from (point for exhibit in section.exhibits for point in exhibit.points)
