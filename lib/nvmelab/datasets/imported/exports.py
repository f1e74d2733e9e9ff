"""Tables that nvmelab wrote, which say for themselves what their columns are."""

from collections.abc import Collection

import pandas as pd

from nvmelab.datasets.assembly import Assembly
from nvmelab.model.columns import (
    DECLARATIONS,
    DOUBT_COLUMNS,
    ROW_NUMBER,
    RUN_VALUES,
    STANDARD,
    Column,
    Row,
    factors_among,
)
from nvmelab.model.declarations import declared_in
from nvmelab.model.factors import factors_of
from nvmelab.model.repeats import repeats_in
from nvmelab.model.words import as_text

# A report adds these to the points that it saves. The checks give them anew.


def restore_export(rows: Collection[Row], assembly: Assembly) -> None:
    """Declares the rows' columns as they were, unless dataset.toml says otherwise.

    Raises InputError if a cell of `declarations` or `run_values` was changed.
    """
    cells = [row[DECLARATIONS] for row in rows if row.get(DECLARATIONS)]
    declared: dict[str, Column] = {
        name: each for name, each in declared_in(cells).items() if name not in STANDARD
    }
    texts = [name for name, each in declared.items() if each.text and each.role == "factor"]
    for row in rows:
        repeats_in(row.get(RUN_VALUES))
        if row.get(DECLARATIONS):
            for name in DOUBT_COLUMNS - declared.keys():
                row.pop(name, None)
            row.pop(ROW_NUMBER, None)  # The rows are numbered as they are loaded now.
            row.update({name: as_text(row[name]) for name in texts if name in row})
    assembly.user_columns = _added_by_user(rows, declared) | declared | assembly.user_columns


def _added_by_user(rows: Collection[Row], declared: dict[str, Column]) -> dict[str, Column]:
    """As in a frame, such a column is no factor unless the rows cannot be told apart without it."""
    frame = pd.DataFrame([row for row in rows if row.get(DECLARATIONS)])
    added = set(factors_among(frame.columns, declared)) - {*STANDARD, *declared}
    return {
        name: Column(name, "context", text=frame[name].dtype.kind not in "if")
        for name in (added - set(factors_of(frame)) if added else ())
    }
