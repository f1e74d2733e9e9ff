"""Stand-ins for the names, numbers and places of a lab. Each thing always gets the same one."""

import ipaddress
import json
import re
from collections import Counter
from functools import cached_property

# fio's file names escape a colon, and JSON escapes the escape.
_COLON = r"\\*:"
_FORMS = {
    "nqn": rf"nqn\.\d{{4}}[-.]\d\d\.(?:[\w.-]|{_COLON})*\w",
    "uuid": r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
    "mac": r"(?<![\w:])(?i:[0-9a-f]{2}(?::[0-9a-f]{2}){5,})(?![\w:])|(?<=enx)[0-9a-f]{12}",
    "address": r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)"
    rf"|(?<!\w)(?i:(?:[0-9a-f]{{0,4}}{_COLON}){{2,8}}(?:[0-9a-f]{{1,4}}|(?<=::)(?=/)))(?!\w)",
    "path": r"(?<![\w./)}%])/(?!(?:dev|sys|proc)\b)[\w.+@~-]*\w(?:/[\w.+@~-]*\w)*",
}


class Pseudonyms:
    """Tell it the lab's own words first. What has a form of its own, it finds by itself."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        self._names: dict[str, str] = {}  # A host may be called anything, even "kernel".
        self._given: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()

    def learn(self, kind: str, *spellings: str) -> str:
        stand_in = self.of(kind, spellings[0])
        for text in spellings:
            if len(text) > 3 or not text.isdecimal():
                self._known |= dict.fromkeys((text, json.dumps(text)[1:-1]), stand_in)
        return stand_in

    def learn_name(self, name: str, stand_in: str) -> None:
        if name and not name.isdecimal():
            self._names.setdefault(name, stand_in)

    def of(self, kind: str, original: str) -> str:
        if (kind, original) not in self._given:
            self._counts[kind] += 1
            self._given[kind, original] = _stand_in(kind, self._counts[kind])
        return self._given[kind, original]

    def in_data(self, text: str) -> str:
        """For text that a program reads, where a host's name could be one of its words."""
        return self._data_pattern.sub(self._replacement, text)

    def in_prose(self, text: str) -> str:
        return self._prose_pattern.sub(self._replacement, text)

    @cached_property
    def _data_pattern(self) -> re.Pattern[str]:
        return _pattern([*self._known])

    @cached_property
    def _prose_pattern(self) -> re.Pattern[str]:
        return _pattern([*self._known, *self._names])

    def _replacement(self, match: re.Match[str]) -> str:
        kind, text = str(match.lastgroup), match[0]
        if kind == "word":
            return self._known.get(text) or self._names[text]
        plain = text.replace("\\", "")
        if kind == "address":
            return self._address(plain) or text
        return self.of(kind, plain if kind in ("path", "nqn") else plain.lower().replace("-", ""))

    def _address(self, text: str) -> str | None:
        if re.fullmatch(r"\d\d?(:\d\d?)+", text):  # A time, or fio's list of percentiles.
            return None
        try:
            address = ipaddress.ip_address(text)
        except ValueError:
            host, _, port = text.rpartition(":")  # The kernel writes a port straight after.
            found = self._address(host) if host.count(":") == 7 else None
            return found and f"{found}:{port}"
        if address.is_loopback or address.is_unspecified:
            return None
        return self.of(f"ipv{address.version}", str(address))


def _pattern(words: list[str]) -> re.Pattern[str]:
    """Known paths come before the form of a path, which stops at a space. Other words come last."""
    ordered = sorted(words, key=len, reverse=True)
    paths = "|".join(re.escape(word) for word in ordered if word.startswith("/")) or "(?!)"
    others = "|".join(re.escape(word) for word in ordered if not word.startswith("/")) or "(?!)"
    whole_path = rf"(?<![\w./])(?:{paths})(?![\w.+@~/-]*\w)"
    whole_word = rf"(?<![A-Za-z0-9])(?<!\d\.)(?:{others})(?![A-Za-z0-9]|\.\d)"
    forms = "|".join(f"(?P<{kind}>{form})" for kind, form in _FORMS.items() if kind != "path")
    return re.compile(rf"{forms}|(?P<word>{whole_path}|{whole_word})|(?P<path>{_FORMS['path']})")


def _stand_in(kind: str, number: int) -> str:
    match kind:
        case "ipv4":  # From the ranges that are set aside for benchmarks and for documentation.
            return str(ipaddress.ip_address("198.18.0.0") + number)
        case "ipv6":
            return str(ipaddress.ip_address("2001:db8::") + number)
        case "nqn":
            return f"nqn.2000-01.invalid.redacted.{number}"
        case "uuid":
            return f"00000000-0000-4000-8000-{number:012d}"
        case "path":
            return f"/redacted/{number}"
    return f"{kind.upper()}{number:02d}"
