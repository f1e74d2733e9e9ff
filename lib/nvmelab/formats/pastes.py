"""Gives back a tool's output from what a terminal, a CI system or a web page made of it."""

import re
from collections import defaultdict

# Colours, and the times that CI systems put before each line.
_DECORATION = re.compile(
    r"\x1b\[[\d;?]*[A-Za-z]|\x00|^\d\d:\d\d:\d\d\.\d{3} |^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.M
)
_BOLD = re.compile(r"(?<!\*)(?:(?<!\S)\*\*_|_\*\*(?!\w)|\*\*)(?!\*)|</?(?:b|strong|mark)>")
_SPACES = dict.fromkeys(map(ord, "\u00a0\u2007\u202f"), " ") | {0x200B: None}
# What the tools print at the start of a line, so that anything before it was added.
_LINE_START = re.compile(
    r"Starting \d+ (?:process|thread)|Run status group \d|IO depths +: 1=|\"fio version\" ?:"
    r"|[345];fio-\d|Initializing NVMe Controllers|Device Information +:|Running I/O for \d"
    r"|Linux \d\S+ \(\S+\)\s|\"sysstat\" ?:"
)
_TIME = re.compile(
    r"(?:\d+[-:./T,])+\d+|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|[AP]M)\b"
    r"|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b(?: +\d+)?"
)
_TOKEN = re.compile(rf"(?P<time>{_TIME.pattern})|(?P<number>\d+)|(?P<space>\s+)|.")
_ANY = {"time": rf" *(?:{_TIME.pattern})", "number": r" *\d+", "space": r"[ \t]*"}
_MAX_PREFIX, _MAX_KINDS = 200, 8


def undecorated(text: str) -> str:
    return _DECORATION.sub("", text)


def as_printed(text: str) -> str:
    """Of undecorated text. A table is not put through this, since its cells may hold anything."""
    text = _BOLD.sub("", text if text.isascii() else text.translate(_SPACES))
    sources_by_prefix: dict[str, set[str]] = defaultdict(set)
    for start in _LINE_START.finditer(text):
        before = text[max(0, start.start() - _MAX_PREFIX) : start.start()].rpartition("\n")[2]
        if (prefix := before.strip()) and len(before) < _MAX_PREFIX and prefix[-1] not in '{,"`':
            pattern = "".join(
                _ANY.get(token.lastgroup or "") or re.escape(token[0])
                for token in _TOKEN.finditer(prefix)
            )
            sources_by_prefix[pattern].add(_source(prefix))
    if not sources_by_prefix:
        return text
    kinds = sorted(sources_by_prefix, key=len, reverse=True)[:_MAX_KINDS]
    prefixes = re.compile(rf"^[ \t]*(?:{'|'.join(kinds)}) ?", re.M)
    sources = set.union(*sources_by_prefix.values())
    return _by_source(text, prefixes) if len(sources) > 1 else prefixes.sub("", text)


def _source(prefix: str) -> str:
    """Who printed a line, such as a host or a container, where its prefix says."""
    name = "".join(_TIME.sub("", prefix).split())
    return name if any(map(str.isalpha, name)) else ""


def _by_source(text: str, prefixes: re.Pattern[str]) -> str:
    """pdsh and Compose mix the lines of several hosts. Each one's are put under its name."""
    lines: dict[str, list[str]] = defaultdict(list)
    source = ""
    for line in text.split("\n"):
        if prefix := prefixes.match(line):
            source = _source(prefix[0])
        lines[source].append(line[prefix.end() :] if prefix else line)
    return "\n".join(
        line for source, its in lines.items() for line in (f"+++ {source.strip(':|[]')}", *its)
    )
