"""Templates that take factors from paths, such as `{engine}_qd{iodepth}.json`."""

import re
from typing import Any, NamedTuple

from nvmelab.formats.values import NUMERIC, STATED, column_name, stated_value
from nvmelab.model import columns
from nvmelab.model.errors import InputError

REPEAT, HOST = "repeat", "host"

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/?|\*)")
_WILDCARDS = {"*": "[^/]*?", "**": ".*?", "**/": "(?:.*?/)?"}
_NUMBER = r"\d+(?:\.\d+)?"
_MAX_OPEN_PARTS = 12


class Named(NamedTuple):
    """What a template makes of a path."""

    template: str
    folder: str  # The start of the path, which the template does not reach.
    fields: dict[str, Any]
    repeat: str | None
    host: str | None
    pattern: str  # The path, with * for the repeat and the host.


class Template:
    """Matches the end of a path, in whole folders and names. A final `.gz` need not be given."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        parts = _TOKEN.split(text.replace("\\", "/").removeprefix("./"))
        if len(parts) // 2 > _MAX_OPEN_PARTS:
            raise InputError(f"template '{text}': more than {_MAX_OPEN_PARTS} fields and stars.")
        self._end = parts[-1]
        self._regex = re.compile(
            rf"(?P<_folder>(?:.*/)?){''.join(map(self._piece, parts))}(?:\.gz)?", re.S
        )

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
        if self._end not in path or not (match := self._regex.fullmatch(path)):
            return None
        found = match.groupdict()
        folder, repeat, host = found.pop("_folder"), found.pop(REPEAT, None), found.pop(HOST, None)
        pattern = path
        for start, end in sorted(
            (match.span(name) for name in (REPEAT, HOST) if name in self.names), reverse=True
        ):
            pattern = f"{pattern[:start]}*{pattern[end:]}"
        try:
            fields = {name: stated_value(name, text) for name, text in found.items()}
        except InputError as error:
            raise InputError(f"template '{self.text}' on {path}: {error}") from None
        return Named(self.text, folder, fields, repeat, host, pattern)


def _field_regex(name: str) -> str:
    if name == "block_kib":
        return rf"{_NUMBER}(?i:[km]i?b?|b)?"
    if name in columns.CHOICES:
        return f"(?i:{'|'.join(columns.CHOICES[name])})"
    return _NUMBER if name in NUMERIC else "[^/]+?"
