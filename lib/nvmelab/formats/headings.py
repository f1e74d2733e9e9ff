"""Cuts a text into passages at the headings that people put above the runs in it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_STAMP = re.compile(r"^\[[^\]\n]{0,30}\d:\d\d[^\]\n]{0,30}\] *", re.M)
_MARKDOWN = re.compile(r"(#{1,6}) +(.*?)[ #]*")
# As a script prints them: "=== ext4 ===", or "---- Test 1".
_BANNER = re.compile(r"\s*(?:([=*#~+-])\1{2,}|==(?=.*==$)) *(.*?)[ =*#~+-]*")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_FIO_BEGINS = re.compile(r".*: \(g(?:roupid)?=0[),]|fio-\d|\{\s*(?:$|\"fio version)|[345];fio-")
# What stands between a label and its run: rules, fio's notes, and the command with its options.
_NO_LABEL = re.compile(r"[\W_]*$|fio:|note:|\s*-|.*(?:\bfio(?:\.exe)? +\S*[-./]|\\$)")
_TOOLS_OWN = re.compile(
    r"[\s<{}\[\]]|Jobs:|Starting \d|Run status|Disk stats|hostname=|client <"
    r"|.*(?:Laying out|: \(g|IOPS=|iops=|;.*;)|fio-\d|\.\.\.$"
)
_RESULT = re.compile(r"\(groupid=|\"jobname\"|^[345];fio-|^\s*Total\s*:|\bIOPS\b", re.M)
_LONGEST = 120
# Markdown's levels are 1 to 6. Each kind of banner comes below them, and a plain label last.
_FIRST_BANNER, _LABEL = 10, 100


class Passage(NamedTuple):
    headings: tuple[str, ...]  # From the outermost.
    text: str


class _Heading(NamedTuple):
    line: int
    level: int
    text: str


def passages(text: str) -> list[Passage]:
    """Each holds results. Lines under a heading that has none go with the passage after them."""
    lines = text.split("\n")
    unstamped = _STAMP.sub("", text).split("\n")
    marked = list(_marked_headings(unstamped))
    headings = sorted([*marked, *_labels(unstamped, marked)])
    cut: list[Passage] = []
    above: dict[int, str] = {}
    start = since = 0
    for heading in (*headings, _Heading(len(lines), 0, "")):
        if _RESULT.search("\n".join(lines[since : heading.line])):
            cut.append(Passage(tuple(above.values()), "\n".join(lines[start : heading.line])))
            start = heading.line
        since = heading.line + 1
        above = {level: name for level, name in above.items() if level < heading.level}
        above[heading.level] = heading.text
    if not cut:
        return [Passage((), text)]
    cut[-1] = cut[-1]._replace(text="\n".join([cut[-1].text, *lines[start:]]))
    return cut


def _marked_headings(lines: list[str]) -> Iterator[_Heading]:
    banners: dict[str, int] = {}
    is_code = False
    for number, line in enumerate(lines):
        if len(line) > _LONGEST + 80:
            continue
        if _FENCE.match(line):
            is_code = not is_code
        elif (markdown := _MARKDOWN.fullmatch(line)) and not is_code:
            if not _NO_LABEL.match(markdown[2]):  # Or else it is root's prompt.
                yield _Heading(number, len(markdown[1]), markdown[2])
        elif (banner := _BANNER.fullmatch(line)) and any(map(str.isalnum, banner[2])):
            level = banners.setdefault(banner[1] or "=", _FIRST_BANNER + len(banners))
            yield _Heading(number, level, banner[2])


def _labels(lines: list[str], marked: list[_Heading]) -> Iterator[_Heading]:
    """Plain lines that lead fio's runs, such as "scheduler: bfq".

    Unless the first run under a heading has one, such lines are taken to follow the runs.
    """
    taken = {heading.line for heading in marked}
    candidate: int | None = None
    do_lead: bool | None = None
    has_results = True
    for number, line in enumerate(lines):
        if has_results and _FIO_BEGINS.match(line[:_LONGEST]):
            has_results = False
            do_lead = candidate is not None if do_lead is None else do_lead
            if do_lead and candidate is not None:
                yield _Heading(candidate, _LABEL, lines[candidate].strip(" :.#"))
        has_results |= bool(_RESULT.search(line))
        if number in taken:
            candidate = do_lead = None
        elif not _FENCE.match(line) and not _NO_LABEL.match(line):
            candidate = number if len(line) <= _LONGEST and not _TOOLS_OWN.match(line) else None
