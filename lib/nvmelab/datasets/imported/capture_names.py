"""Ties CPU captures to runs by their names, with no template."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from nvmelab.datasets.imported.inference.vocabulary import FILLERS
from nvmelab.datasets.imported.parts import Part

_WORD = re.compile(r"[^\W_]+")
_DIGITS = re.compile(r"\d+")
_OF_INITIATOR = re.compile(r"(?:initiator|init|client)\d*")
_OF_CAPTURES = re.compile(
    r"sar|sadf|mpstat|iostat|sysstat|cpus?|util|usage|stats?|sys|activity|monitor(?:ing)?"
    rf"|target|tgt|server|{_OF_INITIATOR.pattern}"
)


class Candidates(NamedTuple):
    path: str
    of_initiator: bool
    runs: list[int]
    is_certain: bool  # Or else the clock must choose among the runs.


def captures_by_name(paths: list[str], runs: list[list[Part]]) -> Iterator[Candidates]:
    """Names are alike if they are the same but for the words that only one side ever has."""
    words_by_capture = {path: _words(path) for path in paths}
    words_by_run = [_shared_words(parts) for parts in runs]
    capture_words, run_words = _vocabulary(words_by_capture.values()), _vocabulary(words_by_run)
    in_all = (
        set.intersection(*map(set, words_by_capture.values()))
        if len(words_by_capture) > 1
        else set()
    )
    by_key, by_folder = defaultdict(list), defaultdict(list)
    for place, words in enumerate(words_by_run):
        by_key[_key(words, capture_words)].append(place)
        folder = posixpath.dirname(runs[place][0].path)
        for near in {folder, posixpath.dirname(folder)}:
            by_folder[near].append(place)
    for path, words in words_by_capture.items():
        unshared = [word for word in words if _masked(word) not in run_words]
        of_initiator = any(map(_OF_INITIATOR.fullmatch, unshared))
        says_no_more = all(
            word in FILLERS or word in in_all or _OF_CAPTURES.fullmatch(word) for word in unshared
        )
        if namesakes := by_key.get(_key(words, run_words)):
            yield Candidates(path, of_initiator, namesakes, says_no_more and len(namesakes) == 1)
        else:
            folder = posixpath.dirname(path)
            nearby = by_folder.get(folder) or by_folder.get(posixpath.dirname(folder), [])
            yield Candidates(path, of_initiator, nearby, False)


def _words(path: str) -> list[str]:
    return [word for word in _WORD.findall(path.lower()) if word not in FILLERS]


def _shared_words(parts: list[Part]) -> list[str]:
    """Of a run with several initiators, what all their names have."""
    others = [_words(part.path) for part in parts[1:]]
    return [word for word in _words(parts[0].path) if all(word in each for each in others)]


def _masked(word: str) -> str:
    return _DIGITS.sub("0", word)


def _vocabulary(names: Iterable[list[str]]) -> set[str]:
    return set(map(_masked, {word for words in names for word in words}))


def _key(words: list[str], vocabulary: set[str]) -> Hashable:
    """Words may come in any order, but only their order tells bare numbers apart."""
    kept = [word for word in words if _masked(word) in vocabulary]
    return frozenset(kept), *filter(str.isdigit, kept)
