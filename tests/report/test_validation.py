"""That nbval and the comparison of CSV files can fail. `make test` runs nbval on all notebooks."""

import re
import shutil

import nbformat
import pytest

from nvmelab.report.refresh import refresh_notebooks
from tests.report.support import NOTEBOOKS, ROOT, csv_differences, nbval

SCALING = ROOT / "notebooks" / "02-target-scaling.ipynb"


def unchecked_by_nbval(notebook):
    """nbval passes a cell that was never run, or that is marked, and never compares a picture."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    shown = [out.get("data", {}) for cell in cells for out in cell.outputs]
    marks = " ".join(cell.source + str(cell.metadata) for cell in cells)
    faults = {
        "a cell was not run": any(cell.execution_count is None for cell in cells),
        "no table": not any("<table" in data.get("text/html", "") for data in shown),
        "a table is cut short": any(re.search(r" \.\.\. ", d.get("text/plain", "")) for d in shown),
        "a cell is exempt": bool(re.search("nbval|pytest_validate", marks, re.IGNORECASE)),
    }
    return [fault for fault, found in faults.items() if found]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_nbval_has_tables_to_compare_in_every_notebook(path):
    assert unchecked_by_nbval(nbformat.read(path, 4)) == []
    assert f"{ROOT}/" not in path.read_text()
    assert '"papermill"' not in path.read_text()


def test_a_notebook_stripped_of_its_outputs_fails():
    notebook = nbformat.read(SCALING, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    assert unchecked_by_nbval(notebook) == ["a cell was not run", "no table"]


def test_one_changed_datum_fails_both_nbval_and_the_csv_comparison(tmp_path, build):
    published = tmp_path / "data" / "published" / "intel-23.01"
    shutil.copytree(ROOT / "data" / "published" / "intel-23.01", published)
    notebook = shutil.copy(SCALING, tmp_path / SCALING.name)
    assert nbval(notebook).returncode == 0

    table = published / "table-06.csv"
    assert table.read_text().count("5887.7") == 1
    table.write_text(table.read_text().replace("5887.7", "5887.8"))
    done = nbval(notebook)
    assert done.returncode == 1 and "Cell outputs differ" in done.stdout

    (job,) = build("intel-23.01", notebooks=[notebook])
    differences = [
        difference
        for path in job.folder.glob("target-scaling-*.csv")
        for difference in csv_differences(ROOT / "figures" / "intel-23.01" / path.name, path)
    ]
    assert any("iops: 5887700 became 5887800" in difference for difference in differences)


@pytest.mark.parametrize(
    ("rebuilt", "equal"),
    [
        ("a,b\n1000000.5,x\n", True),
        ("a,b\n1000002,x\n", False),
        ("a,b\n,x\n", False),
        ("a,b\n1000000,y\n", False),
        ("a,c\n1000000,x\n", False),
        ("a,b\n", False),
    ],
)
def test_the_tolerance_is_one_part_in_a_million(tmp_path, rebuilt, equal):
    (tmp_path / "old.csv").write_text("a,b\n1000000,x\n")
    (tmp_path / "new.csv").write_text(rebuilt)
    assert (csv_differences(tmp_path / "old.csv", tmp_path / "new.csv") == []) == equal


def test_refreshing_twice_changes_no_byte(tmp_path):
    copies = [tmp_path / "first.ipynb", tmp_path / "second.ipynb"]
    for copy in copies:
        shutil.copy(ROOT / "notebooks" / "explore.ipynb", copy)
    refresh_notebooks(copies)
    assert copies[0].read_bytes() == copies[1].read_bytes()
    assert unchecked_by_nbval(nbformat.read(copies[0], 4)) == []
