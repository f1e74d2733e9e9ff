"""A workbook's number as its cell shows it, but with all its digits."""

import operator
import re
from decimal import Decimal

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|[eE][-+]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) ?(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#", "?", "general")


def shown_number(value: float, number_format: str) -> str:
    """612500 under `0.0,"k"` is "612.5k", and 0.7 under `0%` is "70%"."""
    tokens = _section(value, number_format)
    digits = [at for at, token in enumerate(tokens) if token.lower() in _DIGITS]
    number = Decimal(f"{value:.15g}")
    if not digits or not number.is_finite():
        return f"{value:.15g}"
    before, after = tokens[: digits[0]], tokens[digits[-1] + 1 :]
    # Each comma that follows the whole digits, or the last digit, divides by a thousand.
    shape = "".join(token if len(token) == 1 else "x" for token in tokens)
    thousands = sum(map(len, re.findall(r"(?<=[0#?]),+(?![0#?,])", shape)))
    number = number.scaleb(2 * tokens.count("%") - 3 * thousands).normalize()
    return f"{_literal(before)}{number:f}{_literal(after)}".strip()


def _section(value: float, number_format: str) -> list[str]:
    """The first whose condition holds. Without conditions, the others only restyle the sign."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    for section in sections:
        conditions = filter(None, map(_CONDITION.fullmatch, section))
        if all(_COMPARISONS[each[1]](value, float(each[2])) for each in conditions):
            return section
    return []


def _literal(tokens: list[str]) -> str:
    """The words and units, without colours, padding, signs and currencies."""
    text = "".join(token.strip('"\\') for token in tokens if token[0] not in "[_*")
    return re.sub(r"[^\w%/°= ]", "", text)
