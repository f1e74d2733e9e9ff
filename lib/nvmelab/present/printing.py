"""Prints a table as text, Markdown, HTML or LaTeX. A cell's text is never read as markup."""

import html
import re
from collections.abc import Callable

from nvmelab.present.items import Grid

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    # At the start of a row, these would be arguments of the line break before it.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "µ": r"\textmu{}",
        "∞": r"$\infty$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
    }
)


def as_text(grid: Grid) -> str:
    return "\n".join("  ".join(line).rstrip() for line in _aligned(grid, str))


def as_markdown(grid: Grid) -> str:
    headings, *rows = _aligned(grid, markdown_text)
    rule = [
        "-" * (len(heading) - 1) + (":" if numeric else "-")
        for heading, numeric in zip(headings, grid.numeric, strict=True)
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in (headings, rule, *rows))


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def as_html(grid: Grid) -> str:
    sides = ["" if numeric else ' style="text-align:left"' for numeric in grid.numeric]

    def row(tag: str, cells: list[str]) -> str:
        pairs = zip(sides, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{side}>{html.escape(c)}</{tag}>' for side, c in pairs)}</tr>"

    body = "\n".join(row("td", cells) for cells in grid.rows)
    return f"<table><thead>{row('th', grid.headings)}</thead><tbody>\n{body}\n</tbody></table>"


def as_latex(grid: Grid) -> str:
    """A `tabular` for the booktabs package, with the grid's note in a comment under it."""
    headings, *rows = (rf"{' & '.join(line)} \\" for line in _aligned(grid, _latex_text))
    sides = "".join("r" if numeric else "l" for numeric in grid.numeric)
    body = [r"\toprule", headings, r"\midrule", *rows, r"\bottomrule"]
    note = [f"% {_CONTROL.sub(' ', grid.note)}"] if grid.note else []
    return "\n".join([rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}", *note])


def _latex_text(text: str) -> str:
    # Two hyphens would be set as one dash.
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))


def _aligned(grid: Grid, escape: Callable[[str], str]) -> list[tuple[str, ...]]:
    """The headings and then the rows, with each cell on one line and as wide as its column."""
    columns = []
    for numeric, *cells in zip(grid.numeric, grid.headings, *grid.rows, strict=True):
        shown = {cell: escape(_CONTROL.sub(" ", cell)) for cell in set(cells)}
        width = max(3, *map(len, shown.values()))
        pad = str.rjust if numeric else str.ljust
        columns.append([pad(shown[cell], width) for cell in cells])
    return list(zip(*columns, strict=True))
