"""`nvmelab scorecard`"""

import gc
from typing import Annotated

import typer

from nvmelab.cli.options import Base, By, Dataset, Describe, Names, Where, listed_names
from nvmelab.cli.output import Format, print_findings, print_grid, print_note, print_rows
from nvmelab.model.errors import InputError


def scorecard(
    dataset: Dataset,
    by: By = None,
    base: Base = "",
    result: Annotated[
        str,
        typer.Option("--result", metavar="COLUMN", help="In place of throughput, latency and CPU."),
    ] = "",
    where: Where = None,
    form: Annotated[
        Format,
        typer.Option(
            "--format", case_sensitive=False, help="CSV and JSON have a row for each cell."
        ),
    ] = Format.TEXT,
    names: Names = None,
    describe: Describe = None,
) -> None:
    """Print every system on every workload, with its ratio to a base."""
    # The command is short-lived, and collecting garbage would take a tenth of its time.
    gc.disable()
    from nvmelab.analysis.selection import selected
    from nvmelab.checks.doubts import with_doubts
    from nvmelab.datasets.loading import load_dataset
    from nvmelab.present import framing
    from nvmelab.present.scorecard_tables import whole_scorecard
    from nvmelab.present.tenant_table import tenant_tables
    from nvmelab.questions.page_one import NO_CELLS, scorecard_of, study_of

    data = load_dataset(dataset, names=names, describe=describe)
    print_findings(data.findings)
    points = selected(with_doubts(data), where or ())
    study = study_of(data, points)
    card = scorecard_of(study, listed_names(by), base, result)
    has_cells = any(experiment.main_view.lines for experiment in card.experiments)
    as_data = form in (Format.CSV, Format.JSON)
    tenants = [] if has_cells or as_data or by or base or result else tenant_tables(study)
    if not has_cells and not tenants:
        raise InputError(NO_CELLS)
    if as_data:
        print_rows(card.frame(), form)
    else:
        for table in tenants or whole_scorecard(card, study.say):
            print_grid(table.grid(), form, title=table.title)
            print()
    if has_cells and (owned := len(study.distinct_points) - len(card.points)):
        print_note(
            f"The report has {owned} more points, of tenants, faults, offered loads or "
            "earlier nights."
        )
    for note in (*card.notes, *data.caveats, framing.trust(points)):
        print_note(note)
    gc.freeze()
    gc.enable()
