"""The commands that bring a point's stack up, in layers that are undone from the top."""

import uuid
from collections.abc import Iterator

from nvmelab.model.cpus import format_cpus
from nvmelab.model.plan import Options, Settings
from nvmelab.model.step import Call, Command
from nvmelab.planning import spdk_config
from nvmelab.planning.lab import Lab
from nvmelab.planning.options import as_assignments, as_flags
from nvmelab.planning.topology import Topology, Volume, by_subsystem, host_nqn

LAYERS = ("tuning", "target", "initiator")
# SPDK's driver asks for queues of this size, and perf for the largest that the controller has.
_SPDK_QUEUE_SIZE = {"fio": 256, "perf": 65536}
# A lost controller fails the run. Left to reconnect, it would hide a gap in the load.
_CONNECT_DEFAULTS: Options = {"ctrl-loss-tmo": 0, "keep-alive-tmo": 30}

# Two points share a layer when its calls, and those of the layers under it, are equal.
Stack = tuple[tuple[Call, ...], ...]


def build_stack(point: Settings, topology: Topology, lab: Lab) -> Stack:
    hosts = filter(None, dict.fromkeys([*topology.loaders, lab.target]))
    layers = (
        {host: _tuning(host, point, topology, lab) for host in hosts},
        {lab.target: _target(point, topology, lab)},
        {host: _initiator(host, point, topology, lab) for host in topology.loaders},
    )
    return tuple(
        tuple(
            Call(host, (("scope", name), *own))
            for host, each in layer.items()
            if (own := tuple(each))
        )
        for name, layer in zip(LAYERS, layers, strict=True)
    )


def addresses_on(host: str, topology: Topology, lab: Lab) -> list[str]:
    links = topology.links
    own = [link.initiator_address for link in links if link.initiator == host]
    own += [link.target_address for link in links if host == lab.target]
    return list(dict.fromkeys(own))


def _on_off(value: bool | None) -> str:
    return "" if value is None else ("off", "on")[value]


def _tuning(host: str, point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    if point.governor:
        yield "governor_set", point.governor
    if point.turbo is not None:
        yield "turbo_set", _on_off(point.turbo)
    if point.irq_placement == "numa-local":
        yield "place_interrupts", "local", *addresses_on(host, topology, lab)


def _queue_tuning(key: str, point: Settings) -> Iterator[Command]:
    if point.scheduler or point.merges is not None:
        yield "device_tune", key, point.scheduler or "", _on_off(point.merges)


def _target(point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    if point.target == "spdk":
        yield from _spdk_target(point, topology, lab)
    elif point.target == "kernel":
        yield from _kernel_target(point, topology, lab)


def _spdk_target(point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    yield "reserve_hugepages", str(lab.hugepages_mib(lab.target, point, len(topology.target_cpus)))
    drives = [volume for volume in topology.volumes if volume.device.is_drive]
    for volume in drives:
        yield "drive_to_spdk", volume.device.name, lab.pci(volume.device)
    for process, cpus in enumerate(topology.target_cpus):
        own = [
            f"--pci-allowed={lab.pci(each.device)}" for each in drives if each.process == process
        ]
        config = spdk_config.target_config(point, topology, lab, process)
        cores = f"--cpumask=[{format_cpus(cpus)}]"
        yield "spdk_target_up", str(process), config, cores, *(own or ["--no-pci"])


def _kernel_target(point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    yield "kernel_target_up", point.transport
    if cpus := topology.all_target_cpus:
        yield "place_interrupts", format_cpus(cpus), *addresses_on(lab.target, topology, lab)
    for group in by_subsystem(topology.volumes):
        hosts = dict.fromkeys(host_nqn(lab, volume.host) for volume in group)
        yield "kernel_target_subsystem", group[0].nqn, *hosts
        for volume in group:
            if not volume.device.is_drive:
                size = str(spdk_config.NULL_SIZE_MIB), str(spdk_config.null_block_bytes(point))
                yield "kernel_target_null", volume.device.name, *size
            yield from _queue_tuning(volume.device.key, point)
            yield (
                "kernel_target_namespace",
                volume.nqn,
                volume.nsid,
                volume.uuid,
                volume.device.key,
            )
    ports: dict[tuple[str, int], dict[str, None]] = {}
    for volume in topology.volumes:
        link = volume.links[0]
        ports.setdefault((link.target_address, link.port), {})[volume.nqn] = None
    for (address, port), nqns in ports.items():
        attributes: Options = {
            **point.port_options,
            "addr_trtype": point.transport,
            "addr_adrfam": spdk_config.address_family(address).lower(),
            "addr_traddr": address,
            "addr_trsvcid": port,
        }
        yield "kernel_target_port", *as_assignments(attributes), "--", *nqns


def _initiator(host: str, point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    volumes = topology.on(host)
    if point.load_uses_spdk:
        yield "reserve_hugepages", str(lab.hugepages_mib(host, point))
    if point.initiator == "spdk":
        yield from _spdk_initiator(volumes, point, lab)
    elif point.transport != "file":
        yield from connect_kernel(volumes, point, lab)
        yield "facts_to", "stack.tsv"
        for volume in volumes:
            yield from _queue_tuning(volume.key, point)
            yield "kernel_initiator_describe", str(volume.number), volume.key


def _spdk_initiator(volumes: list[Volume], point: Settings, lab: Lab) -> Iterator[Command]:
    for volume in volumes:
        if not volume.links:
            yield "drive_to_spdk", volume.device.name, lab.pci(volume.device)
    size = str(_SPDK_QUEUE_SIZE[point.tool])
    # A link's first use can fail, and only this probe tries again.
    for volume in {volume.links[:1]: volume for volume in reversed(volumes)}.values():
        target = spdk_config.transport_id(spdk_config.namespace(volume, point, lab))
        yield "spdk_initiator_connect", volume.subsystem, size, target


def connect_kernel(volumes: list[Volume], point: Settings, lab: Lab) -> Iterator[Command]:
    for volume, *_ in by_subsystem(volumes):
        nqn = host_nqn(lab, volume.host)
        identity = [f"--hostnqn={nqn}"]
        # Newer kernels refuse to pair a host id with a second name, or a name with a second id.
        if nqn != lab.fact(volume.host, "system", "", "hostnqn"):
            identity.append(f"--hostid={uuid.uuid5(uuid.NAMESPACE_URL, nqn)}")
        for link in volume.links:
            yield (
                *("kernel_initiator_connect", point.transport, volume.nqn, link.target_address),
                *as_flags(_CONNECT_DEFAULTS),
                *as_flags(point.connect_options),
                f"--trsvcid={volume.port(link)}",
                f"--host-traddr={link.initiator_address}",
                *identity,
            )
    for volume in volumes:
        yield "kernel_initiator_await", volume.key
