"""Pages that hold all they show, and load nothing."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

import jinja2

from nvmelab.present.items import MARK, Grid
from nvmelab.report.content import (
    POINTS_FILE,
    REASONS_FILE,
    Document,
    Exhibit,
    Section,
    extent,
    footnote,
    selection,
    undrawn,
)
from nvmelab.report.folders import State
from nvmelab.report.line_breaks import NO_BREAK, unbroken
from nvmelab.report.prose import Prose

_MAX_EMBEDDED_CSV_BYTES = 1 << 20
_FOLDER = Path(__file__).with_name("templates")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals.update(extent=extent, footnote=footnote, selection=selection, undrawn=undrawn)

_LONG_TEXT = 24  # A cell with more characters than this may break anywhere.


def report_page(document: Document, folder: Path, points: Grid | None = None) -> str:
    script = (_FOLDER / "report.js").read_text(encoding="utf-8")
    return _TEMPLATES.get_template("report.html").render(
        document=document,
        points=points,
        points_file=POINTS_FILE,
        reasons_file=REASONS_FILE,
        originals=_originals(document.printed),
        with_their_tables=_with_their_tables,
        marked=partial(_marked, document),
        rows_of=partial(_rows, document),
        has_sentences=_has_sentences,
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


def _with_their_tables(section: Section) -> list[list[Prose | Exhibit]]:
    """Each block alone, except that a figure and its table are folded as one."""
    groups: list[list[Prose | Exhibit]] = []
    for block in section.blocks:
        if isinstance(block, Exhibit) and block.beside:
            groups[-1].append(block)
        else:
            groups.append([block])
    return groups


def _marked(document: Document, text: str, points: Iterable[str]) -> str:
    """The text as HTML. Each † is tied to the word before it, and leads to its points' reasons."""
    if MARK not in text:
        return escape(text)
    mark = MARK
    if rows := document.reasons_for(points):
        checks = dict.fromkeys(check for row in rows for check in document.reasons[row].checks)
        about = f'title="Doubted by {escape(", ".join(checks))}"'
        places = f'href="#reason-{rows[0]}" data-rows="{" ".join(map(str, rows))}"'
        mark = f'<a class="mark" {places} {about}>{MARK}</a>'
    elif table := document.links.get(Path(REASONS_FILE).stem):
        mark = f'<a class="mark" href="#{table.anchor}">{MARK}</a>'
    return escape(text).replace(f" {MARK}", NO_BREAK + MARK).replace(MARK, mark)


def _has_sentences(grid: Grid) -> bool:
    """Whether it is read row by row, as a table of findings is, and not down its columns."""
    return any(len(text) > _LONG_TEXT and text.endswith(".") for row in grid.rows for text in row)


def _rows(document: Document, grid: Grid) -> Iterator[str]:
    """The cells of each row, as HTML."""
    marks = {(mark.row, mark.column): mark.points for mark in grid.marks}
    labelled = _has_sentences(grid)
    tags = [f'td data-heading="{escape(name)}"' if labelled else "td" for name in grid.headings]
    for row, texts in enumerate(grid.rows):
        yield "".join(
            _cell(document, tags[column], text, grid.numeric[column], marks.get((row, column), []))
            for column, text in enumerate(texts)
        )


def _cell(document: Document, tag: str, text: str, numeric: bool, points: list[str]) -> str:
    if not numeric:
        style = ' class="long"' if len(text) > _LONG_TEXT else ""
        return f"<{tag}{style}>{_marked(document, text, points)}</td>"
    value, bracket, interval = text.partition(" [")
    content = _marked(document, unbroken(value), points)
    if bracket:
        content += f" <span>[{_marked(document, interval, points)}</span>"
    style = "number hanging" if text.endswith(MARK) else "number"
    return f'<{tag} class="{style}">{content}</td>'
