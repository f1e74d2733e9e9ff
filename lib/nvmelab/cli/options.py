"""The options that every command which reads a dataset takes."""

from pathlib import Path
from typing import Annotated

import typer

Names = Annotated[
    list[str] | None,
    typer.Option(
        "--names",
        metavar="TEMPLATE",
        help="Take factors from paths, as in '{engine}_qd{iodepth}.json'. {repeat} marks repeats.",
    ),
]
Describe = Annotated[
    Path | None,
    typer.Option("--describe", metavar="FILE", help="A dataset.toml kept outside the folder."),
]
