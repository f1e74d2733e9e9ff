"""One report that is to be brought up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nvmelab.model.finding import Finding
from nvmelab.report import folders
from nvmelab.report.folders import Part
from nvmelab.report.inputs import Request


@dataclass(kw_only=True)
class Job:
    """One dataset's report: what it is made from, then how it went."""

    request: Request
    folder: Path
    source: str
    data: str  # Its digest.
    keys: dict[Path, str]  # For each notebook, the digest of all that its results depend on.
    report_key: str
    kept: dict[str, Part]  # The notebooks whose results in `folder` are still good.
    user_notebooks: Sequence[str] = ()  # The notebooks that the user wrote or changed.
    error: Exception | None = None
    findings: list[Finding] = field(default_factory=list)

    def is_current(self) -> bool:
        state = folders.read_state(self.folder) if len(self.kept) == len(self.keys) else None
        return bool(state and state.report.is_current(self.report_key, self.folder))
