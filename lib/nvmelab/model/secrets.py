"""Keeps the keys of authentication and encryption out of what is stored or shown."""

import re

HIDDEN = "(hidden)"

# As options of nvme-cli and SPDK, or as columns. getopt also takes a start such as `dhchap-s`.
_NAME = (
    r"(?:[a-z]+[_-])?"
    r"(?:dh(?:c|ch|cha|chap(?![_-](?:digests|dhgroups))[\w-]*)?|secret|psk(?:[_-]key)?|tls[_-]key)"
)
_VALUE = r"""[^\s"'\\]+"""
_KEY = re.compile(r"(?:DHHC-1|NVMeTLSkey-\d):[0-9A-Fa-f]{2}:[A-Za-z0-9+/=]+:?")
_ASSIGNMENT = re.compile(rf"""(\b{_NAME}(?:=|\\?": \\?"))(?!{re.escape(HIDDEN[:-1])}){_VALUE}""")


def is_secret(name: str, value: object = "") -> bool:
    """Whether an option or column holds a secret, by its name or by the form of its value."""
    if isinstance(value, bool):
        return False
    return bool(re.fullmatch(_NAME, name) or _KEY.search(str(value)))


def hide(text: str) -> str:
    """The text without anything in the form of a key, or given to an option that takes one."""
    return _ASSIGNMENT.sub(rf"\1{HIDDEN}", _KEY.sub(HIDDEN, text))
