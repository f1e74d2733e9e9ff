"""Keeps what the checks need of a report's jobs. This runs for every file, so it judges nothing."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from nvmelab.formats.records import Job, Load
from nvmelab.model.fio_run import Disk, FioJob, FioRun, Options, Section, Traffic
from nvmelab.model.secrets import HIDDEN, hide, is_secret
from nvmelab.model.stored_secrets import without

# The credentials of fio's network engines, and commands, which may hold anything.
_PRIVATE = ("http_pass", "http_s3_key", "http_s3_sse_c", "http_s3_security", "http_swift", "exec_")


def add_fio_runs(loads: list[Load], stages: list[list[Job]], disks: tuple[Disk, ...]) -> None:
    """Each load is of the jobs of one stage."""
    all_jobs: list[FioJob] = []
    for load, stage in zip(loads, stages, strict=True):
        jobs = [_kept(job) for job in stage]
        all_jobs += jobs
        load.fio_run = FioRun(jobs, all_jobs, disks)
        for tenant in load.tenants:
            flows = set(map(id, tenant.flows))
            pairs = zip(jobs, stage, strict=True)
            its_jobs = [kept for kept, job in pairs if not flows.isdisjoint(map(id, job.flows))]
            tenant.fio_run = FioRun(its_jobs, all_jobs, disks)


def hide_secrets(loads: Iterable[Load], secrets: Sequence[str]) -> None:
    """Those that a campaign is known to have stored, whatever their form."""
    jobs = (job for load in loads if load.fio_run for job in load.fio_run.all_jobs)
    for section in (section for job in jobs for section in job.sections):
        section.options = {name: without(text, secrets) for name, text in section.options.items()}


def _kept(job: Job) -> FioJob:
    if job.sections:
        sections = tuple(
            Section(each.name, _shared(*each.options.items()), each.is_complete)
            for each in job.sections
        )
    else:
        # A client's report may have lost a job's options, and then has no default engine.
        sections = (Section(job.name, _shared(*job.options.items()), "iodepth" in job.options),)
    traffic = [
        Traffic(f.direction, f.iops or 0.0, f.bw_mibps or 0.0, f.runtime_s or 0.0, f.lat_mean_us)
        for f in job.flows
    ]
    return FioJob(sections, job.group, job.host, job.members, traffic, job.context_switches)


@lru_cache(maxsize=4096)
def _shared(*options: tuple[str, str]) -> Options:
    return {name: _without_secret(name, value) for name, value in options}


@lru_cache(maxsize=4096)
def _without_secret(name: str, value: str) -> str:
    if name.startswith(_PRIVATE) or is_secret(name):
        return HIDDEN
    return hide(value) if ":" in value or "=" in value else value
