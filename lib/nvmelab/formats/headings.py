"""Cuts a text into passages at the headings that people put above the runs in it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Neither a time at the start of a line nor a pasted job file is any part of a heading.
_STAMP = re.compile(r"^\[[^\]\n]{0,30}\d:\d\d[^\]\n]{0,30}\] *", re.M)
_JOB_FILE = re.compile(
    r"^\[[^\]\n]+\] *$(?:(?:\n *(?:[#;].*)?$)*+\n *[a-z][a-z\d_]* *(?:=.*)?$)+", re.M
)
_MARKDOWN = re.compile(r"(#{1,6}) +(.*?)[ #]*")
# As a script prints them: "=== ext4 ===", or "---- Test 1".
_BANNER = re.compile(r"\s*(?:([=*#~+-])\1{2,}|==(?=.*==$)) *(.*?)[ =*#~+-]*")
_FENCE = re.compile(r"\s*(?:```|~~~|\{code\b|\{noformat\})")
_TAG = re.compile(r"</?(?:details|summary|p|pre|code|h\d)>")
_PROMPT = re.compile(r"\[?[\w.-]+@([\w.-]+)[^$#\n]{0,200}[$#] ")
_FIO_BEGINS = re.compile(r".*: \(g(?:roupid)?=0[),]|fio-\d|\{\s*(?:$|\"fio version)|[345];fio-")
# What stands between a label and its run: rules, fio's notes, and commands with their options.
_NO_LABEL = re.compile(r"[\W_]*$|fio:|note:|\s*-|\$ .*\bfio\b|.*(?:\bfio(?:\.exe)? +\S*[-./]|\\$)")
_TOOLS_OWN = re.compile(
    r"[\s<{}\[\]]|Jobs:|Starting \d|Run status|Disk stats|hostname=|client <"
    r"|.*(?:Laying out|: \(g|IOPS=|iops=|;.*;)|fio-\d|\.\.\.$"
)
_RESULT = re.compile(r"\(groupid=|\"jobname\"|^[345];fio-|^\s*Total\s*:|\bIOPS\b", re.M)
_LONGEST = 200
# Markdown's levels are 1 to 6. Below them come each kind of banner, a label, and a prompt's host.
_FIRST_BANNER, _LABEL, _HOST = 10, 100, 101


class Passage(NamedTuple):
    headings: tuple[str, ...]  # For each level that the text has, from the outermost.
    text: str  # With what stood under earlier headings that had no results.
    own_text: str  # From its own heading on.


class _Heading(NamedTuple):
    line: int
    level: int
    text: str


def passages(text: str) -> list[Passage]:
    """Each holds results."""
    lines, headings = text.split("\n"), _headings(text)
    above = dict.fromkeys(sorted({heading.level for heading in headings}), "")
    cut: list[Passage] = []
    start = own_start = since = 0
    for heading in (*headings, _Heading(len(lines), 0, "")):
        if _RESULT.search("\n".join(lines[since : heading.line])):
            texts = ("\n".join(lines[first : heading.line]) for first in (start, own_start))
            cut.append(Passage(tuple(above.values()), *texts))
            start = own_start = heading.line
        elif heading.level < _LABEL and heading.text:
            own_start = heading.line
        since = heading.line + 1
        above = {level: name if level < heading.level else "" for level, name in above.items()}
        above[heading.level] = heading.text
    if not cut:
        return [Passage((), text, text)]
    # The rest may hold a run that failed before it had results.
    last, rest = cut.pop(), "".join(f"\n{line}" for line in lines[start:])
    return [*cut, last._replace(text=last.text + rest, own_text=last.own_text + rest)]


def _headings(text: str) -> list[_Heading]:
    bare = _TAG.sub("", _STAMP.sub("", text))
    lines = _JOB_FILE.sub(lambda job_file: "\n" * job_file[0].count("\n"), bare).split("\n")
    marked = list(_marked_headings(lines))
    hosts = []
    for number, line in enumerate(lines):
        if prompt := _PROMPT.match(line):
            hosts.append(_Heading(number, _HOST, prompt[1]))
            lines[number] = f"$ {line[prompt.end() :]}"
    return sorted([*marked, *_labels(lines, marked), *hosts])


def _marked_headings(lines: list[str]) -> Iterator[_Heading]:
    banners: dict[str, int] = {}
    is_code = False
    for number, line in enumerate(lines):
        if len(line) > _LONGEST:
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
    """Plain lines that name fio's runs, such as "scheduler: bfq"."""
    starts = [-1, *(heading.line for heading in marked)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        *above, last = _lines_between_runs(lines, range(start + 1, end))
        present = [number for number in above if number is not None]
        places = present
        if len(above) > 1 and above[0] is None and None not in above[1:]:
            if len(present) > 1 and len({re.sub(r"\d+", "0", lines[n]) for n in present}) == 1:
                continue  # The same words after every run, as "Caches dropped", are a remark.
            if last is not None and not lines[present[0]].endswith(":"):
                places, present = [start + 1, *present], [*present, last]  # Each follows its run.
        for place, number in zip(places, present, strict=True):
            yield _Heading(place, _LABEL, lines[number].strip(" :.#$"))


def _lines_between_runs(lines: list[str], numbers: range) -> Iterator[int | None]:
    """Before each run and after the last, the last line that a person or a script wrote."""
    candidate = None
    has_results = True
    for number in numbers:
        line = lines[number]
        if has_results and _FIO_BEGINS.match(line[:_LONGEST]):
            has_results = False
            yield candidate
        has_results |= bool(_RESULT.search(line))
        if not (_FENCE.match(line) or _NO_LABEL.match(line)):
            candidate = number if len(line) <= _LONGEST and not _TOOLS_OWN.match(line) else None
    yield candidate
