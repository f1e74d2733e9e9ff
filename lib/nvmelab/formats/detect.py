"""Tells a file's format by its content, and reads it."""

from collections.abc import Mapping

from nvmelab.formats.fio import json_report, log
from nvmelab.formats.foreign import ForeignError, refuse_other_tools
from nvmelab.formats.load_reports import read_loads
from nvmelab.formats.pastes import as_printed, undecorated
from nvmelab.formats.records import Reading, remark
from nvmelab.formats.sysstat import json_capture, text_capture
from nvmelab.formats.sysstat.capture import Capture
from nvmelab.formats.tables import csv_file, markdown, workbook
from nvmelab.formats.tables.results import TypedTable
from nvmelab.model.columns import Column
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text

Content = Reading | Capture | log.Log | TypedTable

_START_BYTES = 4096


def read_content(data: bytes, user_columns: Mapping[str, Column] | None = None) -> Content:
    """`user_columns` declares a table's results. An error gives the cause, but not the file."""
    if data.startswith(b"{") and (reading := json_report.read_plain(data)):
        return reading
    if workbook.is_workbook(data):
        return workbook.read_workbook(data, user_columns or {}) or _refuse("no sheet has")
    start = decode_text(data[:_START_BYTES])
    if "\x00" in start and (start.strip("\x00 \t\n") or data.strip(b"\x00 \t\r\n")):
        refuse_other_tools(start)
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
    if reading := read_loads(text):
        if "%idle" in text:
            message = "It also holds a CPU capture, which is used only from a file of its own."
            reading.findings.append(remark("note", "unused-capture", message))
        return reading
    if json_capture.START.search(text):
        return json_capture.read_sysstat_json(text)
    if text_capture.MARK.search(text):
        return text_capture.read_sysstat_text(text)
    return None


def _read_table(text: str, user_columns: Mapping[str, Column]) -> TypedTable:
    if table := markdown.read_markdown(text, user_columns):
        return table
    if header := csv_file.find_header(text, user_columns):
        # Below its header, a table of the user's own may quote any tool.
        refuse_other_tools("\n".join(text.split("\n", header.line + 1)[: header.line + 1]))
        return csv_file.read_typed_csv(text, header, user_columns)
    refuse_other_tools(text)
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
