"""A notebook's Markdown as plain data, which the HTML and the PDF both set."""

from typing import Literal

import msgspec
from markdown_it import MarkdownIt
from markdown_it.token import Token

# The first three come from Markdown, and the others from a Page.
Form = Literal["paragraph", "bullet", "heading", "headline", "note", "caveat"]


class Span(msgspec.Struct, frozen=True):
    text: str
    style: str = ""  # strong, em or code
    link: str = ""  # A file beside the report.


class Prose(msgspec.Struct, frozen=True, tag="prose", tag_field="kind"):
    form: Form
    spans: list[Span]
    points: tuple[str, ...] = ()  # Those that its † is for.
    table: str = ""  # The name of what it links to.

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def is_markdown(self) -> bool:
        return self.form in ("paragraph", "bullet", "heading")


_MARKDOWN = MarkdownIt("commonmark", {"html": False})


def sentence(form: Form, text: str) -> Prose:
    return Prose(form, [Span(text)])


def parse(markdown: str) -> list[Prose]:
    """Paragraphs, list items and headings. A link keeps its words, and code blocks are left out."""
    blocks = []
    opened: list[str] = []
    for token in _MARKDOWN.parse(markdown):
        if token.nesting > 0:
            opened.append(token.type)
        elif token.nesting < 0:
            opened.pop()
        elif token.type == "inline":
            form: Form = "bullet" if "list_item_open" in opened else "paragraph"
            form = "heading" if "heading_open" in opened else form
            blocks.append(Prose(form, _spans(token.children or [])))
    return blocks


def _spans(tokens: list[Token]) -> list[Span]:
    spans = []
    styles = [""]
    for token in tokens:
        if token.type in ("strong_open", "em_open"):
            styles.append(token.tag)
        elif token.type in ("strong_close", "em_close"):
            styles.pop()
        elif token.type == "code_inline":
            spans.append(Span(token.content, "code"))
        elif token.type in ("text", "softbreak", "hardbreak"):
            spans.append(Span(token.content if token.type == "text" else " ", styles[-1]))
    return spans
