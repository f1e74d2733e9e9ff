"""The runners' files of facts: a kind, a name, a key and a value on each line, between tabs."""

from typing import NamedTuple


class Fact(NamedTuple):
    kind: str
    name: str  # Which one of its kind, or empty.
    key: str
    value: str


def read_facts(data: bytes) -> list[Fact]:
    """Each whole line's fact. A last line without its end was cut short, and is left out."""
    rows = (line.split("\t", 3) for line in data.decode(errors="replace").split("\n")[:-1])
    return [Fact(*row) for row in rows if len(row) == len(Fact._fields)]
