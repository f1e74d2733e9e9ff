"""`nvmelab table`"""

from __future__ import annotations

import gc
import io
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

import nvmelab
from nvmelab.cli.options import Describe, Names, Where, listed_names
from nvmelab.cli.output import Format, print_findings, print_grid, print_note, print_rows
from nvmelab.model import columns
from nvmelab.model.campaign import UNWELL
from nvmelab.model.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Text and Markdown are for reading, so they leave these to CSV and JSON.
_DETAIL = {"slat_mean_us", "clat_mean_us", "origin", *columns.CONTEXT}
_KEPT = {"iops_low", "iops_high", "iops_interval", "percentile_of", "busy_cores_of", "reason"}
_KEPT |= {"fell_behind", "limit_verdict", "iops_at_limit_low", "iops_at_limit_high"}


class TableFormat(StrEnum):
    TEXT = "text"
    CSV = "csv"
    JSON = "json"
    MD = "md"
    LATEX = "latex"
    BENCHER = "bencher"


def table(
    datasets: Annotated[
        list[str],
        typer.Argument(
            metavar="DATASET...", help="A campaign, a report's name, a folder or a file."
        ),
    ],
    per_run: Annotated[bool, typer.Option("--per-run", help="A row for each run.")] = False,
    form: Annotated[
        TableFormat,
        typer.Option("--format", case_sensitive=False, help="CSV and JSON have all columns."),
    ] = TableFormat.TEXT,
    names: Names = None,
    describe: Describe = None,
    per_tenant: Annotated[
        bool, typer.Option("--per-tenant", help="A row for each workload that ran beside others.")
    ] = False,
    chosen: Annotated[
        list[str] | None,
        typer.Option("--columns", metavar="A,B", help="Only these columns, in this order."),
    ] = None,
    where: Where = None,
) -> None:
    """Print the results of datasets, a row for each point."""
    if per_run and form == TableFormat.BENCHER:
        raise InputError("Bencher takes one value for each point. Leave out --per-run.")
    # The command is short-lived, and collecting garbage would take a tenth of its time.
    gc.disable()
    from nvmelab.datasets.cache import cached
    from nvmelab.datasets.locating import locate

    # The text is cached too, since importing pandas would be most of what is left to do.
    places = [locate(dataset, describe) for dataset in datasets]
    options = per_run, form, names, describe, per_tenant, chosen, where
    notes, rows = cached(
        [place.path for place in places],
        (places, options),
        lambda: _captured(lambda: _print_table(datasets, *options)),
    )
    sys.stderr.write(notes)
    sys.stdout.write(rows)
    gc.freeze()
    gc.enable()


def _captured(printing: Callable[[], None]) -> tuple[str, str]:
    """What it prints on standard error and on standard output."""
    notes, rows = io.StringIO(), io.StringIO()
    try:
        with redirect_stderr(notes), redirect_stdout(rows):
            printing()
    except BaseException:
        sys.stderr.write(notes.getvalue())
        raise
    return notes.getvalue(), rows.getvalue()


def _print_table(
    datasets: list[str],
    per_run: bool,
    form: TableFormat,
    names: Names,
    describe: Describe,
    per_tenant: bool,
    chosen: list[str] | None,
    where: Where,
) -> None:
    import pandas as pd

    from nvmelab.datasets.loading import load_dataset
    from nvmelab.datasets.table import standard_frame

    frames, doubts = [], []
    for dataset in datasets:
        data = load_dataset(
            dataset,
            names=names,
            describe=describe,
            per_tenant=per_tenant,
            histograms=form == TableFormat.LATEX,
        )
        print_findings(data.findings)
        notes = list(data.caveats)
        if data.origin == "emulated":
            notes.append("Emulated hosts show the method, and are no measure of hardware.")
        if bad := int(data.runs["status"].isin(UNWELL).sum()):
            notes.append(
                f"{bad} of {len(data.runs)} runs did not end well, and count in no result."
            )
        if per_run and data.runs.empty:
            notes.append("It has no runs. Leave out --per-run to see its points.")
        for note in notes:
            print_note(f"{data.name}: {note}")
        frames.append(data.runs if per_run else data.points)
        if form == TableFormat.LATEX and not per_run:
            doubts += nvmelab.with_doubts(data)["doubted_by"].tolist()
    rows = frames[0] if len(frames) == 1 else standard_frame(pd.concat(frames), per_run=per_run)
    if doubts:
        rows = rows.assign(doubted_by=pd.Series(doubts, rows.index, str))
    shown, all_rows = listed_names(chosen), rows
    if where or shown:
        from nvmelab.analysis.selection import known, require, selected

        require(rows, *shown)
        rows = selected(rows, where or ())
        for name in (name for name in shown if not known(rows, name)):
            print_note(f"{name} is missing: no row has a value of it.")
    if form == TableFormat.BENCHER:
        from nvmelab.cli.bencher import print_bencher

        print_bencher(all_rows, rows, shown)
    elif form == TableFormat.LATEX:
        _print_for_a_paper(rows, shown, per_run)
    elif shown or form in (TableFormat.CSV, TableFormat.JSON):
        print_rows(rows[shown] if shown else rows, Format(form))
    else:
        _print_readable(rows, Format(form), per_run)


def _print_for_a_paper(rows: pd.DataFrame, shown: list[str], per_run: bool) -> None:
    """Worded and rounded as in a report. What the rows share is left to the caption."""
    from nvmelab.analysis.naming import shared
    from nvmelab.analysis.selection import brief
    from nvmelab.model.factors import factors_of
    from nvmelab.present.tables import to_grid

    plain = rows.drop(columns="doubted_by", errors="ignore")
    first = ["source"] if per_run else []
    shown = shown or [*first, *map(str, brief(plain))]
    print_grid(to_grid(rows, shown), Format.LATEX)
    if same := shared(plain, factors_of(plain)):
        print_note(f"Throughout: {same}.")


def _print_readable(rows: pd.DataFrame, form: Format, per_run: bool) -> None:
    """What all rows share is said once, above the columns that differ."""
    from nvmelab.model.declarations import own_columns

    results = columns.results_among(rows.columns, own_columns(rows))
    rows = rows.dropna(axis="columns", how="all")
    measures = {f"{name}{part}" for name in results for part in columns.INTERVAL_PARTS}
    hidden = (_DETAIL | measures) - _KEPT | ({"point", "repeats"} if per_run else set())
    shown = {name: rows[name] for name in rows.columns if name not in hidden}
    for name in filter(columns.percentile_column, results):
        if f"{name}_low" in rows and (bounded := rows[f"{name}_interval"] == "bounds").any():
            shown |= {end: rows[end].where(bounded) for end in (f"{name}_low", f"{name}_high")}
    shared = [
        name
        for name, values in shown.items()
        if name not in (*results, *measures) and values.nunique(dropna=False) == 1
    ]
    if shared:
        print_rows(rows[shared].head(1), form)
        print()
    varying = {name: values for name, values in shown.items() if name not in shared}
    print_rows(rows[[]].assign(**varying), form)
