"""A report's content, read from its executed notebooks. The HTML and the PDF say the same."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from nvmelab import __version__
from nvmelab.present.items import METADATA_KEY, Grid, Item
from nvmelab.present.wording import counted
from nvmelab.report import prose
from nvmelab.report.folders import About
from nvmelab.report.prose import Prose, Span

MAX_ROWS = 200
_PARTS = ("Set-up", "Results", "Validity")
_PART_OF = {"01-setup.ipynb": "Set-up", "09-validity.ipynb": "Validity"}


class Exhibit(msgspec.Struct, frozen=True, kw_only=True, tag="exhibit", tag_field="kind"):
    """A numbered figure, or with a `grid`, a numbered table."""

    number: str
    title: str
    file: str
    labels: tuple[str, ...]  # A published report's own numbers for it.
    grid: Grid | None = None
    caption: str = ""
    footer: str = ""
    svg: str = ""


class Section(msgspec.Struct, kw_only=True):
    notebook: str
    part: str
    number: int
    title: str
    blocks: list[Prose | Exhibit] = []
    headlines: list[str] = []
    skipped: str = ""
    saved_only: list[Exhibit] = []  # Numbers behind a figure that are too many to show.

    @property
    def exhibits(self) -> list[Exhibit]:
        return [block for block in self.blocks if isinstance(block, Exhibit)]


class Document(msgspec.Struct, frozen=True, kw_only=True):
    about: About
    extent: str  # "24 points from 72 runs"
    version: str
    sections: list[Section]
    skipped: list[Section]
    printed: list[tuple[str, str]]  # Each of a published report's labels, and its number here.


def read_document(folder: Path, about: About, notebooks: Sequence[str]) -> Document:
    sections: list[Section] = []
    skipped: list[Section] = []
    for name in sorted(notebooks, key=lambda name: _PARTS.index(_PART_OF.get(name, "Results"))):
        section = _read_section(folder / name, len(sections) + 1)
        (skipped if section.skipped else sections).append(section)
    numbers: dict[str, str] = {}
    for exhibit in (exhibit for section in sections for exhibit in section.exhibits):
        for label in exhibit.labels:
            numbers.setdefault(label, exhibit.number)
    return Document(
        about=about,
        extent=extent(about),
        version=__version__,
        sections=sections,
        skipped=skipped,
        printed=sorted(numbers.items(), key=lambda pair: _natural(pair[0])),
    )


def extent(about: About) -> str:
    text = counted(about.points, "point")
    if about.runs:
        text += f" from {counted(about.runs, 'run')}"
    return text + (
        f", of which {about.failed_runs:,} did not end well" if about.failed_runs else ""
    )


def _read_section(path: Path, number: int) -> Section:
    part = _PART_OF.get(path.name, "Results")
    section = Section(notebook=path.name, part=part, number=number, title=path.stem)
    counts: Counter[str] = Counter()
    reasons = []
    for position, piece in enumerate(_pieces(json.loads(path.read_bytes())["cells"])):
        if isinstance(piece, Prose):
            if position == 0 and piece.form == "heading":
                section.title = "".join(span.text for span in piece.spans)
            else:
                section.blocks.append(piece)
        elif piece.kind == "headline":
            section.headlines.append(piece.text)
        elif piece.kind in ("note", "skip"):
            section.blocks.append(Prose("paragraph", [Span(piece.text)]))
            reasons += [piece.text] if piece.kind == "skip" else []
        else:
            _add_exhibits(section, piece, counts, path.parent)
    if not section.exhibits and not section.headlines:
        section.skipped = " ".join(reasons) or "It found nothing to show."
    return section


def _pieces(cells: list[Any]) -> Iterator[Prose | Item]:
    """The first Markdown cell, any that is tagged `report`, and all that went through a Page."""
    first = next((cell for cell in cells if cell["cell_type"] == "markdown"), None)
    for cell in cells:
        tagged = cell["cell_type"] == "markdown" and "report" in cell["metadata"].get("tags", [])
        if cell is first or tagged:
            yield from prose.parse("".join(cell["source"]))
        for output in cell.get("outputs", []):
            if item := output.get("metadata", {}).get(METADATA_KEY):
                yield msgspec.json.decode(item, type=Item)


def _add_exhibits(section: Section, item: Item, counts: Counter[str], folder: Path) -> None:
    def numbered(exhibit: Exhibit, kind: str) -> Exhibit:
        counts[kind] += 1
        return replace(exhibit, number=f"{kind} {section.number}.{counts[kind]}")

    table = Exhibit(
        number="",
        title=item.text,
        file=f"{item.name}.csv",
        labels=item.labels,
        caption=item.caption,
        footer=item.footer,
    )
    if item.kind == "figure":
        file = f"{item.name}.svg"
        svg = _cropped((folder / file).read_text(encoding="utf-8"), item.title_pt)
        section.blocks.append(numbered(replace(table, file=file, svg=svg), "Figure"))
        table = replace(table, labels=item.table_labels, caption="")
    if item.grid is None:
        section.saved_only.append(table)
        return
    grid, notes = item.grid, [table.caption, item.grid.note]
    if len(grid.rows) > MAX_ROWS:
        notes.append(f"The first {MAX_ROWS} of {len(grid.rows):,} rows. {table.file} has them all.")
        grid = replace(grid, rows=grid.rows[:MAX_ROWS])
    table = replace(table, grid=grid, caption=" ".join(filter(None, notes)))
    section.blocks.append(numbered(table, "Table"))


def _cropped(svg: str, top_pt: float) -> str:
    """Without the figure's own title, which the caption gives."""

    def shorter(size: re.Match[str]) -> str:
        height = float(size["height"]) - top_pt
        return f'height="{height:g}pt" viewBox="0 {top_pt:g} {size["width"]} {height:g}"'

    pattern = r'height="\S+" viewBox="0 0 (?P<width>\S+) (?P<height>\S+)"'
    return re.sub(pattern, shorter, svg, count=1)


def _natural(label: str) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", label)]
