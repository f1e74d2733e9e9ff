"""`nvmelab table`"""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Annotated

import typer

from nvmelab.cli.options import Describe, Names
from nvmelab.cli.output import Format, print_findings, print_rows, printable
from nvmelab.model import columns

if TYPE_CHECKING:
    import pandas as pd

# Text and Markdown are for reading, so they leave these to CSV and JSON.
_DETAIL = {"slat_mean_us", "clat_mean_us", "origin", *columns.UNCERTAINTY, *columns.CONTEXT}
_KEPT = {"iops_low", "iops_high", "iops_interval", "percentile_of", "busy_cores_of", "reason"}


def table(
    datasets: Annotated[
        list[str],
        typer.Argument(
            metavar="DATASET...", help="A campaign, a report's name, a folder or a file."
        ),
    ],
    per_run: Annotated[bool, typer.Option("--per-run", help="A row for each run.")] = False,
    form: Annotated[
        Format,
        typer.Option("--format", case_sensitive=False, help="CSV and JSON have all columns."),
    ] = Format.TEXT,
    names: Names = None,
    describe: Describe = None,
) -> None:
    """Print the results of datasets, a row for each point."""
    # The command is short-lived, and collecting garbage would take a tenth of its time.
    gc.disable()
    import pandas as pd

    from nvmelab.datasets.loading import load_dataset
    from nvmelab.datasets.table import standard_frame

    frames = []
    for dataset in datasets:
        data = load_dataset(dataset, names=names or (), describe=describe)
        print_findings(data.findings)
        notes = list(data.caveats)
        if data.origin == "emulated":
            notes.append("Emulated hosts show the method, and are no measure of hardware.")
        if bad := int((data.runs["status"] != "ok").sum()):
            notes.append(
                f"{bad} of {len(data.runs)} runs did not end well, and count in no result."
            )
        if per_run and data.runs.empty:
            notes.append("It has no runs. Leave out --per-run to see its points.")
        for note in notes:
            typer.echo(printable(f"note: {data.name}: {note}"), err=True)
        frames.append(data.runs if per_run else data.points)
    rows = frames[0] if len(frames) == 1 else standard_frame(pd.concat(frames), per_run=per_run)
    if form in (Format.CSV, Format.JSON):
        print_rows(rows, form)
    else:
        _print_readable(rows, form, per_run)
    gc.freeze()
    gc.enable()


def _print_readable(rows: pd.DataFrame, form: Format, per_run: bool) -> None:
    """What all rows share is said once, above the columns that differ."""
    rows = rows.dropna(axis="columns", how="all")
    hidden = (_DETAIL - _KEPT) | ({"point", "repeats"} if per_run else set())
    shown = {name: rows[name] for name in rows.columns if name not in hidden}
    for name in columns.PERCENTILES:
        if f"{name}_low" in rows and (bounded := rows[f"{name}_interval"] == "bounds").any():
            shown |= {end: rows[end].where(bounded) for end in (f"{name}_low", f"{name}_high")}
    shared = [
        name
        for name, values in shown.items()
        if name not in columns.MEASURES and values.nunique(dropna=False) == 1
    ]
    if shared:
        print_rows(rows[shared].head(1), form)
        print()
    varying = {name: values for name, values in shown.items() if name not in shared}
    print_rows(rows[[]].assign(**varying), form)
