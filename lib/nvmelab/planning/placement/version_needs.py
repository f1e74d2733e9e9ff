"""What a host's kernel and SPDK can do, as far as the host has said."""

import re
from collections.abc import Iterator

from nvmelab.model.plan import Settings
from nvmelab.planning.placement.lab import Lab

# By the names that the inventory gives them.
_OF_KERNELS = {
    "auth": "Linux 6.0 or later, built with NVMe authentication",
    "multipath": "a kernel with nvme_core.multipath on",
    "queue-depth": "Linux 6.11 or later",
    "passthrough": "Linux 5.19 or later",
    "io_uring": "io_uring that neither kernel.io_uring_disabled nor a container switches off",
}


def spdk_version(host: str, point: Settings, lab: Lab) -> str:
    """As in "24.09", which sorts as text. A host that has not been asked has the newest."""
    version = lab.fact(host, "tool", f"spdk {lab.spdk_build(point)}".strip(), "version")
    return release[0] if (release := re.match(r"\d\d\.\d\d", version)) else "99.99"


def needs_spdk(since: str, what: str, host: str, point: Settings, lab: Lab) -> Iterator[str]:
    if (version := spdk_version(host, point, lab)) < since:
        yield f"{what} needs SPDK {since} or later, and {host} has {version}"


def needs_kernel(ability: str, what: str, host: str, lab: Lab) -> Iterator[str]:
    if lab.fact(host, "ability", ability, "present") == "no":
        yield f"{what} needs {_OF_KERNELS[ability]}, which {host} does not have"
