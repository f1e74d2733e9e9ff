"""The hardware, versions and settings that a run met, from the facts that its hosts recorded."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

Facts = dict[str, set[str]]  # Such as "drive firmware", with every value that it takes.
FactRow = Any  # A run's source or an invocation, and then host, kind, name, key, value.

_LINK = ("link_speed", "link_width")
# What changes with use or from one boot to the next is left out.
_MACHINE = {
    "system": ("vendor", "model", "bios", "os", "kernel", "cmdline", "virtual", "iommu"),
    "cpu": ("model", "microcode", "sockets", "cores", "threads"),
    "tool": ("version",),
    "mitigation": ("state",),
    "spdk": ("debug", "lto"),
    "drive": ("model", "firmware", "size_bytes", "block_bytes", "write_cache", *_LINK),
    "nic": ("driver", "firmware", "speed_mbps", "mtu", *_LINK),
    "scratch": ("filesystem",),
}
_ONLY_NAMED = {"system cmdline"}  # Much of it has no bearing on speed.
_IN_EFFECT = {
    "setting": ("governor", "turbo", "hugepages_mib"),
    "device": ("scheduler", "merges"),
    "controller": ("queue_size",),
    "path": ("iopolicy",),
}


def machines(
    invocations: Mapping[str, int], stack: Iterable[FactRow], inventory: Iterable[FactRow]
) -> dict[str, Facts]:
    """By each source in `invocations`, the hardware and versions that the run met.

    A longer plan's inventory may hold more hosts, drives and NICs than a run used. Which host has
    which is not kept, since rigs name hosts freely.
    """
    hosts, things, inventories = defaultdict(set), defaultdict(set), defaultdict(list)
    for source, host, kind, _, key, _ in stack:
        hosts[source].add(host)
        if kind == "uses":
            things[source].add(key)
    for row in inventory:
        inventories[row[0]].append(row)

    @cache
    def met(invocation: int, used_hosts: frozenset[str], used_things: frozenset[str]) -> Facts:
        rows = [
            (number, host, kind, name, key, value)
            for number, host, kind, name, key, value in inventories[invocation]
            if not used_hosts
            or (host in used_hosts and (kind not in ("drive", "nic") or name in used_things))
        ]
        serials = {name for _, _, kind, name, _, _ in rows if kind == "drive"}
        return _facts(rows, _MACHINE) | ({"drive serial": serials} if serials else {})

    return {
        source: met(invocation, frozenset(hosts[source]), frozenset(things[source]))
        for source, invocation in invocations.items()
    }


def in_effect(stack: Iterable[FactRow]) -> Facts:
    """The settings that hosts showed during these runs."""
    return _facts(stack, _IN_EFFECT)


def merged(all_facts: Iterable[Facts]) -> Facts:
    together: Facts = {}
    for facts in all_facts:
        for what, values in facts.items():
            together.setdefault(what, set()).update(values)
    return together


def differing(all_facts: Iterable[Facts]) -> dict[str, list[str]]:
    """The facts that keep some runs from being repeats, each with its states. Unknown agrees."""
    states = defaultdict(set)
    for facts in all_facts:
        for what in facts.keys() - _ONLY_NAMED:
            states[what].add(fact_text(facts[what]))
    return {what: sorted(each) for what, each in sorted(states.items()) if len(each) > 1}


def fact_text(values: Iterable[str]) -> str:
    return ", ".join(sorted(values, key=lambda value: (len(value), value)))


def fact_column(what: str, taken: Iterable[str]) -> str:
    """As in `kernel` or `drive_firmware`. A plan's label of that name keeps it."""
    name = what.removeprefix("system ").replace(" ", "_")
    return f"host_{name}" if name in taken else name


def _facts(rows: Iterable[FactRow], wanted: Mapping[str, tuple[str, ...]]) -> Facts:
    facts: Facts = {}
    for _, _, kind, name, key, value in rows:
        if key in wanted.get(kind, ()):
            facts.setdefault(f"{name if kind == 'tool' else kind} {key}", set()).add(str(value))
    return facts
