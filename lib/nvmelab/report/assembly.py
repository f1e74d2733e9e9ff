"""Binds a folder's executed notebooks into its index, its HTML and its PDF."""

import csv
from collections.abc import Collection, Sequence
from pathlib import Path

from nvmelab.formats.tables.spreadsheet import guard_cell
from nvmelab.present.items import Grid
from nvmelab.report import length
from nvmelab.report.content import Document
from nvmelab.report.document import read_document
from nvmelab.report.folders import About
from nvmelab.report.html import report_page
from nvmelab.report.pdf import count_pages, report_pdf

FILES = ("index.csv", "report.html", "report.pdf")


def assemble(
    folder: Path,
    about: About,
    notebooks: Sequence[str],
    *,
    user_notebooks: Collection[str] = (),
    points: Grid | None = None,
    full: bool = False,
) -> Document:
    """Write the index, the HTML and the PDF. `points` is the table of all points, for the HTML."""
    document = read_document(folder, about, notebooks, user_notebooks)
    index, page, pdf = (folder / name for name in FILES)
    _write_index(document, index)
    if not full:
        document = length.fitted(document, length.page_budget(about), count_pages)
    page.write_text(report_page(document, folder, points), encoding="utf-8")
    pdf.write_bytes(report_pdf(document))
    return document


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
