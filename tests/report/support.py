"""Small datasets and notebooks, and the comparison of a rebuilt CSV with a committed one."""

import csv
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-9

PARAMETERS = 'dataset = ""\nout = ""\nbaseline = ""\nnames = []\ndescribe = ""'
OPENING = """import nvmelab as nl
page = nl.Page({name!r}, dataset, out=out, baseline=baseline, names=names, describe=describe)
points = page.data.points"""


def require(*programs):
    """CI installs them, so there a missing one is a failure."""
    if missing := [name for name in programs if not shutil.which(name)]:
        stop = pytest.fail if os.environ.get("NVMELAB_REQUIRE_GUESTS") else pytest.skip
        stop(f"needs {' and '.join(missing)}")


def pdf_pages(path):
    """The words of each page."""
    require("pdftotext")
    done = subprocess.run(["pdftotext", path, "-"], capture_output=True, text=True, check=True)
    return [" ".join(page.split()) for page in done.stdout.split("\f")[:-1]]


def write_notebook(path, title, *cells):
    v4 = nbformat.v4
    path.parent.mkdir(exist_ok=True)
    parameters = v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})
    code = [v4.new_code_cell(cell) for cell in (OPENING.format(name=path.stem[3:]), *cells)]
    nbformat.write(v4.new_notebook(cells=[v4.new_markdown_cell(title), parameters, *code]), path)


def write_results(folder, iops=1000):
    """Typed numbers, as a user's spreadsheet would hold them."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = f"pattern,block_kib,queue_depth,iops\nrandread,4,1,{iops}\nrandread,4,8,{iops * 5}\n"
    (folder / "numbers.csv").write_text(rows)
    return folder


def snapshot(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def csv_differences(committed, rebuilt):
    """Numbers may differ within the tolerance. Text, columns and rows may not."""
    old, new = read_rows(committed), read_rows(rebuilt)
    if [list(row) for row in old] != [list(row) for row in new]:
        return [f"{committed.name}: other rows or columns"]
    return [
        f"{committed.name}, row {number}, {column}: {was[column]} became {now[column]}"
        for number, (was, now) in enumerate(zip(old, new, strict=True), start=1)
        for column in was
        if not _same(was[column], now[column])
    ]


def nbval(notebook):
    command = ["-m", "pytest", "--nbval", "--nbval-current-env", "-p", "no:cacheprovider", "-q"]
    return subprocess.run(
        [sys.executable, *command, notebook.name],
        cwd=notebook.parent,
        env={name: value for name, value in os.environ.items() if not name.startswith("PYTEST")},
        capture_output=True,
        text=True,
    )


def _same(old, new):
    try:
        tolerance = {"rel_tol": RELATIVE_TOLERANCE, "abs_tol": ABSOLUTE_TOLERANCE}
        return old == new or math.isclose(float(old), float(new), **tolerance)
    except ValueError:
        return False
