"""Finds the secrets among settings, so that they can be hidden wherever else they turn up."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from nvmelab.model.secrets import HIDDEN, hide, is_secret

# A shorter value is no key, and would be found inside other words and numbers.
_SHORTEST_KEY = 6


def secrets_in(value: object, name: str = "") -> Iterator[str]:
    """The secrets anywhere in nested tables and lists, but not their stand-ins."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from secrets_in(each, str(key).strip().lower())
    elif isinstance(value, list | tuple):
        for each in value:
            yield from secrets_in(each, name)
    elif isinstance(value, str) and value and is_secret(name, value) and not is_stand_in(value):
        yield value


def is_stand_in(value: object) -> bool:
    return isinstance(value, str) and value.startswith(HIDDEN[:-1])


def without(text: str, secrets: Sequence[str]) -> str:
    """The text without these secrets, plain or as JSON writes them, nor anything like a key."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_KEY:
            text = text.replace(secret, HIDDEN).replace(json.dumps(secret)[1:-1], HIDDEN)
    return hide(text)


def table_without(table: dict[str, Any], stand_ins: dict[str, str]) -> dict[str, Any]:
    """Settings or factors, with a stand-in for each secret."""

    def shown(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return table_without(value, stand_ins)
        if is_secret(name, value) and not is_stand_in(value):
            return stand_ins.get(str(value), HIDDEN)
        return value

    return {name: shown(name, value) for name, value in table.items()}


def numbered(secrets: Iterator[str]) -> dict[str, str]:
    """Stand-ins that tell the secrets apart by their order."""
    return {
        secret: f"{HIDDEN[:-1]} {number})" if number > 1 else HIDDEN
        for number, secret in enumerate(dict.fromkeys(secrets), 1)
    }
