"""What a report's kernel does between notebooks."""

import gc
import os
import sys
from typing import Any

import msgspec
import pandas as pd
from IPython.core.getipython import get_ipython

import nvmelab.present.page  # noqa: F401  Imported now, once, for every notebook.
from nvmelab.datasets.published import report_of
from nvmelab.present import sources, theme

_FOLDER = os.getcwd()


def warm_up() -> None:
    sources.keep_datasets()
    sys.path.append(os.path.join(_FOLDER, "notebooks"))  # Its modules import as in JupyterLab.
    gc.freeze()  # Each reset collects garbage, and need not search the libraries for it.


def reset() -> None:
    """Forget what the last notebook defined and set."""
    theme.reset()
    pd.reset_option("^display")
    os.chdir(_FOLDER)
    shell: Any = get_ipython()
    shell.reset(new_session=False)


def print_summary(dataset: str, baseline: str, names: list[str], describe: str) -> None:
    """The fields of `folders.About`, and the reader's findings, as JSON."""
    data = sources.open_dataset(dataset, names, describe)
    base = sources.open_dataset(baseline) if baseline else None
    base_caveats = base.caveats if base else ()
    report = report_of(data)
    about = {
        "name": data.name,
        "title": data.title or data.name,
        "origin": data.origin,
        "provenance": sources.provenance(data, base),
        "citation": ". ".join(filter(None, [report.source, report.url])) if report else "",
        "caveats": [*data.caveats, *(f"Baseline: {text}" for text in base_caveats)],
        "points": len(data.points),
        "runs": len(data.runs),
        "failed_runs": int((data.runs["status"] != "ok").sum()),
    }
    findings = data.findings.to_json(orient="records")
    print(msgspec.json.encode([about, msgspec.Raw(findings)]).decode())
