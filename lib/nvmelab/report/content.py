"""A report's content, which the HTML and the PDF both set."""

import msgspec

from nvmelab.model.finding import Finding
from nvmelab.model.words import counted, listed
from nvmelab.present.items import Grid
from nvmelab.report.folders import About
from nvmelab.report.prose import Prose

POINTS_FILE = "points.csv"


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """What a report takes from its dataset itself, and not from a notebook."""

    about: About
    findings: list[Finding]  # Of reading the files.
    points: Grid
    points_csv: str


class Exhibit(msgspec.Struct, frozen=True, kw_only=True, tag="exhibit", tag_field="kind"):
    """A figure, or without `svg`, a table."""

    title: str
    file: str
    labels: tuple[str, ...]  # A published report's own numbers for it.
    grid: Grid | None = None
    svg: str = ""
    caption: str = ""
    footer: str = ""
    x: str = ""
    y: str = ""
    doubts: tuple[str, ...] = ()  # The checks that doubt any of its points.
    rank: int = 1
    beside: bool = False  # Whether it is the table of the figure before it.
    rows: int = 0  # Of the whole table, of which `grid` may hold fewer.
    stands_for: int = 0  # How many figures or tables its notebook saved in it and did not show.
    number: str = ""
    anchor: str = ""


class Section(msgspec.Struct, frozen=True, kw_only=True):
    notebook: str
    part: str
    title: str
    is_users: bool = False  # Whether the user wrote or changed its notebook.
    number: int = 0
    blocks: list[Prose | Exhibit] = []
    headlines: list[str] = []  # They are among the blocks too.
    skipped: str = ""
    saved_only: list[Exhibit] = []  # Tables that its notebook saved and did not show.
    left_out: list[Exhibit] = []  # Cut to keep the report within its page budget.

    @property
    def exhibits(self) -> list[Exhibit]:
        return [block for block in self.blocks if isinstance(block, Exhibit)]

    @property
    def caveats(self) -> list[str]:
        return [b.text for b in self.blocks if isinstance(b, Prose) and b.form == "caveat"]


class Reason(msgspec.Struct, frozen=True):
    """The row of a table that says why a check doubts some points."""

    anchor: str
    table: str  # The table's anchor.
    row: int


class Document(msgspec.Struct, frozen=True, kw_only=True):
    about: About
    extent: str  # "24 points from 72 runs"
    version: str
    page_one: Section = msgspec.field(
        default_factory=lambda: Section(notebook="", part="", title="")
    )
    sections: list[Section]
    skipped: list[Section]
    printed: list[tuple[str, str]] = []  # Each of a published report's labels, and its anchor.
    reasons: dict[str, Reason] = {}  # By check.

    @property
    def parts(self) -> list[Section]:
        return [self.page_one, *self.sections]


def extent(about: About) -> str:
    text = counted(about.points, "point")
    if about.runs:
        text += f" from {counted(about.runs, 'run')}"
    return text + (
        f", of which {about.failed_runs:,} did not end well" if about.failed_runs else ""
    )


def selection(about: About) -> str:
    if not about.where:
        return ""
    share = f"{about.points:,} of {counted(about.all_points, 'point')}"
    return f"This report is of a selection: the {share} with {' and '.join(about.where)}."


def omissions(*sections: Section) -> str:
    """As in "2 figures and 5 tables", or nothing if all is shown."""
    cut = [exhibit for section in sections for exhibit in section.left_out]
    figures = sum(bool(exhibit.svg) for exhibit in cut)
    undrawn = sum(table.stands_for for section in sections for table in section.saved_only)
    if undrawn:
        total = len(cut) + undrawn
        return "1 figure or table" if total == 1 else f"{total:,} figures and tables"
    counts = {"figure": figures, "table": len(cut) - figures}
    return listed([counted(count, noun) for noun, count in counts.items() if count])


def footnote(exhibit: Exhibit) -> str:
    """What stands under a table or a figure, before the reasons for its marks."""
    if exhibit.grid is None:
        return exhibit.caption
    shown = len(exhibit.grid.rows)
    part = f"{shown} of {exhibit.rows:,} rows. {exhibit.file} has them all."
    notes = [part if shown < exhibit.rows else "", exhibit.caption, exhibit.grid.note]
    return " ".join(filter(None, notes))
