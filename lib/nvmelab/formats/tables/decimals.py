"""Numbers as spreadsheets save them, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal

from nvmelab.model.errors import InputError

_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f\u2009'’_](?=\d{3}(?!\d))")
_FORMS = {
    mark: re.compile(
        rf"\+?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:(?:\{other}\d\d){{0,8}}(?:\{other}\d{{3}}){{1,8}})|\d{{0,24}})"
        rf"(?:\{mark}\d{{0,30}})?(?:[eE][-+]?\d{{1,2}})?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def read_decimal(text: str, mark: str) -> Decimal | None:
    """The number with its printed digits, given the decimal mark. The other mark may group."""
    text = _GROUPING.sub("", text)
    if not _FORMS[mark].fullmatch(text):
        return None
    return Decimal(text.replace("," if mark == "." else ".", "").replace(mark, "."))


def decimal_mark(
    cells: Iterable[tuple[int, str]], points_may_group: bool, adds_up: Callable[[str], bool]
) -> str:
    """The mark that a file's numbers use, from each one's line and text.

    Where their form leaves it open, it is the only mark with which the file `adds_up`. Failing
    that, "1.234" has a decimal point, unless `points_may_group` thousands in such a file.
    """
    proofs: dict[str, str] = {}
    is_open, doubt = False, None
    for line, text in cells:
        readings = {mark: read_decimal(text, mark) for mark in _FORMS}
        fitting = [mark for mark, number in readings.items() if number is not None]
        if len(fitting) == 1:
            proofs.setdefault(fitting[0], f"'{text}' on line {line}")
        elif readings["."] != readings[","]:
            is_open = True
            if not doubt and (points_may_group or "," in text):
                doubt = f"'{text}' on line {line} may be {readings['.']} or {readings[',']}"
    if len(proofs) > 1:
        raise InputError(
            f"it mixes a decimal point ({proofs['.']}) and a decimal comma ({proofs[',']})"
        )
    marks = list(proofs or filter(adds_up, _FORMS if is_open else ()))
    if len(marks) == 1:
        return marks[0]
    if doubt:
        raise InputError(f"{doubt}; write it without a mark for thousands, or add a fourth decimal")
    return "."
