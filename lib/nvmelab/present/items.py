"""What a notebook puts on its page. The report is assembled from these."""

from typing import Literal

import msgspec

METADATA_KEY = "nvmelab"  # Of a notebook's output, holding its item as JSON.


class Grid(msgspec.Struct, frozen=True):
    """A table as text, ready to be set."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    note: str = ""  # What its brackets mean.


class Item(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: Literal["table", "figure", "headline", "note", "skip"]
    text: str  # A title, a sentence or a reason.
    name: str = ""  # Of its files, without their endings.
    labels: tuple[str, ...] = ()
    table_labels: tuple[str, ...] = ()  # Of the table beside a figure.
    grid: Grid | None = None
    caption: str = ""
    footer: str = ""
    title_pt: float = 0  # How much of a figure's top its title takes.
