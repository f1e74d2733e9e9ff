"""Finds what the numbers in names are: something that the files say too, or a factor."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.inference.families import NUMBER, Family, Piece
from nvmelab.datasets.imported.inference.results import Results, mostly
from nvmelab.formats.units import size_bytes

Facts = dict[str, Any]
Fact = Callable[[Facts], float | None]
Seen = Counter[tuple[str, int]]  # How often each text goes with each set of facts.

_MAX_DIGITS = 15
_FEW = 2


def block_kib(text: str) -> float:
    """A bare number is bytes if it can be, and else KiB."""
    size = size_bytes(text) or 0
    return size if text.isdigit() and size % 512 else size / 1024


def _in_flight(facts: Facts) -> float | None:
    return facts.get("jobs", 0) * facts.get("iodepth", 0) or None


def _is_block(text: str, kib: float) -> bool:
    sizes = (size_bytes(text), size_bytes(text, 1000), size_bytes(f"{text}k"))
    return kib * 1024 in sizes


# What a number may repeat: the column that it is about, and whether it is that column's value.
_ECHOES: tuple[tuple[str, bool, Fact], ...] = (
    ("iodepth", True, lambda facts: facts.get("iodepth")),
    ("jobs", True, lambda facts: facts.get("jobs")),
    ("block_kib", True, lambda facts: facts.get("block_kib")),
    ("read_pct", True, lambda facts: facts.get("read_pct")),
    ("devices", True, lambda facts: facts.get("devices")),
    ("initiators", True, lambda facts: facts.get("initiators")),
    ("iodepth", False, _in_flight),
    ("iodepth", False, lambda facts: (_in_flight(facts) or 0) / facts.get("devices", 1) or None),
    ("read_pct", False, lambda facts: 100 - facts["read_pct"] if "read_pct" in facts else None),
)


def find_stated_numbers(families: list[Family], results: Results) -> None:
    """Take the numbers that repeat what the files say, or that follow a word such as `qd`.

    The same place in names of one shape is judged together, so that no chance likeness counts.
    """
    for shape in (_shape, _exact_shape, _in_family):
        alike = defaultdict(list)
        for family in families:
            for piece in _free_numbers(family):
                alike[shape(piece)].append(piece)
        for pieces in alike.values():
            _take_if_stated(pieces, results)


def find_other_numbers(families: list[Family]) -> None:
    """Take the other numbers, each with the word that names it, if one does."""
    pieces = []
    for family in families:
        for piece in _free_numbers(family):
            if piece.start not in family.taken and _name(piece):
                family.add(piece)
                pieces.append(piece)
    rivals = defaultdict(set)
    for piece in pieces:
        rivals[_shape(piece)].add(piece.key)
    for piece in pieces:
        if not is_named(piece) and len(rivals[_shape(piece)] - {""}) > 1:
            # As in "old_1" and "new_1", the word is a value and names nothing.
            piece.family.remove(piece)
            if not _is_glued(piece):
                piece.family.add(Piece(piece.family, piece.start, piece.end, "number"))


def is_named(piece: Piece) -> bool:
    """Whether the number's key is certainly a key, and no part of a name such as "pm1733"."""
    return is_paired(piece) or piece.key in words.RELATION_KEYS or piece.key in words.KEYS


def is_paired(piece: Piece) -> bool:
    return bool(piece.key_at) and piece.family.atom(piece.key_at.stop) in "=:"


def _free_numbers(family: Family) -> list[Piece]:
    return [
        Piece(family, at, at + 1 + (family.atom(at + 1) in words.UNITS), "number")
        for at, atom in enumerate(family.atoms)
        if atom == NUMBER and at not in family.taken
    ]


def _exact_shape(piece: Piece) -> tuple[int, int, tuple[str, ...]]:
    levels = piece.family.levels
    first = levels.index(piece.level)
    atoms = piece.family.atoms[first : first + levels.count(piece.level)]
    return piece.level, piece.start - first, tuple(atoms)


def _in_family(piece: Piece) -> Hashable:
    """A large family is evidence enough, where other names of its shape mean something else."""
    is_large = len(piece.family.members) > 2 * _FEW
    return (piece.family, piece.start) if is_large else _exact_shape(piece)


def _shape(piece: Piece) -> Hashable:
    level, at, atoms = _exact_shape(piece)
    blank = ("a" if atom.isalpha() and atom not in words.KEYS else atom for atom in atoms)
    return level, at, tuple(blank)


def _is_glued(piece: Piece) -> bool:
    return piece.key_at.stop == piece.start or piece.key_at.start == piece.end


def _keys(piece: Piece) -> Iterator[tuple[str, range]]:
    """The free words beside a number, the likeliest key first. "queue_depth" comes as one."""
    family, start, end = piece.family, piece.start, piece.end
    places = [(start - 1, -2), (end, 2)]
    if family.is_joint(start - 1):
        places.append((start - 2, -2))
    if family.is_joint(end) and family.atom(end) != ".":
        places.append((end + 1, 2))
    for at, step in places:
        if not family.is_free_word(at) or (at > end and _leads_a_number(family, at)):
            continue
        low, high = sorted((at, at + step))
        both = family.atom(low) + family.atom(high)
        if both in words.KEYS and family.is_joint(low + 1) and family.is_free_word(at + step):
            yield both, range(low, high + 1)
        yield family.atoms[at], range(at, at + 1)


def _leads_a_number(family: Family, at: int) -> bool:
    """As "jobs" does in "8_jobs_4", but not in "8_jobs_5g", since a count has no unit."""
    following = family.atoms[at + 1 : at + 3]
    if NUMBER not in following:
        return False
    word, unit = family.atom(at), family.atom(at + 2 + following.index(NUMBER))
    is_a_count = words.KEYS.get(word, words.LOOSE_KEYS.get(word)) not in (None, "block_kib")
    return not (is_a_count and unit in words.UNITS)


def _seen(pieces: list[Piece], results: Results) -> Seen:
    seen: Seen = Counter()
    for piece in pieces:
        settings = map(results.settings.__getitem__, piece.family.members)
        seen.update(zip(piece.texts(), settings, strict=True))
    return seen


def _take_if_stated(pieces: list[Piece], results: Results) -> None:
    seen = _seen(pieces, results)
    texts = {text for text, _ in seen}
    keys = [key for key, _ in _keys(pieces[0])]
    named = next((words.KEYS[key] for key in keys if key in words.KEYS), "")
    units = {piece.family.atoms[piece.end - 1] for piece in pieces} - {NUMBER}
    if units - words.SIZE_UNITS or max(map(len, texts)) > _MAX_DIGITS:
        return
    # The 1 in "ssd-1" numbers a drive, although the file has one device.
    loose = [words.LOOSE_KEYS.get(key) for key in keys if texts != {"1"} or key not in words.NOUNS]
    hinted = {"block_kib"} if units else {named, *loose}
    # Too many things are numbered 1 and 2 for that to show anything.
    telling = len(texts) > 1 and not units and (texts - {"0", "1", "2"} or not keys)

    def verdict(column: str, fact: Fact, seen: Seen = seen) -> bool | None:
        same = _is_block if column == "block_kib" else lambda text, value: int(text) == value
        votes = (
            (None if (value := fact(results.facts[setting])) is None else same(text, value), count)
            for (text, setting), count in seen.items()
        )
        return mostly(votes, seen.total())

    def differs(piece: Piece, column: str, fact: Fact) -> bool:
        """A few names may be wrong, but a whole family of them means something else."""
        is_family = len(pieces) > 1 and len(piece.family.members) > _FEW
        return is_family and verdict(column, fact, _seen([piece], results)) is False

    if units and named != "block_kib":
        named = "" if {"size", "filesize", "cache"}.intersection(keys) else "block_kib"
    if named and verdict(named, lambda facts: facts.get(named)) is None:
        # No file says, so the name is believed, unless no block could have that size.
        if named != "block_kib" or all(0.5 <= block_kib(text) <= 16384 for text in texts):
            _take(pieces, named, True)
        return
    for column, is_value, fact in sorted(_ECHOES, key=lambda echo: echo[0] not in hinted):
        if (column in hinted or telling) and verdict(column, fact):
            _take([piece for piece in pieces if not differs(piece, column, fact)], column, is_value)
            return


def _take(pieces: list[Piece], column: str, is_value: bool) -> None:
    # In "4zone" the word only names the number, whereas in "xfs4" and "zfs4" it is a value.
    shared = (
        set.intersection(*({key for key, _ in _keys(each)} for each in pieces)) if pieces else ()
    )
    for piece in pieces:
        piece.kind, piece.key = "column" if is_value else "echo", column
        for key, at in _keys(piece):
            names_it = (len(key) < 3 and at.stop == piece.start) or (
                key in shared and at.start == piece.end
            )
            if (names_it and key not in (*words.VALUES, *words.PATTERN_PARTS)) or column in (
                words.KEYS.get(key),
                words.LOOSE_KEYS.get(key),
            ):
                piece.key_at = at
                break
        piece.family.add(piece)


def _name(piece: Piece) -> bool:
    """Give the number its key. False if it is a part of a word such as "nvme0n1" or "p5800x"."""
    family = piece.family
    while family.atoms[piece.end : piece.end + 2] == [".", NUMBER]:
        if piece.end + 1 in family.taken:
            break
        piece.end += 2  # A version, or a fraction.
    keys = list(_keys(piece))
    if family.atom(piece.start - 1) == "/" and family.atom(piece.start - 2) in words.LOAD_NAMES:
        piece.key = family.atom(piece.start - 2)  # As in "cores/4.json".
    glued = [at for _, at in keys if len(at) == 1 and at[0] in (piece.start - 1, piece.end)]
    known = [(key, at) for key, at in keys if key in words.KEYS]
    if len(glued) < 2:
        known += [
            (key, at) for key, at in keys if key in words.RELATION_KEYS and at.start < piece.start
        ]
    if known and (not glued or any(known[0][1][0] <= at[0] <= known[0][1][-1] for at in glued)):
        piece.key, piece.key_at = known[0]
        return True
    for (at,) in glued:
        beyond = at + (1 if at > piece.start else -1)
        if len(glued) > 1 or (family.atom(beyond) == NUMBER and beyond not in family.taken):
            return False
    if keys and (glued or keys[0][1].start < piece.start) and keys[0][0] not in words.FILLERS:
        piece.key, piece.key_at = keys[0]
        start = key_start(family, piece.key_at.start)
        # "pool_size=2", "num_t_8" and "a-reset_time_4" have keys of several words.
        if family.atom(piece.key_at.stop) != "=" and family.atom(start - 1) != "-":
            start = piece.key_at.start - 2
            if not (family.is_free_word(start) and family.atoms[start] in words.KEY_STARTS):
                return True
        if piece.key_at.start < piece.start:
            piece.key_at = range(start, piece.key_at.stop)
            piece.key = "".join(family.atoms[start : piece.key_at.stop])
    return True


def key_start(family: Family, at: int) -> int:
    """Where a key such as "pool_size" begins, given its last word."""
    start = at
    while family.atom(start - 1) == "_" and family.is_free_word(start - 2):
        start -= 2
    # In "mode=fast_size=2", the words before the last are the value of another key.
    return at if family.atom(start - 1) in "=:" else start
