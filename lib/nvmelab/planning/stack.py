"""The commands that bring a point's stack up, in layers that are undone from the top."""

import uuid
from collections.abc import Iterator

from nvmelab.model.cpus import format_cpus, parse_cpus
from nvmelab.model.plan import Options, Settings
from nvmelab.model.step import Call, Command
from nvmelab.planning import spdk_config
from nvmelab.planning.jobs import job_count
from nvmelab.planning.lab import Lab
from nvmelab.planning.options import as_assignments, as_flags, is_authentication, secrets_of
from nvmelab.planning.spdk_memory import load_hugepages, target_hugepages
from nvmelab.planning.topology import Topology, Volume, addresses_on, by_subsystem, host_nqn

LAYERS = ("tuning", "binding", "target", "initiator")
# SPDK's driver asks for queues of this size, and perf for the largest that the controller has.
_SPDK_QUEUE_SIZE = {"fio": 256, "perf": 65536}
# A lost controller fails the run. Left to reconnect, it would hide a gap in the load.
_CONNECT_DEFAULTS: Options = {"ctrl-loss-tmo": 0, "keep-alive-tmo": 30}
# The kernel would make a queue for each CPU, and connecting 112 to each subsystem times out.
_IO_QUEUES = 32

# Two points share a layer when its calls, and those of the layers under it, are equal.
Stack = tuple[tuple[Call, ...], ...]


def build_stack(point: Settings, topology: Topology, lab: Lab) -> Stack:
    hosts = filter(None, dict.fromkeys([*topology.loaders, lab.target]))
    layers = (
        {host: _tuning(host, point, topology, lab) for host in hosts},
        {lab.target: _binding(point, topology, lab)},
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


def _on_off(value: bool | None) -> str:
    return "" if value is None else ("off", "on")[value]


def places_interrupts_locally(host: str, point: Settings, lab: Lab) -> bool:
    """A kernel target's `target_cores` decides where its own host's go."""
    confined = host == lab.target and point.target == "kernel" and point.target_cores
    return point.irq_placement == "numa-local" and not confined


def _tuning(host: str, point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    optional = ("where_offered",) if point.tuning_optional else ()
    if point.governor:
        yield *optional, "governor_set", point.governor
    if point.turbo is not None:
        yield *optional, "turbo_set", _on_off(point.turbo)
    if places_interrupts_locally(host, point, lab):
        yield *optional, "place_interrupts", "local", *addresses_on(host, topology, lab)


def spdk_drives(point: Settings, topology: Topology) -> list[Volume]:
    """Those that leave the kernel's driver for SPDK's."""
    bound = point.target == "spdk" or (point.initiator == "spdk" and not point.on_fabric)
    return [volume for volume in topology.volumes if bound and volume.device.is_drive]


def _binding(point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    for volume in spdk_drives(point, topology):
        yield "drive_to_spdk", volume.device.name, lab.pci(volume.device)


def _queue_tuning(key: str, point: Settings) -> Iterator[Command]:
    if point.scheduler or point.merges is not None:
        yield "device_tune", key, point.scheduler or "", _on_off(point.merges)


def _target(point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    if point.target == "spdk":
        yield from _spdk_target(point, topology, lab)
    elif point.target == "kernel":
        yield from _kernel_target(point, topology, lab)


def _spdk_target(point: Settings, topology: Topology, lab: Lab) -> Iterator[Command]:
    yield target_hugepages(point, topology, lab)
    drives = spdk_drives(point, topology)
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
    jobs = job_count(point, topology, host)
    yield from concealing(point)
    if point.load_uses_spdk:
        yield load_hugepages(host, point, jobs, lab)
    if point.initiator == "spdk":
        yield from _spdk_initiator(volumes, point, lab)
    elif point.transport != "file":
        yield from connect_kernel(volumes, point, lab, jobs)
        yield "facts_to", "stack.tsv"
        for volume in volumes:
            yield from _queue_tuning(volume.key, point)
            yield "kernel_initiator_describe", str(volume.number), volume.key


def _spdk_initiator(volumes: list[Volume], point: Settings, lab: Lab) -> Iterator[Command]:
    size = str(_SPDK_QUEUE_SIZE[point.tool])
    # A link's first use can fail, and only this probe tries again.
    for volume in {volume.links[:1]: volume for volume in reversed(volumes)}.values():
        target = spdk_config.transport_id(spdk_config.namespace(volume, point, lab))
        yield "spdk_initiator_connect", volume.subsystem, size, target


def concealing(point: Settings) -> list[Command]:
    """A few characters are no key, and would be found in the results too."""
    return [("conceal", f"--secret={each}") for each in secrets_of(point) if len(str(each)) >= 8]


def _io_queues(volumes: list[Volume], jobs: int, lab: Lab) -> int:
    """Enough for a queue to each job, where queues are spread over CPUs that the rig keeps out."""
    host = volumes[0].host
    usable = len(lab.cpus(host))
    online = len(parse_cpus(lab.fact(host, "cpu", "", "online"))) or usable
    each = -(-jobs // len(by_subsystem(volumes)))
    return max(_IO_QUEUES, min(online, -(-each * online // usable) if each > 1 else 1))


def connect_kernel(
    volumes: list[Volume], point: Settings, lab: Lab, jobs: int = 1
) -> Iterator[Command]:
    secret = any(is_authentication(*option) for option in point.connect_options.items())
    connect = "kernel_initiator_authenticate" if secret else "kernel_initiator_connect"
    own = {name.replace("_", "-"): value for name, value in point.connect_options.items()}
    for volume, *_ in by_subsystem(volumes):
        nqn = host_nqn(lab, volume.host)
        identity = [f"--hostnqn={nqn}"]
        # Newer kernels refuse to pair a host id with a second name, or a name with a second id.
        if nqn != lab.fact(volume.host, "system", "", "hostnqn"):
            identity.append(f"--hostid={uuid.uuid5(uuid.NAMESPACE_URL, nqn)}")
        for link in volume.links:
            yield (
                *(connect, point.transport, volume.nqn, link.target_address),
                *as_flags(
                    _CONNECT_DEFAULTS | {"nr-io-queues": _io_queues(volumes, jobs, lab)} | own
                ),
                f"--trsvcid={volume.port(link)}",
                f"--host-traddr={link.initiator_address}",
                *identity,
            )
    for volume in volumes:
        yield "kernel_initiator_await", volume.key
