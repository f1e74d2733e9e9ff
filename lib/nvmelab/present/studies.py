"""The experiments of a dataset, worded as set-up tables."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nvmelab.analysis import setup
from nvmelab.present.wording import heading, value_text

_MAX_LEVELS = 16


def study_table(study: setup.Study, points: pd.DataFrame) -> pd.DataFrame:
    """The factors that were varied, then those that were fixed, then what else is known."""
    rows = setup.points_of(study, points)
    varied, fixed = _factors(rows)
    facts = {
        "Points": _size(rows),
        **{f"Varied: {name}": values for name, values in varied.items()},
        "Fixed": _listed(fixed),
        **{heading(key): value for key, value in study.facts.items()},
    }
    return pd.DataFrame([pair for pair in facts.items() if pair[1]], columns=["item", "value"])


def overview_table(studies: Sequence[setup.Study], points: pd.DataFrame) -> pd.DataFrame:
    """A row for each study, for a dataset with too many to give each a table."""
    lines = []
    for study in studies:
        rows = setup.points_of(study, points)
        varied, fixed = _factors(rows)
        fixed |= {heading(key): value for key, value in study.facts.items()}
        lines.append((", ".join(study.experiments), _size(rows), _listed(varied), _listed(fixed)))
    return pd.DataFrame(lines, columns=["experiment", "points", "varied", "fixed"])


def _factors(points: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    varied: dict[str, str] = {}
    fixed: dict[str, str] = {}
    for name, values in setup.levels(points).items():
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
