"""The steps that bring devices into a known state, through the kernel's driver."""

from collections.abc import Generator, Iterator, Sequence

from nvmelab.model.plan import Options, Settings
from nvmelab.model.step import SET_UP_DEADLINE_S, Call, Command, Outcome, Step
from nvmelab.planning.lab import Lab
from nvmelab.planning.loads import job_file, kernel_devices, variable
from nvmelab.planning.topology import Volume
from nvmelab.stats.steady import snia_decision

# Devices that never settle are measured all the same, and their runs say so.
UNSETTLED = "unsettled"
PURGE_DEADLINE_S = 3600
SLOWEST_FILL_BYTES_PER_S = 10e6

_FILL: Options = {"rw": "write", "bs": "128k"}
_SCATTER: Options = {"rw": "randwrite", "bs": "4k", "norandommap": 1, "randrepeat": 0}


def wanted_state(point: Settings) -> str:
    """The state with its recipe, so that a brief preparation never passes for a long one."""
    seconds = {"filled": point.fill_s, "steady": point.precondition_s}.get(point.drive_state or "")
    return f"{point.drive_state} for {seconds} s" if seconds else point.drive_state or ""


def is_ready(point: Settings, state: str) -> bool:
    wanted = wanted_state(point)
    return not wanted or state == wanted or (wanted, state) == ("steady", UNSETTLED)


def state_after(point: Settings, state: str) -> str:
    """Any write ends the purged state. Writing in order undoes what random writes have settled."""
    if point.writes and state == "purged":
        return ""
    in_order = point.writes and not point.pattern.startswith("rand")
    return "filled" if in_order and state.startswith(("steady", UNSETTLED)) else state


def prepare(
    point: Settings, volumes: Sequence[Volume], states: dict[str, str], lab: Lab
) -> Generator[Step, Outcome, bool]:
    """Takes the volumes from their `states` to the point's, and returns whether that went well."""
    for step in _fixed_steps(point, volumes, states, lab):
        if not (yield step).ok:
            return False
    return wanted_state(point) != "steady" or (yield from _until_steady(point, volumes, lab))


def _fixed_steps(
    point: Settings, volumes: Sequence[Volume], states: dict[str, str], lab: Lab
) -> Iterator[Step]:
    keys = [volume.device.key for volume in volumes]
    wanted = wanted_state(point)
    if wanted == "purged":
        call = Call(volumes[0].host, (("purge_devices", *keys),), PURGE_DEADLINE_S)
        reason = "the experiment asks for purged devices"
        yield Step(
            kind="prepare", reason=reason, phases=((call,),), leaves=dict.fromkeys(keys, wanted)
        )
        return
    if wanted == "steady":
        # Until its spare blocks are used up a drive writes at a flat rate, which passes for steady.
        yield _write(volumes, _FILL | {"loops": 2}, 0, "", "SNIA's method fills twice", lab)
        yield _write(volumes, _SCATTER, 0, "", "random writes use up the spare blocks", lab)
        return
    unfilled = [
        volume
        for volume, key in zip(volumes, keys, strict=True)
        if point.drive_state == "filled" or not states.get(key, "").startswith("filled")
    ]
    if unfilled:
        yield _write(unfilled, _FILL, 0, "filled", "every block is written once", lab)
    if point.drive_state == "steady" and point.precondition_s:
        yield _write(
            volumes, _SCATTER, point.precondition_s, wanted, "precondition_s asks for it", lab
        )
    elif point.fill_s:
        yield _write(volumes, _FILL, point.fill_s, wanted, "fill_s asks for it", lab)


def _until_steady(
    point: Settings, volumes: Sequence[Volume], lab: Lab
) -> Generator[Step, Outcome, bool]:
    rounds: list[float] = []
    while not (decision := snia_decision(rounds)).stop:
        outcome = yield _write(volumes, _SCATTER, point.round_s, "", decision.reason, lab)
        if not outcome.ok:
            return False
        rounds.append(outcome.iops or 0)
    state = "steady" if decision.converged else UNSETTLED
    leaves = {volume.device.key: state for volume in volumes}
    return (yield Step(kind="prepare", reason=decision.reason, phases=(), leaves=leaves)).ok


def _write(
    volumes: Sequence[Volume], load: Options, seconds: int, state: str, reason: str, lab: Lab
) -> Step:
    """Writes for `seconds`, or once over everything when that is 0."""
    largest = max(lab.size_bytes(volume.device, volume.host) for volume in volumes)
    options: Options = {"ioengine": "libaio", "iodepth": 32, "refill_buffers": 1, **load}
    if seconds:
        options |= {"time_based": 1, "runtime": seconds}
    commands: list[Command] = []
    if volumes[0].key.startswith("scratch:"):
        options |= {"size": largest, "allow_file_create": 1}
        commands.append(("scratch_make", lab.scratch_dir, str(volumes[-1].number + 1)))
    commands += kernel_devices(volumes, writes=True)
    sections: list[Options] = [{"filename": variable(volume)} for volume in volumes]
    commands += [("write_file", "job.fio", job_file(options, sections)), ("fio_run", "")]
    deadline_s = SET_UP_DEADLINE_S + int(seconds or largest / SLOWEST_FILL_BYTES_PER_S)
    return Step(
        kind="prepare",
        reason=reason,
        phases=((Call(volumes[0].host, tuple(commands), deadline_s),),),
        load_s=seconds,
        leaves={volume.device.key: state for volume in volumes},
    )
