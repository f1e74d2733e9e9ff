"""Keeps text as text when a spreadsheet opens our CSV."""

import re

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def guard_cell(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_cell(cell: str) -> str:
    """The text that `guard_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
