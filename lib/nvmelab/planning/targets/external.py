"""An array or DPU. It is checked and prepared through the kernel's initiator, whatever loads it."""

from collections.abc import Iterable

from nvmelab.model.plan import Settings
from nvmelab.planning.initiators import kernel
from nvmelab.planning.parts import (
    Commands,
    Target,
)
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.placement.version_needs import needs_kernel
from nvmelab.planning.placement.volumes import Topology, Volume


class ExternalTarget(Target):
    is_external = True

    def modules(self, point: Settings) -> Iterable[str]:
        return kernel.PART.modules(point)

    def impossible(self, point: Settings) -> Iterable[str]:
        if point.has_fault and point.fault != "link-down":
            yield f"fault: {point.fault} would change the array. Only link-down is on our side"

    def lacks(self, host: str, point: Settings, lab: Lab) -> Iterable[str]:
        if point.authenticates:
            yield from needs_kernel("auth", "auth", host, lab)

    def requires(self, point: Settings, topology: Topology) -> Commands:
        yield from kernel.PART.requires(point, topology)
        yield from (("external_target_requires", each.device.nqn) for each in topology.volumes)

    def describe_volume(self, volume: Volume) -> Commands:
        yield "external_target_describe", volume.key

    def read_back_volume(self, point: Settings, volume: Volume) -> Commands:
        if point.links:
            yield "external_target_links", volume.key


PART = ExternalTarget()
