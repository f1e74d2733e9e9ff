"""Units as people write them, and how many of ours each one is."""

import re
from decimal import Decimal

from nvmelab.formats.values import column_name

ONE = Decimal(1)
# The units of our columns, as their declarations name them. IOPS have none.
COUNT, TIME, RATE, SIZE = "", "µs", "MiB/s", "KiB"
IOPS_WORDS = r"(?:iops|i_?o_(?:per_)?s(?:ec)?|ops_s)"

_MIB = Decimal(2**20)
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
# These two give powers of ten.
_MULTIPLES = {"k": 3, "thousand": 3, "thousands": 3, "m": 6, "million": 6, "millions": 6}
_TIMES = {
    word: power
    for power, words in {
        -3: "ns nsec nsecs nanoseconds",
        0: "us usec usecs microsecond microseconds",
        3: "ms msec msecs millisecond milliseconds",
        6: "s sec secs seconds",
    }.items()
    for word in words.split()
}
_BYTE_RATE = re.compile(r"([kmgt]?)(i?)(b|bytes?|bits?)(/s|/sec|ps|_s|_sec| s|)", re.IGNORECASE)


def scale_of(unit: str, ours: str, base: int = 0) -> Decimal | None:
    """How many of our unit the written one is. None if it is no unit of that kind.

    A `base` of 1000 or 1024 overrules what a bandwidth's prefix says.
    """
    word = column_name(unit)
    if ours == TIME:
        return ONE.scaleb(_TIMES[word]) if word in _TIMES else None
    if ours == RATE:
        return _rate_scale(unit.strip(), base)
    if ours == SIZE:
        size = re.fullmatch(r"([km]?)i?b?|bytes", word)
        return Decimal(1024) ** (_POWERS[size[1] or ""] - 1) if size and word else None
    if ours == COUNT:
        return None if "%" in unit else _count_scale(word)
    return ONE if word in (column_name(ours), {"W": "watts", "%": "pct"}.get(ours)) else None


def _count_scale(word: str) -> Decimal | None:
    multiple = re.sub(rf"{IOPS_WORDS}|cores?|cpus?", "", word).strip("_").removeprefix("in_")
    if not multiple:
        return ONE
    return ONE.scaleb(_MULTIPLES[multiple]) if multiple in _MULTIPLES else None


def _rate_scale(unit: str, base: int) -> Decimal | None:
    """A bandwidth's unit may lack its "per second", as in "bw_kib"."""
    if not (rate := _BYTE_RATE.fullmatch(unit)):
        return None
    prefix, binary, amount, per = rate.groups()
    if amount == "b" and per == "ps" and not binary and unit.islower():
        return None  # "mbps" may be bits or bytes.
    bits = amount.lower().startswith("bit") or (amount == "b" and not binary and prefix.isupper())
    multiple = Decimal(base or (1024 if binary else 1000)) ** _POWERS[prefix.lower()]
    return multiple / _MIB / (8 if bits else 1)


def is_rate(unit: str) -> bool:
    """Whether it says bytes or bits a second, even with no title to say bandwidth."""
    return bool((rate := _BYTE_RATE.fullmatch(unit)) and rate[4])


def is_unit(text: str) -> bool:
    """Whether it is a unit of time or bandwidth, or a multiple such as "k"."""
    word = column_name(text)
    return word in _TIMES or word in _MULTIPLES or is_rate(text.strip("()[]"))
