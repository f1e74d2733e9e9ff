"""What fio says of a run besides its results: its jobs, their options, and the disks' counters."""

from typing import Annotated

import msgspec

Options = dict[str, str]  # Equal tables are one object, so none may be changed.
_Count = Annotated[int, msgspec.Meta(ge=0)]


class Disk(msgspec.Struct, gc=False):
    """The kernel's counts for a whole disk over a whole invocation, ramp included."""

    name: str
    read_ios: _Count
    write_ios: _Count
    read_merges: _Count = 0
    write_merges: _Count = 0
    read_sectors: _Count | None = None  # Of 512 bytes. Older versions of fio give none.
    write_sectors: _Count | None = None
    # The mean of its members, if it is a RAID or mapped device. They are listed too.
    aggr_read_ios: _Count | None = None


class Traffic(msgspec.Struct, gc=False):
    """The I/O of a job in one direction."""

    direction: str
    iops: float
    bw_mibps: float
    runtime_s: float
    lat_mean_us: float | None

    @property
    def ios(self) -> float:
        return self.iops * self.runtime_s

    @property
    def mib(self) -> float:
        return self.bw_mibps * self.runtime_s


class Section(msgspec.Struct, gc=False):
    """A job as it was defined, before `numjobs` cloned it."""

    name: str
    options: Options
    # Whether an option that is not there had its default. A bare flag may be missing even so.
    is_complete: bool

    def sets(self, *names: str) -> bool:
        """Whether any of these options is there, and not switched off."""
        return any(self.options.get(name, "0") not in ("0", "none") for name in names)

    @property
    def is_direct(self) -> bool | None:
        """None where the options do not show it."""
        if "$" in self.options.get("direct", ""):  # A variable in a pasted command.
            return None
        if self.sets("direct") or self.options.get("buffered") == "0":
            return True
        return False if self.is_complete else None


class FioJob(msgspec.Struct, gc=False):
    """One job's results, or those of the jobs that group_reporting shows as one."""

    sections: tuple[Section, ...]  # At least one. Only text lists the others of a group.
    group: int
    host: str
    members: int | None
    traffic: list[Traffic]
    context_switches: float | None

    @property
    def section(self) -> Section:
        return self.sections[0]

    @property
    def options(self) -> Options:
        return self.section.options

    @property
    def runtime_s(self) -> float:
        return max([each.runtime_s for each in self.traffic] or [0.0])


class FioRun(msgspec.Struct, gc=False):
    """The part of one invocation of fio that is in a run."""

    jobs: list[FioJob]
    all_jobs: list[FioJob]  # With those that ran before, after or beside them.
    disks: tuple[Disk, ...]
