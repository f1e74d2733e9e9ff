"""Binds a folder's executed notebooks into its index, its HTML and its PDF."""

import csv
from collections.abc import Sequence
from pathlib import Path

from nvmelab.formats.spreadsheet import guard_cell
from nvmelab.report.document import Document, read_document
from nvmelab.report.folders import About
from nvmelab.report.html import report_page
from nvmelab.report.pdf import report_pdf

FILES = ("index.csv", "report.html", "report.pdf")


def assemble(folder: Path, about: About, notebooks: Sequence[str]) -> Document:
    document = read_document(folder, about, notebooks)
    index, page, pdf = (folder / name for name in FILES)
    _write_index(document, index)
    page.write_text(report_page(document, folder), encoding="utf-8")
    pdf.write_bytes(report_pdf(document))
    return document


def _write_index(document: Document, path: Path) -> None:
    """A row for each label of each table and figure, or one row where it has none."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["label", "title", "file", "notebook"])
        writer.writerows(
            map(guard_cell, [label, exhibit.title, exhibit.file, section.notebook])
            for section in document.sections
            for exhibit in section.exhibits + section.saved_only
            for label in exhibit.labels or [""]
        )
