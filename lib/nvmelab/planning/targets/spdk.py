"""SPDK's target, nvmf_tgt."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec.structs import replace

from nvmelab.model.cpus import format_cpus
from nvmelab.model.plan import Settings
from nvmelab.planning import spdk_config
from nvmelab.planning.lab import Lab
from nvmelab.planning.parts import Commands, Target
from nvmelab.planning.spdk_memory import target_hugepages
from nvmelab.planning.volumes import Topology, Volume


class SpdkTarget(Target):
    uses_spdk = takes_drives = has_reactors = has_processes = True
    changes: ClassVar = {"spdk_target_up": "starts SPDK's target"}

    def option_tables(self, point: Settings) -> Iterable[str]:
        yield "transport_options"

    def settle(self, point: Settings) -> Settings:
        processes = point.devices if point.layout == "process-per-device" else 1
        return replace(point, target_cores=point.target_cores or processes)

    def requires(self, point: Settings, topology: Topology) -> Commands:
        yield ("spdk_target_requires",)

    def drive_requires(self, point: Settings, volume: Volume) -> Commands:
        yield "spdk_format_requires", volume.device.name

    def up(self, host: str, point: Settings, topology: Topology, lab: Lab) -> Commands:
        yield target_hugepages(point, topology, lab)
        drives = [volume for volume in topology.volumes if volume.device.is_drive]
        for process, cpus in enumerate(topology.target_cpus):
            own = [
                f"--pci-allowed={lab.pci(each.device)}"
                for each in drives
                if each.process == process
            ]
            config = spdk_config.target_config(point, topology, lab, process)
            cores = f"--cpumask=[{format_cpus(cpus)}]"
            yield "spdk_target_up", str(process), config, cores, *(own or ["--no-pci"])

    def describe(self, host: str, point: Settings, topology: Topology, lab: Lab) -> Commands:
        yield ("spdk_target_describe",)

    def read_back(self, host: str, point: Settings, topology: Topology, lab: Lab) -> Commands:
        if point.transport_options:
            yield ("spdk_target_options",)

    def counters(self, topology: Topology) -> Commands:
        for process, cpus in enumerate(topology.target_cpus):
            if len(cpus) > 1:
                yield "reactor_counters", str(process)

    def drive_handle(self, volume: Volume) -> tuple[str, ...]:
        return str(volume.process), spdk_config.controller_name(volume)


PART = SpdkTarget()
