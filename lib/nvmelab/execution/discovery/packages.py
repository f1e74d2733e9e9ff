"""What a host lacks, and the command that installs it on its distribution."""

from collections.abc import Iterator

from nvmelab.execution.discovery.host_facts import Seen

_PACKAGES = {"sadf": "sysstat", "nvme": "nvme-cli", "ip": "iproute2", "blkid": "util-linux"}
_INSTALL = {
    "debian": "apt-get install",
    "ubuntu": "apt-get install",
    "fedora": "dnf install",
    "rhel": "dnf install",
    "suse": "zypper install",
    "opensuse": "zypper install",
    "arch": "pacman -S",
    "alpine": "apk add",
}


def lacks(host: Seen, *, modules: tuple[str, ...]) -> Iterator[str]:
    """`modules` are those that its part in the rig needs."""
    family = host.get("system", "", "family").split()
    install = next((_INSTALL[name] for name in family if name in _INSTALL), "")
    if host.get("system", "", "user") != "0":
        yield "root. Log in as root, or as a user who can use sudo without a password."
    packages = [_PACKAGES.get(name, name) for name in host.missing("command")]
    if install.startswith("dnf"):
        packages = [name.replace("iproute2", "iproute") for name in packages]
    if packages:
        command = f" Run: sudo {install} {' '.join(packages)}" if install else ""
        yield f"{', '.join(packages)}.{command}"
    if absent := [name for name in host.missing("module") if name in modules]:
        extra = f"sudo {install} linux-modules-extra-$(uname -r)"
        advice = f"Run: {extra}" if "ubuntu" in family else "Boot a kernel that has NVMe over TCP."
        yield f"the kernel module {' and '.join(absent)}. {advice}"
