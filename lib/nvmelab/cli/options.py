"""The options that every command which reads a dataset takes."""

from pathlib import Path
from typing import Annotated

import typer

Dataset = Annotated[
    str, typer.Argument(metavar="DATASET", help="A campaign, a report's name, a folder or a file.")
]
Names = Annotated[
    list[str] | None,
    typer.Option(
        "--names",
        metavar="TEMPLATE",
        help="Take factors from paths, as in '{engine}_qd{iodepth}.json'. {repeat} marks repeats. "
        "Without it they are inferred, and 'none' takes nothing from the paths.",
    ),
]
Describe = Annotated[
    Path | None,
    typer.Option("--describe", metavar="FILE", help="A dataset.toml kept outside the folder."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="FACTOR=VALUE,...",
        help="Keep only such points, as in 'block_kib=4,16'. Give it again for each factor.",
    ),
]
By = Annotated[
    list[str] | None,
    typer.Option(
        "--by",
        metavar="FACTOR",
        help="Compare this factor's values, with all else the same. It may be repeated.",
    ),
]
Base = Annotated[
    str, typer.Option("--base", metavar="VALUE", help="The system that the others are set against.")
]


def listed_names(options: list[str] | None) -> list[str]:
    """Each name once, from an option that may be repeated and may list names between commas."""
    names = (name.strip() for option in options or () for name in option.split(","))
    return list(dict.fromkeys(filter(None, names)))
