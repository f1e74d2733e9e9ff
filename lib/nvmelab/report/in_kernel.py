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
from nvmelab.analysis.selection import selected
from nvmelab.model.finding import Finding
from nvmelab.present import sources, style
from nvmelab.report.all_points import all_points
from nvmelab.report.content import Summary
from nvmelab.report.folders import About


def warm_up(folder: str, module_folders: list[str]) -> None:
    """Only `module_folders` are imported from, and they hide no installed library."""
    sys.path[:] = [*filter(None, sys.path), *module_folders]  # IPython adds "", the working folder.
    os.chdir(folder)
    sources.keep_datasets()
    gc.freeze()  # Each reset collects garbage, and need not search the libraries for it.
    gc.set_threshold(50_000)  # A figure is thousands of objects, and none is garbage while drawn.


def reset(folder: str) -> None:
    """Forget what the last notebook defined and set."""
    style.reset()
    pd.reset_option("^display")
    os.chdir(folder)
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
    """A `content.Summary`, as JSON."""
    data, base = sources.open_datasets(dataset, baseline, names, describe)
    base_caveats = base.caveats if base else ()
    report = data.report
    points = selected(sources.checked_points(data), where)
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
    grid, saved = all_points(points)
    findings = msgspec.json.decode(data.findings.to_json(orient="records"), type=list[Finding])
    summary = Summary(about=about, findings=findings, points=grid, points_csv=saved.decode())
    print(msgspec.json.encode(summary).decode())
