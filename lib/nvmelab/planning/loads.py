"""The commands that put a load on one host: a job file for fio, or the arguments of perf."""

from collections.abc import Iterator, Sequence

from nvmelab.model.cpus import format_cpus
from nvmelab.model.plan import Options, Settings
from nvmelab.model.step import Command
from nvmelab.planning.jobs import Job
from nvmelab.planning.lab import Lab
from nvmelab.planning.options import as_assignments, as_flags, fio_flag, verifies_writes
from nvmelab.planning.spdk_config import controller_name, initiator_config, namespace, transport_id
from nvmelab.planning.topology import Volume, by_subsystem, host_nqn

PLUGINS = {"spdk_bdev": "spdk_bdev", "spdk": "spdk_nvme"}
# Given no controller, perf would load every drive that is bound to SPDK's drivers, anyone's.
_NO_PCI_DEVICE = "--allowed-pci-addr=ffff:ff:1f.7"


def load_commands(point: Settings, jobs: Sequence[Job], lab: Lab) -> tuple[Command, ...]:
    """For the jobs of one host."""
    volumes = sorted(
        {volume for job in jobs for volume in job.volumes}, key=lambda each: each.number
    )
    if point.tool == "perf":
        return tuple(_perf(point, jobs, volumes, lab))
    commands = [*_variables(point, volumes, lab), *_conditions(point, len(jobs), volumes)]
    options = _fio_options(point)
    if point.engine == "spdk_bdev":
        config = initiator_config(volumes, point, lab, len(jobs))
        commands.append(("write_file", "bdev.json", config))
    elif point.engine == "spdk" and point.on_fabric:
        # Before 24.09 the plugin takes it only here, and not from a file's name.
        options["hostnqn"] = host_nqn(lab, jobs[0].host)
    sections = [_section(point, jobs, number) for number in range(len(jobs))]
    guard = () if point.writes else ("--readonly",)
    return (
        *commands,
        ("write_file", "job.fio", job_file(options, sections)),
        ("fio_run", PLUGINS.get(point.engine or "", ""), *guard),
    )


def _conditions(point: Settings, jobs: int, volumes: list[Volume]) -> Iterator[Command]:
    """For the options that fio accepts even where they do nothing."""
    if fio_flag(point, "hipri") and point.initiator == "kernel":
        yield from (("need_polling", volume.key) for volume in volumes)
    if verifies_writes(point) and point.read_pct:
        backlog = point.fio_options["verify_backlog"]
        yield "fio_verifies_after", "write", str(backlog * jobs if isinstance(backlog, int) else 1)
    elif verifies_writes(point):
        yield "fio_verifies_after", "read", "1"


def _section(point: Settings, jobs: Sequence[Job], number: int) -> Options:
    job = jobs[number]
    section: Options = {"filename": ":".join(map(variable, job.volumes)), "iodepth": job.iodepth}
    if job.cpu is not None:
        section["cpus_allowed"] = job.cpu
    sharing = [each for each, other in enumerate(jobs) if other.volumes == job.volumes]
    if point.in_order and sharing[0] != number:
        # In step on the same blocks, they would measure a cache.
        section["offset"] = f"{100 * sharing.index(number) // len(sharing)}%"
    if point.drive_writes:  # Each loop of each job writes the device's size.
        section |= {"time_based": 0, "loops": -(-point.drive_writes // len(sharing)), "exitall": 1}
    return section


def variable(volume: Volume) -> str:
    return f"${{{_name(volume)}}}"


def _name(volume: Volume) -> str:
    return f"DEVICE{volume.number}"


def kernel_devices(volumes: Sequence[Volume], *, writes: bool) -> list[Command]:
    access = "writes" if writes else "reads"
    return [("load_device", _name(volume), volume.key, access) for volume in volumes]


def _variables(point: Settings, volumes: list[Volume], lab: Lab) -> Iterator[Command]:
    if point.initiator == "kernel":
        yield from kernel_devices(volumes, writes=point.writes)
        return
    for group in by_subsystem(volumes):
        for volume in group:
            if point.engine == "spdk_bdev":
                value = f"{controller_name(group[0])}n{volume.nsid}"
            else:
                # fio splits a file name at colons. In a PCI address the plugin takes dots instead.
                colon = r"\:" if volume.links else "."
                keys = namespace(volume, point, lab)
                keys.pop("hostnqn", None)
                value = " ".join(f"{key}={each}" for key, each in keys.items()).replace(":", colon)
            yield "load_variable", _name(volume), value


def _fio_options(point: Settings) -> Options:
    options: Options = {"ioengine": point.engine or ""}
    if point.engine == "spdk_bdev":
        options["spdk_json_conf"] = "bdev.json"
    options |= {"rw": point.pattern, "bs": int(point.block_kib * 1024)}
    if point.pattern.endswith("rw"):
        options["rwmixread"] = point.read_pct or 0
    return {
        **options,
        "time_based": 1,
        "ramp_time": point.ramp_s,
        "runtime": point.runtime_s,
        "norandommap": 1,
        "randrepeat": 0,  # Otherwise each repeat would go to the same blocks in the same order.
        "lat_percentiles": 1,
        "percentile_list": "50:99:99.9:99.99:99.999",
        "write_iops_log": "second",
        "log_avg_msec": 1000,
        **point.fio_options,
    }


def job_file(options: Options, sections: Sequence[Options]) -> str:
    common: Options = {"thread": 1, "direct": 1, "group_reporting": 1, "allow_file_create": 0}
    named = {"global": common | options} | {f"job{n}": each for n, each in enumerate(sections)}
    return "\n".join(
        "\n".join([f"[{name}]", *as_assignments(each), ""]) for name, each in named.items()
    )


def _perf(
    point: Settings, jobs: Sequence[Job], volumes: list[Volume], lab: Lab
) -> Iterator[Command]:
    arguments = [
        *as_flags(point.perf_options),
        f"--io-depth={jobs[0].iodepth // len(jobs[0].volumes)}",
        f"--io-size={int(point.block_kib * 1024)}",
        f"--io-pattern={point.pattern}",
        f"--time={point.runtime_s}",
        f"--core-mask=[{format_cpus(job.cpu or 0 for job in jobs)}]",
        "-LL",
    ]
    if point.pattern.endswith("rw"):
        arguments.append(f"--rwmixread={point.read_pct}")
    if point.ramp_s:
        arguments.append(f"--warmup-time={point.ramp_s}")
    if point.connections:
        arguments.append("--use-every-core")
    if point.initiator == "spdk":
        for volume in volumes:
            keys = namespace(volume, point, lab)
            arguments.append(f"--transport={transport_id(keys)}")
        yield "perf_run", *arguments, "--"
    else:
        yield from kernel_devices(volumes, writes=point.writes)
        uring = ["--enable-uring"] if point.engine == "io_uring" else []
        yield "perf_run", *arguments, *uring, _NO_PCI_DEVICE, "--", *map(_name, volumes)
