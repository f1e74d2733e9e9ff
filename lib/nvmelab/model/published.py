"""What is particular to a published report, as its report.toml and claims.toml give it."""

from typing import Literal

import msgspec

SETUP_FILE = "setup.toml"

Scalar = str | float
# Rows in which each column has this value, or one of these values.
Where = dict[str, Scalar | list[Scalar]]
Take = Literal["each", "max", "min"]


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """Printed measurements. A table that was printed twice has two labels."""

    file: str
    labels: tuple[str, ...]
    experiment: str
    link_gbps: float | None = None  # Of the rows that cross a fabric.
    repeats: int | None = None
    drive_note: str | None = None  # What each sentence on its rows must say of the drives.
    percentiles: str = ""  # A file of `percentile` and `lat_us`, with factors that find its row.
    percentile_of: Literal["clat", "lat"] | None = None


class Numbered(msgspec.Struct, frozen=True, kw_only=True):
    """The report's own number for the figure or derived table that a view makes of some rows."""

    label: str
    view: str
    where: Where = {}


class Goals(msgspec.Struct, frozen=True, kw_only=True):
    """The IOPS for which the report asks how many cores are needed."""

    where: Where
    iops: tuple[float, ...]


class Quantity(msgspec.Struct, frozen=True, kw_only=True):
    """One column of some rows of a view, or a `number` from the report's text."""

    column: str = ""
    view: str = "points"
    where: Where = {}
    unless: Where = {}
    take: Take = "each"
    number: float | None = None


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """`of`, set row by row against the other quantities, times `scale`. Every value must pass.

    Without a test, the value is only shown as evidence.
    """

    rule: str  # What the value is, in words.
    of: Quantity
    over: Quantity | None = None
    plus: Quantity | None = None
    minus: Quantity | None = None
    scale: float = 1.0
    take: Take = "each"
    equals: str | int | None = None  # Text has the digits as stated. A whole number is a count.
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        if sum(test is not None for test in (self.equals, self.at_least, self.at_most)) > 1:
            raise ValueError("Give only one of equals, at_least and at_most")


class Claim(msgspec.Struct, frozen=True, kw_only=True):
    """A statement of the report, in our words. Without a `test`, `note` says why there is none."""

    id: str
    claim: str
    stated: str
    test: Reading | None = None
    lenient: Reading | None = None  # Another fair reading of the same words.
    note: str = ""


class Report(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    credit: str
    source: str = ""
    url: str = ""
    caveats: tuple[str, ...] = ()
    tables: tuple[Table, ...]
    printed: dict[str, tuple[str, ...]] = {}  # By view, the files of numbers that are no points.
    numbering: tuple[Numbered, ...] = ()
    goals: tuple[Goals, ...] = ()
    tolerance_pct: float = 0  # How far short of a goal the report still counts it as reached.
    doubted: tuple[Where, ...] = ()  # Points that are shown, but on which no headline rests.
    claims: tuple[Claim, ...] = ()
