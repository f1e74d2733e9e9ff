"""How a load generator is given its devices: as variables, which the host fills in."""

from collections.abc import Sequence

from nvmelab.model.step import Command
from nvmelab.planning.placement.volumes import Job, Volume


def volumes_of(jobs: Sequence[Job]) -> list[Volume]:
    return sorted({each for job in jobs for each in job.volumes}, key=lambda each: each.number)


def variable(volume: Volume) -> str:
    return f"${{{variable_name(volume)}}}"


def variable_name(volume: Volume) -> str:
    return f"DEVICE{volume.number}"


def kernel_devices(volumes: Sequence[Volume], *, writes: bool) -> list[Command]:
    access = "writes" if writes else "reads"
    return [("load_device", variable_name(volume), volume.key, access) for volume in volumes]
