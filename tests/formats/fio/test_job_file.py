"""What a user's job file may say, and what becomes of it."""

import re
import subprocess

import pytest

from nvmelab.formats.fio.job_file import check_job, read_job_file
from nvmelab.formats.fio.job_options import ALIASES, JOB_OPTIONS
from nvmelab.model.errors import InputError
from nvmelab.model.job_file import JobFile, Section

ALLOWED = JOB_OPTIONS.forms
JOB = """; A database.
[global]
ioengine=io_uring
direct=1
runtime=10m
time_based
blocksize = 8k  # An alias, with spaces.

[data pages]
readwrite=randrw
rwmixread=10
rwmixwrite=30
bssplit=4k/90:64k/10

[global]
iodepth=4

[log]
rw=write
norandommap

[log]
stonewall
rw=randtrim
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "my.fio").write_bytes(text.encode(encoding))
    return read_job_file(tmp_path / "my.fio")


@pytest.mark.parametrize(
    ("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_sections_inherit_from_above_and_stonewall_starts_a_stage(tmp_path, end, encoding):
    first, second = read(tmp_path, JOB.replace("\n", end), encoding)
    pages = {"bs": "8k", "rw": "randrw", "rwmixread": "70", "bssplit": "4k/90:64k/10"}
    log = {"bs": "8k", "iodepth": "4", "rw": "write", "norandommap": "1"}
    assert first.sections == (Section("data-pages", pages), Section("log", log))
    assert (first.engine, first.superseded) == ("io_uring", ("runtime",))
    assert (first.name, second.name) == ("my.fio#data-pages", "my.fio#log-2")
    assert [section.pattern for section in second.sections] == ["randtrim"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("filename=other", "the rig's devices"),
        ("  directory = other", "the rig's devices"),
        ("nr_files=2", "the rig's devices"),
        ("exec_prerun=true", "no command"),
        ("include other.fio", "no other file"),
        ("includeXother.fio", "no other file"),
        ("write_lat_log=other", "no log"),
        ("read_iolog=other", "no log"),
        ("ioengine=external:other.so", "choose from"),
        ("ioengine=exec", "choose from"),
        ("size=${SIZE}", "not expanded"),
        ("size=2*$mb_memory", "not expanded"),
        ("${OPTION}=1", "not among"),
        ("filen=other", "not among"),
        ("FILENAME=other", "not among"),
        ("iodeph=4", "Did you mean 'iodepth'"),
        ("buffer_pattern='other'", "such as 0x"),
        ("iomem=mmap:other", "not among"),
        ("trim_percentage=10", "not among"),
        ("unlink=1", "not among"),
        ("rw=read\0write", "such as randread"),
        ("rw=writeback", "such as randread"),
        ("bs=4k filename=other", "such as 4k"),
        ("numjobs=0", "such as 4"),
        ("buffered=1", "page cache"),
        ("verify=md5", "verify = true"),
        ("[unclosed", "a section starts"),
    ],
)
def test_what_is_not_allowed_is_refused_with_its_line(tmp_path, line, cause):
    with pytest.raises(InputError, match=rf"my.fio, line 2: .*{re.escape(cause)}"):
        read(tmp_path, f"[global]\n{line}\n[job]\n")


def test_all_refused_lines_are_listed_at_once(tmp_path):
    with pytest.raises(InputError, match=r"line 1: .*\n.*line 3: "):
        read(tmp_path, "bs=4k\n[job]\nfilename=a\n")


@pytest.mark.parametrize("text", ["", "[global]\nbs=4k\n"])
def test_a_file_without_a_job_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="no job"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "options", [{"filename": "a"}, {"readwrite": "write"}, {"bs": "4k\nrw=write"}, {"bs": "4k\n"}]
)
def test_a_stored_job_meets_the_same_list(options):
    with pytest.raises(InputError, match="campaign: job_file: "):
        check_job(JobFile(name="a", sections=(Section("a", options),)), "campaign")


def test_fio_knows_each_name_and_no_allowed_option_takes_free_text():
    def help_on(name):
        asks = (f"--cmdhelp={name}", f"--enghelp=io_uring,{name}")
        said = (subprocess.run(["fio", ask], capture_output=True, text=True).stdout for ask in asks)
        return next((text for text in said if " type: " in text and "closest" not in text), "")

    helps = {name: help_on(name) for name in {*ALLOWED, *ALIASES.values()}}
    assert [name for name, text in helps.items() if not text] == []
    apart = {alias for alias, name in ALIASES.items() if f"alias: {alias}\n" not in helps[name]}
    assert apart <= {"allrandrepeat"}  # An option of its own in fio 3.33.
    # fio keeps paths and commands as strings without a list of valid values.
    free = [n for n in ALLOWED if "string (opt=bla)" in helps[n] and "valid values" not in helps[n]]
    assert set(free) == {"buffer_pattern", "bssplit", "randseed"}  # All held to numbers.
