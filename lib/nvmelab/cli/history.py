"""`nvmelab history`: when did it get slower, and what changed then?"""

import gc
import sys
from typing import Annotated

import typer

from nvmelab.cli.comment import print_comment
from nvmelab.cli.options import Dataset, Describe, Names, Where, listed_names
from nvmelab.cli.output import Format, print_findings, print_grid, print_rows, printable
from nvmelab.model.columns import DECLARATIONS
from nvmelab.model.errors import Exit


def history(
    dataset: Dataset,
    order: Annotated[
        str,
        typer.Option("--order", metavar="COLUMN", help="What puts the runs in order."),
    ] = "date",
    fail_over_pct: Annotated[
        float | None,
        typer.Option(
            "--fail-over",
            metavar="PERCENT",
            help="Exit 1 while a result is worse by more; 3 if its newest nights are too few.",
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metric", metavar="COLUMN", help="A result. By default each point's own."),
    ] = None,
    where: Where = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="FACTOR", help="A factor that tells no points apart."),
    ] = None,
    form: Annotated[
        Format,
        typer.Option(
            "--format", case_sensitive=False, help="CSV and JSON have a row for each step."
        ),
    ] = Format.TEXT,
    names: Names = None,
    describe: Describe = None,
) -> None:
    """Find the lasting steps in nightly results, and what changed across each."""
    # The command is short-lived, and collecting garbage would take a tenth of its time.
    gc.disable()
    import pandas as pd

    from nvmelab.analysis.history.gate import gate
    from nvmelab.analysis.history.runs import joined_runs, runs_with_setups
    from nvmelab.datasets.loading import load_in_parts
    from nvmelab.present import history_tables
    from nvmelab.questions.history import event_answers, timeline_of

    runs, findings = zip(
        *load_in_parts(
            dataset, lambda data: (runs_with_setups(data), data.findings), names, describe
        ),
        strict=True,
    )
    noticed = pd.concat(findings)
    print_findings(noticed[noticed["severity"] != "note"] if len(runs) > 1 else noticed)
    timeline = timeline_of(
        joined_runs(runs), order, where, listed_names(metrics), listed_names(ignore)
    )
    verdict = None if fail_over_pct is None else gate(timeline, fail_over_pct)
    headline = history_tables.headline(timeline, verdict)
    remarks = history_tables.remarks(timeline, verdict)
    steps = timeline.steps_frame()
    grid = history_tables.steps_grid(steps)
    events = [answer.text for answer in event_answers(timeline)]
    if form == Format.MD:
        print_comment(headline, grid if grid.rows else None, [*events, *remarks])
    else:
        if form in (Format.CSV, Format.JSON):
            print_rows(steps.drop(columns=DECLARATIONS), form)
        elif grid.rows:
            if form == Format.TEXT:
                print(*map(printable, events), sep="\n", end="\n\n")
            print_grid(grid, form)
        sys.stdout.flush()
        print(*map(printable, [*remarks, headline]), sep="\n", file=sys.stderr)
    gc.freeze()
    gc.enable()
    if verdict and verdict.outcome == "fail":
        raise typer.Exit(Exit.FAILED)
    if not timeline.judged or (verdict and verdict.outcome == "undecided"):
        raise typer.Exit(Exit.UNDECIDED)
