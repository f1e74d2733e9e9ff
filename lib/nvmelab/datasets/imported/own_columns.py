"""Gives a column of the user's own one role in all the tables of a folder."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product

from nvmelab.datasets.imported.parts import Folder
from nvmelab.model.columns import INTERVAL_PARTS


def agree_on_roles(folder: Folder, declared: Collection[str]) -> None:
    """What one table takes for a result is a factor after all if another tells its rows by it.

    `declared` is the columns of dataset.toml, whose roles are certain.
    """
    user_columns = folder.assembly.user_columns
    names = [n for n, each in user_columns.items() if each.role == "result" and n not in declared]
    rows = [(part.path, part.typed) for part in folder.parts if part.typed]
    for name in names:
        as_factor = defaultdict(set)
        for path, row in rows:
            if name in row and f"{name}_interval" not in row:
                as_factor[path].add(row[name])
        if any(len(each) > 1 or isinstance(min(each), str) for each in as_factor.values()):
            del user_columns[name]
            for (_, row), part in product(rows, INTERVAL_PARTS):
                row.pop(name + part, None)
        else:
            for path, row in rows:
                if path in as_factor:
                    row.setdefault(f"{name}_interval", None)  # This shows it to be a result.
