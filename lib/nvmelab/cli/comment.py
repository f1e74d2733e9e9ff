"""Prints an answer as one Markdown comment for a pull request."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from nvmelab.cli.output import printable
from nvmelab.model.words import counted

if TYPE_CHECKING:
    from nvmelab.present.items import Grid

# GitHub refuses a comment of over 65,536 characters. This leaves room for a job's own words.
_MOST_BYTES = 60_000
_MOST_CHARACTERS_OF_A_TEXT = 1000
_ROWS_UNFOLDED = 20
_ITEMS_UNFOLDED = 5
# GitHub finds mentions, issues, emoji and addresses after it has read the backslashes, so only a
# zero-width space stops it. The last two branches would start a list or a rule.
_BREAK_AFTER = re.compile(
    r"[@#]|GH-(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)|^[-+](?=[- ]|$)|^\d+(?=[.)]( |$))", re.IGNORECASE
)


def print_comment(headline: str, grid: Grid | None, remarks: Sequence[str]) -> None:
    """The headline, the table with its note, and the remarks. All are plain text.

    A remark that starts with a space is an item of a list under the remark before it. What does
    not fit is cut from the end of the table and of each list, so give the worst first.
    """
    head = f"**{_markdown(headline)}**"
    foot = _remarks([grid.note if grid else "", *remarks], _MOST_BYTES // 3)
    room = _MOST_BYTES - _size(head) - sum(map(_size, foot))
    table = _table(grid, room) if grid and grid.rows else []
    print(head, *table, *foot, sep="\n\n")


def _table(grid: Grid, room: int) -> list[str]:
    from nvmelab.present.items import Grid
    from nvmelab.present.printing import as_markdown

    headings, *cells = ([*map(_inert, row)] for row in (grid.headings, *grid.rows))
    # One long name would have every row padded to its width.
    text = re.sub(" {2,}", " ", as_markdown(Grid(headings, grid.numeric, cells)))
    names, rule, *rows = text.split("\n")
    top = f"{names}\n{rule}"
    kept = _fitting(rows, room - 2 * _size(top))
    blocks = ["\n".join([top, *kept[:_ROWS_UNFOLDED]])]
    if rest := kept[_ROWS_UNFOLDED:]:
        blocks.append(_folded(counted(len(rest), "more row"), "\n".join([top, *rest])))
    return [*blocks, *_left_out(rows, kept, "row")]


def _remarks(remarks: Sequence[str], room: int) -> list[str]:
    lists: list[tuple[str, list[str]]] = []
    for remark in filter(str.strip, remarks):
        if remark.startswith(" ") and lists:
            lists[-1][1].append(f"- {_markdown(remark)}")
        else:
            lists.append((remark, []))
    blocks = []
    for title, items in lists:
        kept = _fitting(items, room // 4)
        body = "\n\n".join(["\n".join(kept), *_left_out(items, kept, "line")])
        if len(items) > _ITEMS_UNFOLDED:
            blocks.append(_folded(title, body))
        else:
            blocks.append(f"{_markdown(title)}\n\n{body}".rstrip())
    kept = _fitting(blocks, room)
    return [*kept, *_left_out(blocks, kept, "remark")]


def _fitting(parts: list[str], room: int) -> list[str]:
    ends = accumulate(map(_size, parts))
    return [part for part, end in zip(parts, ends, strict=True) if end <= room]


def _left_out(parts: list[str], kept: list[str], noun: str) -> list[str]:
    lost = len(parts) - len(kept)
    return [f"{counted(lost, f'more {noun}')} would not fit in a comment."] if lost else []


def _size(text: str) -> int:
    """In bytes, with the line breaks after it."""
    return len(text.encode(errors="replace")) + 2


def _folded(title: str, body: str) -> str:
    # Markdown is not read in a summary, and under it only after an empty line.
    return f"<details><summary>{html.escape(_inert(title))}</summary>\n\n{body}\n\n</details>"


def _markdown(text: str) -> str:
    from nvmelab.present.printing import markdown_text

    return markdown_text(_inert(text))


def _inert(text: str) -> str:
    """On one line of bounded length, and with nothing that GitHub would link."""
    line = printable(text).strip()
    if len(line) > _MOST_CHARACTERS_OF_A_TEXT:
        line = f"{line[:_MOST_CHARACTERS_OF_A_TEXT]}…"
    return _BREAK_AFTER.sub("\\g<0>\N{ZERO WIDTH SPACE}", line)
