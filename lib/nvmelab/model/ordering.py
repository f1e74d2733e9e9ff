"""The order in which people expect names that hold numbers."""

import re

_AMOUNT = re.compile(r"((?<!\.)0\.\d{1,30}|\d{1,30})(?:([kmg])(?:i?b)?(?![a-z]))?", re.I | re.A)
_MULTIPLES = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


def natural_order(name: str) -> tuple[list[str | float], str]:
    """A key that sorts run2 before run10, 128k before 1m, and 0.25 before 0.5.

    Other dots part two numbers, as in a version: 5.4 comes before 5.15.
    """
    pieces: list[str | float] = []
    end = 0
    for amount in _AMOUNT.finditer(name):
        size = float(amount[1]) * _MULTIPLES[(amount[2] or "").lower()]
        pieces += [name[end : amount.start()], size]
        end = amount.end()
    return [*pieces, name[end:]], name
