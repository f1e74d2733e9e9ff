"""The options in a command line or a job file that was pasted above fio's text output."""

import re
import shlex
from collections.abc import Iterable, Iterator

from nvmelab.formats.fio.options import FACTOR_OPTIONS
from nvmelab.formats.fio.rates import RATES
from nvmelab.model.fio_run import Options, Section

_COMMAND = re.compile(r"(?:^|[\s/`$#>])fio(?:\.exe)? +(--?[a-z].*)")
_HEADER = re.compile(r"\s*\[([^\]]+)\]\s*")
_SETTING = re.compile(r"\s*([a-z][a-z0-9_]*)\s*(?:=(.*))?")
_FOR_READING = {
    *FACTOR_OPTIONS,
    *RATES,
    *("numjobs", "rate_process", "thinktime", "fsync", "fdatasync"),
    *("wait_for", "stonewall", "new_group", "startdelay"),
}
_END_OF_COMMAND = frozenset({"|", ";", "&&", "||", ">", ">>", "&", "2>&1"})
_NEW_NAMES = {"readwrite": "rw", "blocksize": "bs"}
_MOST_LINES = 500

_Setting = tuple[str, str]


def announced_sections(
    announced: Iterable[tuple[str, Options]], pasted: dict[str, Options]
) -> tuple[Section, ...]:
    """Each job that fio announced, with what was pasted of it unless that contradicts fio."""
    sections = []
    for name, options in announced:
        more = pasted.get(name)
        stated = ("rw", "ioengine", "iodepth")
        if more and all(_agree(more.get(key), options.get(key)) for key in stated):
            sections.append(Section(name, more | options, is_complete=True))
        else:
            sections.append(Section(name, options, is_complete=False))
    return tuple(sections)


def options_for_reading(sections: tuple[Section, ...]) -> Options:
    """Those that say what ran and when, if all the jobs agree. A shell variable says nothing."""
    first, *others = (section.options for section in sections)
    return {
        name: value
        for name, value in first.items()
        if name in _FOR_READING
        and "$" not in value
        and all(other.get(name) == value for other in others)
    }


def _agree(pasted: str | None, announced: str | None) -> bool:
    if not pasted or not announced or "$" in pasted:
        return True
    return pasted.partition(":")[0].replace("readwrite", "rw") == announced


def pasted_jobs(lines: list[str]) -> dict[str, Options]:
    """By the job's name. A later job replaces an earlier one of the same name."""
    text = re.sub(r"\\ *\n(?:> )?", " ", "\n".join(lines[-_MOST_LINES:]))
    jobs = _jobs(_in_job_file(text))
    for line in text.split("\n"):
        if command := _COMMAND.search(line):
            jobs |= _jobs(_in_command(command[1]))
    return jobs


def _jobs(settings: Iterable[_Setting]) -> dict[str, Options]:
    """`name` begins a job, which takes the global options that were set before it."""
    shared: Options = {}
    jobs: dict[str, Options] = {}
    current = shared
    for key, value in settings:
        if key != "name":
            current[_NEW_NAMES.get(key, key)] = value
        elif value == "global":
            current = shared
        else:
            current = jobs[value] = dict(shared)
    return jobs


def _in_job_file(text: str) -> Iterator[_Setting]:
    is_inside = False
    for line in text.split("\n"):
        content = re.split(r"(?:^|\s)[#;]", line)[0].rstrip()
        if header := _HEADER.fullmatch(content):
            is_inside = True
            yield "name", header[1]
        elif is_inside and (setting := _SETTING.fullmatch(content)):
            if setting[1] != "name":
                yield setting[1], (setting[2] or "").strip()
        elif content:
            is_inside = False


def _in_command(arguments: str) -> Iterator[_Setting]:
    """fio takes one dash or two, and a value after a space or an equals sign."""
    try:
        words = shlex.split(arguments.rstrip("` "), comments=True)
    except ValueError:
        return
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word in _END_OF_COMMAND:
            return
        if word.startswith("-"):
            key, equals, value = word.lstrip("-").partition("=")
            takes_next = not (equals or following.startswith("-") or following in _END_OF_COMMAND)
            yield key, following if takes_next else value
