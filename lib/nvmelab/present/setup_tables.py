"""What was measured on what, as tables and diagrams."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from nvmelab.analysis.selection import narrowed
from nvmelab.analysis.setup import Study, describe, layouts, levels, points_of
from nvmelab.analysis.setup_hosts import settings_in_effect
from nvmelab.model.dataset import Dataset
from nvmelab.model.words import heading, value_text
from nvmelab.present import diagrams

_MAX_LEVELS = 16


class Exhibit(NamedTuple):
    title: str
    frame: pd.DataFrame
    label: str = ""  # A published report's own number for it.
    figure: Figure | None = None


def setup(data: Dataset, points: pd.DataFrame, most_tables: int = 16) -> dict[str, list[Exhibit]]:
    """The `rigs`, `hosts`, `layouts` and `experiments` behind these points, ready for a `Page`.

    More experiments than `most_tables` share one table.

    >>> data = nvmelab.load("optane-2018")
    >>> [each.title for each in setup(data, data.points)["hosts"]][0]
    'Host'
    """
    known = describe(narrowed(data, points))
    sheets = [Exhibit(one.title, one.frame(), one.label) for one in known.hosts + known.settings]
    studies = [one for one in known.studies if len(points_of(one, points))]
    tables = [Exhibit(one.title, study_table(one, points), one.label) for one in studies]
    if len(studies) > most_tables:
        labels = "; ".join(one.label for one in studies)
        tables = [Exhibit("Experiments", overview_table(studies, points), labels)]
    return {
        "rigs": [
            Exhibit("Hosts and links", rig.frame(), rig.label, diagrams.topology(rig))
            for rig in known.topologies
        ],
        "hosts": [
            *sheets,
            Exhibit("Settings in effect during the runs", settings_in_effect(data.stack)),
        ],
        "layouts": [
            Exhibit(
                f"Target layout: {value_text('layout', name)}",
                row,
                known.layout_labels.get(str(name), ""),
                diagrams.layout(*row[["processes", "subsystems", "devices"]].iloc[0]),
            )
            for name, row in layouts(points).groupby("layout", sort=False)
        ],
        "experiments": tables,
    }


def study_table(study: Study, points: pd.DataFrame) -> pd.DataFrame:
    """The factors that were varied, then those that were fixed, then what else is known."""
    rows = points_of(study, points)
    varied, fixed = _factors(rows)
    facts = {
        "Points": _size(rows),
        **{f"Varied: {name}": values for name, values in varied.items()},
        "Fixed": _listed(fixed),
        **{heading(key): value for key, value in study.facts.items()},
    }
    return pd.DataFrame([pair for pair in facts.items() if pair[1]], columns=["item", "value"])


def overview_table(studies: Sequence[Study], points: pd.DataFrame) -> pd.DataFrame:
    """A row for each study, for a dataset with too many to give each a table."""
    lines = []
    for study in studies:
        rows = points_of(study, points)
        varied, fixed = _factors(rows)
        fixed |= {heading(key): value for key, value in study.facts.items()}
        lines.append((", ".join(study.experiments), _size(rows), _listed(varied), _listed(fixed)))
    return pd.DataFrame(lines, columns=["experiment", "points", "varied", "fixed"])


def _factors(points: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    varied: dict[str, str] = {}
    fixed: dict[str, str] = {}
    for name, values in levels(points).items():
        text = _levels_text(name, values)
        if points[name].isna().any():
            text += " (not set for every point)"
        (varied if len(values) > 1 else fixed)[heading(name)] = text
    return varied, fixed


def _levels_text(name: str, values: list[Any]) -> str:
    texts = [value_text(name, value) for value in values]
    if len(texts) > _MAX_LEVELS:
        return f"{len(texts):,} values, from {texts[0]} to {texts[-1]}"
    return ", ".join(texts)


def _size(points: pd.DataFrame) -> str:
    repeats = points["repeats"].dropna()
    if repeats.empty:
        return f"{len(points):,}"
    least, most = int(repeats.min()), int(repeats.max())
    return f"{len(points):,}, with n = {least}" + (f" to {most}" if most > least else "")


def _listed(facts: dict[str, str]) -> str:
    return "; ".join(f"{name}: {value}" for name, value in facts.items())
