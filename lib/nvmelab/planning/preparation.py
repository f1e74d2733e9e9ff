"""The steps that bring devices into a known state, through the kernel's driver."""

from collections.abc import Generator, Sequence

from msgspec.structs import replace

from nvmelab.model.plan import Options, Settings
from nvmelab.model.step import SET_UP_DEADLINE_S, Call, Command, Outcome, Step
from nvmelab.planning.lab import Lab
from nvmelab.planning.loads import job_file, kernel_devices, variable
from nvmelab.planning.topology import Volume
from nvmelab.stats.steady import snia_decision

PURGE_DEADLINE_S = 3600
SLOWEST_FILL_BYTES_PER_S = 10e6

_FILL: Options = {"rw": "write", "bs": "128k"}
_SCATTER: Options = {"rw": "randwrite", "bs": "4k", "norandommap": 1, "randrepeat": 0}


def prepare(
    point: Settings, volumes: Sequence[Volume], states: dict[str, str], lab: Lab
) -> Generator[Step, Outcome, bool]:
    """Takes the volumes from their `states` to the point's, and returns whether that went well."""
    keys = [volume.device.key for volume in volumes]
    wanted = point.drive_state or ""
    if wanted == "purged":
        call = Call(volumes[0].host, (("purge_devices", *keys),), PURGE_DEADLINE_S)
        reason = "the experiment asks for purged devices"
        outcome = yield Step(
            kind="prepare", reason=reason, phases=((call,),), leaves=dict.fromkeys(keys, wanted)
        )
        return outcome.ok
    unfilled = [
        each for each in volumes if wanted == "filled" or states.get(each.device.key) != "filled"
    ]
    if unfilled:
        reason = f"{wanted} devices have every block written"
        timed = point.fill_s if wanted == "filled" else 0
        if not (yield _write(unfilled, _FILL, 0, "" if timed else "filled", reason, lab)).ok:
            return False
        if timed:
            return (
                yield _write(volumes, _FILL, timed, wanted, "fill_s asks for more writes", lab)
            ).ok
    if wanted == "filled":
        return True
    if point.precondition_s is not None:
        reason = "precondition_s asks for timed random writes"
        return (
            yield _write(volumes, _SCATTER, max(1, point.precondition_s), wanted, reason, lab)
        ).ok
    return (yield from _until_steady(point, volumes, lab))


def _until_steady(
    point: Settings, volumes: Sequence[Volume], lab: Lab
) -> Generator[Step, Outcome, bool]:
    rounds: list[float] = []
    while not (decision := snia_decision(rounds)).stop:
        step = _write(volumes, _SCATTER, point.round_s, "", decision.reason, lab)
        outcome = yield step
        if not outcome.ok:
            return False
        rounds.append(outcome.iops or 0)
    # Devices that never settle are measured all the same, and their runs say so.
    state = "steady" if decision.converged else "unsettled"
    yield replace(
        step, reason=decision.reason, phases=(), load_s=0, leaves=dict.fromkeys(step.leaves, state)
    )
    return True


def _write(
    volumes: Sequence[Volume], load: Options, seconds: int, state: str, reason: str, lab: Lab
) -> Step:
    """Writes for `seconds`, or once over everything when that is 0."""
    largest = max(lab.size_bytes(volume.device) or 0 for volume in volumes)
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
