"""Which of an SPDK target's reactors serves each queue of the kernel initiators."""

from collections import Counter

from nvmelab.model.plan import Settings
from nvmelab.planning.parts import initiator_of, target_of
from nvmelab.planning.placement.topology import by_subsystem
from nvmelab.planning.placement.volumes import Topology

# A volume's number to the kernel queue that each CPU feeds.
Queues = dict[int, dict[int, int]]
Reactor = tuple[int, int]  # Its process, and its turn there.


def deals_queues(point: Settings, topology: Topology) -> bool:
    """Whether the choice of queues decides how evenly the reactors are loaded."""
    several = any(len(cpus) > 1 for cpus in topology.target_cpus) and not point.has_paths
    return several and target_of(point).has_reactors and initiator_of(point).queues_follow_cpus


def reactors_of(
    point: Settings, topology: Topology, queues: Queues
) -> dict[tuple[int, int], Reactor]:
    """By volume and queue. SPDK deals queues to its reactors in turn, loaded or not.

    So this holds only if the initiators connect one after another, in the order of `loaders`.
    """
    if not deals_queues(point, topology):
        return {}
    dealt: Counter[int] = Counter()
    reactors: dict[tuple[int, int], Reactor] = {}
    for host in topology.loaders:
        for group in by_subsystem(topology.on(host)):
            process = group[0].process
            # Over RDMA the admin queues take turns of their own.
            dealt[process] += point.transport == "tcp"
            for queue in range(max(queues.get(group[0].number, {}).values(), default=-1) + 1):
                turn = dealt[process] % len(topology.target_cpus[process])
                reactors |= {(volume.number, queue): (process, turn) for volume in group}
                dealt[process] += 1
    return reactors
