"""Pairs the addresses of a target and an initiator into links."""

import ipaddress
from typing import NamedTuple

from nvmelab.execution.discovery.host_facts import Seen

Address = ipaddress.IPv4Interface | ipaddress.IPv6Interface


class End(NamedTuple):
    address: Address
    interface: str
    gbps: float  # 0 where the NIC does not say.
    rdma: bool


class Pair(NamedTuple):
    target: End
    initiator: End
    routed: bool = False

    @property
    def gbps(self) -> float:
        return min(self.target.gbps, self.initiator.gbps)


def ends_of(host: Seen) -> list[End]:
    """IPv4 first."""
    ends = [
        End(
            ipaddress.ip_interface(subnet),
            host.get("nic", name, "interface"),
            float(host.get("nic", name, "speed_mbps") or 0) / 1000,
            bool(host.get("nic", name, "rdma_device")),
        )
        for name in host.names("nic")
        if (subnet := host.get("nic", name, "subnet"))
    ]
    return sorted(ends, key=lambda end: end.address.version)


def pair_ends(target: list[End], initiator: list[End]) -> list[Pair]:
    """Each interface is in at most one pair, and the fastest pairs come first."""
    # An address that both have, as on a container bridge, leads each host to itself.
    shared = {end.address.ip for end in target} & {end.address.ip for end in initiator}
    target, initiator = (
        [end for end in ends if end.address.ip not in shared] for ends in (target, initiator)
    )
    candidates = [
        Pair(there, here)
        for there in target
        for here in initiator
        if here.address.ip in there.address.network and there.address.ip in here.address.network
    ]
    pairs: list[Pair] = []
    for pair in sorted(candidates, key=lambda pair: -pair.gbps):
        if all(
            pair.target.interface != other.target.interface
            and pair.initiator.interface != other.initiator.interface
            for other in pairs
        ):
            pairs.append(pair)
    # Some clouds give each machine a subnet of its own. With one address each, there is no choice.
    if not pairs and len(target) == len(initiator) == 1:
        ends = (target[0].address, initiator[0].address)
        if all(end.is_private and end.version == ends[0].version for end in ends):
            return [Pair(target[0], initiator[0], routed=True)]
    return pairs


def is_best(pair: Pair, pairs: list[Pair]) -> bool:
    """Plans spread their load over all links, so a management network would hold the rest back."""
    return (pair.gbps, has_rdma(pair)) == max((each.gbps, has_rdma(each)) for each in pairs)


def has_rdma(pair: Pair) -> bool:
    return pair.target.rdma and pair.initiator.rdma
