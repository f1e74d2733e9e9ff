"""Settles whether a file's numbers have a decimal point or a decimal comma."""

from collections.abc import Iterator
from typing import NamedTuple

from nvmelab.formats.records import remark
from nvmelab.formats.tables import counting
from nvmelab.formats.tables.cells import MARKS, read_decimal, split_amount
from nvmelab.formats.tables.rows import holds_numbers
from nvmelab.formats.tables.scales import RATE, TIME
from nvmelab.formats.tables.table import Table
from nvmelab.formats.tables.titles import Title
from nvmelab.model import columns
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding

_IOPS = ("iops", "iops_read", "iops_write")


class _Number(NamedTuple):
    line: int
    digits: str
    title: Title
    has_unit: bool
    is_beside_whole: bool  # Its column also has a number such as 850, with no mark.

    def __str__(self) -> str:
        return f"'{self.digits}' on line {self.line}"


def decimal_mark(tables: list[Table], points_may_group: bool) -> tuple[str, list[Finding]]:
    """The first of these decides: the numbers' form, arithmetic, and how people write.

    Failing all three, "1.234" has a decimal point unless points may group, and "1,234" is refused.
    They may where the decimal comma is at home, as between semicolons.
    """
    proofs: dict[str, _Number] = {}
    undecided = []
    for number in _marked_numbers(tables):
        marks = [mark for mark in MARKS if read_decimal(number.digits, mark) is not None]
        if len(marks) == 1:
            proofs.setdefault(marks[0], number)
        elif marks:
            undecided.append(number)
    if len(proofs) > 1:
        raise InputError(
            f"it mixes a decimal point ({proofs['.']}) and a decimal comma ({proofs[',']})"
        )
    if proofs or not undecided:
        return next(iter(proofs), "."), []

    doubts = [each for each in undecided if "," in each.digits or points_may_group]
    for law, holds in counting.LAWS.items():
        marks = [mark for mark in MARKS if any(holds(table, mark) for table in tables)]
        if len(marks) == 1:
            if marks == ["."] and not doubts:
                return ".", []
            message = _reading((doubts or undecided)[0], marks[0], f"as {law} shows")
            return marks[0], [remark("note", "column-name", message)]
    for number in doubts:
        if reason := _why_thousands(number, points_may_group):
            mark = "." if "," in number.digits else ","
            advice = "If those are decimals, add a fourth to one number."
            return mark, [remark("warning", "column-name", _reading(number, mark, reason), advice)]
    if doubts:
        first, second = (read_decimal(doubts[0].digits, mark) for mark in MARKS)
        raise InputError(
            f"{doubts[0]} may be {first} or {second}; write it without a mark for thousands, or "
            "add a fourth decimal"
        )
    return ".", _doubt_round_iops(undecided)


def _marked_numbers(tables: list[Table]) -> Iterator[_Number]:
    for table in tables:
        for place, title in enumerate(table.titles):
            if not holds_numbers(title, table):
                continue
            amounts = {row.number: split_amount(row.cells[place]) for row in table.rows}
            has_whole = any(
                len(each.digits) == 3 and each.digits.isdigit() for each in amounts.values()
            )
            for line, amount in amounts.items():
                if "." in amount.digits or "," in amount.digits:
                    yield _Number(line, amount.digits, title, bool(amount.unit), has_whole)


def _reading(number: _Number, mark: str, reason: str) -> str:
    return f"{number} is read as {read_decimal(number.digits, mark)}, {reason}."


def _why_thousands(number: _Number, points_may_group: bool) -> str:
    """Why its mark groups thousands, in a file whose marks all have three digits after them."""
    # Three decimals are usual in ms, GB/s or thousands of IOPS.
    is_small_unit = not number.has_unit and 0 < (number.title.scale or 0) <= 1
    if "," in number.digits and is_small_unit:
        if number.title.name in _IOPS:
            return "as IOPS are seldom given to three decimals"
        if not points_may_group and columns.column(number.title.name).unit in (TIME, RATE):
            return "as three decimals are rare in this unit"
    # Whoever writes "1,250" for 1.25 gives every number of the column three decimals.
    if number.is_beside_whole and number.digits.endswith("0"):
        return "as other numbers of its column have no decimals"
    return ""


def _doubt_round_iops(undecided: list[_Number]) -> list[Finding]:
    """IOPS of "100.000" are read as the point says, but were likely meant otherwise."""
    for number in undecided:
        is_plain_count = number.title.name in _IOPS and number.title.scale == 1
        if is_plain_count and not number.has_unit and number.digits.endswith("00"):
            message = _reading(number, ".", "with a decimal point")
            advice = "If the point marks thousands, leave it out."
            return [remark("warning", "column-name", message, advice)]
    return []
