"""Something that a reader or a check noticed."""

from typing import Literal

import msgspec

Severity = Literal["error", "warning", "note"]


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """An error makes a result untrustworthy, a warning may, and a note only informs."""

    severity: Severity
    check: str  # A stable name for the kind of finding, such as "littles-law".
    where: str  # A file, a run, a point or a host.
    message: str
    value: float | None = None  # The number that the message is about.
    advice: str = ""  # What to do next.
