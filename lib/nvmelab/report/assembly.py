"""Binds a folder's executed notebooks into its index, its HTML and its PDF."""

import csv
from pathlib import Path

from nvmelab.formats.spreadsheet import guard_cell
from nvmelab.present.items import Grid
from nvmelab.report import length
from nvmelab.report.document import Document
from nvmelab.report.html import report_page
from nvmelab.report.numbering import numbered
from nvmelab.report.pdf import count_pages, report_pdf

FILES = ("index.csv", "report.html", "report.pdf")
POINTS_FILE = "points.csv"


def assemble(document: Document, points: Grid, folder: Path, *, full: bool) -> None:
    """`points` is the table of all points, which only the HTML shows."""
    index, page, pdf = (folder / name for name in FILES)
    _write_index(document, index)
    if not full:
        budget = length.page_budget(document.about)
        document = length.fitted(document, budget, lambda draft: count_pages(numbered(draft)))
    document = numbered(document)
    page.write_text(report_page(document, points, folder / POINTS_FILE), encoding="utf-8")
    pdf.write_bytes(report_pdf(document))


def _write_index(document: Document, path: Path) -> None:
    """A row for each label of each table and figure, or one row where it has none."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["label", "title", "file", "notebook", "x", "y"])
        writer.writerows(
            map(guard_cell, [label, one.title, one.file, section.notebook, one.x, one.y])
            for section in document.parts + document.skipped
            for one in section.exhibits + section.saved_only
            for label in one.labels or [""]
        )
