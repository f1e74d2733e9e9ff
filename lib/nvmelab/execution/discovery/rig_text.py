"""Writes what the hosts said as a rig, with comments for the person who will edit it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomlkit

from nvmelab.execution.discovery.host_facts import Seen
from nvmelab.execution.discovery.links import End, Pair, ends_of, has_rdma, is_best, pair_ends
from nvmelab.execution.discovery.packages import lacks
from nvmelab.model.errors import InputError
from nvmelab.model.tomlfile import readable_toml
from nvmelab.model.words import counted


class RigText:
    """`warnings` holds what the user must act on. Each is a comment in the text too."""

    def __init__(self, target: Seen, initiators: Sequence[Seen], ssh_config: Path | None) -> None:
        self.warnings: list[str] = []
        self._target, self._has_fabric = target, bool(initiators)
        names = _names([target, *initiators])
        lines = [_assign("ssh_config", str(ssh_config.absolute())), ""] if ssh_config else []
        lines += ["[target]", *self._host(target, names[0], "nvmet_tcp"), *self._drives(names[0])]
        for host, name in zip(initiators, names[1:], strict=True):
            lines += self._initiator(host, name)
        self.text = "".join(f"{line}\n" for line in lines)

    def _warn(self, warning: str) -> str:
        self.warnings.append(warning)
        return _comment(warning)

    def _host(self, host: Seen, name: str, module: str) -> Iterator[str]:
        yield _assign("name", name)
        if host.ssh:
            yield _assign("ssh", host.ssh)
        if cores := host.get("cpu", "", "allowed"):
            yield _assign("cores", cores)
        if tools := host.get("system", "", "tools"):
            yield f"path = [{_value(tools)}]"
        if (spdk := host.get("spdk", "", "dir")) and host.get("spdk", "", "plugins"):
            yield _assign("spdk_dir", spdk)
        elif spdk:
            yield self._warn(f"{name}: the SPDK in {spdk} was built without its fio plugins.")
        memory_gib = int(host.get("system", "", "memory_kib") or 0) / 2**20
        cpus = counted(int(host.get("cpu", "", "threads") or 0), "CPU")
        system = f"{host.get('system', '', 'os')}, Linux {host.get('system', '', 'kernel')}"
        yield _comment(f"{system.lstrip(', ')}, {cpus}, {memory_gib:.0f} GiB")
        nodes = [f"{node} has CPUs {host.get('numa', node, 'cpus')}" for node in host.names("numa")]
        yield _comment(f"NUMA node {'; '.join(nodes)}" if nodes[1:] else "One NUMA node")
        for lack in lacks(host, modules=(module,) if self._has_fabric else ()):
            yield self._warn(f"{name} lacks {lack}")

    def _drives(self, name: str) -> Iterator[str]:
        host = self._target
        serials = host.names("drive")
        free = [serial for serial in serials if not host.get("drive", serial, "refused")]
        if free:
            yield "# With expendable = true, plans may erase a drive and all its data."
        else:
            yield self._warn(f"{name} has no NVMe drive that is free to be measured.")
        yield "drives = ["
        for serial in serials:
            if serial in free:
                yield f"    {_drive(host, serial)},"
            else:
                about = (serial, host.get("drive", serial, "model"), _size(host, serial))
                reason = host.get("drive", serial, "refused").rstrip(".")
                yield f"    {_comment(', '.join(filter(None, about)) + f': {reason}.')}"
        for address in host.names("unbound"):
            driver = host.get("unbound", address, "driver")
            note = f"The drive at {address} is bound to {driver}"
            yield f"    {_comment(f'{note}, so a virtual machine or SPDK may be using it.')}"
        yield "]"

    def _initiator(self, host: Seen, name: str) -> Iterator[str]:
        ends = ends_of(self._target), ends_of(host)
        pairs = pair_ends(*ends)
        table = ["[[initiators]]", *self._host(host, name, "nvme_tcp")]
        yield ""
        if not pairs:
            there, here = (", ".join(str(end.address) for end in side) or "none" for side in ends)
            yield self._warn(
                f"{name} shares no subnet with the target, so it is left out. "
                f"Its addresses: {here}. The target's: {there}."
            )
            link = ["[[links]]", _assign("initiator", name)]
            link += ['target_address = ""', 'initiator_address = ""']
            yield from (f"# {line}" for line in (*table, *link))
            return
        yield from table
        for pair in pairs:
            yield ""
            link = [
                "[[links]]",
                _assign("initiator", name),
                f"{_assign('target_address', str(pair.target.address.ip))}  "
                + _about(self._target, pair.target),
                f"{_assign('initiator_address', str(pair.initiator.address.ip))}  "
                + _about(host, pair.initiator),
            ]
            if is_best(pair, pairs):
                yield from (_kind(pair), *link)
            else:
                yield "# This link is left out, since it would hold the better ones back."
                yield from (f"# {line}" for line in link)


def _names(hosts: Sequence[Seen]) -> list[str]:
    """The hosts' own names, where they are fit for a rig and differ."""
    boots = [host.get("system", "", "boot") for host in hosts]
    for number, boot in enumerate(boots):
        if boot and (first := boots.index(boot)) < number:
            one, other = (hosts[each].ssh or "this machine" for each in (first, number))
            raise InputError(f"{one} and {other} are the same host. Name each host once.")
    names = [host.get("system", "", "name").partition(".")[0] for host in hosts]
    are_valid = all(re.fullmatch(r"[^\W_][\w-]{0,47}", name, re.ASCII) for name in names)
    if are_valid and len(set(names)) == len(names):
        return names
    return ["target", *(f"initiator{number}" for number in range(1, len(hosts)))]


def _drive(host: Seen, serial: str) -> str:
    keys: dict[str, str | float] = {"serial": serial, "expendable": False}
    keys["model"] = host.get("drive", serial, "model")
    if size_bytes := int(host.get("drive", serial, "size_bytes") or 0):
        size_gb = size_bytes / 1e9
        keys["size_gb"] = round(size_gb) if size_gb >= 100 else float(f"{size_gb:.3g}")
    if (node := int(host.get("drive", serial, "numa") or -1)) >= 0:
        keys["numa"] = node
    return f"{{ {', '.join(_assign(key, value) for key, value in keys.items())} }}"


def _size(host: Seen, serial: str) -> str:
    size_bytes = int(host.get("drive", serial, "size_bytes") or 0)
    return f"{size_bytes / 1e9:.4g} GB" if size_bytes else ""


def _kind(pair: Pair) -> str:
    transports = "TCP and RDMA" if has_rdma(pair) else "TCP only"
    if pair.routed:
        return f"# {transports}. The hosts share no subnet, so this link needs a route."
    return f"# {pair.target.address.network}: {transports}"


def _about(host: Seen, end: End) -> str:
    node = int(host.get("nic", str(end.address.ip), "numa") or -1)
    parts = [end.interface]
    if end.gbps:
        parts.append(f"{end.gbps:g} Gb/s")
    if node >= 0:
        parts.append(f"node {node}")
    return _comment(", ".join(filter(None, parts)))


def _assign(key: str, value: str | float) -> str:
    return f"{key} = {_value(value)}"


def _value(value: str | float) -> str:
    return readable_toml(tomlkit.item(value).as_string())


def _comment(text: str) -> str:
    """What a host says of itself stays within the comment."""
    return "# " + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
