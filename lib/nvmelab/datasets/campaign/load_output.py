"""What one initiator's load generator left in a run's folder. Does not import pandas."""

from pathlib import Path
from typing import NamedTuple

from nvmelab.datasets.campaign.faults import had_fault
from nvmelab.datasets.campaign.scheduled_latency import add_schedules
from nvmelab.formats.files import read_bytes
from nvmelab.formats.fio.json_report import read_fio_json, read_plain
from nvmelab.formats.records import Load
from nvmelab.formats.spdk.perf import read_perf
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text


class LoadSummary(NamedTuple):
    iops: float = 0.0
    total_ios: int = 0
    runtime_s: float = 0.0
    start_s: float | None = None  # Epoch seconds, where fio tells the start of its window.
    error: str = ""


def read_load(host_folder: Path) -> Load:
    """The load that was measured, which is the last in the file. Raises if it did not end well."""
    name = "perf.txt" if (host_folder / "perf.txt").exists() else "fio.json"
    try:
        data = read_bytes(host_folder / name)
        if name == "perf.txt":
            reading = read_perf(decode_text(data))
        else:
            reading = read_plain(data) or read_fio_json(decode_text(data))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    load = reading.loads[-1]
    damage = [
        finding.message.rstrip(".")
        for finding in reading.findings
        if finding.check == "damaged-file"
    ]
    if load.reason.startswith("fio reported error") and had_fault(host_folder.parent):
        load.status, load.reason = "ok", ""  # fio was told to go on, and they are a result.
    if load.status != "ok" or damage:
        raise InputError(f"{name}: {load.reason or damage[0]}")
    add_schedules(load, host_folder)
    return load


def summarise_load(host_folder: Path) -> LoadSummary:
    """Never raises: output that is missing, cut short or of a failed load gives `error`."""
    try:
        load = read_load(host_folder)
    except InputError as error:
        return LoadSummary(error=str(error))
    return LoadSummary(
        iops=sum(flow.iops or 0 for flow in load.flows),
        total_ios=round(sum(flow.ios or 0 for flow in load.flows)),
        runtime_s=load.runtime_s or 0.0,
        start_s=load.start_s,
    )
