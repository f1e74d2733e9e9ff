"""Makes factors of the headings that stand above the runs in a file."""

import re
from collections import defaultdict
from collections.abc import Iterable

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.parts import Part
from nvmelab.formats.records import Load
from nvmelab.formats.units import size_bytes

HEADING = "heading"

Level = tuple[str, ...]  # The heading of one depth above each run of a file.

_TIME = re.compile(
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) .*\b20\d\d\b|20\d\d-\d\d-\d\d[T _]\d\d:[\d:.+Z]+"
    r"|\d\d:\d\d:\d\d)(?: [A-Z]{2,4}\b)?"
)
_NUMBERING = re.compile(r"^(?:\d+[.)])+\d* +")
_COUNTER = re.compile(
    rf"\b({'|'.join(sorted(words.REPEAT_KEYS | words.ROUND_KEYS | {'test'}))})"
    r"[ _:=#-]*\d+(?: *(?:/|of) *\d+)?\b",
    re.IGNORECASE,
)
_SIZE = re.compile(
    r"(?<![a-z\d])(?:(?:bs|block[ _]?size)[ :=_-]*)?(\d+ ?[km]?i?b?)(?![a-z\d])", re.I
)
_KEY_AND_NUMBER = re.compile(r"(?<![a-z])((?:queue[ _]?)?[a-z]+)[ :=_-]*(\d{1,9})(?![a-z\d])", re.I)
_NUMBER_AND_KEY = re.compile(r"(?<![a-z\d])(\d{1,9})[ %_-]*([a-z]+)", re.I)
_LEFT_OVER = re.compile(r"\(\W*\)|\[\W*\]|(?<!\S)[-_,;:/|]+(?!\S)")
_DANGLING = re.compile(r"(?: (?:at|with|on|and|of|for))+$|^(?:(?:at|on|and|of|for) )+")
_WORD = re.compile(r"(?:rw=)?([a-z]+(?:_uring)?)(?![a-z\d])", re.I)


def name_by_headings(files: Iterable[list[Part]]) -> None:
    """Each level of heading that differs within a file becomes a factor of that file's runs.

    What only repeats a run's workload is cut, and a counter such as "Run 2" marks a repeat.
    """
    headed = [parts for parts in files if any(part.load.headings for part in parts)]
    levels = [list(zip(*map(_own_words, parts), strict=True)) for parts in headed]
    telling = [_telling(parts, its) for parts, its in zip(headed, levels, strict=True)]
    values = {text for its in telling for level in its for text in level} - {""}
    for parts, its_levels, its_telling in zip(headed, levels, telling, strict=True):
        # A file with only "xfs" has that value, if another sets "xfs" against "ext4".
        kept = [
            level
            for level in its_levels
            if level in its_telling or (len(set(level)) == 1 and level[0] in values)
        ]
        for number, level in enumerate(kept, start=1):
            name = HEADING if number == 1 else f"{HEADING}_{number}"
            for part, text in zip(parts, level, strict=True):
                part.load.factors |= {name: text} if text else {}


def _own_words(part: Part) -> list[str]:
    texts = []
    for heading in part.load.headings:
        text = _NUMBERING.sub("", _TIME.sub("", heading))
        if counter := _COUNTER.search(text):
            part.counter = counter[1].lower()
        if (rest := _without_workload(_COUNTER.sub("", text), part.load)) != text:
            text = _DANGLING.sub("", " ".join(_LEFT_OVER.sub(" ", rest).split()))
        text = text.strip(" ,;:_-/`")
        has_words = set(re.findall(r"[^\W_]+", text.lower())) - words.HEADING_FILLERS
        texts.append(text if has_words else "")
    return texts


def _without_workload(text: str, load: Load) -> str:
    factors = load.factors

    def is_stated(key: str, number: str) -> bool:
        key = re.sub("[ _]", "", key.lower())
        column = words.KEYS.get(key) or words.LOOSE_KEYS.get(key.removesuffix("s"))
        return column != "devices" and factors.get(column or "") == int(number)

    def is_block(size: str) -> bool:
        return size_bytes(size) == 1024 * (factors.get("block_kib") or 0)

    def is_workload(word: str) -> bool:
        column, value = words.VALUES.get(word.lower().replace("_", ""), ("", None))
        if column == "pattern" or word.lower() in words.PATTERN_PARTS:
            return "pattern" in factors
        return column == "engine" and factors.get(column) == value

    text = _KEY_AND_NUMBER.sub(lambda m: "" if is_stated(m[1], m[2]) else m[0], text)
    text = _NUMBER_AND_KEY.sub(lambda m: "" if is_stated(m[2], m[1]) else m[0], text)
    text = _SIZE.sub(lambda m: "" if is_block(m[1]) else m[0], text)
    return _WORD.sub(lambda m: "" if is_workload(m[1]) else m[0], text)


def _telling(parts: list[Part], levels: list[Level]) -> list[Level]:
    """The levels that tell like runs apart.

    The outermost that differs counts too, unless it only describes different workloads.
    """
    telling: list[Level] = []
    written = zip(*(part.load.headings for part in parts), strict=True)
    for as_written, level in zip(written, levels, strict=True):
        of_like_runs = defaultdict(set)
        for part, text, *outer in zip(parts, level, *telling, strict=True):
            of_like_runs[part.load.name, *part.load.factors.items(), *outer].add(text)
        tells_apart = any(len(each) > 1 for each in of_like_runs.values())
        describes = any(
            _without_workload(heading, part.load) != heading or heading == part.load.name
            for part, heading in zip(parts, as_written, strict=True)
        )
        if tells_apart or (len(set(level)) > 1 and not describes and not telling):
            telling.append(level)
    return telling
