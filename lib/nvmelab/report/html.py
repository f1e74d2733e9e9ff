"""Pages that hold all they show, and load nothing."""

import base64
import hashlib
import math
import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

import jinja2

from nvmelab.present.items import Grid
from nvmelab.report.content import (
    POINTS_FILE,
    Document,
    Exhibit,
    extent,
    footnote,
    omissions,
    selection,
)
from nvmelab.report.folders import State

_MAX_EMBEDDED_CSV_BYTES = 1 << 20
_FOLDER = Path(__file__).with_name("templates")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals.update(
    extent=extent, footnote=footnote, omissions=omissions, selection=selection
)

# Widths are in the CSS unit ch, the width of a digit.
_PADDING_CH, _PROSE_CH, _STEP_CH = 2.2, 16, 4
_LONG_WORD = 24  # A cell with more characters than this may break anywhere.
_BOLD = 1.15
_NARROW, _WIDE = re.compile(r"[ .,:;()\[\]fijlrt]"), re.compile("[A-Zmw%@&]")
_FULL_WIDTH = re.compile("[\u2e80-\U0010ffff]")


def report_page(document: Document, folder: Path, points: Grid | None = None) -> str:
    grids = [points, *(exhibit.grid for part in document.parts for exhibit in part.exhibits)]
    widths = {id(grid): _needed_ch(grid) for grid in grids if grid}
    script = (_FOLDER / "report.js").read_text(encoding="utf-8")
    return _TEMPLATES.get_template("report.html").render(
        document=document,
        points=points,
        points_file=POINTS_FILE,
        originals=_originals(document.printed),
        needed_ch=lambda grid: widths[id(grid)],
        widths=sorted(set(widths.values())),
        long_word=_LONG_WORD,
        csv_link=partial(_csv_link, folder),
        inline_svg=_inline_svg,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def index_page(reports: Sequence[tuple[str, State]], stamp: str) -> str:
    return _TEMPLATES.get_template("index.html").render(reports=reports, stamp=stamp)


def _csv_link(folder: Path, file: str) -> str:
    content = (folder / file).read_bytes()
    if len(content) > _MAX_EMBEDDED_CSV_BYTES:
        return quote(file)
    return f"data:text/csv;base64,{base64.b64encode(content).decode()}"


def _inline_svg(figure: Exhibit) -> str:
    """As an element of the page, with ids that no other figure has."""
    svg = re.sub(r"(?s)<metadata>.*?</metadata>", "", figure.svg[figure.svg.index("<svg") :])
    used = set(re.findall(r'(?:href="|url\()#([^")]+)', svg))

    def own_ids(tag: re.Match[str]) -> str:
        text = re.sub(r' id="([^"]*)"', lambda at: at[0] if at[1] in used else "", tag[0])
        return re.sub(r' id="|href="#|url\(#', rf"\g<0>{figure.anchor}-", text)

    # Only in tags, since a user's text may hold the same characters.
    return re.sub(r'<[^<>]*(?: id="|href="#|url\(#)[^<>]*>', own_ids, svg)


def _originals(printed: list[tuple[str, str]]) -> list[tuple[str, list[tuple[str, str]]]]:
    """The labels by kind: "Table 6" is the entry "6" of "Table"."""
    split = [(*label.rpartition(" ")[::2], anchor) for label, anchor in printed]
    kinds = groupby(split, key=lambda entry: entry[0])
    return [(kind, [(name, anchor) for _, name, anchor in entries]) for kind, entries in kinds]


def _needed_ch(grid: Grid) -> int:
    """The least width at which the table reads well. In less, each row becomes a card."""
    total = 0.0
    for numeric, heading, *cells in zip(grid.numeric, grid.headings, *grid.rows, strict=True):
        pieces = [_piece_ch(cell, numeric) for cell in set(cells)]
        total += max([_piece_ch(heading, False) * _BOLD, *pieces]) + _PADDING_CH
    return math.ceil(total / _STEP_CH) * _STEP_CH


def _piece_ch(text: str, numeric: bool) -> float:
    """Of the widest piece of a cell that stays on one line."""
    pieces = re.split(r" (?=\[)" if numeric else " ", text)
    widest = max(_width_ch(piece[:_LONG_WORD]) for piece in pieces)
    return max(widest, min(_PROSE_CH, len(text) / 3))


def _width_ch(text: str) -> float:
    extra = 0.35 * len(_WIDE.findall(text)) + len(_FULL_WIDTH.findall(text))
    return len(text) + extra - 0.3 * len(_NARROW.findall(text))
