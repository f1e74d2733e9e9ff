"""Where a table's cell may run over two lines, in the HTML and in the PDF."""

import re

NO_BREAK = "\u00a0"
BEFORE_RATIO = f"{NO_BREAK} "  # What `unbroken` makes of the two spaces between value and ratio.
_BREAKS = re.compile(r"(  | (?=at |\[)|(?<=[a-z],) )")
_LONGEST_NUMBER = 24  # A longer piece of text in a column of numbers is prose.


def unbroken(number: str) -> str:
    """With its unit and its marks on one line. Its load, interval or ratio may go under it.

    >>> unbroken("2.1M IOPS at depth 8, 2 jobs  0.83× ~ †").replace(NO_BREAK, "_")
    '2.1M_IOPS at_depth_8, 2_jobs_ 0.83×_~_†'
    """
    breaks = {" ": " ", "  ": BEFORE_RATIO}
    return "".join(
        piece if len(piece) > _LONGEST_NUMBER else breaks.get(piece, piece.replace(" ", NO_BREAK))
        for piece in _BREAKS.split(number)
    )
