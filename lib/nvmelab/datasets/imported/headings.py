"""Makes factors of the headings that stand above the runs in a file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from nvmelab.datasets.imported.heading_words import without_workload
from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.parts import Part

HEADING = "heading"

_TIME = re.compile(
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) .*\b20\d\d\b|20\d\d-\d\d-\d\d[T _]\d\d:[\d:.+Z]+"
    r"|\d\d:\d\d:\d\d)(?: [A-Z]{2,4}\b)?"
)
_NUMBERING = re.compile(r"^(?:h?\d+[.)])+\d* +")
_COUNTER = re.compile(
    rf"\(?\b({'|'.join(sorted(words.REPEAT_KEYS | words.ROUND_KEYS | {'test'}))})"
    r"[ _:=#-]*\d+(?: *(?:/|of) *\d+)?\b\)?",
    re.IGNORECASE,
)


class _Level(NamedTuple):
    texts: list[str]  # What the heading of one depth says of each run of a file.
    describes_runs: bool  # It also gave their workloads, or their jobs' names.


def name_by_headings(files: Iterable[list[Part]]) -> None:
    """Each level of heading that differs within a file becomes a factor of that file's runs."""
    headed = [parts for parts in files if any(part.load.headings for part in parts)]
    levels = [
        [_level(parts, depth) for depth in range(len(parts[0].load.headings))] for parts in headed
    ]
    telling = [_telling(parts, its) for parts, its in zip(headed, levels, strict=True)]
    values = {text for its in telling for texts in its for text in texts} - {""}
    for parts, its_levels, its_telling in zip(headed, levels, telling, strict=True):
        # A file with only "xfs" has that value, if another sets "xfs" against "ext4".
        kept = [
            texts
            for texts, _ in its_levels
            if texts in its_telling or (len(set(texts)) == 1 and texts[0] in values)
        ]
        for number, texts in enumerate(kept, start=1):
            name = HEADING if number == 1 else f"{HEADING}_{number}"
            for part, text in zip(parts, texts, strict=True):
                part.load.factors |= {name: text} if text else {}


def _level(parts: list[Part], depth: int) -> _Level:
    """Without times and workloads. A counter such as "Run 2" is cut too, and kept with its run."""
    headings = []
    for part in parts:
        text = _NUMBERING.sub("", _TIME.sub("", part.load.headings[depth]))
        if counter := _COUNTER.search(text):
            part.counter = counter[1].lower()
        headings.append(" ".join(_COUNTER.sub("", text).split()))
    texts = without_workload(headings, [part.load.factors for part in parts])
    names_jobs = any(text == part.load.name != "" for text, part in zip(texts, parts, strict=True))
    return _Level(list(map(_unless_filler, texts)), texts != headings or names_jobs)


def _unless_filler(text: str) -> str:
    says_something = set(re.findall(r"[^\W_]+", text.lower())) - words.HEADING_FILLERS
    return text.strip(" ,;:_-/`*") if says_something else ""


def _telling(parts: list[Part], levels: list[_Level]) -> list[list[str]]:
    """The levels that tell like runs apart.

    The outermost that differs counts too, unless it only describes different workloads.
    """
    telling: list[list[str]] = []
    for texts, describes_runs in levels:
        of_like_runs = defaultdict(set)
        for part, text, *outer in zip(parts, texts, *telling, strict=True):
            of_like_runs[part.load.name, *part.load.factors.items(), *outer].add(text)
        tells_apart = any(len(each) > 1 for each in of_like_runs.values())
        if tells_apart or (len(set(texts)) > 1 and not describes_runs and not telling):
            telling.append(texts)
    return telling
