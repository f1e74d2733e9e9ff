"""Numbers, sizes and times as the tools print them."""

import math
import re
import time
from calendar import timegm
from functools import lru_cache

# Short enough that no sum or product of such numbers overflows.
NUMBER = r"\d{1,18}(?:\.\d{1,18})?"

_SIZE = re.compile(rf"({NUMBER})\s*(?:([kmgtp])i?)?b?", re.IGNORECASE)
_DURATION = re.compile(rf"({NUMBER})\s*(us|ms|s|m|h|d|)[a-z]*")
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "": 1, "m": 60, "h": 3600, "d": 86_400}
_CLOCK = re.compile(r"(?<!\d)(\d\d?)\D{1,2}(\d\d)\D{1,2}(\d\d)(?!\d)")
_AFTERNOON = re.compile(r"\bP\.?M\b|午後|下午|오후", re.IGNORECASE)
_MORNING = re.compile(r"\bA\.?M\b|午前|上午|오전", re.IGNORECASE)


@lru_cache(maxsize=1024)
def size_bytes(text: str, base: int = 1024) -> float | None:
    """The bytes in "4k", "4KB", "4KiB" or "4096"."""
    if not (match := _SIZE.fullmatch(text.strip())):
        return None
    power = " kmgtp".index((match[2] or " ").casefold())
    return float(match[1]) * float(base**power)


def duration_s(text: str) -> float | None:
    match = _DURATION.fullmatch(text.strip().lower())
    return float(match[1]) * _SECONDS[match[2]] if match else None


def second_of_day(text: str) -> int | None:
    """From a clock time in any locale, such as "07:45:59 PM" or "19时45分59秒"."""
    if not (match := _CLOCK.search(text)):
        return None
    hour, minute, second = map(int, match.groups())
    if _AFTERNOON.search(text):
        hour = hour % 12 + 12
    elif _MORNING.search(text):
        hour %= 12
    return hour * 3600 + minute * 60 + second


def clock_seconds(text: str) -> float | None:
    """From "Thu Dec 31 06:59:25 2026", as though it were in UTC."""
    try:
        return timegm(time.strptime(text.strip(": ")))
    except ValueError:
        return None


def likely_block_kib(bw_mibps: float, iops: float) -> float | None:
    """The block size that rounded rates imply, if they imply one that a drive would take."""
    if bw_mibps <= 0 or iops <= 0 or not 0.4 < (kib := bw_mibps * 1024 / iops) < 1e9:
        return None
    for size, tolerance in ((2.0 ** round(math.log2(kib)), 0.03), (round(kib * 2) / 2, 0.001)):
        if math.isclose(kib, size, rel_tol=tolerance):
            return size
    return None
