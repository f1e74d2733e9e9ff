"""`nvmelab plot`"""

import re
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from nvmelab.cli.options import Dataset, Describe, Names, Where, listed_names
from nvmelab.cli.points import doubted_points
from nvmelab.model.errors import InputError

_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}  # TeX's point, as \columnwidth has it.
_WIDTHS_IN = (1.5, 20)
_FORMATS = ("pdf", "svg", "png")


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


def plot(
    dataset: Dataset,
    x: Annotated[str, _option("--x", "COLUMN", "A factor or a result.")],
    y: Annotated[str, _option("--y", "COLUMN", "A result.")],
    out: Annotated[Path, _option("--out", "FILE", "A .pdf, .svg or .png file to write.")],
    hue: Annotated[
        list[str] | None, _option("--hue", "COLUMN,...", "A series for each of its values.")
    ] = None,
    panel: Annotated[
        list[str] | None, _option("--panel", "FACTOR,...", "A panel for each of its values.")
    ] = None,
    width: Annotated[str, _option("--width", "LENGTH", "In in, cm, mm or pt.")] = "3.33in",
    where: Where = None,
    names: Names = None,
    describe: Describe = None,
) -> None:
    """Write one figure for a paper, as wide as a column and without a title."""
    form: Any = out.suffix.lower().removeprefix(".")
    if form not in _FORMATS:
        raise InputError(f"--out {out} must end in .pdf, .svg or .png.")
    width_in = _inches(width)
    points = doubted_points(dataset, names, describe, where)
    from nvmelab.model.replacing import replace_file
    from nvmelab.report.inputs import request_for
    from nvmelab.report.own_code import dataset_with_code

    # On import, matplotlib obeys the working folder's matplotlibrc, which can have it run TeX.
    in_dataset = dataset_with_code(request_for(dataset, describe=describe).folders())
    with chdir(Path(__file__).parent) if in_dataset else nullcontext():
        from nvmelab.present.facets import facets_by
        from nvmelab.present.paper import column_figure

    facets = facets_by(points, listed_names(panel), listed_names([x]), y, listed_names(hue))
    replace_file(out, column_figure(facets, width_in=width_in, form=form))
    print(out)


def _inches(length: str) -> float:
    if not (parts := re.fullmatch(r"(\d*\.?\d+) ?(in|cm|mm|pt)", length.strip().lower())):
        raise InputError(f"--width {length} is not a length such as 3.33in, 8.5cm, 85mm or 241pt.")
    inches, (least, most) = float(parts[1]) / _PER_INCH[parts[2]], _WIDTHS_IN
    if not least <= inches <= most:
        raise InputError(f"--width {length} is not between {least}in and {most}in.")
    return inches
