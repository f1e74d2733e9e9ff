"""A table on its way from rows of cells to rows of results."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nvmelab.formats.tables.cells import DITTO, is_number, is_unknown, split_amount
from nvmelab.formats.tables.titles import Title
from nvmelab.model import columns
from nvmelab.model.columns import Row


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell and cell != DITTO]

    @property
    def is_lone_text(self) -> bool:
        """Whether only its first cell holds something, as with a caption."""
        return len(self.filled) == 1 and bool(self.cells[0])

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
    skipped: list[int] = field(default_factory=list)  # The lines of remarks and totals.
    short: list[int] = field(default_factory=list)  # The lines that lack their last cells.
    continued: frozenset[int] = frozenset()  # The lines that took cells from the line above.
    unused: list[str] = field(default_factory=list)  # The titles of columns that are left out.

    @property
    def is_export(self) -> bool:
        """Whether nvmelab wrote it, so that every name and value is meant as it stands."""
        return is_export(self.texts)

    @property
    def factor_places(self) -> list[int]:
        return [at for at, title in enumerate(self.titles) if title.name and not title.is_result]

    @property
    def result_places(self) -> list[int]:
        return [at for at, title in enumerate(self.titles) if title.is_result]

    @property
    def first_result(self) -> int:
        """The columns before this one name the rows."""
        return min(self.result_places, default=0)

    def where(self, line: int) -> str:
        return f"row {line} of the workbook ({self.sheet})" if self.sheet else f"line {line}"

    def place_of(self, name: str) -> int | None:
        return next((at for at, title in enumerate(self.titles) if title.name == name), None)

    def cell(self, row: Line, name: str) -> str:
        """Empty if the table has no such column."""
        return "" if (place := self.place_of(name)) is None else row.cell(place)

    def values(self, place: int) -> list[str]:
        """The cells of a column that hold something."""
        return [cell for row in self.rows if not is_unknown(cell := row.cell(place))]

    def numbers(self, place: int) -> list[str]:
        return list(filter(is_number, self.values(place)))

    def has_units_in_cells(self, place: int) -> bool:
        return all(split_amount(cell).unit for cell in self.numbers(place))


def is_export(texts: list[str]) -> bool:
    return all(name in texts for name in columns.IDENTITY)


def on_lines(numbers: list[int], noun: str = "Line") -> str:
    listed = ", ".join(map(str, numbers[:10])) + (" and more" if len(numbers) > 10 else "")
    return f"{noun}s {listed}" if len(numbers) > 1 else f"{noun} {listed}"
