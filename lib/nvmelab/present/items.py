"""What a notebook puts on its page. The report is assembled from these."""

from typing import Literal

import msgspec

METADATA_KEY = "nvmelab"  # Of a notebook's output, holding its item as JSON.


class Grid(msgspec.Struct, frozen=True):
    """A table as text, ready to be set."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    note: str = ""  # What its brackets and marks mean.
    # For each row, or empty: the checks that doubt it, and the check whose reason it gives.
    doubts: list[list[str]] = []
    reasons: list[str] = []


class Item(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    # A `title` replaces its section's. A `caveat` says how far to trust the headlines. A `link`
    # is a sentence that leads to a file beside the report.
    kind: Literal["table", "figure", "headline", "note", "skip", "title", "caveat", "link"]
    text: str  # A title, a sentence or a reason.
    name: str = ""  # Of its files, without their endings.
    labels: tuple[str, ...] = ()
    table_labels: tuple[str, ...] = ()  # Of the table beside a figure.
    grid: Grid | None = None
    caption: str = ""
    footer: str = ""
    title_pt: float = 0  # How much of a figure's top its title takes.
    x: str = ""  # A figure's columns, joined by ";" where it has several panels.
    y: str = ""
    doubts: tuple[str, ...] = ()  # The checks that doubt a point of a figure.
    rank: int = 1  # A report that is too long leaves out the highest ranks first, and never 0.
    left_out: int = 0  # Of a table without a grid: how many figures or tables it stands in for.
