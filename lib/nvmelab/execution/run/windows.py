"""Each host's measured window, by its own clock, and how well the initiators' overlapped."""

from collections.abc import Sequence
from pathlib import Path

from nvmelab.datasets.campaign.load_output import read_load
from nvmelab.execution.run.clocks import clock_offset_s
from nvmelab.execution.run.outcomes import facts_in
from nvmelab.model.campaign import HostRecord, Role
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.points import Planned

Window = tuple[float, float]


def host_records(point: Planned, lab: Lab, folder: Path) -> tuple[dict[str, HostRecord], float]:
    """The records of a run that ended well, and its overlap in percent."""
    topology, hosts = point.topology, point.hosts(lab)
    offsets = {
        host: clock_offset_s(folder / host) if lab.rig.vm or lab.host(host).ssh else 0.0
        for host in hosts
    }
    load_windows = {
        host: _load_window(folder / host, point.settings.ramp_s) for host in topology.loaders
    }
    shared, overlap_pct = overlap(
        [_shifted(window, -offsets[host]) for host, window in load_windows.items()]
    )
    records = {}
    for host in hosts:
        role: Role = (
            "target" if host not in load_windows else "both" if host == lab.target else "initiator"
        )
        window = (
            load_windows[host]
            if role == "initiator"
            else shared and _shifted(shared, offsets[host])
        )
        records[host] = HostRecord(
            role=role,
            devices=len(topology.on(host)),
            clock_offset_s=round(offsets[host], 3),
            window_s=window and (round(window[0], 3), round(window[1], 3)),
        )
    return records, overlap_pct


def overlap(windows: Sequence[Window]) -> tuple[Window | None, float]:
    """The time that all share, and that as a percentage of the longest."""
    start, end = max(each[0] for each in windows), min(each[1] for each in windows)
    if end <= start:
        return None, 0.0
    return (start, end), round(100 * (end - start) / max(each[1] - each[0] for each in windows), 1)


def _load_window(folder: Path, ramp_s: int) -> Window:
    load = read_load(folder)
    runtime_s = load.runtime_s or 0.0
    stamps = facts_in(folder / "load.tsv")
    if launched := stamps.get("load//launched_s"):
        start = float(launched) + ramp_s
    elif load.start_s is not None:
        start = load.start_s
    else:  # Before 3.36 fio tells only when it printed, which is up to 0.25 s after the end.
        start = (load.end_s or float(stamps["load//ended_s"])) - runtime_s
    return start, start + runtime_s


def _shifted(window: Window, seconds: float) -> Window:
    return window[0] + seconds, window[1] + seconds
