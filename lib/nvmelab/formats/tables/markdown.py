"""The tables of results in Markdown, as reports and issues print them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from nvmelab.formats.tables.cases import split_case
from nvmelab.formats.tables.cells import clean
from nvmelab.formats.tables.layout import NUMBERED_CAPTION, blocks_in, cleaned, is_title, tables_in
from nvmelab.formats.tables.results import TypedTable, read_tables
from nvmelab.formats.tables.table import Line, Table
from nvmelab.model.columns import Column

if TYPE_CHECKING:
    from markdown_it.token import Token

_RULE = re.compile(r"^[ :|]*-[-: ]*\|[-:| ]*$|^ *\|[ :]*-[-: ]*\|? *$", re.M)
_STRIKE_TAG = re.compile(r"</?(?:s|del|strike)>", re.IGNORECASE)


def read_markdown(text: str, user_columns: Mapping[str, Column]) -> TypedTable | None:
    if not _RULE.search(text):
        return None
    tables: list[Table] = []
    for headings, caption, lines in _grids(text):
        is_sentence = not is_title(caption) and not NUMBERED_CAPTION.match(caption)
        if is_sentence and headings and split_case(headings[-1]):
            caption = headings[-1]  # It says what the numbers are.
        # Only a table's first rows can be its header.
        first = next(blocks_in(cleaned(lines), user_columns, caption), None)
        if first and first.header.start <= 1:
            for table in tables_in(lines, user_columns, caption):
                table.headings = tuple(dict.fromkeys((*headings, *table.headings)))
                tables.append(table)
    if not any(table.rows for table in tables):
        return None
    return read_tables(tables, user_columns)._replace(in_prose=True)


def _grids(text: str) -> Iterator[tuple[list[str], str, list[Line]]]:
    """Each table's rows, with its headings, and the line of text that stands last before it."""
    from markdown_it import MarkdownIt

    headings: dict[str, str] = {}  # By their tags, from "h1" on.
    caption = tag = ""
    lines: list[Line] | None = None
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        if token.type == "table_open":
            lines = []
        elif lines is None and token.type == "inline":
            caption = clean(_plain(token).rpartition("\n")[2]).rstrip(":")
            if tag:
                headings = {level: each for level, each in headings.items() if level < tag}
                if not NUMBERED_CAPTION.match(caption):
                    headings[tag] = caption
        elif lines is None:
            tag = token.tag if token.type == "heading_open" else ""
        elif token.type == "tr_open" and token.map:
            # The header takes the number of the rule below it, so that no gap parts the rows.
            lines.append(Line(token.map[0] + (1 if lines else 2), []))
        elif token.type == "inline":
            lines[-1].cells.append(_plain(token))
        elif token.type == "table_close":
            yield list(headings.values()), caption, lines
            caption, lines = "", None


def _plain(token: Token) -> str:
    """The text without its emphasis and tags. What is struck out stays between "~~"."""
    pieces = []
    for child in token.children or ():
        if child.type.endswith("break") or child.content.startswith("<br"):
            pieces.append("\n")
        elif _STRIKE_TAG.fullmatch(child.content):
            pieces.append("~~")
        elif child.type != "html_inline":
            pieces.append(child.content)
    return "".join(pieces).strip()
