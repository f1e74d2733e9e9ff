"""Where a table's cell may run over two lines, in the HTML and in the PDF."""

import re

NO_BREAK = "\u00a0"
BEFORE_RATIO = f"{NO_BREAK} "  # What `unbroken` makes of the two spaces between value and ratio.
# Before a ratio, a load or an interval, and after a comma that is not inside an interval.
_BREAKS = re.compile(r"(  | (?=at |\[)|(?<=,) (?!\S+\]))")
_LONGEST_NUMBER = 24  # A longer piece of text in a column of numbers is prose.


def unbroken(number: str) -> str:
    """With its unit and its marks on one line. Its load, interval or ratio may go under it."""
    breaks = {" ": " ", "  ": BEFORE_RATIO}
    return "".join(
        piece if len(piece) > _LONGEST_NUMBER else breaks.get(piece, piece.replace(" ", NO_BREAK))
        for piece in _BREAKS.split(number)
    )
