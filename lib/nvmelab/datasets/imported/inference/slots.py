"""Lines up the pieces of all names into slots: each a place that holds one thing."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.inference.families import (
    FILE,
    PLACE,
    Family,
    Kind,
    Piece,
    families_of,
)
from nvmelab.datasets.imported.inference.known_words import (
    find_hashes,
    find_known_words,
    find_pairs,
    find_stamps_and_places,
)
from nvmelab.datasets.imported.inference.numbers import (
    block_kib,
    find_other_numbers,
    find_stated_numbers,
    is_named,
    is_paired,
)
from nvmelab.datasets.imported.inference.results import Results
from nvmelab.model.words import SWITCHES

# With more values than this, a number that only some names have is a factor of its own.
_FEW_VALUES = 4
_NEARLY_ALL = 0.85

Run = list[Piece]  # A family's pieces that make one value.


@dataclass(eq=False)
class Slot:
    kind: Kind
    key: str  # The column, or the word in the names that says what this is.
    runs: list[Run]
    values: dict[int, Any] = field(default_factory=dict)  # By result.
    name: str = ""  # The factor, `repeat` or `host`. Empty if it adds nothing.
    absent: str | None = None  # The value of results whose names lack it.

    def __post_init__(self) -> None:
        for run in self.runs:
            self.values.update(zip(run[0].family.members, _values(run), strict=True))

    @property
    def level(self) -> int:
        return self.runs[0][0].level

    @property
    def varies(self) -> bool:
        return len(set(self.values.values())) > 1


def find_slots(results: Results) -> tuple[list[Family], list[Slot]]:
    """The slots, from the first folder to the place within a file."""
    families = families_of(results.labels)
    for family in families:
        find_stamps_and_places(family)
        find_hashes(family)
    find_stated_numbers(families, results)
    find_pairs(families)
    find_known_words(families, results)
    find_other_numbers(families)
    _free_contested_columns(families)
    _free_rare_numbers(families)
    for family in families:
        _find_words(family)
    _free_alternatives(families)
    slots = [Slot(runs[0][0].kind, runs[0][0].key, runs) for runs in _by_identity(families)]
    for level in sorted({level for family in families for level in family.levels}):
        having = [family for family in families if level in family.levels]
        slots += _word_slots(having, level, level < FILE and len(having) < len(families))
    return families, sorted(slots, key=lambda slot: (slot.level, slot.runs[0][0].start))


def is_contiguous(run: Run) -> bool:
    return not any(
        piece.kind not in ("word", "filler") and run[0].start < piece.start < run[-1].end
        for piece in run[0].family.pieces
    )


def _values(run: Run) -> Any:
    first, family = run[0], run[0].family
    if first.kind == "column" and first.value is not None:
        return [first.value] * len(family.members)
    if first.kind == "column":
        convert = block_kib if first.key == "block_kib" else float
        known = {text: convert(text) for text in set(first.texts())}
        return map(known.__getitem__, first.texts())
    if is_contiguous(run):
        return family.texts(first.start, run[-1].end)
    return map("_".join, zip(*(piece.texts() for piece in run), strict=True))


def _identities(family: Family) -> Iterator[tuple[Hashable, Piece]]:
    """A piece with a key is the same wherever it stands. Others count from their name's end."""
    seen: dict[Hashable, int] = defaultdict(int)
    for piece in sorted(family.pieces, key=lambda piece: -piece.start):
        if piece.kind not in ("word", "filler"):
            identity = (piece.kind, piece.key or piece.level, piece.level == PLACE)
            seen[identity] += 1
            yield (*identity, seen[identity]), piece


def _by_identity(families: list[Family]) -> list[list[Run]]:
    runs = defaultdict(list)
    for family in families:
        for identity, piece in _identities(family):
            runs[identity].append([piece])
    return list(runs.values())


def _free_contested_columns(families: list[Family]) -> None:
    """One path gives a column once. In "tcp_vs_rdma/tcp", the last name is the one to believe."""
    for family in families:
        by_column = defaultdict(list)
        for piece in family.pieces:
            if piece.kind == "column":
                by_column[piece.key].append(piece)
        for pieces in by_column.values():
            if len(pieces) == 1:
                continue
            last = max(pieces, key=lambda piece: piece.start)
            values = list(_values([last]))
            differing = [piece for piece in pieces if list(_values([piece])) != values]
            contested = {piece.level for piece in differing}
            for piece in pieces:
                if piece.level in contested:
                    family.remove(piece)
                elif piece is not last:
                    piece.kind = "echo"


def _free_rare_numbers(families: list[Family]) -> None:
    """The numbers in "r7525" and "980_pro" belong to their words."""
    for runs in _by_identity(families):
        pieces = [run[0] for run in runs]
        if pieces[0].kind != "number":
            continue
        count = len({text for piece in pieces for text in piece.texts()})
        level = pieces[0].level
        names = sum(len(family.members) for family in families if level in family.levels)
        everywhere = sum(len(piece.family.members) for piece in pieces) > _NEARLY_ALL * names
        if count == 1 or (count <= _FEW_VALUES and not everywhere):
            for piece in pieces:
                if not is_named(piece) or (count == 1 and not is_paired(piece)):
                    piece.family.remove(piece)


def _find_words(family: Family) -> None:
    start = None
    for at, atom in enumerate([*family.atoms, "/"]):
        free = atom.isalnum() and at not in family.taken
        if free and start is None:
            start = at
        elif not free and start is not None:
            filler = "".join(family.atoms[start:at]) in (
                words.FILLERS if family.levels[start] >= FILE else words.FOLDER_FILLERS
            )
            family.add(Piece(family, start, at, "filler" if filler else "word"))
            start = None
    family.pieces.sort(key=lambda piece: piece.start)


def _free_alternatives(families: list[Family]) -> None:
    """Where "nfs" stands in the place of "tcp", or "zinc" in that of "bfq", all are one factor."""
    by_shape = defaultdict(list)
    for family in families:
        for level in set(family.levels):
            name = [piece for piece in family.pieces if piece.level == level]
            # "nvme-fc" is two words, whereas "nvme-tcp" has become one.
            name = [piece for piece in name if not _is_nvme_prefix(piece)]
            shape = [piece.key or "".join(family.atoms[piece.start : piece.end]) for piece in name]
            for at, piece in enumerate(name):
                if piece.kind == "word" or piece.key in ("transport", "scheduler", "target"):
                    by_shape[level, *shape[:at], "", *shape[at + 1 :]].append(piece)
    shared = {
        piece.key
        for pieces in by_shape.values()
        if any(piece.kind == "word" for piece in pieces)
        for piece in pieces
        if piece.kind == "column"
    }
    for family in families:
        for piece in family.pieces:
            if piece.kind == "column" and piece.key in shared:
                piece.kind, piece.key, piece.value = "word", "", None


def _is_nvme_prefix(piece: Piece) -> bool:
    family = piece.family
    after = family.atom(piece.end + 1)
    is_nvme = piece.kind == "word" and words.NVME.fullmatch(piece.texts()[0])
    return bool(is_nvme and family.is_joint(piece.end) and words.KINDS["protocol"].fullmatch(after))


def _word_slots(families: list[Family], level: int, is_optional: bool) -> Iterator[Slot]:
    """What all names of a level share divides them, and what lies between makes the slots."""
    names = [_marked(family, level) for family in families]
    shared = set.intersection(*({mark for mark, _ in name} for name in names)) - {None}
    if is_optional and all(mark in shared for name in names for mark, _ in name):
        shared = set()  # Only some paths have this folder, so its one name tells them apart.
    gaps: dict[Hashable, list[Run]] = defaultdict(list)
    fillers: list[tuple[Hashable, Run, bool]] = []
    for name in names:
        word_runs: dict[Hashable, Run] = defaultdict(list)
        spare: dict[Hashable, Run] = defaultdict(list)
        before: Hashable = ()
        for mark, piece in name:
            if mark in shared:
                before = mark
            elif piece.kind in ("word", "filler"):
                (word_runs if piece.kind == "word" else spare)[before].append(piece)
        for gap, run in word_runs.items():
            gaps[gap].append(run)
        fillers += ((gap, run, gap in word_runs) for gap, run in spare.items())
    # Beside "ext4" and "xfs", the folder "raw" is a value too.
    stand_ins = [(gap, run) for gap, run, has_words in fillers if gap in gaps and not has_words]
    for gap, run in stand_ins if level < FILE else ():
        gaps[gap].append(run)
    for runs in gaps.values():
        for position in _positions(runs):
            yield Slot("word", _key_beside(position), position)
    spare_runs = defaultdict(list)
    for gap, run, has_words in fillers:
        if level >= FILE or has_words or gap not in gaps:
            spare_runs[gap].append(run)
    yield from (Slot("filler", "", runs) for runs in spare_runs.values())


def _marked(family: Family, level: int) -> list[tuple[Hashable, Piece]]:
    """The pieces of one name, each with what it would have in common with another name's."""
    identities = {piece: identity for identity, piece in _identities(family)}
    marked: list[tuple[Hashable, Piece]] = []
    seen: dict[str, int] = defaultdict(int)
    for piece in family.pieces:
        if piece.level != level:
            continue
        if piece in identities:
            marked.append((identities[piece], piece))
        elif len(texts := set(piece.texts())) == 1:
            seen[text := texts.pop()] += 1
            marked.append(((text, seen[text]), piece))
        else:
            marked.append((None, piece))
    return marked


def _positions(runs: list[Run]) -> list[list[Run]]:
    """Words are one value, such as "remote_BF2", unless they are seen to change separately."""
    longest = max(map(len, runs))
    for cut in (*range(1, longest), *range(-1, -longest, -1)):
        pairs: set[tuple[str, str]] = set()
        for run in runs:
            sides = (run[:cut], run[cut:])
            blank = [""] * len(run[0].family.members)
            pairs.update(zip(*(_values(side) if side else blank for side in sides), strict=True))
        if _crossed(pairs):
            heads, tails = [run[:cut] for run in runs], [run[cut:] for run in runs]
            return [*_positions(list(filter(None, heads))), *_positions(list(filter(None, tails)))]
    return [runs]


def _crossed(pairs: set[tuple[str, str]]) -> bool:
    """Whether most heads go with several tails, and most tails with several heads."""
    for side in (0, 1):
        counts: dict[str, int] = defaultdict(int)
        for pair in pairs:
            counts[pair[side]] += 1
        if (several := sum(count > 1 for count in counts.values())) < max(2, len(counts) / 2):
            return False
    return bool(several)


def _key_beside(runs: list[Run]) -> str:
    """A word such as "sched" that all names have before the values, or after them."""
    before = {run[0].family.atom(run[0].start - 2) for run in runs}
    # In "a_sched_bfq", the word belongs to what follows it.
    after = {
        run[-1].family.atom(run[-1].end + 1) if run[-1].family.atom(run[-1].end + 2) in "/." else ""
        for run in runs
    }
    values = {value.lower() for run in runs for value in set(_values(run))}
    following = {run[-1].family.atom(run[-1].end + 1) for run in runs}
    switched = following if "without" in values else before
    if len(switched) == 1 and values <= SWITCHES and min(switched).isalpha():
        return min(switched)
    for beside in (before, after):
        if len(beside) == 1 and (word := beside.pop()) in words.NOUNS:
            return word
    return ""
