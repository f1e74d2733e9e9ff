"""What a point needs and its hosts do not have, as far as they have said."""

from collections.abc import Iterator

from nvmelab.model.plan import Settings
from nvmelab.planning.parts import generator_of, initiator_of, target_of
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.placement.topology import addresses_on
from nvmelab.planning.placement.volumes import Topology


def spdk_hosts_of(point: Settings, topology: Topology, lab: Lab) -> list[str]:
    loads = initiator_of(point).uses_spdk or generator_of(point).uses_spdk
    loaders = topology.loaders if loads else []
    return loaders + ([lab.target] if target_of(point).uses_spdk else [])


def transport_modules(host: str, point: Settings, topology: Topology, lab: Lab) -> Iterator[str]:
    if host in target_of(point).hosts(topology, lab):
        yield from target_of(point).modules(point)
    if host in topology.loaders:
        yield from initiator_of(point).modules(point)


def lacking_features(point: Settings, topology: Topology, lab: Lab) -> Iterator[str]:
    """Each refuses the plan, or under `--fit` leaves the point out."""
    for host in target_of(point).hosts(topology, lab):
        yield from target_of(point).lacks(host, point, lab)
    for host in topology.loaders:
        for part in (initiator_of(point), generator_of(point)):
            yield from part.lacks(host, point, lab)


def lacks(point: Settings, topology: Topology, lab: Lab) -> Iterator[str]:
    """Each is a reason for `--fit` to leave the point out."""
    with_spdk, build = spdk_hosts_of(point, topology, lab), lab.spdk_build(point)
    for host in with_spdk:
        if lab.fact(host, "spdk", build, "built") == "no":
            folder = lab.spdk_dir_of(host, build)
            yield f"SPDK is left out, as {host} has no build of it in {folder}"
    for host in filter(None, dict.fromkeys([*topology.loaders, lab.target])):
        for address in addresses_on(host, topology, lab) if point.transport == "rdma" else ():
            interface = lab.fact(host, "nic", address, "interface")
            if interface and not lab.fact(host, "nic", address, "rdma_device"):
                yield f"rdma is left out, as {interface} of {host} has no RDMA device"
            if host in with_spdk and lab.fact(host, "spdk", build, "rdma") == "no":
                yield f"SPDK over rdma is left out, as {host} has it built without RDMA"
        for module in transport_modules(host, point, topology, lab):
            if lab.fact(host, "module", module, "present") == "no":
                yield (
                    f"{point.transport} through the kernel of {host} is left out, "
                    f"as it has no module {module}"
                )
