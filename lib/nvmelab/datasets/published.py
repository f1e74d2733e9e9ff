"""Loads a published report: its printed tables, with the rounding of each number as an interval."""

import csv
import io
from decimal import Decimal, InvalidOperation
from pathlib import Path

import pandas as pd

from nvmelab.datasets.table import Row, standard_frame
from nvmelab.model import columns, resources
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError
from nvmelab.model.published import Report, Table
from nvmelab.model.text import decode_text
from nvmelab.model.tomlfile import convert, read_toml
from nvmelab.stats.intervals import rounding_interval

REPORT_FILE = "report.toml"
_CLAIMS_FILE = "claims.toml"
_SHELF = "data/published"

_ROUNDED = frozenset({*columns.RESULTS, "lat_us", "added_us"})
_PERCENTILE_COLUMNS = {percent: name for name, percent in columns.PERCENTILES.items()}


def published_names() -> list[str]:
    return [path.name for path in resources.find_all(_SHELF, "*") if (path / REPORT_FILE).is_file()]


def published_folder(name: str) -> Path | None:
    """The folder of the report of that name, in any letter case."""
    known = {each.lower(): each for each in published_names()}
    return resources.find(f"{_SHELF}/{known[name.lower()]}") if name.lower() in known else None


def read_report(folder: Path) -> Report:
    """The report's source, numbering, goals and claims."""
    raw = read_toml(folder / REPORT_FILE)
    if (folder / _CLAIMS_FILE).is_file():
        raw |= read_toml(folder / _CLAIMS_FILE)
    return convert(raw, Report, str(folder))


def report_of(data: Dataset) -> Report | None:
    """The report that a dataset came from, if it came from one."""
    is_report = data.origin == "published" and (data.path / REPORT_FILE).is_file()
    return read_report(data.path) if is_report else None


def load_published(folder: Path) -> Dataset:
    """A point for each printed row. There are no runs, since a report has no raw files."""
    report = read_report(folder)
    name = folder.resolve().name
    identity = {"dataset": name, "origin": "published"}
    points = [identity | row for table in report.tables for row in _points(folder, table)]
    return Dataset(
        name=name,
        origin="published",
        path=folder,
        title=report.title,
        credit=report.credit,
        caveats=report.caveats,
        points=standard_frame(points),
        runs=standard_frame([], per_run=True),
    )


def printed_rows(data: Dataset, view: str) -> pd.DataFrame:
    """What a report prints beside its measurements, for one view. Other datasets have no rows."""
    report = report_of(data)
    if report is None:
        return pd.DataFrame()
    if view == "percentiles":
        files = tuple(table.percentiles for table in report.tables if table.percentiles)
    else:
        files = report.printed.get(view, ())
    return pd.DataFrame([row for file in files for row in _read_rows(data.path / file)])


def _points(folder: Path, table: Table) -> list[Row]:
    rows = _read_rows(folder / table.file)
    for number, row in enumerate(rows, start=1):
        row |= {
            "experiment": table.experiment,
            "point": f"{Path(table.file).stem}-row-{number}",
            "label": "; ".join(table.labels),
            "repeats": table.repeats,
            "planned_queue_depth": row.get("queue_depth"),
            "link_gbps": None if row.get("transport") == "pcie" else table.link_gbps,
        }
        if "iops" in row and row.get("busy_cores"):
            row |= {
                "iops_per_core": row["iops"] / row["busy_cores"],
                "iops_per_core_low": row["iops_low"] / row["busy_cores_high"],
                "iops_per_core_high": row["iops_high"] / row["busy_cores_low"],
                "iops_per_core_interval": "rounding",
            }
    for printed in _read_rows(folder / table.percentiles) if table.percentiles else []:
        if name := _PERCENTILE_COLUMNS.get(printed.get("percentile", 0)):
            values = {k.replace("lat_us", name): v for k, v in printed.items() if "lat_us" in k}
            for row in rows:
                if all(row.get(key) == printed[key] for key in printed if key in columns.FACTORS):
                    row |= values | {"percentile_of": table.percentile_of}
    return rows


def _read_rows(path: Path) -> list[Row]:
    """Empty cells are left out. `1599.0e3` keeps the digits of a number printed in thousands."""
    try:
        reader = csv.DictReader(io.StringIO(decode_text(path.read_bytes())))
        reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
        rows = [_row(cells, f"{path}, line {reader.line_num}") for cells in reader]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except csv.Error as error:
        raise InputError(f"{path}: {error}.") from None
    if not {*_ROUNDED, "cores"} & set(reader.fieldnames):
        raise InputError(f"{path}: its first line has no column of results, between commas.")
    return [row for row in rows if row]


def _row(cells: dict[str, str], where: str) -> Row:
    if None in cells or None in cells.values():
        raise InputError(f"{where}: the row and the header differ in their number of cells.")
    row: Row = {}
    for name, text in cells.items():
        if not text.strip():
            continue
        number = None if name in columns.TEXT else _decimal(text)
        if number is None and name in _ROUNDED | set(columns.LOAD) - columns.TEXT:
            raise InputError(f"{where}: {name} is '{text}', which is not a number.")
        row[name] = text.strip() if number is None else float(number)
        if number is not None and name in _ROUNDED:
            _, row[f"{name}_low"], row[f"{name}_high"] = rounding_interval(number)
            row[f"{name}_interval"] = "rounding"
    return row


def _decimal(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
