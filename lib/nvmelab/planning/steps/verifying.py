"""Has fio mark what it writes, and read it back once the measurement is over.

Every block holds a token of the run. A second job then replays the first one's offsets from the
same seed, and reads where that wrote. No job in between keeps a list of its writes.
"""

from collections.abc import Iterator

from nvmelab.model.plan import Options, Settings
from nvmelab.planning.spec.workloads import block_sizes_kib

_TOKEN = "${VERIFY_TOKEN}"  # The host draws it for each run.
# Each would change the marks, or the offsets from one job to the next.
_CONFLICTS = ("verify", "do_verify", "randseed", "experimental_verify")


def impossible_checks(point: Settings) -> Iterator[str]:
    if not point.verify:
        return
    if point.backing == "null":
        yield "verify: a null device keeps nothing"
    if point.trims:
        yield "verify: a trim would undo the writes that are to be read back"
    for load in point.workloads.values():
        for name in (name for name in load.fio_options if name.startswith(_CONFLICTS)):
            yield f"verify: sets fio's {name} itself"
        rated = load.offered_iops or load.offered_pct or load.limit
        if load.writes and load.read_pct and (rated or {"rate", "rate_iops"} & {*load.fio_options}):
            yield "verify: under a rate, fio's reads and writes cannot be replayed in their order"


def verifies_a_mix(point: Settings) -> bool:
    """fio starts to count anew as a ramp ends, and then orders reads and writes differently."""
    return point.verify and any(load.writes and load.read_pct for load in point.workloads.values())


def marking(point: Settings) -> Options:
    """Options that mark written blocks. With one block size, each also holds its offset."""
    writers = [load for load in point.workloads.values() if load.writes]
    sizes_kib = {size for load in writers for size in block_sizes_kib(load)}
    aligned = not point.job_file and len(sizes_kib) == 1
    return {
        "verify": "pattern",
        "verify_pattern": f"0x{_TOKEN}%o" if aligned else f"0x{_TOKEN}",
        "verify_state_save": 0,
        "do_verify": 0,
        "randseed": _TOKEN,
    }


READING_BACK: Options = {
    "verify_only": 1,
    "do_verify": 1,
    "verify_fatal": 1,
    "verify_state_load": 0,
    "number_ios": "${VERIFY_IOS}",
    "time_based": 0,
    "ramp_time": 0,
    "runtime": 0,
}
