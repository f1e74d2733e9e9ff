"""What the readers return. Unknown is None, never zero."""

from typing import Annotated, Any

import msgspec

from nvmelab.model.campaign import Status
from nvmelab.model.finding import Finding, Severity
from nvmelab.model.fio_run import FioRun, Section
from nvmelab.stats.histogram import Histogram

DAY_S = 86_400

# Bounded, so that no sum or product of what a damaged file holds overflows.
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e19)]
Count = Annotated[int, msgspec.Meta(ge=0, le=10**15)]


class Tail(msgspec.Struct, gc=False):
    of: str  # "clat" or "lat"
    printed_us: dict[float, float]  # The tool's own percentiles.
    bins: Histogram | None = None


class Pace(msgspec.Struct, gc=False):
    """The rate to which the jobs of a flow were held."""

    iops: float
    jobs: int
    even: bool  # Or else the gaps were random.
    log: str  # Names the log of its completions, if it kept one.
    period_ms: int  # Of that log.


class Flushes(msgspec.Struct, gc=False, kw_only=True):
    """The flushes that followed the writes of a flow."""

    kind: str = ""  # As the factor `flush` words it.
    count: float | None = None
    mean_us: float | None = None
    max_us: float | None = None
    tail: Tail | None = None


class Flow(msgspec.Struct, gc=False, kw_only=True):
    """The I/O of one job or device in one direction."""

    direction: str = "mixed"
    host: str = ""
    iops: float | None
    bw_mibps: float | None
    ios: float | None = None
    runtime_s: float | None = None
    lat_mean_us: float | None = None
    slat_mean_us: float | None = None
    clat_mean_us: float | None = None
    max_us: float | None = None
    tail: Tail | None = None
    flushes: Flushes | None = None
    pace: Pace | None = None
    scheduled: Histogram | None = None  # Latencies counted from when each I/O was due.


class Job(msgspec.Struct, gc=False, kw_only=True):
    """One fio job, or the jobs that group_reporting shows as one."""

    name: str
    group: int
    host: str = ""
    members: int | None = None
    flows: list[Flow]
    options: dict[str, str] = {}
    sections: tuple[Section, ...] = ()  # The jobs that text announced for these results.
    devices: tuple[str, ...] = ()  # Empty where the report does not name them all.
    error: str = ""
    start_s: float | None = None
    user_cpu_s: float | None = None
    context_switches: float | None = None

    @property
    def runtime_s(self) -> float:
        return max([flow.runtime_s or 0.0 for flow in self.flows] or [0.0])

    @property
    def is_timed(self) -> bool:
        return any(flow.lat_mean_us or flow.clat_mean_us for flow in self.flows)


class Load(msgspec.Struct, gc=False, kw_only=True):
    """All the I/O in a file that ran at one time."""

    name: str = ""
    form: str = ""  # Of fio's report: "json", "text" or "terse".
    headings: tuple[str, ...] = ()  # Those above it in its file, from the outermost.
    flows: list[Flow] = []
    factors: dict[str, Any] = {}
    options: dict[str, str] = {}  # The first job's, where the file gives them.
    fio_run: FioRun | None = None
    in_flight: int | None = None  # I/Os kept in flight over all devices.
    status: Status = "ok"
    reason: str = ""
    start_s: float | None = None  # Epoch seconds, where the tool states the start.
    end_s: float | None = None
    local_end_s: float | None = None  # The same moment, as the second of the host's day.
    # When it ended, well enough to tell which runs overlapped. Text gives it in an unknown zone.
    clock_s: float | None = None
    user_cpu_s: float | None = None  # The generator's own CPU time outside the kernel.
    tenants: "tuple[Load, ...]" = ()  # Its parts, where different workloads ran side by side.
    mix_is_a_result: bool = False  # Readers ran beside writers, and no mix was asked for.
    verified_ios: int | None = None  # Writes that were read back and found right.
    has_one_tail: bool = True  # False where those were reported apart, as a victim and a bully.

    @property
    def runtime_s(self) -> float | None:
        return max([flow.runtime_s or 0 for flow in self.flows] or [0]) or None


class Reading(msgspec.Struct, gc=False):
    """A load generator's file. Its findings do not yet say where."""

    loads: list[Load]
    findings: list[Finding] = []
    version: str = ""


def remark(severity: Severity, check: str, message: str, advice: str = "") -> Finding:
    return Finding(severity=severity, check=check, where="", message=message, advice=advice)
