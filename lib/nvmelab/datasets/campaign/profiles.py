"""Reads the profile of a point: a run of its own, which counts in no result."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.campaign.layers import layer_of
from nvmelab.datasets.campaign.run import RunReader
from nvmelab.formats.call_stacks import FOLDED_SUFFIX, read_folded
from nvmelab.formats.files import read_bytes
from nvmelab.model.campaign import Role
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text


class HostProfile(NamedTuple):
    host: str
    role: Role
    event: str
    stacks: Counter[str]


class Profile(NamedTuple):
    iops: float
    hosts: list[HostProfile]


def find_profile(reader: RunReader) -> Profile | None:
    """None for a run that did not end well, or that is damaged."""
    if reader.run.status != "ok" or reader.damage:
        return None
    try:
        hosts = [_read(reader.folder / name, host.role) for name, host in reader.run.hosts.items()]
    except InputError as error:
        advice = "No result rests on it. Restore the file, or delete the run and resume."
        reader.assembly.find(
            "warning", "damaged-file", reader.source, f"Left out: {error}.", advice
        )
        return None
    return Profile(sum(flow.iops or 0 for flow in reader.flows()), hosts)


def _read(folder: Path, role: Role) -> HostProfile:
    if not (path := next(folder.glob(f"*{FOLDED_SUFFIX}"), None)):
        raise InputError(f"{folder.name} has no folded stacks")
    try:
        if not (stacks := read_folded(decode_text(read_bytes(path)))):
            raise InputError("it is empty")
    except InputError as error:
        raise InputError(f"{folder.name}/{path.name}: {error}") from None
    return HostProfile(folder.name, role, path.name.removesuffix(FOLDED_SUFFIX), stacks)


def add_profile(point: str, profile: Profile, assembly: Assembly) -> None:
    for host, role, event, stacks in profile.hosts:
        place = {"point": point, "host": host, "role": role}
        assembly.evidence["profiles"].append(place | {"event": event, "iops": profile.iops})
        assembly.evidence["call_stacks"] += (
            place | {"layer": layer_of(stack), "frames": stack, "samples": count}
            for stack, count in stacks.items()
        )
