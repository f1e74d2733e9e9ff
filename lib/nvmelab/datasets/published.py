"""Loads a published report: its printed tables, with the rounding of each number as an interval."""

import csv
import io
from decimal import Decimal, InvalidOperation
from operator import itemgetter
from pathlib import Path

import pandas as pd
from msgspec.structs import replace

from nvmelab.datasets.table import standard_frame
from nvmelab.formats.tables.csv_file import find_header, read_typed_csv
from nvmelab.model import columns, resources
from nvmelab.model.columns import Row
from nvmelab.model.dataset import Dataset, findings_frame
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding
from nvmelab.model.published import SETUP_FILE, Report, Table
from nvmelab.model.text import decode_text
from nvmelab.model.tomlfile import convert, read_toml
from nvmelab.stats.intervals import rounding_interval

REPORT_FILE = "report.toml"
_CLAIMS_FILE = "claims.toml"
_SHELF = "data/published"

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


def load_published(folder: Path) -> Dataset:
    """A point for each printed row. There are no runs, since a report has no raw files."""
    report = read_report(folder)
    name = folder.resolve().name
    identity = {"dataset": name, "origin": "published"}
    findings: list[Finding] = []
    points = [identity | row for table in report.tables for row in _points(folder, table, findings)]
    percentiles = tuple(table.percentiles for table in report.tables if table.percentiles)
    printed = {
        view: pd.DataFrame([row for file in files for row in _other_rows(folder / file)])
        for view, files in {**report.printed, "percentiles": percentiles}.items()
    }
    return Dataset(
        name=name,
        origin="published",
        path=folder,
        title=report.title,
        credit=report.credit,
        caveats=report.caveats,
        points=standard_frame(points),
        runs=standard_frame([], per_run=True),
        findings=findings_frame(findings),
        report=report,
        printed=printed,
        setup=read_toml(folder / SETUP_FILE) if (folder / SETUP_FILE).is_file() else {},
    )


def printed_rows(data: Dataset, view: str) -> pd.DataFrame:
    """What a report prints beside its measurements, for one view. Other datasets have no rows."""
    return data.printed.get(view, pd.DataFrame())


def _points(folder: Path, table: Table, findings: list[Finding]) -> list[Row]:
    rows = _measurements(folder / table.file, findings)
    for number, row in enumerate(rows, start=1):
        row |= {
            "experiment": table.experiment,
            "point": f"{Path(table.file).stem}-row-{number}",
            "label": "; ".join(table.labels),
            "repeats": table.repeats,
            "drive_note": table.drive_note,
            "planned_queue_depth": row.get("queue_depth"),
            "link_gbps": None if row.get("transport") == "pcie" else table.link_gbps,
        }
        if "iops_low" in row and row.get("busy_cores_low"):
            row |= {
                "iops_per_core": row["iops"] / row["busy_cores"],
                "iops_per_core_low": row["iops_low"] / row["busy_cores_high"],
                "iops_per_core_high": row["iops_high"] / row["busy_cores_low"],
                "iops_per_core_interval": "rounding",
            }
    for printed in _other_rows(folder / table.percentiles) if table.percentiles else []:
        if name := _PERCENTILE_COLUMNS.get(printed.get("percentile", 0)):
            values = {k.replace("lat_us", name): v for k, v in printed.items() if "lat_us" in k}
            for row in rows:
                if all(row.get(key) == printed[key] for key in printed if key in columns.FACTORS):
                    row |= values | {"percentile_of": table.percentile_of}
    return rows


def _measurements(path: Path, findings: list[Finding]) -> list[Row]:
    """`1599.0e3` keeps the digits of a number that was printed in thousands."""
    text = _read_text(path)
    try:
        if (header := find_header(text)) is None:
            raise InputError("no line names a column of results")
        table = read_typed_csv(text, header)
        if damaged := [each for each in table.findings if each.check == "error-cell"]:
            raise InputError(damaged[0].message)
    except InputError as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.") from None
    findings += [replace(finding, where=path.name) for finding in table.findings]
    return list(table.rows.values())


def _other_rows(path: Path) -> list[Row]:
    """Of a file with columns that the table has not. Its latencies carry their rounding."""
    rows = []
    reader = csv.DictReader(io.StringIO(_read_text(path)))
    for cells in reader:
        row: Row = {}
        for name, text in filter(itemgetter(1), cells.items()):
            if name in columns.TEXT or name == "side":
                row[name] = text
            elif name is None or (number := _decimal(text)) is None:
                raise InputError(f"{path}: line {reader.line_num}: {text!r} is not a number.")
            else:
                row[name] = float(number)
                if name.endswith("_us"):
                    _, row[f"{name}_low"], row[f"{name}_high"] = rounding_interval(number)
                    row[f"{name}_interval"] = "rounding"
        rows.append(row)
    return list(filter(None, rows))


def _read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _decimal(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
