"""The tables of results in Markdown, as reports and issues print them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from nvmelab.formats.tables.layout import Line, Table, known_titles, tables_in
from nvmelab.formats.tables.results import TypedTable, read_tables
from nvmelab.model.columns import Column

if TYPE_CHECKING:
    from markdown_it.token import Token

_RULE = re.compile(r"^[ :|]*-[-: ]*\|[-:| ]*$|^ *\|[ :]*-[-: ]*\|? *$", re.M)


def read_markdown(text: str, user_columns: Mapping[str, Column]) -> TypedTable | None:
    if not _RULE.search(text):
        return None
    tables: list[Table] = []
    for caption, lines in _grids(text):
        if not known_titles(lines[0].cells, user_columns) and len(lines) >= len(lines[0].cells) - 1:
            lines = _turned(lines)
        if known_titles(lines[0].cells, user_columns):
            for table in tables_in(lines, user_columns, lines[0].number):
                table.caption = caption
                tables.append(table)
    if not any(table.rows for table in tables):
        return None
    return read_tables(tables, user_columns, ",")._replace(in_prose=True)


def _turned(lines: list[Line]) -> list[Line]:
    """A table with a row for each result, and a column for each case."""
    titles, *cases = zip(*(cells for _, cells in lines), strict=True)
    rows = [["case", *titles[1:]], *map(list, cases)]
    return [Line(number, row) for number, row in enumerate(rows, start=lines[0].number)]


def _grids(text: str) -> Iterator[tuple[str, list[Line]]]:
    """Each table's rows, with the heading or the line of text that stands last before it."""
    from markdown_it import MarkdownIt

    caption = ""
    lines: list[Line] | None = None
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        if token.type == "table_open":
            lines = []
        elif lines is None:
            caption = _plain(token).rpartition("\n")[2] if token.type == "inline" else caption
        elif token.type == "tr_open" and token.map:
            lines.append(Line(token.map[0] + 1, []))
        elif token.type == "inline":
            lines[-1].cells.append(_plain(token).replace("\n", " "))
        elif token.type == "table_close":
            yield caption, lines
            caption, lines = "", None


def _plain(token: Token) -> str:
    """The text without its emphasis and tags."""
    pieces = []
    for child in token.children or ():
        if child.type.endswith("break") or child.content.startswith("<br"):
            pieces.append("\n")
        elif child.type != "html_inline":
            pieces.append(child.content)
    return "".join(pieces).strip()
