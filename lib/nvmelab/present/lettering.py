"""Measures text before it is drawn, and breaks it into lines of a given width."""

import re
import unicodedata
import warnings
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from nvmelab.present.theme import TEXT_PT

_LINE_SPACING = 1.25
_MOST_CHARACTERS = 600
# A line may break after a space, and after the marks that join the words of a file's name.
# A slash before one letter, as in "MiB/s" and "I/O", is part of its word.
_WORD = re.compile(r"(?:[^ _/=;-]|/(?=[A-Za-z]\b))*[_/=;-]* *")


def width_in(text: str, size_pt: float = TEXT_PT, *, bold: bool = False) -> float:
    """Of its widest line."""
    ems = max(sum(_ems(letter, bold) for letter in line) for line in text.split("\n"))
    return ems * size_pt / 72


def height_in(text: str, size_pt: float = TEXT_PT) -> float:
    return (text.count("\n") + 1) * size_pt * _LINE_SPACING / 72


def widest_word_in(text: str, size_pt: float = TEXT_PT) -> float:
    return max(width_in(word.strip(), size_pt) for word in _WORD.findall(text))


def wrap(text: str, room_in: float, size_pt: float = TEXT_PT, *, bold: bool = False) -> str:
    """No line is wider than `room_in`. A word is broken only if it is wider than that alone."""

    def fits(line: str) -> bool:
        return width_in(line.rstrip(), size_pt, bold=bold) <= room_in

    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: _MOST_CHARACTERS // 2]}…{text[1 - _MOST_CHARACTERS // 2 :]}"
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for word in _WORD.findall(paragraph):
            for piece in [word] if fits(word) else list(word):
                if line.strip() and not fits(line + piece):
                    lines.append(line.rstrip())
                    line = ""
                line += piece
        lines.append(line.rstrip())
    return "\n".join(lines)


@cache
def _ems(letter: str, bold: bool) -> float:
    font = FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal", size=100)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        # Between two bars, so that the space on either side of the letter counts.
        with_it, without = (
            text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
            for text in (f"|{letter}|", "||")
        )
    # A viewer draws these with a font of its own.
    least = 1 if unicodedata.east_asian_width(letter) in ("W", "F") else 0
    return max(float(with_it - without) / 100, least)
