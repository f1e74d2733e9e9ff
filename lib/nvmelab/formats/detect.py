"""Tells a file's format by its content, and reads it."""

import re

from nvmelab.formats import (
    bdevperf,
    fio_json,
    fio_log,
    fio_terse,
    fio_text,
    spdk_perf,
    sysstat_json,
    sysstat_text,
    typed_csv,
)
from nvmelab.formats.capture import Capture
from nvmelab.formats.records import Reading
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text

Content = Reading | Capture | fio_log.Log | typed_csv.TypedTable

# Colours, and the time that CI systems put before each line.
_DECORATION = re.compile(
    r"\x1b\[[\d;?]*[A-Za-z]|^\d\d:\d\d:\d\d\.\d{3} |^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.M
)


class ForeignError(InputError):
    """The file is in no format that we read."""


def read_content(data: bytes) -> Content:
    """Raises an error whose message gives the cause, but not the file."""
    if data.startswith(b"{") and (reading := fio_json.read_plain(data)):
        return reading
    text = decode_text(data)
    if not text.strip("\x00 \t\n"):
        raise InputError("the file is empty")
    if "\x00" in text[:4096]:
        raise ForeignError(_binary_cause(data))
    return _read_text(_DECORATION.sub("", text).replace("\x00", ""))


def _read_text(text: str) -> Content:
    # fio can print several formats at once, of which JSON says most.
    if '"fio version"' in text or ('"jobname"' in text and fio_json.START.search(text)):
        return fio_json.read_fio_json(text)
    if sysstat_json.START.search(text):
        return sysstat_json.read_sysstat_json(text)
    terse = fio_terse.MARK.search(text)
    if fio_text.MARK.search(text) and ("(groupid=" in text or not terse):
        return fio_text.read_fio_text(text)
    if terse:
        return fio_terse.read_fio_terse(text)
    if bdevperf.MARK.search(text):
        return bdevperf.read_bdevperf(text)
    if spdk_perf.MARK.search(text):
        return spdk_perf.read_perf(text)
    if sysstat_text.MARK.search(text):
        return sysstat_text.read_sysstat_text(text)
    if fio_log.MARK.match(text):
        return fio_log.read_log(text)
    if header := typed_csv.find_header(text):
        return typed_csv.read_typed_csv(text, header)
    if text.startswith("fio: "):
        raise InputError(f"fio printed no results ({text[:200].splitlines()[0]})")
    raise ForeignError("not output of fio, SPDK or sysstat, nor a table with a column such as iops")


def _binary_cause(data: bytes) -> str:
    if data[:2] in (b"\x96\xd5", b"\xd5\x96"):
        return "a binary sysstat file; convert it with `sadf -j FILE -- -P ALL`"
    if data.startswith((b"PK", b"\xd0\xcf")):
        return "an archive or a workbook; unpack it, or save it as CSV"
    return "binary data"
