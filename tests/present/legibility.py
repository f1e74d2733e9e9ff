"""Checks that a figure can be read. Use it as `assert faults(figure) == []`."""

import io
from itertools import combinations

import pytest
from matplotlib.text import Text

PHONE_PX = 390
LEAST_LETTER_PX = 7.6


def faults(figure, *, on_phone=True):
    """Each text that is cut off, too small on a phone, or overlaps another.

    A figure of a report is laid out by `style.render`, so call that first.
    """
    boxes = {text: box.padded(-0.5) for text, box in _drawn_texts(figure).items()}
    assert boxes, "The figure has no text."
    px_per_pt = PHONE_PX / figure.get_figwidth() / 72
    messages = []
    for text, box in boxes.items():
        if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)):
            messages.append(f"{text.get_text()!r} is cut off")
        if on_phone and text.get_fontsize() * px_per_pt < LEAST_LETTER_PX:
            messages.append(f"{text.get_text()!r} is too small")
    for one, other in combinations(boxes, 2):
        if boxes[one].overlaps(boxes[other]):
            messages.append(f"{one.get_text()!r} overlaps {other.get_text()!r}")
    return messages


def _drawn_texts(figure):
    """Each text that drawing the figure puts down, with its extent in pixels."""
    texts, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            texts[text] = Text.get_window_extent(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.savefig(io.BytesIO(), format="raw", dpi=figure.dpi)
    return texts
