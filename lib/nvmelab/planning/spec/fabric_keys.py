"""The keys of docs/fabric.md: their defaults, and what no rig could do with them."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from nvmelab.model.plan import Settings
from nvmelab.planning.parts import initiator_of, target_of

_OF_A_FABRIC = ("digest", "auth", "mtu", "sysctls", "paths", "path_policy", "fault")
_OF_REACTORS = ("reactors", "target_rpcs")
_NEEDS = (
    dict.fromkeys(_OF_A_FABRIC, "a point over tcp or rdma")
    | dict.fromkeys(_OF_REACTORS, "SPDK's target")
    | {"poll_queues": "the kernel's initiator", "path_policy": "paths of 2 or more"}
)
# The options that a key sets.
_SET_BY = {
    "digest": ("hdr_digest", "data_digest", "hdgst", "ddgst", "digest_enable", "enable_tcp_"),
    "auth": ("dhchap",),
    "poll_queues": ("nr_poll_queues", "hipri"),
    "paths": ("multipath",),
    "fault": ("continue_on_error", "ignore_error", "iopsavgtime", "log_"),
}
_UNSET = Settings()


def settle_features(point: Settings) -> Settings:
    """A key is dropped where there is nothing for it to set, so that such a point runs once."""
    unused: list[str] = []
    if not point.on_fabric:
        unused += _OF_A_FABRIC
    if not target_of(point).has_reactors:
        unused += _OF_REACTORS
    if not initiator_of(point).has_block_devices:
        unused.append("poll_queues")
    unset: dict[str, Any] = {key: getattr(_UNSET, key) for key in unused}
    point = replace(point, **unset)
    if point.fault:
        point = replace(point, paths=point.paths or 2)
    if point.has_paths:  # Under the kernel's own default the broken path may carry nothing.
        return replace(point, path_policy=point.path_policy or "round-robin", links=None)
    return replace(point, path_policy=None)


def impossible_features(point: Settings) -> Iterator[str]:
    if any(point.digests) and point.transport != "tcp":
        yield "digest: only NVMe/TCP has digests"
    if point.poll_queues and point.transport == "file":
        yield "poll_queues: a file has no queues"
    if point.has_paths and point.connections:
        yield "connections: cannot be held to a number over several paths. Give jobs"
    if point.has_fault and (point.precision_pct or point.drive_writes or point.limit):
        yield "fault: needs runs of a fixed length, without precision_pct, drive_writes or limit"
    if point.has_fault and (point.has_tenants or point.verify):
        yield "fault: cannot be combined with tenants or verify"
    tables = (point.connect_options, point.attach_options, point.fio_options, point.perf_options)
    given = [name.replace("-", "_") for table in tables for name in table]
    for key, options in _SET_BY.items():
        if getattr(point, key) is None:
            continue
        for name in given:
            if name.startswith(options):
                yield f"{key}: sets the option {name} itself, so give only one of the two"


def unused_features(asked: Sequence[Settings], planned: Sequence[Settings]) -> Iterator[str]:
    """The keys that a plan gives, and that none of its points takes."""
    for key, need in _NEEDS.items():
        given, kept = (
            any(getattr(point, key) not in (None, {}, "none") for point in points)
            for points in (asked, planned)
        )
        if given and not kept:
            yield f"{key}: needs {need}, and the plan has none."
