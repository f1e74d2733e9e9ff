"""Cuts paths into atoms, and gathers the paths that differ only in their numbers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

NUMBER, STAMP = "0", "\0"  # The one character that no file's name can hold.
# The levels of a path that are no folder. Folders count from 0.
FILE, PLACE = 1000, 1001

# What goes on as a commit's hash does, such as "1452b96", is no time.
_TIME = r"[-_T ]?\d\d(?:[-_:.]?\d\d){1,2}(?![a-f](?![g-z]))(?:[-_ ]?[AP]M(?![A-Za-z\d]))?"
_DATE = rf"20\d\d([-_.]?)(?:0[1-9]|1[0-2])\1[0-3]\d(?:{_TIME})?"
_STAMP = re.compile(rf"(?<!\d)(?:{_DATE}|1[4-9]\d{{8}}(?:\d{{3}})?)(?!\d)")
_DIGITS = re.compile(r"[0-9]+")
# The first choice parts "4kqd32" after its unit.
_ATOM = re.compile(
    r"(?<=0)[km](?:i?b)?(?=q|rand|seq|read|write)|(?:(?!0)[^\W_])+|.", re.IGNORECASE | re.DOTALL
)

Kind = Literal["word", "number", "column", "echo", "pair", "stamp", "place", "filler"]


@dataclass(eq=False)
class Piece:
    """Some atoms of a family that mean one thing.

    An `echo` repeats what the file says, a `column` is the value of one of the table's, a `pair`
    is the text after `key=`, and a `place` is the number of a run within its file.
    """

    family: "Family"
    start: int
    end: int
    kind: Kind
    key: str = ""
    value: object = None  # Of a column, where the text is another spelling of it.
    key_at: range = range(0)

    @property
    def level(self) -> int:
        return self.family.levels[self.start]

    def texts(self) -> Sequence[str]:
        return self.family.texts(self.start, self.end)


@dataclass(eq=False)
class Family:
    members: list[int]  # Places in the list of all paths.
    atoms: list[str]  # In lower case, with NUMBER and STAMP for what may differ.
    columns: list[Sequence[str]]  # Each atom's text in each member.
    levels: list[int]
    pieces: list[Piece] = field(default_factory=list)
    taken: set[int] = field(default_factory=set)

    def texts(self, start: int, end: int) -> Sequence[str]:
        if end - start == 1:
            return self.columns[start]
        return list(map("".join, zip(*self.columns[start:end], strict=True)))

    def atom(self, at: int) -> str:
        return self.atoms[at] if 0 <= at < len(self.atoms) else "/"

    def is_free_word(self, at: int) -> bool:
        return self.atom(at).isalpha() and at not in self.taken

    def is_joint(self, at: int) -> bool:
        """Whether the atom is a separator within one name."""
        return self.atom(at) in "_-. =:"

    def add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        self.taken.update(range(piece.start, piece.end), piece.key_at)

    def remove(self, piece: Piece) -> None:
        self.pieces.remove(piece)
        self.taken.difference_update(range(piece.start, piece.end), piece.key_at)


def families_of(labels: Sequence[tuple[str, str]]) -> list[Family]:
    """Each label is a path, and the place of a run within that file, such as "#2 reads"."""
    members = defaultdict(list)
    for index, (path, place) in enumerate(labels):
        members[masked(path), place and masked(place)].append(index)
    return [_family(path, place, indexes, labels) for (path, place), indexes in members.items()]


def masked(text: str) -> str:
    """The text with one mark in place of each number, and another for each date."""
    return _DIGITS.sub(NUMBER, _STAMP.sub(STAMP, text.replace(STAMP, " ")))


def _family(path: str, place: str, members: list[int], labels: Sequence[tuple[str, str]]) -> Family:
    atoms, levels, depth = _ATOM.findall(path), [], path.count("/")
    for at in range(len(atoms)):
        level = atoms[:at].count("/")
        levels.append(FILE if level == depth else level)
    atoms += _ATOM.findall(place)
    levels += [PLACE] * (len(atoms) - len(levels))
    rows = [_numbers("".join(labels[index]), STAMP in atoms) for index in members]
    varying = zip(*rows, strict=True)
    columns: list[Sequence[str]] = [
        next(varying) if atom in (NUMBER, STAMP) else (atom,) * len(members) for atom in atoms
    ]
    return Family(members, [atom.lower() for atom in atoms], columns, levels)


def _numbers(text: str, stamped: bool) -> list[str]:
    numbers, end = [], 0
    for stamp in _STAMP.finditer(text) if stamped else ():
        numbers += [*_DIGITS.findall(text, end, stamp.start()), stamp[0]]
        end = stamp.end()
    return numbers + _DIGITS.findall(text, end)
