"""The jobs, options and disk statistics that the checks are given."""

import pytest

import nvmelab as nl
from nvmelab.formats.detect import read_content
from nvmelab.formats.fio.disk_stats import disks_in_terse
from nvmelab.model.fio_run import Disk
from tests.formats.made import job, report

TEXT = """\
a: (g=0): rw=read, bs=(R) 4096B-4096B, (W) 4096B-4096B, (T) 4096B-4096B, ioengine=psync, iodepth=1
fio-3.41
Starting 1 process
a: (groupid=0, jobs=1): err= 0: pid={pid}: Thu Dec 31 06:{pid}:39 2026
  read: IOPS=1000, BW=4000KiB/s (4096kB/s)(8000KiB/2000msec)

Run status group 0 (all jobs):

Disk stats (read/write):
    md0: ios=20/2, sectors=160/16, merge=0/0, ticks=0/0, util=0.00%, aggrios=10/1, aggrmerge=3/0
  sda: ios=10/1, merge=3/0, ticks=6/1, in_queue=7, util=9.41%
"""


def fio_runs(text):
    return [load.fio_run for load in read_content(text.encode()).loads]


def test_a_stacked_device_is_listed_with_its_members():
    members = Disk("sda", 10, 1, 3, 0)
    assert fio_runs(TEXT.format(pid=10))[0].disks == (
        Disk("md0", 20, 2, 0, 0, 160, 16, 10),
        members,
    )
    terse = "md0;20;2;0;0;0;0;0;0.00%;slaves;10;1;3;0;6;1;7;9.41%;sda;10;1;3;0;6;1;7;9.41%"
    assert disks_in_terse(terse.split(";")) == (Disk("md0", 20, 2, aggr_read_ios=10), members)


def test_damaged_disk_statistics_leave_the_results():
    (run,) = fio_runs(report(job({1000: 10}), disk_util=[{"name": "sda", "read_ios": "many"}]))
    assert run.disks == () and run.jobs[0].traffic[0].iops == 1


@pytest.mark.parametrize(
    "pasted",
    [
        "root@h:~# fio --name=a --rw read \\\n  -direct=1 --time_based | tee -a out\n",
        "$ cat a.fio\n[global]\ndirect=1 ; no cache\n\n[a]\ntime_based\n$ fio a.fio\n",
    ],
)
def test_what_is_pasted_above_a_run_gives_its_options_and_no_others(pasted):
    first, second, third = fio_runs(
        TEXT.format(pid=10) + pasted + TEXT.format(pid=20) + TEXT.format(pid=30)
    )
    (section,) = second.jobs[0].sections
    stated = {"rw": "read", "bs": "4096", "ioengine": "psync", "iodepth": "1"}
    assert section.is_complete and section.options == stated | {"direct": "1", "time_based": ""}
    assert first.jobs[0].options == third.jobs[0].options == stated


def test_a_command_that_fio_contradicts_is_not_believed():
    (run,) = fio_runs("fio --name=a --rw=write --direct=1\n" + TEXT.format(pid=10))
    assert "direct" not in run.jobs[0].options and not run.jobs[0].sections[0].is_complete


def test_a_dataset_shares_equal_options_and_holds_no_secret(tmp_path):
    options = {"http_pass": "QQQQ", "filename": "traddr=a psk=QQQQ", "exec_prerun": "login QQQQ"}
    options["randseed"] = "1"
    for count in (10, 20):
        (tmp_path / f"{count}.json").write_text(report(job({1000: count}, options=options)))
    (one,), (other,) = nl.load(tmp_path).fio_runs.values()
    assert one.jobs[0].options is other.jobs[0].options
    assert "traddr=a" in repr(one) and "QQQQ" not in repr(one)
