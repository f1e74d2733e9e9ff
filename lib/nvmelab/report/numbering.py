"""Numbers what a report shows, and finds where its links lead."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from nvmelab.model.ordering import natural_order
from nvmelab.report.content import REASONS_FILE, Document, Exhibit, Link, Section


def numbered(document: Document) -> Document:
    page_one, *sections = (_numbered(part, number) for number, part in enumerate(document.parts))
    return linked(replace(document, page_one=page_one, sections=sections))


def linked(document: Document) -> Document:
    """With links only to what it shows. After a cut, the rest keep their numbers."""
    anchors: dict[str, str] = {}
    links: dict[str, Link] = {}
    reasons_shown = 0
    for section in reversed(document.sections):  # A notebook's name leads to its first section.
        link = Link(f"Section {section.number}", f"section-{section.number}")
        links[Path(section.notebook).stem] = link
    for exhibit in (
        one for part in (*document.sections, document.page_one) for one in part.exhibits
    ):
        for label in exhibit.labels:
            anchors.setdefault(label, exhibit.anchor)
        # A figure's table comes after it, and takes the name that they share.
        text = exhibit.number or ("table" if exhibit.grid else "figure")
        links[Path(exhibit.file).stem] = Link(text, exhibit.anchor)
        if exhibit.file == REASONS_FILE and exhibit.grid:
            reasons_shown = len(exhibit.grid.rows)
    links.pop("", None)
    return replace(
        document,
        printed=sorted(anchors.items(), key=lambda pair: natural_order(pair[0])),
        links=links,
        reason_rows={one.point: row for row, one in enumerate(document.reasons[:reasons_shown])},
    )


def _numbered(section: Section, number: int) -> Section:
    counts: Counter[str] = Counter()

    def with_number(exhibit: Exhibit) -> Exhibit:
        kind = "Figure" if exhibit.svg else "Table"
        counts[kind] += 1
        place = f"{number}.{counts[kind]}"
        shown = f"{kind} {place}" if number else ""
        return replace(exhibit, number=shown, anchor=f"{kind.lower()}-{place}")

    blocks = [with_number(b) if isinstance(b, Exhibit) else b for b in section.blocks]
    return replace(section, number=number, blocks=blocks)
