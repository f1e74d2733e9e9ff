"""Divides a folder that holds several studies, each named in its own way, into experiments."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.parts import Part

# Two ways of naming are more often the two sides of one comparison.
_LEAST_SCHEMES = 3
_LEAST_RESULTS = 4
_STACKS = "stacks"
_WORD = re.compile(r"[^\W\d_]+")

Study = list[Part]


def experiments_of(parts: Study, depth: int = 0) -> Iterator[tuple[str, Study]]:
    """Each experiment's name and results. A folder that is one study has no name."""
    while len(folders := _by_folder(parts, depth)) == 1 and "" not in folders:
        depth += 1
    large = {name: members for name, members in folders.items() if len(members) >= _LEAST_RESULTS}
    if len(large) < _LEAST_SCHEMES:
        yield "", parts
        return
    schemes = {name: {_scheme(part, name) for part in members} for name, members in large.items()}
    if len(_linked(list(large), lambda a, b: bool(schemes[a] & schemes[b]))) < _LEAST_SCHEMES:
        yield "", parts
        return
    settings = {
        name: {tuple(part.load.factors.items()) for part in members}
        for name, members in folders.items()
    }

    def compared(a: str, b: str) -> bool:
        same_sweep = 2 * len(settings[a] & settings[b]) > len(settings[a] | settings[b])
        return _kind(a) == _kind(b) or (same_sweep and len(settings[a]) >= _LEAST_RESULTS)

    studies = _linked(list(folders), compared)
    for names in studies if len(studies) > 1 else ():
        members = [part for name in names for part in folders[name]]
        for inner, study in experiments_of(members, depth + 1) if names[0] else [("", members)]:
            yield "/".join(filter(None, (_title(names), inner))) or "results", study
    if len(studies) == 1:
        yield "", parts


def _by_folder(parts: Study, depth: int) -> dict[str, Study]:
    """By the folder at that depth. Files that lie above it have none."""
    folders = defaultdict(list)
    for part in parts:
        names = part.path.split("/", depth + 1)
        folders[names[depth] if len(names) > depth + 1 else ""].append(part)
    return folders


def _scheme(part: Part, folder: str) -> tuple[int, str]:
    """The depth of a file, and its name with all but the keys blanked."""
    name = re.sub(r"\d+", "0", part.path.rpartition("/")[2].replace(folder, "a").lower())
    name = _WORD.sub(lambda word: word[0] if word[0] in words.KEYS else "a", name)
    return part.path.count("/"), re.sub(r"a(?:[-_]a\b|[-_]a(?=_))+", "a", name)


def _kind(folder: str) -> str:
    """Folders of one kind are the values of a factor: "tcp" and "rdma", or "lbaf0" and "lbaf3"."""
    meanings = map(words.VALUES.get, _WORD.findall(folder.lower()))
    names_a_stack = any(value and value[0] not in ("pattern", "jobs") for value in meanings)
    is_value = "".join(_WORD.findall(folder.lower())) in words.VALUES
    return _STACKS if names_a_stack else "/" if is_value else re.sub(r"\d+", "0", folder)


def _linked(names: list[str], tie: Callable[[str, str], bool]) -> list[list[str]]:
    groups: list[list[str]] = []
    for name in names:
        tied = [group for group in groups if any(tie(name, other) for other in group)]
        groups = [group for group in groups if group not in tied]
        groups.append(sorted([name, *(other for group in tied for other in group)]))
    return sorted(groups)


def _title(names: list[str]) -> str:
    if len(names) > 2 and set(map(_kind, names)) == {_STACKS}:
        return _STACKS
    if len(names) <= 2:
        return " and ".join(filter(None, names))
    start = os.path.commonprefix(names).rstrip("-_. 0123456789")
    return start if len(start) > 3 else f"{names[0] or names[1]} and {len(names) - 1} more"
