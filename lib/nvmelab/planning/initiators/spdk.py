"""SPDK's NVMe driver, inside the load generator's own process."""

from typing import ClassVar

from nvmelab.model.plan import Settings
from nvmelab.planning import spdk_config
from nvmelab.planning.lab import Lab
from nvmelab.planning.parts import Commands, Initiator, generator_of
from nvmelab.planning.volumes import Topology


class SpdkInitiator(Initiator):
    uses_spdk = True
    engines = ("spdk_bdev", "spdk")
    changes: ClassVar = {"spdk_initiator_connect": "opens the devices with SPDK's driver"}

    def requires(self, point: Settings, topology: Topology) -> Commands:
        yield ("spdk_initiator_requires",)

    def up(self, host: str, point: Settings, topology: Topology, lab: Lab) -> Commands:
        size = str(generator_of(point).spdk_queue_size)
        # A link's first use can fail, and only this probe tries again.
        for volume in {each.links[:1]: each for each in reversed(topology.on(host))}.values():
            target = spdk_config.transport_id(spdk_config.namespace(volume, point, lab))
            yield "spdk_initiator_connect", volume.subsystem, size, target

    def describe(self, host: str, point: Settings, topology: Topology, lab: Lab) -> Commands:
        yield ("spdk_initiator_describe",)


PART = SpdkInitiator()
