"""Pages that hold all they show, and load nothing."""

import base64
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import jinja2

from nvmelab.report.document import Document, extent
from nvmelab.report.folders import State

_MAX_EMBEDDED_CSV_BYTES = 1 << 20
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def report_page(document: Document, folder: Path) -> str:
    def csv_link(file: str) -> str:
        content = (folder / file).read_bytes()
        small = len(content) <= _MAX_EMBEDDED_CSV_BYTES
        return _data_link("text/csv", content) if small else quote(file)

    # A figure is an image and not inline SVG, so that no two share their ids.
    def svg_link(svg: str) -> str:
        return _data_link("image/svg+xml", svg.encode())

    template = _TEMPLATES.get_template("report.html")
    return template.render(document=document, csv_link=csv_link, svg_link=svg_link)


def index_page(reports: Sequence[tuple[str, State]], stamp: str) -> str:
    template = _TEMPLATES.get_template("index.html")
    return template.render(reports=reports, stamp=stamp, extent=extent)


def _data_link(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
