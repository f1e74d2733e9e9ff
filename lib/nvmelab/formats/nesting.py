"""The limit on the nesting of JSON, which the tools' own output keeps within ten levels."""

import re

import numpy as np

from nvmelab.model.errors import InputError

MAX_LEVELS = 100
TOO_DEEP = f"the JSON is nested beyond the limit of {MAX_LEVELS} levels"

_SMALL = 1 << 20
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHERS = bytes(set(range(256)).difference(b"[{]}"))
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?')


def check_nesting(data: bytes) -> None:
    # Finding the strings, whose brackets do not count, is slow and hardly ever needed.
    if _is_deep(data) and _is_deep(_STRING.sub(b"", data)):
        raise InputError(TOO_DEEP)


def _is_deep(data: bytes) -> bool:
    if (
        len(data) < _SMALL
        and np.count_nonzero(np.frombuffer(data, np.uint8) | 0x20 == 0x7B) <= MAX_LEVELS
    ):
        return False  # It has too few of "[" and "{", which differ in that one bit.
    steps = data.translate(_STEPS, _OTHERS)
    return steps.count(1) > MAX_LEVELS and bool(
        np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max() > MAX_LEVELS
    )
