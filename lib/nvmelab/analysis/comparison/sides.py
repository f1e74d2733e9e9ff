"""Narrows the sides of a comparison."""

from collections.abc import Sequence

from nvmelab.analysis import selection
from nvmelab.model import factors
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError


def factor_named(name: str, *sides: Dataset) -> str:
    """The factor's own spelling."""
    return selection.factor_named(name, *(side.points for side in sides))


def narrowed(
    data: Dataset, factor: str, values: Sequence[str], *, keep_unknown: bool = True
) -> Dataset:
    """The points that have one of the values."""
    cells = factors.values(data.points, factor)
    kept = selection.having(data.points, factor, values) | (cells.isna() & keep_unknown)
    if not kept.any():
        raise InputError(f"{data.name}: {selection.no_such_value(data.points, factor, values)}")
    return selection.narrowed(data, data.points[kept])


def narrow_sides(sides: Sequence[Dataset], conditions: selection.Where) -> list[Dataset]:
    """The sides, narrowed by conditions such as "engine=libaio,spdk_bdev".

    A side that does not know the factor keeps its points, since they may still match.
    """
    for condition in selection.conditions_in(conditions):
        if isinstance(condition, str):
            sides = [selection.narrowed(s, selection.select(s.points, condition)) for s in sides]
        else:
            factor = factor_named(condition[0], *sides)
            sides = [narrowed(side, factor, condition[1]) for side in sides]
    return list(sides)
