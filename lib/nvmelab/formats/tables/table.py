"""A table on its way from rows of cells to rows of results."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nvmelab.formats.tables.cells import DITTO, is_unknown
from nvmelab.formats.tables.titles import Title
from nvmelab.model import columns
from nvmelab.model.columns import Row


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell and cell != DITTO]

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


@dataclass
class Table:
    texts: list[str]  # The titles as they were written.
    rows: list[Line] = field(default_factory=list)
    titles: list[Title] = field(default_factory=list)  # What the texts mean.
    sheet: str = ""
    headings: tuple[str, ...] = ()  # From the outermost inwards.
    caption: str = ""  # The last line of text above it, which may be a sentence.
    case: str = ""  # What its columns were of, if it is one part of a wide table.
    stated: Row = field(default_factory=dict)  # What those four say of all its rows.
    part: str = ""  # Tells it from the other tables that were made of the same lines.
    skipped: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # The titles of columns that are left out.

    @property
    def is_export(self) -> bool:
        """Whether nvmelab wrote it, so that every name and value is meant as it stands."""
        return is_export(self.texts)

    @property
    def factor_places(self) -> list[int]:
        return [at for at, title in enumerate(self.titles) if title.name and not title.is_result]

    def place_of(self, name: str) -> int | None:
        return next((at for at, title in enumerate(self.titles) if title.name == name), None)

    def values(self, place: int) -> list[str]:
        """The cells of a column that hold something."""
        return [cell for row in self.rows if not is_unknown(cell := row.cell(place))]


def is_export(texts: list[str]) -> bool:
    return all(name in texts for name in columns.IDENTITY)


def on_lines(numbers: list[int], noun: str = "Line") -> str:
    listed = ", ".join(map(str, numbers[:10])) + (" and more" if len(numbers) > 10 else "")
    return f"{noun}s {listed}" if len(numbers) > 1 else f"{noun} {listed}"
