"""The scorecard: every system on every workload, each against its base. See docs/scorecard.md."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import pandas as pd

from nvmelab.analysis.experiment import Experiment
from nvmelab.analysis.selection import factor_named, known
from nvmelab.analysis.systems import likeness
from nvmelab.model.columns import Row, results_among
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import Design, declared, studies, varying
from nvmelab.model.words import first_few, listed

COLUMNS = (
    *("experiment", "workload", "system", "load", "at", "result", "value", "point", "base_point"),
    *("ratio", "ratio_low", "ratio_high", "ratio_interval", "verdict", "doubted"),
)
_MOST_SYSTEMS_NAMED = 12


class Scorecard:
    """Of points that have every standard column. Each experiment is compared within itself."""

    def __init__(
        self, points: pd.DataFrame, by: Sequence[str] = (), base: str = "", result: str = ""
    ) -> None:
        self.points = points
        self.notes: list[str] = []  # On how it was made.
        by = [_compared_factor(points, name) for name in by] if len(points) else []
        if result:
            _require_result(points, result)
        measured = points[points["repeats"] != 0]
        parts = studies(measured) if len(measured) else []
        design = Design(measured)
        loads = [name for name, each in design.columns.items() if each.kind == "load"]
        self.varied_loads = design.fewest(loads) if len(parts) > 1 else []
        self.experiments = [Experiment(rows, by, base, result, self.varied_loads) for rows in parts]
        if base and self.experiments:
            self._require_base(base)

    @cached_property
    def by_size(self) -> list[Experiment]:
        """Those that compare systems first, and of those the largest."""
        return sorted(self.experiments, key=lambda each: (len(each.systems) < 2, -len(each.points)))

    def frame(self) -> pd.DataFrame:
        """A row for each cell."""
        types: dict[str, type] = dict.fromkeys(COLUMNS, str) | {"doubted": bool}
        types |= dict.fromkeys(("value", "ratio", "ratio_low", "ratio_high"), float)
        return pd.DataFrame(list(self._rows()), columns=list(COLUMNS)).astype(types)

    def _rows(self) -> Iterator[Row]:
        for experiment in self.experiments:
            for line in experiment.main_view.lines:
                for cell in line.cells.values():
                    yield cell.weighed | {
                        "experiment": cell.point["experiment"],
                        "workload": line.workload.label,
                        "system": cell.system.label or None,
                        "load": line.load,
                        "at": line.at or experiment.load_of(cell.point) or None,
                        "result": line.result.name,
                        "value": cell.point[line.result.name],
                        "point": cell.point["point"],
                        "base_point": cell.base and cell.base["point"],
                        "doubted": cell.is_doubted,
                    }

    def _require_base(self, base: str) -> None:
        views = [each.main_view for each in self.experiments]
        if not any(likeness(view.systems[0], view.factors, base) for view in views):
            labels = dict.fromkeys(each.label for view in views for each in view.systems)
            known_labels = first_few(list(filter(None, labels)), _MOST_SYSTEMS_NAMED, "; ")
            choices = f"Choose from: {known_labels}." if known_labels else "Only one system ran."
            raise InputError(f"The base '{base}' is none of the systems. {choices}")


def _compared_factor(points: pd.DataFrame, name: str) -> str:
    factor = factor_named(name, points)
    if factor in ("dataset", "experiment"):
        raise InputError(f"Each {factor} is compared within itself. To compare two, use `compare`.")
    if declared(points, factor).kind != "system":
        kind = declared(points, factor).kind
        raise InputError(
            f"{factor} is a factor of the {kind}, and a scorecard compares systems on the same "
            "workload and load. To see its effect, use `plot --x`."
        )
    if not any(varying(rows, [factor]) for rows in studies(points)):
        raise InputError(f"No experiment varies {factor}, so there is nothing to compare by it.")
    return factor


def _require_result(points: pd.DataFrame, result: str) -> None:
    results = results_among(points.columns, own_columns(points))
    recorded = [name for name in results if points[name].count()]
    if result in recorded:
        return
    if result not in results:
        how = "is no result"
    else:
        how = "has only bounds" if known(points, result) else "is missing"
    raise InputError(f"{result} {how} in the scorecard's points. They have {listed(recorded)}.")
