"""Tells a file's format by its content, and reads it."""

import math
from collections.abc import Callable, Iterator, Mapping

from nvmelab.formats.fio import json_report, log, terse_report, text_report
from nvmelab.formats.pastes import as_printed, undecorated
from nvmelab.formats.records import Load, Reading, remark
from nvmelab.formats.spdk import bdevperf
from nvmelab.formats.spdk import perf as spdk_perf
from nvmelab.formats.sysstat import json_capture, text_capture
from nvmelab.formats.sysstat.capture import Capture
from nvmelab.formats.tables import csv_file, markdown, workbook
from nvmelab.formats.tables.results import TypedTable
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text

Content = Reading | Capture | log.Log | TypedTable
Reader = Callable[[str], Reading]

_START_BYTES = 4096


class ForeignError(InputError):
    """The file is in no format that we read."""


def read_content(data: bytes, user_columns: Mapping[str, Column] | None = None) -> Content:
    """`user_columns` declares a table's results. An error gives the cause, but not the file."""
    if data.startswith(b"{") and (reading := json_report.read_plain(data)):
        return reading
    if workbook.is_workbook(data):
        return workbook.read_workbook(data, user_columns or {}) or _refuse("no sheet has")
    start = decode_text(data[:_START_BYTES])
    if "\x00" in start and (start.strip("\x00 \t\n") or data.strip(b"\x00 \t\r\n")):
        raise ForeignError(_binary_cause(data))
    if log.MARK.match(start) and data.isascii():
        return log.read_log(data)
    text = decode_text(data)
    if not text.strip("\x00 \t\n"):
        raise InputError("the file is empty")
    if log.MARK.match(text):
        return log.read_log(text)
    text = undecorated(text)
    return _read_output(as_printed(text)) or _read_table(text, user_columns or {})


def _read_output(text: str) -> Reading | Capture | None:
    if readers := list(_load_readers(text)):
        reading = _read_loads(text, readers)
        if "%idle" in text:
            message = "It also holds a CPU capture, which is used only from a file of its own."
            reading.findings.append(remark("note", "unused-capture", message))
        return reading
    if json_capture.START.search(text):
        return json_capture.read_sysstat_json(text)
    if text_capture.MARK.search(text):
        return text_capture.read_sysstat_text(text)
    return None


def _load_readers(text: str) -> Iterator[tuple[int, Reader]]:
    """Each format that the text holds, with where it begins. Those that say most come first."""
    start = json_report.START.search(text)
    in_json = '"fio version"' in text or ('"jobname"' in text and start)
    if in_json:
        yield start.start() if start else 0, json_report.read_fio_json
    terse = terse_report.MARK.search(text)
    # fio announces its jobs in the same way whatever the format of their results.
    if (plain := text_report.MARK.search(text)) and ("(groupid=" in text or not (terse or in_json)):
        yield plain.start(), text_report.read_fio_text
    if terse:
        yield terse.start(), terse_report.read_fio_terse
    if spdk := bdevperf.MARK.search(text):
        yield spdk.start(), bdevperf.read_bdevperf
    alone = not (in_json or terse or plain or spdk)
    if perf := (spdk_perf.MARK if alone else spdk_perf.HEADER).search(text):
        yield perf.start(), spdk_perf.read_perf


def _read_loads(text: str, readers: list[tuple[int, Reader]]) -> Reading:
    readings: list[tuple[int, Reading]] = []
    errors = []
    for start, read in readers:
        try:
            reading = read(text)
        except InputError as error:
            errors.append(error)
            continue
        # fio can print one run in several formats at once.
        earlier = [load for _, each in readings for load in each.loads]
        reading.loads = [
            load for load in reading.loads if not any(_is_same(load, each) for each in earlier)
        ]
        if reading.loads:
            readings.append((start, reading))
    if not readings:
        raise errors[0]
    whole, *others = (reading for _, reading in sorted(readings, key=lambda pair: pair[0]))
    for other in others:
        whole.loads += other.loads
        whole.findings += other.findings
        whole.version = whole.version or other.version
    whole.findings += [
        remark("warning", "damaged-file", f"A report is left out: {error}.") for error in errors
    ]
    return whole


def _is_same(load: Load, other: Load) -> bool:
    """Whether `load` is `other`, or a part of it that a poorer format shows on its own."""
    if not load.factors.get("tool") == other.factors.get("tool") == "fio":
        return False
    if not load.flows:
        return load.name == other.name and not other.flows
    return all(
        any(
            flow.runtime_s == each.runtime_s
            and math.isclose(flow.iops or 0, each.iops or 0, rel_tol=0.005, abs_tol=1)
            for each in other.flows
        )
        for flow in load.flows
    )


def _read_table(text: str, user_columns: Mapping[str, Column]) -> TypedTable:
    if table := markdown.read_markdown(text, user_columns):
        return table
    if header := csv_file.find_header(text, user_columns):
        return csv_file.read_typed_csv(text, header, user_columns)
    if text.startswith("fio: "):
        raise InputError(f"fio printed no results ({text[:200].splitlines()[0]})")
    return _refuse("not output of fio, SPDK or sysstat, nor")


def _refuse(start: str) -> TypedTable:
    raise ForeignError(f"{start} a table with a column such as iops")


def _binary_cause(data: bytes) -> str:
    if data[:2] in (b"\x96\xd5", b"\xd5\x96"):
        return "a binary sysstat file; convert it with `sadf -j FILE -- -P ALL`"
    if data.startswith(b"\xd0\xcf") or b"opendocument" in data[:200]:
        return "a workbook in a format that is not read; save it as xlsx or CSV"
    if data.startswith(b"PK") or data[257:262] == b"ustar":
        return "an archive; load it as a dataset of its own"
    return "binary data"
