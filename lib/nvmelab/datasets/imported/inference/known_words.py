"""Finds the words in names that are a column's value, where the files do not contradict them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.inference.families import NUMBER, PLACE, STAMP, Family, Piece
from nvmelab.datasets.imported.inference.numbers import key_start
from nvmelab.datasets.imported.inference.results import Results, mostly

_LONGEST_PHRASE = 3


def find_known_words(families: list[Family], results: Results) -> None:
    alike = defaultdict(list)
    for family in families:
        stacks: Counter[int] = Counter()
        for piece in _known(family):
            stacks[piece.level] += piece.key == words.STACK
            place = (piece.level, stacks[piece.level]) if piece.key == words.STACK else _word(piece)
            alike[piece.key, place].append(piece)
    spelt = {word for _, word in alike}
    for (column, word), pieces in alike.items():
        if _is_a_label(pieces, families, results):
            continue
        if column == words.STACK:
            if not _settle_stack(pieces, results):
                continue
        elif not _fits(column, str(word), pieces, results, spelt):
            continue
        for piece in pieces:
            piece.family.add(piece)


def find_pairs(families: list[Family]) -> None:
    """Take the text in "mode=fast" and "server:r7525-client:r6525" as the value of its key.

    A key whose values are all numbers, or all known words, is left to the rules for those.
    """
    by_key = defaultdict(list)
    for family in families:
        for piece in _pairs(family):
            by_key[piece.key].append(piece)
    for pieces in by_key.values():
        values = {"".join(filter(str.isalnum, p.family.atoms[p.start : p.end])) for p in pieces}
        if not all(value.startswith(NUMBER) for value in values) and values - words.VALUES.keys():
            for piece in pieces:
                piece.family.add(piece)


def _pairs(family: Family) -> Iterator[Piece]:
    for mark, atom in enumerate(family.atoms):
        if atom not in "=:" or not family.is_free_word(mark - 1):
            continue
        end = mark + 1
        while not _ends_value(family, end):
            end += 1
        while end > mark + 1 and family.is_joint(end - 1):
            end -= 1
        if any(map(str.isalnum, family.atoms[mark + 1 : end])):
            key_at = range(key_start(family, mark - 1), mark)
            key = "".join(family.atoms[key_at.start : mark])
            yield Piece(family, mark + 1, end, "pair", key, key_at=key_at)


def _ends_value(family: Family, at: int) -> bool:
    """A value ends with its name, or where a part begins that speaks for itself, as "run1" does."""
    atom, after = family.atom(at), family.atom(at + 1)
    if atom in "/,;#" or at in family.taken:
        return True
    if atom.isalnum():
        return False
    if family.atom(at + 2) in "=:" or (atom == "." and after in words.EXTENSIONS):
        return True
    if atom in "=:":
        return False
    if after == NUMBER:
        texts = set(family.columns[at + 1])
        is_last = family.atom(at + 2) == "/" or family.atom(at + 3) in words.EXTENSIONS
        is_version = atom == "." and family.atom(at - 1) == NUMBER
        return is_last and not is_version and {"1", "2"} <= {text.lstrip("0") for text in texts}
    if after in words.KEYS or after in words.RELATION_KEYS:
        return family.atom(at + 2 + family.is_joint(at + 2)) == NUMBER
    column = words.VALUES.get(after, ("",))[0]
    return column in ("pattern", "transport") and after not in words.PATTERN_PARTS


def find_stamps_and_places(family: Family) -> None:
    for at, atom in enumerate(family.atoms):
        if atom == STAMP:
            family.add(Piece(family, at, at + 1, "stamp"))
    if PLACE in family.levels:
        at = family.levels.index(PLACE) + 1  # After the "#".
        family.add(Piece(family, at, at + 1, "place"))


def find_hashes(family: Family) -> None:
    """A commit such as "8d883f1" is one word, although it starts like a depth."""
    places = range(len(family.atoms))
    for is_word, run in groupby(places, lambda at: family.atoms[at].isalnum()):
        start, *rest = run
        texts = set(family.texts(start, rest[-1] + 1)) if is_word and rest else ()
        if len(texts) == 1 and words.KINDS["commit"].search(min(texts)):
            family.add(Piece(family, start, rest[-1] + 1, "word"))


def _is_a_label(pieces: list[Piece], families: list[Family], results: Results) -> bool:
    """In "kernel" beside "vhost", a word that is true of every file tells some from the others."""
    column = "initiator" if pieces[0].key == words.STACK else pieces[0].key
    stated = {facts.get(column) for facts in results.facts} - {None, ""}
    if len(stated) != 1 or len({piece.family for piece in pieces}) == len(families):
        return False
    return {piece.value for piece in pieces} <= {None, *stated}


def _word(piece: Piece) -> str:
    return "".join(filter(str.isalpha, piece.family.atoms[piece.start : piece.end]))


def _known(family: Family) -> list[Piece]:
    known_pieces: list[Piece] = []
    for start in range(len(family.atoms)):
        if not family.is_free_word(start) or (known_pieces and start < known_pieces[-1].end):
            continue
        end = start + 1
        while (
            end - start < 2 * _LONGEST_PHRASE - 1
            and family.is_joint(end)
            and family.is_free_word(end + 1)
        ):
            end += 2
        for stop in range(end, start, -2):
            word = "".join(family.atoms[start:stop:2])
            if word not in words.VALUES and word not in words.PATTERN_PARTS:
                continue
            column, value = words.VALUES.get(word, ("pattern", None))
            # "kernel-6.1" is a version, and no stack.
            is_version = column == words.STACK and f"{NUMBER}.{NUMBER}" in "".join(
                family.atoms[stop : stop + 4]
            )
            if not is_version:
                keyed = family.atom(start - 1) in "=:" and family.is_free_word(start - 2)
                key_at = range(start - 2 * keyed, start)
                known_pieces.append(Piece(family, start, stop, "column", column, value, key_at))
            break
    return known_pieces


def _agreement(pieces: list[Piece], results: Results, column: str, fits: Any) -> bool | None:
    votes = [
        (None if (fact := results.facts[setting].get(column)) is None else fits(piece, fact), count)
        for piece in pieces
        for setting, count in Counter(
            map(results.settings.__getitem__, piece.family.members)
        ).items()
    ]
    return mostly(votes, sum(count for _, count in votes))


def _equals(piece: Piece, fact: object) -> bool:
    return piece.value == fact


def _fits(column: str, word: str, pieces: list[Piece], results: Results, spelt: set[Any]) -> bool:
    """Whether the word can be taken. One that says less than the files do becomes an echo."""
    if column == "scheduler" and word == "none":
        return any(words.VALUES.get(other, "?")[0] == column for other in spelt - {word})
    exact = _agreement(pieces, results, column, _equals)
    if exact is None and word in words.PATTERN_PARTS:
        # "read" is sequential only beside names that say "randread".
        return pieces[0].value is not None and f"rand{word}" in spelt
    if exact is None:
        return len(word) > 2
    part = words.PATTERN_PARTS.get(word)
    if part and _agreement(pieces, results, column, lambda _, fact: bool(part.fullmatch(fact))):
        exact = True
    elif column == "pattern" and not exact and str(pieces[0].value).endswith("rw"):
        # A mix of 0% or 100% reads is no longer called a mix.
        random = str(pieces[0].value).startswith("rand")
        exact = _agreement(pieces, results, column, lambda _, fact: ("rand" in fact) == random)
    for piece in pieces:
        stated = (results.stated(index).get(column) for index in piece.family.members)
        if piece.value is None or any(fact not in (None, piece.value) for fact in stated):
            piece.kind = "echo"
    return bool(exact)


def _settle_stack(pieces: list[Piece], results: Results) -> bool:
    """The files say which initiator ran, so where they say otherwise the word is the target."""
    agrees = _agreement(pieces, results, "initiator", _equals)
    # "spdk" alone may be only the study's subject, unless the names also give a fabric.
    on_fabric = all({"tcp", "rdma"}.intersection(piece.family.atoms) for piece in pieces)
    if not agrees and len({piece.value for piece in pieces}) == 1 and not on_fabric:
        return False
    for piece in pieces:
        if agrees:
            piece.kind, piece.key = "echo", "initiator"
        elif agrees is not None:
            piece.key = "target"
    return True
