"""Points that a test makes up, and a way to run a notebook on them in this process."""

import json
from contextlib import suppress
from itertools import product
from pathlib import Path

import pandas as pd

from nvmelab.datasets.published import load_published, published_folder
from nvmelab.datasets.table import standard_frame
from nvmelab.model.dataset import Dataset
from nvmelab.model.resources import shipped_root
from nvmelab.present import page as page_module
from nvmelab.present.items import METADATA_KEY
from nvmelab.stats.intervals import t_interval

NOTEBOOKS = sorted((shipped_root() / "notebooks").glob("[0-9]*.ipynb"))
USUAL = {
    "dataset": "made",
    "origin": "measured",
    "experiment": "trial",
    "repeats": 1,
    "tool": "fio",
    "pattern": "randread",
    "read_pct": 100,
    "block_kib": 4,
}


def published(name):
    return load_published(published_folder(name))


def grid(**factors):
    """A row for each combination of the factors that are lists."""
    lists = [value if isinstance(value, list) else [value] for value in factors.values()]
    return [dict(zip(factors, values, strict=True)) for values in product(*lists)]


def repeated(result, values):
    """A result with its interval over these repeats."""
    value, low, high = t_interval(values)
    ends = {f"{result}_low": low, f"{result}_high": high, f"{result}_interval": "ci95"}
    return {"repeats": len(values), result: value, **ends}


def points(rows):
    return standard_frame(USUAL | {"point": f"p{n}"} | row for n, row in enumerate(rows))


def dataset(rows, runs=(), name="made", **frames):
    return Dataset(
        name=name,
        origin="measured",
        path=Path(name),
        points=points({"dataset": name} | row for row in rows),
        runs=standard_frame(runs, per_run=True),
        **{name: pd.DataFrame(records) for name, records in frames.items()},
    )


def is_parameters(cell):
    return "parameters" in cell["metadata"].get("tags", ())


def run_notebooks(monkeypatch, out, data, baseline=None, only="", among=NOTEBOOKS, **given):
    """What the notebooks put on their pages, each item with the `frame` that was saved for it."""
    items = []

    def keep(bundle, *, raw, metadata):
        if metadata:
            items.append(json.loads(metadata[METADATA_KEY]))

    monkeypatch.setattr(page_module, "display", keep)
    for path in (path for path in among if only in path.name):
        space = {}
        with suppress(page_module._Stop):
            for cell in json.loads(path.read_text())["cells"]:
                if cell["cell_type"] == "code":
                    exec("".join(cell["source"]), space)
                if is_parameters(cell):
                    space |= {"dataset": data, "out": out, "baseline": baseline} | given
    for item in items:
        if item["kind"] in ("table", "figure"):
            item["frame"] = pd.read_csv(out / f"{item['name']}.csv")
    return items
