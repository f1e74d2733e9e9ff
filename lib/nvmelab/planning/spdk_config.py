"""SPDK's JSON configuration, for the target and for fio's bdev plugin, and its transport ids."""

import json
from collections.abc import Iterator
from typing import Any

from nvmelab.model.plan import Settings
from nvmelab.planning.lab import Lab
from nvmelab.planning.spdk_memory import Pools, plugin_pools, target_pools
from nvmelab.planning.topology import Topology, Volume, by_subsystem, host_nqn
from nvmelab.planning.workloads import block_sizes_kib

NULL_SIZE_MIB = 10240

Rpc = tuple[str, dict[str, Any]]
# Examining would let a volume manager or RAID module claim a device by what it finds on it.
_NO_EXAMINING: Rpc = ("bdev_set_options", {"bdev_auto_examine": False})


def null_block_bytes(point: Settings) -> int:
    sizes = (size for load in point.workloads.values() for size in block_sizes_kib(load))
    return 512 if any(size % 4 for size in sizes) else 4096


def address_family(address: str) -> str:
    return "IPv6" if ":" in address else "IPv4"


def controller_name(volume: Volume) -> str:
    return f"Nvme{volume.number}"


def target_config(point: Settings, topology: Topology, lab: Lab, process: int) -> str:
    volumes = [volume for volume in topology.volumes if volume.process == process]
    bdevs = [_backing(volume, point, lab) for volume in volumes]
    nvmf: list[Rpc] = [
        ("nvmf_create_transport", {"trtype": point.transport, **point.transport_options})
    ]
    for group in by_subsystem(volumes):
        nvmf += _subsystem(group, point, lab)
    pools = target_pools(point, len(topology.target_cpus[process]))
    return _config(bdev=[_NO_EXAMINING, *bdevs], nvmf=nvmf, iobuf=_sizing(pools))


def _sizing(pools: Pools) -> list[Rpc]:
    counts = {"small_pool_count": pools.small, "large_pool_count": pools.large}
    return [] if pools == Pools() else [("iobuf_set_options", counts)]


def _backing(volume: Volume, point: Settings, lab: Lab) -> Rpc:
    if volume.device.is_drive:
        drive = {
            "name": controller_name(volume),
            "trtype": "PCIe",
            "traddr": lab.pci(volume.device),
        }
        return "bdev_nvme_attach_controller", drive
    block = null_block_bytes(point)
    blocks = (NULL_SIZE_MIB << 20) // block
    return "bdev_null_create", {
        "name": _bdev(volume, lab),
        "num_blocks": blocks,
        "block_size": block,
    }


def _bdev(volume: Volume, lab: Lab) -> str:
    if volume.device.is_drive:
        return f"{controller_name(volume)}n{lab.nsid(volume.device, lab.target)}"
    return f"Null{volume.number}"


def _subsystem(volumes: list[Volume], point: Settings, lab: Lab) -> Iterator[Rpc]:
    first = volumes[0]
    own = {"nqn": first.nqn}
    identity = {"serial_number": f"NVMELAB{first.number}", "max_namespaces": len(volumes)}
    yield "nvmf_create_subsystem", own | identity | {"allow_any_host": False}
    for host in dict.fromkeys(volume.host for volume in volumes):
        yield "nvmf_subsystem_add_host", own | {"host": host_nqn(lab, host)}
    for volume in volumes:
        namespace = {"nsid": int(volume.nsid), "bdev_name": _bdev(volume, lab), "uuid": volume.uuid}
        yield "nvmf_subsystem_add_ns", own | {"namespace": namespace}
    addresses = [_address(volume, point) for volume in volumes]
    for address in {str(each): each for each in addresses}.values():
        yield "nvmf_subsystem_add_listener", own | {"listen_address": address}


def _address(volume: Volume, point: Settings) -> dict[str, str]:
    link = volume.links[0]
    return {
        "trtype": point.transport.upper(),
        "adrfam": address_family(link.target_address),
        "traddr": link.target_address,
        "trsvcid": str(volume.port(link)),
    }


def controller(volume: Volume, point: Settings, lab: Lab) -> dict[str, str]:
    """The keys by which an SPDK initiator reaches a volume's controller."""
    if not volume.links:
        return {"trtype": "PCIe", "traddr": lab.pci(volume.device)}
    return _address(volume, point) | {"subnqn": volume.nqn, "hostnqn": host_nqn(lab, volume.host)}


def namespace(volume: Volume, point: Settings, lab: Lab) -> dict[str, str]:
    return controller(volume, point, lab) | {"ns": volume.nsid}


def transport_id(keys: dict[str, str]) -> str:
    return " ".join(f"{key}:{value}" for key, value in keys.items())


def initiator_config(volumes: list[Volume], point: Settings, lab: Lab, jobs: int = 1) -> str:
    attach: list[Rpc] = [
        (
            "bdev_nvme_attach_controller",
            {
                "name": controller_name(first),
                **controller(first, point, lab),
                **point.attach_options,
            },
        )
        for first, *_ in by_subsystem(volumes)
    ]
    return _config(bdev=[_NO_EXAMINING, *attach], iobuf=_sizing(plugin_pools(jobs)))


def _config(**subsystems: list[Rpc]) -> str:
    listed = [
        {
            "subsystem": name,
            "config": [{"method": method, "params": params} for method, params in rpcs],
        }
        for name, rpcs in subsystems.items()
        if rpcs
    ]
    return json.dumps({"subsystems": listed}, indent=1) + "\n"
