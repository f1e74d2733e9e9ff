"""What a report's kernel does between notebooks."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import Any

import msgspec
import pandas as pd
from IPython.core.getipython import get_ipython

import nvmelab.present.page  # noqa: F401  Imported now, once, for every notebook.
from nvmelab.datasets.published import report_of
from nvmelab.model import columns
from nvmelab.model.finding import Finding
from nvmelab.present import sources, style, tables
from nvmelab.report.document import Summary
from nvmelab.report.folders import About

_FOLDER = os.getcwd()
_MAIN_RESULTS = ("iops", "bw_mibps", "lat_mean_us", "p99_us", "busy_cores")


def warm_up() -> None:
    sources.keep_datasets()
    sys.path.append(os.path.join(_FOLDER, "notebooks"))  # Its modules import as in JupyterLab.
    gc.freeze()  # Each reset collects garbage, and need not search the libraries for it.


def reset() -> None:
    """Forget what the last notebook defined and set."""
    style.reset()
    pd.reset_option("^display")
    os.chdir(_FOLDER)
    shell: Any = get_ipython()
    shell.reset(new_session=False)


def print_summary(
    dataset: str,
    baseline: str,
    names: list[str],
    describe: str,
    where: Sequence[str] = (),
    full: bool = False,
) -> None:
    """A `document.Summary`, as JSON."""
    data = sources.open_dataset(dataset, names, describe)
    base = sources.open_dataset(baseline) if baseline else None
    base_caveats = base.caveats if base else ()
    report = report_of(data)
    points = data.points
    runs = data.runs[data.runs["point"].isin(points["point"])] if where else data.runs
    about = About(
        name=data.name,
        title=data.title or data.name,
        origin=data.origin,
        provenance=sources.provenance(data, base),
        citation=". ".join(filter(None, [report.source, report.url])) if report else "",
        caveats=[*data.caveats, *(f"Baseline: {text}" for text in base_caveats)],
        points=len(points),
        runs=len(runs),
        failed_runs=int((runs["status"] != "ok").sum()),
        experiments=points["experiment"].nunique(dropna=False),
        has_baseline=base is not None,
        where=list(where),
        all_points=len(data.points),
    )
    shown = _leading_columns(points)
    summary = Summary(
        about=about,
        findings=msgspec.json.decode(data.findings.to_json(orient="records"), type=list[Finding]),
        points=tables.to_grid(points[shown], shown),
        points_csv=tables.as_csv(points[[*shown, *points.columns.drop(shown)]]).decode(),
    )
    print(msgspec.json.encode(summary).decode())


def _leading_columns(points: pd.DataFrame) -> list[str]:
    """What tells the points apart, their main results and their doubts."""
    own = columns.own_columns(points)
    factors = [
        "experiment",
        *columns.factors_among(points.columns.drop("doubt", errors="ignore"), own),
    ]
    varied = [name for name in factors if points[name].nunique(dropna=False) > 1]
    if not varied or points.duplicated(varied).any():
        varied.insert(0, "point")
    results = [*_MAIN_RESULTS, *(name for name, one in own.items() if one.role == "result")]
    return varied + [name for name in results if name in points and points[name].notna().any()]
