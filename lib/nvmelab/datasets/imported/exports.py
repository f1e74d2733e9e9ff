"""Tables that nvmelab wrote, which say for themselves what their columns are."""

from collections.abc import Collection

from nvmelab.datasets.assembly import Assembly
from nvmelab.model.columns import DECLARATIONS, RUN_VALUES, STANDARD, Column, Row
from nvmelab.model.declarations import declared_in
from nvmelab.model.repeats import repeats_in
from nvmelab.model.words import as_text

# A report adds these to the points that it saves. The checks give them anew.
_DOUBTS = ("doubt", "doubted_by")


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
            for name in _DOUBTS - declared.keys():
                row.pop(name, None)
            row.update({name: as_text(row[name]) for name in texts if name in row})
    assembly.user_columns = declared | assembly.user_columns
