"""Numbers what a report shows, and finds where its links lead."""

from collections import Counter
from itertools import chain

from msgspec.structs import replace

from nvmelab.model.ordering import natural_order
from nvmelab.report.content import Document, Exhibit, Reason, Section


def numbered(document: Document) -> Document:
    page_one, *sections = (_numbered(part, number) for number, part in enumerate(document.parts))
    anchors: dict[str, str] = {}
    reasons: dict[str, Reason] = {}
    for exhibit in (exhibit for part in (*sections, page_one) for exhibit in part.exhibits):
        for label in exhibit.labels:
            anchors.setdefault(label, exhibit.anchor)
        for row, check in enumerate(exhibit.grid.reasons if exhibit.grid else []):
            if check and check not in reasons:
                reasons[check] = Reason(f"reason-{len(reasons) + 1}", exhibit.anchor, row)
    printed = sorted(anchors.items(), key=lambda pair: natural_order(pair[0]))
    return replace(document, page_one=page_one, sections=sections, printed=printed, reasons=reasons)


def _numbered(section: Section, number: int) -> Section:
    counts: Counter[str] = Counter()

    def with_number(exhibit: Exhibit) -> Exhibit:
        kind = "Figure" if exhibit.svg else "Table"
        counts[kind] += 1
        place = f"{number}.{counts[kind]}"
        doubts = chain(exhibit.doubts, *(exhibit.grid.doubts if exhibit.grid else []))
        return replace(
            exhibit,
            number=f"{kind} {place}" if number else "",
            anchor=f"{kind.lower()}-{place}",
            doubts=tuple(dict.fromkeys(doubts)),
        )

    blocks = [with_number(b) if isinstance(b, Exhibit) else b for b in section.blocks]
    return replace(section, number=number, blocks=blocks)
