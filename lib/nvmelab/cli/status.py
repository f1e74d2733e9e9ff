"""`nvmelab status`."""

from pathlib import Path
from typing import Annotated

import typer


def status(campaign: Annotated[Path, typer.Argument(help="A campaign's folder.")]) -> None:
    """Show how far a campaign is."""
    from nvmelab.execution.run.progress import describe_progress

    print(*describe_progress(campaign), sep="\n")
