"""Breaks one path in the middle of a run, and restores it."""

from collections.abc import Iterator

from nvmelab.model.plan import Options, Settings
from nvmelab.model.step import Call, Command
from nvmelab.planning.parts import target_of
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.placement.volumes import Topology

# Shares of the runtime. They count from the load's launch, which is a little before its ramp.
BREAK_AT, MEND_AT = 0.4, 0.8
# Both initiators notice silence after the kernel's default time, and soon try the path again.
KEEP_ALIVE_S, RECONNECT_S = 5, 2
FIO_OPTIONS: Options = {"continue_on_error": "io", "error_dump": 0, "log_avg_msec": 10}
_SLACK_S = 120
# At a line for each 10 ms and direction, a job's log is then near the size that a reader accepts.
_LONGEST_RUN_S = 36_000


def fault_calls(point: Settings, topology: Topology, lab: Lab) -> tuple[Call, ...]:
    """They run beside the load. The path is the first of the first initiator."""
    if not point.has_fault:
        return ()
    link = topology.links[0]
    breaking: list[Command]
    if point.fault == "link-down":
        host, breaking = link.initiator, [_link_command("link_down", topology)]
    else:
        host, breaking = lab.target, [*target_of(point).break_path(point, topology, link)]
    times_ms = (round(1000 * (point.ramp_s + at * point.runtime_s)) for at in (BREAK_AT, MEND_AT))
    commands = (("fault_begin", *map(str, times_ms)), *breaking, ("fault_end",))
    return (Call(host, commands, point.ramp_s + point.runtime_s + _SLACK_S),)


def fault_requires(host: str, point: Settings, topology: Topology) -> Iterator[Command]:
    if point.fault == "link-down" and host == topology.links[0].initiator:
        yield _link_command("link_down_requires", topology)


def unsafe_faults(point: Settings, topology: Topology, lab: Lab) -> Iterator[str]:
    if point.has_fault and point.runtime_s > _LONGEST_RUN_S:
        yield f"runtime_s: under a fault fio logs every 10 ms, so give at most {_LONGEST_RUN_S}"
    if point.fault == "link-down" and lab.carries_control(link := topology.links[0]):
        yield (
            f"fault: the link from {link.initiator_address} carries SSH or a default route, so it "
            "cannot be taken down. Add a link that does not, or choose port-closed or ana"
        )


def _link_command(name: str, topology: Topology) -> Command:
    """Its arguments are the link's two ends, and our end of the initiator's other paths."""
    link, *others = topology.links
    spared = (each.initiator_address for each in others if each.initiator == link.initiator)
    return name, link.initiator_address, link.target_address, *spared
