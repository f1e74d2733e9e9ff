"""Reads a user's fio job file, by the grammar of fio's own parser.

fio never sees the file. It gets a new one, written from the options that passed here.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nvmelab.formats.fio.job_options import ALIASES, ENGINES, IDLE, JOB_OPTIONS, SUPERSEDED
from nvmelab.model.errors import InputError, with_stop
from nvmelab.model.job_file import JobFile, Section
from nvmelab.model.text import decode_text

MAX_BYTES = 1 << 16
_MOST_PROBLEMS = 10
_SHOWN_CHARACTERS = 60
_FLAGS = ("stonewall", "new_group")
_DIRECT = {"direct": "1", "buffered": "0"}

Options = dict[str, str]


class _Line(NamedTuple):
    number: int
    text: str


def read_job_file(path: Path) -> list[JobFile]:
    """One for each stage: the sections from one `stonewall` to the next."""
    try:
        if not path.is_file():
            raise InputError(f"{path}: there is no such job file.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 10} KiB for a job file.")
    stages: list[list[Options]] = []
    for job in _jobs(decode_text(data), path):
        if not stages or job.get("stonewall") == "1":
            stages.append([])
        stages[-1].append(job)
    names = _distinct([job["name"] for stage in stages for job in stage])
    job_files = []
    for stage in stages:
        section_names = [next(names) for _ in stage]
        job_files.append(
            _stage(
                path,
                f"{path.name}#{section_names[0]}" if stages[1:] else path.name,
                section_names,
                stage,
            )
        )
    return job_files


def check_job(job: JobFile, where: str) -> None:
    """For one that comes from a campaign or a plan's table, and so was not read from a file."""
    if job.engine not in ("", *ENGINES):
        raise InputError(f"{where}: job_file: its engine must be one of {', '.join(ENGINES)}.")
    if len({section.name for section in job.sections}) < len(job.sections):
        raise InputError(f"{where}: job_file: two of its sections have the same name.")
    for section in job.sections:
        for name, value in section.options.items():
            if cause := JOB_OPTIONS.refusal(name, value):
                shown = _shown(f"{name}={value}")
                raise InputError(f"{where}: job_file: {shown}: {with_stop(cause)}")


def _jobs(text: str, path: Path) -> list[Options]:
    """Each with its name, and the options of the [global] sections above it."""
    defaults: Options = {}
    jobs: list[Options] = []
    current: Options | None = None
    problems = []
    for line in _lines(text):
        cause = ""
        if header := re.fullmatch(r"\[(.+)\]", line.text):
            current = defaults if header[1].startswith("global") else defaults | {"name": header[1]}
            if current is not defaults:
                jobs.append(current)
        elif line.text.startswith("["):
            cause = "a section starts with a line such as [name]"
        elif current is None:
            cause = "an option must come after a line such as [global] or [name]"
        else:
            cause = _set(current, line.text)
        if cause:
            problems.append(f"{path}, line {line.number}: {_shown(line.text)}: {with_stop(cause)}")
    if more := problems[_MOST_PROBLEMS:]:
        problems[_MOST_PROBLEMS:] = [f"{len(more)} more lines are refused."]
    if problems or not jobs:
        raise InputError("\n".join(problems) or f"{path}: has no section but [global], so no job.")
    return jobs


def _lines(text: str) -> Iterator[_Line]:
    for number, line in enumerate(text.split("\n"), 1):
        if content := re.split("[#;]", line)[0].strip():
            yield _Line(number, content)


def _set(options: Options, line: str) -> str:
    """Returns why the line is refused, if it is."""
    name, equals, value = (part.strip() for part in line.partition("="))
    name, value = ALIASES.get(name, name), value if equals else "1"
    if name in _DIRECT:
        return "" if value == _DIRECT[name] else "that would measure the page cache. Set direct=1"
    if name == "ioengine" and value not in ENGINES:
        return f"choose from {', '.join(ENGINES)}. For SPDK, set the initiator in the plan"
    if name in _FLAGS and value not in ("0", "1"):
        return "expected 0, 1 or no value"
    ours = name in ("name", "ioengine", *_FLAGS) or name in SUPERSEDED or name in IDLE
    if not ours and (cause := JOB_OPTIONS.refusal(name, value)):
        return cause
    if name == "rwmixwrite":  # Whichever of the two comes later holds.
        name, value = "rwmixread", str(100 - int(value))
    options[name] = value
    return ""


def _stage(path: Path, name: str, names: list[str], jobs: list[Options]) -> JobFile:
    engines = {job["ioengine"] for job in jobs if "ioengine" in job}
    if len(engines) > 1:
        raise InputError(
            f"{path}: sections that run together need one engine, not {', '.join(sorted(engines))}."
        )
    kept = ({key: value for key, value in job.items() if key in JOB_OPTIONS.forms} for job in jobs)
    return JobFile(
        name=name,
        sections=tuple(map(Section, names, kept)),
        engine=next(iter(engines), ""),
        reported_apart=any(job.get("new_group") == "1" for job in jobs[1:]),
        superseded=tuple(sorted({key for job in jobs for key in job} & SUPERSEDED)),
    )


def _distinct(names: list[str]) -> Iterator[str]:
    """As plain words that fio and a table can both take."""
    taken: set[str] = set()
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-_")[:32]
        plain = stem = stem if stem and not stem.startswith("global") else f"job{stem}"
        number = 1
        while plain in taken:
            number += 1
            plain = f"{stem}-{number}"
        taken.add(plain)
        yield plain


def _shown(text: str) -> str:
    return repr(f"{text[:_SHOWN_CHARACTERS]}…" if len(text) > _SHOWN_CHARACTERS else text)
