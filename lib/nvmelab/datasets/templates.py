"""Templates that take factors from paths, such as `{engine}_qd{iodepth}.json`."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from nvmelab.formats.values import NUMERIC, STATED, column_name, stated_value
from nvmelab.model import columns
from nvmelab.model.errors import InputError

REPEAT, HOST = "repeat", "host"
# In the place of a template: infer the rest, or try nothing further.
AUTO, NONE = "auto", "none"
MAX_OPEN_PARTS = 12

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/?|\*)")
_WILDCARDS = {"*": "[^/]*?", "**": ".*?", "**/": "(?:.*?/)?"}
_NUMBER, _SHORT_NUMBER = r"\d+(?:\.\d+)?", r"\d+?(?:\.\d+?)??"
_DATE_AND_TIME = r"20\d\d(?:[-_.:T ]?\d\d){2,5}"


class Named(NamedTuple):
    """What a template makes of a path."""

    template: str
    folder: str  # The start of the path, which the template does not reach.
    fields: dict[str, Any]
    repeat: str | None
    host: str | None
    pattern: str  # The path, with * for the repeat and the host.
    other_reading: str = ""  # Where the template fits the path in two ways, both in words.


class Template:
    """Matches the end of a path, in whole folders and names. A final `.gz` need not be given."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        parts = _TOKEN.split(text.replace("\\", "/").removeprefix("./"))
        if len(parts) // 2 > MAX_OPEN_PARTS:
            raise InputError(f"template '{text}': more than {MAX_OPEN_PARTS} fields and stars.")
        self._longest = max(parts[::2], key=len)
        body = "".join(map(self._piece, parts))
        self._regex = _compile(body)
        # With the shortest values made the longest, and the reverse, another reading shows.
        other = body.replace("[^/]+?", "[^/]+").replace("[^/]*?", "[^/]*")
        self._other = _compile(other.replace(_NUMBER, _SHORT_NUMBER)) if len(parts) > 3 else None
        self._marked = [name for name in (REPEAT, HOST) if name in self.names]

    def _piece(self, part: str) -> str:
        if part in _WILDCARDS:
            return _WILDCARDS[part]
        if not _TOKEN.fullmatch(part):
            if "{" in part or "}" in part:
                raise InputError(f"template '{self.text}': a brace is not matched.")
            return re.escape(part)
        name = column_name(part[1:-1])
        if not re.fullmatch(r"[^\W\d_]\w*", name):
            raise InputError(f"template '{self.text}': {part} does not name a factor.")
        if name not in (REPEAT, *STATED) and not columns.factors_among([name]):
            raise InputError(f"template '{self.text}': {part} is a column that is not a factor.")
        if name in self.names:
            return f"(?P={name})"
        self.names.append(name)
        return f"(?P<{name}>{_field_regex(name)})"

    def match(self, path: str) -> Named | None:
        if self._longest not in path or not (match := self._regex.fullmatch(path)):
            return None
        texts = match.groupdict()
        folder = texts.pop("_folder")
        other_reading = self._other_reading(path, texts) if self._other else ""
        repeat, host = texts.pop(REPEAT, None), texts.pop(HOST, None)
        pattern = path
        for start, end in sorted(map(match.span, self._marked), reverse=True):
            pattern = f"{pattern[:start]}*{pattern[end:]}"
        try:
            fields = {name: field_value(name, text) for name, text in texts.items()}
        except InputError as error:
            raise InputError(f"template '{self.text}' on {path}: {error}") from None
        return Named(self.text, folder, fields, repeat, host, pattern, other_reading)

    def _other_reading(self, path: str, texts: dict[str, str]) -> str:
        other = self._other and self._other.fullmatch(path.removesuffix(".gz"))
        differing = [name for name in texts if other and other[name] != texts[name]]
        if not other or not differing:
            return ""
        first, second = (", ".join(f"{n}={each[n]}" for n in differing) for each in (texts, other))
        return f"{first}, which is used, or {second}"


def fills(name: str, text: str, value: Any) -> bool:
    """Whether the field `{name}` would take this text, and make that value of it."""
    if not re.fullmatch(_field_regex(name), text):
        return False
    try:
        return text == value or bool(field_value(name, text) == value)
    except InputError:
        return False


@lru_cache(maxsize=4096)
def field_value(name: str, text: Any) -> Any:
    """Names pad their numbers with zeros so that they sort."""
    padded = isinstance(text, str) and name not in columns.TEXT and re.fullmatch(r"0\d{1,15}", text)
    return stated_value(name, str(int(text)) if padded else text)


def _compile(body: str) -> re.Pattern[str]:
    return re.compile(rf"(?P<_folder>(?:.*/)?){body}(?:\.gz)?", re.S)


def _field_regex(name: str) -> str:
    if name == "block_kib":
        return rf"{_NUMBER}(?i:[km]i?b?|b)?"
    if name == REPEAT:
        return f"{_NUMBER}|{_DATE_AND_TIME}"
    if name in columns.CHOICES:
        return f"(?i:{'|'.join(columns.CHOICES[name])})"
    return _NUMBER if name in NUMERIC else "[^/]+?"
