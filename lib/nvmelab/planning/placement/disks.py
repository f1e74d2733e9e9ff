"""The devices that are no drives: null devices and RAM disks."""

from nvmelab.model.plan import Settings
from nvmelab.model.step import Command
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.placement.volumes import Volume
from nvmelab.planning.spec.workloads import block_sizes_kib

NULL_SIZE_MIB = 10240


def disk_mib(point: Settings, lab: Lab) -> int:
    return lab.rig.scratch.size_mib if point.backing == "ram" else NULL_SIZE_MIB


def null_block_bytes(point: Settings) -> int:
    sizes = (size for load in point.workloads.values() for size in block_sizes_kib(load))
    return 512 if any(size % 4 for size in sizes) else 4096


def kernel_disk(volume: Volume, point: Settings, lab: Lab) -> Command:
    name = "disk_ram" if point.backing == "ram" else "disk_null"
    return name, volume.device.name, str(disk_mib(point, lab)), str(null_block_bytes(point))
