"""What the text of one cell is: a number with its unit, a label, or nothing."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

MARKS = (".", ",")  # Either may be the decimal mark. The other one may then group thousands.
DITTO = "〃"  # The same as the cell above. A workbook's merged cells are given so.
ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"})
RUN_WORDS = "run|rep|repeat|trial|iter|iteration"
RUN = re.compile(rf"(?<![a-z])(?:{RUN_WORDS})[ _#-]*(\d{{1,9}})\b", re.I)

_UNKNOWN = frozenset({"", "-", "--", "–", "—", "?", "n/a", "na", "#n/a", "nan", "null", "none"})
_LOOK_ALIKES = {
    **dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff")),  # These do not show.
    **dict.fromkeys(map(ord, "\u2010\u2011\u2212"), "-"),
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # Full-width ASCII.
}
_STRUCK = re.compile(r"~~[^~]+~~")  # As in Markdown. A workbook's struck-out cells are given so.
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ \u00a0\u202f\u2009'’_](?=\d{3}(?!\d))")
_DECIMALS = {
    mark: re.compile(
        rf"""\+? (?=\{mark}?\d)
        (?: [1-9]\d{{0,2}} (?:\{other}\d\d){{0,8}} (?:\{other}\d{{3}}){{1,8}}  # 1,234 or 1,23,456
          | \d{{0,24}} )
        (?:\{mark}\d{{0,30}})? (?:[eE][-+]?\d{{1,2}})?""",
        re.ASCII | re.VERBOSE,
    )
    for mark, other in (MARKS, reversed(MARKS))
}
# A sign, digits and a unit. A depth may repeat its title, as "QD32" does.
_AMOUNT = re.compile(r"(?i:qd ?=? ?)?(-?)(.*?[\d.])\s*((?![eE][-+]?\d)(?:[^\W\d_]|[%°])\D*)?", re.S)
_MARGIN = re.compile(r"(?<=\d) ?(?:±|\+/-) ?(\d[\d.,]*)(?=[^%]*$)")
_ASIDE = re.compile(r" ?\((?=[^()]*\d)[^()]*\)$")
# These are units although they look like a name, which has a space or is a capitalised word.
_UNIT = re.compile(
    r"[km]? ?iops|cores?|cpus?|jobs?|watts|[kmgt]?i?b(?:it|yte)?s?(?:ps|/\w+)?", re.I
)
_NAME = re.compile(r" |^[A-Z][A-Za-z]{2}")
_NO_PLAIN_NUMBER = re.compile(
    r"[<>≤≥~≈]? ?\d[\d.,/ km]*[*+]?|fail(?:ed)?|error|crash(?:ed)?|timeout|skipped", re.IGNORECASE
)
_LOAD_LABEL = re.compile(r"\d+ ?[km]i?b?|\d+ ?b|qd ?=? ?\d+", re.IGNORECASE)


class Amount(NamedTuple):
    """The parts of "-1.2M", "52 ± 3 µs" or "10.4 (1.3)", as text."""

    sign: str
    digits: str
    unit: str = ""
    margin: str = ""
    aside: str = ""


def clean(cell: str) -> str:
    """One spelling for text that looks the same, whatever its white space and Unicode form."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_LOOK_ALIKES))
    if "~~" in cell:
        cell = _STRUCK.sub("", cell).strip() or cell  # As in "~~300~~ 320".
    return " ".join(cell.split())


def is_struck(cell: str) -> bool:
    return cell.startswith("~~") and cell.endswith("~~")


def is_unknown(cell: str) -> bool:
    return cell.lower() in _UNKNOWN or cell in ERRORS or is_struck(cell)


def split_amount(cell: str) -> Amount:
    if cell.replace(".", "", 1).isdigit():
        return Amount("", cell)
    aside, margin = _ASIDE.search(cell), _MARGIN.search(cell)
    if not (parts := _AMOUNT.fullmatch(_MARGIN.sub("", _ASIDE.sub("", cell)))):
        return Amount("", cell)
    return Amount(
        parts[1], parts[2], parts[3] or "", margin[1] if margin else "", aside[0] if aside else ""
    )


def read_decimal(digits: str, mark: str) -> Decimal | None:
    """The number with its printed digits, given the decimal mark."""
    digits = _SPACE_IN_NUMBER.sub("", digits)
    if not _DECIMALS[mark].fullmatch(digits):
        return None
    return Decimal(digits.replace("," if mark == "." else ".", "").replace(mark, "."))


def readings(cell: str) -> list[Decimal]:
    """What its digits are with a decimal point, and with a decimal comma."""
    numbers = (read_decimal(split_amount(cell).digits, mark) for mark in MARKS)
    return [number for number in numbers if number is not None]


def is_number(cell: str) -> bool:
    """With or without a unit. "4K Random Read" and "980 Pro" are names."""
    unit = split_amount(cell).unit
    return bool(readings(cell)) and bool(_UNIT.fullmatch(unit) or not _NAME.search(unit))


def is_outcome(cell: str) -> bool:
    """Whether it can stand for a result, as a number, "n/a", ">20000" and "failed" can."""
    return is_number(cell) or is_unknown(cell) or bool(_NO_PLAIN_NUMBER.fullmatch(cell))


def is_label(cell: str) -> bool:
    """Whether it can stand above a column, as words, "4K" and "QD32" can."""
    return not is_number(cell) or bool(_LOAD_LABEL.fullmatch(cell))


def counts_up(cells: list[str]) -> bool:
    return cells == [str(number) for number in range(1, len(cells) + 1)]
