"""Cuts from headings what only repeats the workload, so that "xfs, QD32" names a system."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.formats.units import size_bytes

Factors = dict[str, Any]
# Whether a match agrees with its run. None if it says nothing that the run states.
Judge = Callable[[re.Match[str], Factors], bool | None]

_KEY = r"(?P<key>(?:queue[ _]?)?[a-z]+)"
_LEFT_OVER = re.compile(r"\(\W*\)|\[\W*\]|(?<!\S)[-_,;:/|]+(?!\S)")
_DANGLING = re.compile(r"(?: (?:at|with|on|and|of|for))+$|^(?:(?:at|on|and|of|for) )+")


def _is_count(match: re.Match[str], factors: Factors) -> bool | None:
    key = re.sub("[ _]", "", match["key"].lower())
    column = words.KEYS.get(key) or words.LOOSE_KEYS.get(key.removesuffix("s"), "")
    if column not in ("iodepth", "jobs", "read_pct") or factors.get(column) is None:
        return None
    return bool(factors[column] == int(match["number"]))


def _is_block_size(match: re.Match[str], factors: Factors) -> bool | None:
    kib = factors.get("block_kib")
    return bool(size_bytes(match["size"]) == 1024 * kib) if kib else None


def _is_pattern(match: re.Match[str], factors: Factors) -> bool | None:
    word, pattern = match["word"].lower(), factors.get("pattern")
    if not pattern:
        return None
    if fits := words.PATTERN_PARTS.get(word):
        is_of_a_mix = pattern.endswith("rw") and word.startswith(("read", "write"))
        return is_of_a_mix or bool(fits.fullmatch(pattern))
    column, value = words.VALUES.get(word, ("", None))
    return bool(value == pattern) if column == "pattern" else None


def _is_engine(match: re.Match[str], factors: Factors) -> bool | None:
    column, value = words.VALUES.get(match["word"].lower().replace("_", ""), ("", None))
    return bool(value == factors.get("engine")) if column == "engine" else None


_KINDS: tuple[tuple[str, Judge], ...] = (
    (rf"(?<![a-z]){_KEY}[ :=_-]*(?P<number>\d{{1,9}})(?![a-z\d])", _is_count),
    (rf"(?<![a-z\d])(?P<number>\d{{1,9}})[ %_-]*{_KEY}", _is_count),
    (r"(?<![a-z])(?:bs|block[ _]?size)[ :=_-]*(?P<size>\d+ ?[km]?i?b?)(?![a-z\d])", _is_block_size),
    (r"(?<![a-z\d])(?P<size>\d+ ?(?:[km]i?b?|b))(?![a-z\d])", _is_block_size),
    (r"(?:rw=)?(?P<word>[a-z]++)(?!\d|.?ahead)", _is_pattern),
    (r"(?:ioengine=)?(?P<word>[a-z]+(?:_uring)?)(?![a-z\d])", _is_engine),
)


def without_workload(headings: Sequence[str], runs: Sequence[Factors]) -> list[str]:
    """Each heading is of one run. A kind of word is cut only if none of that kind is contradicted.

    So "4k" stays in "recordsize 4k" if a run under it has blocks of another size.
    """
    texts = list(headings)
    for pattern, agrees in _KINDS:
        regex = re.compile(pattern, re.IGNORECASE)
        pairs = list(zip(texts, runs, strict=True))
        verdicts = (agrees(match, run) for text, run in pairs for match in regex.finditer(text))
        if False not in verdicts:
            texts = [_cut(regex, text, agrees, run) for text, run in pairs]
    return [
        text if text == heading else _DANGLING.sub("", " ".join(_LEFT_OVER.sub(" ", text).split()))
        for text, heading in zip(texts, headings, strict=True)
    ]


def _cut(regex: re.Pattern[str], text: str, agrees: Judge, run: Factors) -> str:
    return regex.sub(lambda match: "" if agrees(match, run) else match[0], text)
