"""The steps that put a point's load on its stack: measured, as a warm-up or as a trial."""

from collections.abc import Iterator, Sequence

from nvmelab.model.cpus import format_cpus
from nvmelab.model.plan import Settings
from nvmelab.model.step import Call, Command, Slot, Step
from nvmelab.planning.jobs import Job
from nvmelab.planning.lab import Lab
from nvmelab.planning.loads import load_commands
from nvmelab.planning.points import Planned
from nvmelab.planning.preparation import begins_with_purge
from nvmelab.planning.readback import asked_commands, found_commands
from nvmelab.planning.spdk_config import controller_name
from nvmelab.planning.topology import addresses_on

# Time for a load to start and to end, beyond which it is taken to hang.
LOAD_SLACK_S = 120


def load_calls(point: Settings, jobs: Sequence[Job], lab: Lab) -> tuple[Call, ...]:
    deadline_s = point.ramp_s + point.runtime_s + LOAD_SLACK_S
    return tuple(
        Call(host, load_commands(point, [job for job in jobs if job.host == host], lab), deadline_s)
        for host in dict.fromkeys(job.host for job in jobs)
    )


def measure_step(planned: Planned, jobs: Sequence[Job], slot: Slot, reason: str, lab: Lab) -> Step:
    point, hosts = planned.settings, planned.hosts(lab)
    starts = tuple(Call(host, tuple(_start(host, planned, jobs, lab))) for host in hosts)
    return Step(
        kind="measure",
        reason=reason,
        phases=(starts, load_calls(point, jobs, lab)),
        always=tuple(Call(host, tuple(_end(host, planned, jobs, lab))) for host in hosts),
        load_s=0 if point.drive_writes else point.ramp_s + point.runtime_s,
        run=slot,
    )


def _start(host: str, planned: Planned, jobs: Sequence[Job], lab: Lab) -> Iterator[Command]:
    if any(command[-1] == "required" for command in asked_commands(host, planned, lab)):
        yield "facts_to", "stack.tsv"  # A run that would be false fails before its load.
        yield from _describe(host, planned, jobs, lab)
    # Energy and ticks are running totals, so about ten samples in the window are plenty.
    period_s = f"{min(10, max(0.5, planned.settings.runtime_s / 10)):g}"
    yield ("monitors_begin",)
    yield "facts_to", "counters-before.tsv"
    yield from _counters(host, planned, lab)
    if host == lab.target and planned.settings.target == "spdk":
        yield "reactors_start", period_s, str(len(planned.topology.target_cpus))
    yield "power_start", period_s
    yield ("sar_start",)


def _end(host: str, planned: Planned, jobs: Sequence[Job], lab: Lab) -> Iterator[Command]:
    yield ("monitors_end",)
    yield "facts_to", "stack.tsv"
    yield from _describe(host, planned, jobs, lab)
    yield "facts_to", "counters-after.tsv"
    yield from _counters(host, planned, lab)


def _describe(host: str, planned: Planned, jobs: Sequence[Job], lab: Lab) -> Iterator[Command]:
    yield from asked_commands(host, planned, lab)
    yield ("settings_describe",)
    for address in addresses_on(host, planned.topology, lab):
        yield "fact", "uses", "nic", address, str(lab.nic_numa(host, address))
    if host == lab.target:
        yield from _describe_holder(planned)
    if host in planned.topology.loaders:
        yield from _describe_loader(host, planned, jobs)
    if begins_with_purge(planned.settings) and planned.settings.backing != "file":
        for volume in planned.topology.volumes:
            if host == (lab.target or volume.host):
                yield "fact", "purge", volume.device.key, "method", lab.purge_method(volume.device)
    yield from found_commands(host, planned, lab)


def _describe_holder(planned: Planned) -> Iterator[Command]:
    point, topology = planned.settings, planned.topology
    if topology.target_cpus:
        yield "fact", "cores", "target", "cpus", format_cpus(topology.all_target_cpus)
    for volume in topology.volumes:
        if volume.device.is_drive:
            yield "fact", "uses", "drive", volume.device.name, str(volume.device.numa)
    if point.target == "spdk":
        yield ("spdk_target_describe",)
    elif point.target == "kernel":
        yield "kernel_target_describe", *dict.fromkeys(volume.nqn for volume in topology.volumes)
        for volume in topology.volumes:
            yield "device_describe", f"backing{volume.number}", volume.device.key


def _describe_loader(host: str, planned: Planned, jobs: Sequence[Job]) -> Iterator[Command]:
    point = planned.settings
    if cpus := sorted({job.cpu for job in jobs if job.host == host and job.cpu is not None}):
        yield "fact", "cores", "load", "cpus", format_cpus(cpus)
    if point.initiator == "spdk":
        yield ("spdk_initiator_describe",)
    elif point.transport != "file":
        for volume in planned.topology.on(host):
            yield "kernel_initiator_describe", str(volume.number), volume.key
            if point.target == "external":
                yield "external_target_describe", volume.key


def _counters(host: str, planned: Planned, lab: Lab) -> Iterator[Command]:
    yield ("cpu_counters",)
    if planned.settings.transport == "tcp":
        yield ("tcp_counters",)
    addresses = addresses_on(host, planned.topology, lab)
    ports = (port for each in addresses for port in lab.ports(host, each) or [f"<NIC of {each}>"])
    yield from (("nic_counters", port) for port in dict.fromkeys(ports))
    if planned.settings.transport == "rdma":
        devices = dict.fromkeys(lab.fact(host, "nic", each, "rdma_device") for each in addresses)
        yield from (("rdma_counters", device) for device in devices if device)
    if addresses:
        yield ("interrupt_counters",)
    if host == lab.target and planned.settings.target == "spdk":
        cpus = planned.topology.target_cpus
        yield from (("reactor_counters", str(n)) for n, own in enumerate(cpus) if len(own) > 1)
    for volume in planned.topology.volumes:
        if volume.device.is_drive and host == lab.target:
            held = (str(volume.process), controller_name(volume))
            yield (
                "drive_counters",
                volume.device.name,
                *(held if planned.settings.target == "spdk" else ()),
            )
