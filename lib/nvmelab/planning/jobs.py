"""Divides a point's load among jobs, and pins them to CPUs."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nvmelab.model.cpus import parse_cpus
from nvmelab.model.plan import Settings
from nvmelab.planning.lab import Lab
from nvmelab.planning.reactors import Queues as Queues
from nvmelab.planning.reactors import Reactor, reactors_of
from nvmelab.planning.settle import MisfitError
from nvmelab.planning.topology import Topology, Volume, by_subsystem, shares, take_cpus


class Job(NamedTuple):
    """A thread of fio, or a core of perf."""

    volumes: tuple[Volume, ...]
    iodepth: int  # Over all its volumes.
    cpu: int | None = None

    @property
    def host(self) -> str:
        return self.volumes[0].host


def plan_jobs(point: Settings, topology: Topology, lab: Lab, queues: Queues) -> list[Job]:
    loaders = topology.loaders
    for key in ("jobs", "initiator_cores"):
        if 0 < (getattr(point, key) or 0) < len(loaders):
            raise MisfitError(
                f"{key}: counts over all initiators, so {len(loaders)} need that many"
            )
    wanted = shares(point.jobs or point.initiator_cores or 0, len(loaders))
    cores = shares(point.initiator_cores or 0, len(loaders))
    jobs = []
    served: Counter[Reactor | None] = Counter()  # The depth on each reactor, from all hosts.
    for host, count, core_count in zip(loaders, wanted, cores, strict=True):
        volumes = topology.on(host)
        if point.tool == "perf":
            own = _perf_jobs(point, volumes, count or min(len(volumes), len(lab.cpus(host))))
        else:
            own = _fio_jobs(point, volumes, count or len(volumes))
        if point.transport != "file" or core_count:
            own = _pinned(own, point, core_count, topology, lab, queues, served)
        if len(own) < core_count:
            raise MisfitError(f"initiator_cores: {len(own)} jobs cannot use {core_count} cores")
        jobs += own
    if point.engine == "psync" and any(job.iodepth > 1 for job in jobs):
        raise MisfitError(
            "engine: psync has one I/O in flight for each job, so add jobs for more depth"
        )
    return jobs


def job_count(point: Settings, topology: Topology, host: str) -> int:
    """The most that fio has on the host."""
    volumes = topology.on(host)
    if point.connections:
        return point.connections * len(by_subsystem(volumes))
    return -(-(point.jobs or point.initiator_cores or 0) // len(topology.loaders)) or len(volumes)


def _fio_jobs(point: Settings, volumes: list[Volume], count: int) -> list[Job]:
    if point.connections:
        groups = [group for group in by_subsystem(volumes) for _ in range(point.connections)]
    elif count <= len(volumes):
        remaining = iter(volumes)
        groups = [[next(remaining) for _ in range(size)] for size in shares(len(volumes), count)]
    else:
        sizes = zip(volumes, shares(count, len(volumes)), strict=True)
        groups = [[volume] for volume, size in sizes for _ in range(size)]
    sharing = Counter(volume for group in groups for volume in group)
    return [
        Job(
            tuple(group),
            point.iodepth or _whole((point.queue_depth or 1) * len(group) / sharing[group[0]]),
        )
        for group in groups
    ]


def _perf_jobs(point: Settings, volumes: list[Volume], cores: int) -> list[Job]:
    """As perf pairs cores with namespaces. It has one depth, which each pair gets."""
    if point.connections:
        groups = [volumes] * point.connections
    elif cores > len(volumes) and cores % len(volumes):
        raise MisfitError(
            f"initiator_cores: perf would load {len(volumes)} devices unequally from {cores}"
        )
    else:
        pairs = range(max(cores, len(volumes)))
        groups = [
            [volumes[pair % len(volumes)] for pair in pairs[core::cores]] for core in range(cores)
        ]
    per_volume = sum(map(len, groups)) / len(volumes)
    depth = point.iodepth or _whole((point.queue_depth or 1) / per_volume)
    return [Job(tuple(group), depth * len(group)) for group in groups]


def _whole(depth: float) -> int:
    return max(1, int(depth + 0.5))


def _pinned(
    jobs: list[Job],
    point: Settings,
    cores: int,
    topology: Topology,
    lab: Lab,
    queues: Queues,
    served: Counter[Reactor | None],
) -> list[Job]:
    """Each job on the CPU that best gives it a queue of its own, an idle core, a near one, and
    the least loaded of the target's reactors."""
    host = jobs[0].host
    allowed = lab.cpus(host)
    if host == lab.target:
        spare = [cpu for cpu in allowed if cpu not in topology.all_target_cpus]
        needed = cores or (len(jobs) if point.tool == "perf" else point.connections) or 1
        allowed = spare if len(spare) >= needed else spare + topology.all_target_cpus
    nodes = [_node(job.volumes[0], lab) for job in jobs]
    if (
        point.tool == "perf"
    ):  # It deals devices to cores in turn, so cores follow the devices' shares.
        volumes = topology.on(host)
        nodes = [_node(volumes[n * len(volumes) // len(jobs)], lab) for n in range(len(jobs))]
    if cores:
        allowed = take_cpus(allowed, cores, nodes, lab, host)
    near = {node: lab.cpus_of_node(host, node) for node in nodes}
    seconds = lab.second_threads(host)
    busy: Counter[int] = Counter()
    taken: set[tuple[str, int]] = set()
    reactors = reactors_of(point, topology, queues)
    distinct = point.initiator == "kernel" and bool(point.connections)
    pinned = []
    for job, node in zip(jobs, nodes, strict=True):
        first = job.volumes[0]
        fed = {cpu: (first.subsystem, _queue(first, cpu, queues)) for cpu in allowed}
        reactor = {cpu: reactors.get((first.number, fed[cpu][1])) for cpu in allowed}
        cpu = min(
            allowed,
            key=lambda cpu: (
                distinct and fed[cpu] in taken,
                busy[cpu],
                cpu in seconds,
                cpu not in near[node],
                bool(queues) and fed[cpu] in taken,
                served[reactor[cpu]],
            ),
        )
        busy[cpu] += 1
        taken.add(fed[cpu])
        served[reactor[cpu]] += job.iodepth
        pinned.append(job._replace(cpu=cpu))
    if point.tool == "perf":  # It deals namespaces to its cores in their own order.
        ordered = sorted(job.cpu or 0 for job in pinned)
        return [job._replace(cpu=cpu) for job, cpu in zip(pinned, ordered, strict=True)]
    return pinned


def _node(volume: Volume, lab: Lab) -> int:
    if volume.links:
        return lab.nic_numa(volume.host, volume.links[0].initiator_address)
    return volume.device.numa


def _queue(volume: Volume, cpu: int, queues: Queues) -> int:
    """Before a host has been asked, each CPU is taken to have a queue of its own."""
    return queues[volume.number].get(cpu, -1) if volume.number in queues else cpu


def read_queues(facts: dict[str, dict[str, str]]) -> Queues:
    """From the facts of the kernel initiators. A CPU that feeds several counts for the first."""
    queues: Queues = {}
    rows = [
        (*key.split("/")[1:], cpus)
        for own in facts.values()
        for key, cpus in own.items()
        if key.startswith("queue/")
    ]
    for volume, queue, cpus in sorted(rows, key=lambda row: -int(row[1])):
        queues.setdefault(int(volume), {}).update(dict.fromkeys(parse_cpus(cpus), int(queue)))
    return queues


def connections(point: Settings, jobs: Sequence[Job], queues: Queues) -> list[int]:
    """For each subsystem, the queue pairs that carry load. Empty where that cannot be told."""
    pairs: dict[str, set[object]] = {}
    for number, job in enumerate(jobs):
        for volume in job.volumes:
            if job.cpu is None or point.transport == "file" or len(volume.links) > 1:
                return []
            pair: object
            if point.initiator == "kernel":
                pair = (job.host, _queue(volume, job.cpu, queues))
            else:  # A thread has one for each controller under bdev, or else each namespace.
                pair = number if point.engine == "spdk_bdev" else (number, volume.number)
            pairs.setdefault(volume.subsystem, set()).add(pair)
    return [len(each) for each in pairs.values()]
