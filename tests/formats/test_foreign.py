"""The output of other benchmarks is refused by name, and prose is no table."""

import pytest

from nvmelab.formats.detect import read_content
from nvmelab.formats.foreign import ForeignError
from tests.formats.made import pooled, sample

OUTPUT = [
    ("yabs", "Block Size | 4k            (IOPS) | 64k           (IOPS)\nRead | 9 MB/s (2.2k) | 1"),
    ("elbencho", "ISO Date,Label,Phase,MixType,Done%,DoneBytes,MiB/s,IOPS\n1,,READ,,1,2,200,51200"),
    ("elbencho", "ISO date;label;path type;block size;IOPS [last]\n1;;file;4096;100"),
    ("elbencho", "OPERATION   RESULT TYPE         FIRST DONE   LAST DONE\nREAD IOPS : 10 10"),
    ("DiskSpd", "thread |  bytes  |  I/Os  |  MiB/s  |  I/O per s\n 0 | 4096 | 1 | 9.00 | 150.00"),
    ("KDiskMark", "KDiskMark (3.1.4): https://example.org\nRandom 4 KiB (Q= 1, T= 1):  5.1 MB/s"),
    ("CrystalDiskMark", "  SEQ    1MiB (Q=  8, T= 1):  3500.100 MB/s [   3338.0 IOPS] <  2395 us>"),
    ("Iometer", "'Target Type,Target Name,Access Specification Name,IOps,MBps\nALL,All,4K,100,0.4"),
    ("vdbench", "Dec 02, 2020  interval        i/o   MB/sec   bytes   read     resp"),
    ("IOR", "access,bw(MiB/s),IOPS,Latency,block(KiB),xfer(KiB)\nwrite,50.2,50.2,0.1,1024,1024"),
    ("mdtest", "mdtest-3.3.0 was launched with 4 total task(s) on 1 node(s)"),
    ("iozone", "\tIozone: Performance Test of File I/O"),
    ("bonnie++", "Version  1.98       ------Sequential Output------ --Sequential Input- --Random-"),
    ("sysbench", "Running the test with following options:\nNumber of threads: 1"),
    (
        "ioping",
        "--- . (ext4 /dev/a) ioping statistics ---\n9 requests completed, 166 iops, 1 MiB/s",
    ),
    ("rados bench", "  sec Cur ops   started  finished  avg MB/s  cur MB/s last lat(s)"),
    ("rbd bench", "  SEC       OPS   OPS/SEC   BYTES/SEC\n    1      5536   5574.28    22 MiB/s"),
    ("warp", "Operation: PUT\n* Average: 10.12 MiB/s, 22.12 obj/s"),
    ("db_bench", "fillseq      :       2.752 micros/op 363372 ops/sec;   40.2 MB/s"),
    ("filebench", "7.540: IO Summary: 6000 ops 3000.1 ops/s 0/3000 rd/wr  64.0mb/s   0.1ms/op"),
    ("dbench", "Throughput 300.7 MB/sec  10 clients  10 procs  max_latency=53.091 ms"),
    ("pgbench", "number of transactions actually processed: 1500"),
    ("hdparm", " Timing buffered disk reads: 300 MB in  3.00 seconds = 100.00 MB/sec"),
    ("dd", "8+0 records in\n8+0 records out\n4096 bytes (4.1 kB) copied, 0.001 s, 4.1 MB/s"),
]


@pytest.mark.parametrize(("tool", "text"), OUTPUT)
def test_another_tools_output_is_refused_by_name(tool, text):
    with pytest.raises(ForeignError) as refusal:
        read_content(f"{text}\n".encode())
    assert str(refusal.value) == f"output of {tool}, which nvmelab does not read"


def test_fio_is_read_from_among_them():
    others = "".join(f"{text}\n" for _, text in OUTPUT)
    assert pooled(others + sample("fio-3.41.txt")) == pooled(sample("fio-3.41.txt"))


def test_a_table_that_names_them_is_a_table():
    rows = "".join(f"{tool},{number},100\n" for number, (tool, _) in enumerate(OUTPUT, start=1))
    text = f"Measured with DiskSpd and CrystalDiskMark 8\nProgram,QD,IOPS\n{rows}"
    assert len(read_content(text.encode()).rows) == len(OUTPUT)
    text = f"| QD | IOPS |\n|-|-|\n| 1 | 100 |\n\n```\n{OUTPUT[-1][1]}\n```\n"
    assert len(read_content(text.encode()).rows) == 1


@pytest.mark.parametrize(
    "text",
    [
        "We measured latency, IOPS, and bandwidth\nat 1, 2, 4 jobs\n",
        "12:00:00 INFO columns, iops, bw\n12:00:01 INFO result, 100, 20\n",
        "The plan\nCompare drives, IOPS, latency\nthen power, price, noise\n",
        "| Column | Meaning |\n|-|-|\n| IOPS | I/Os in a second |\n",
        "### IOPS prices\n\n| Type | Small | Large |\n|-|-|-|\n| gp3 | 5 | 9 |\n",
    ],
)
def test_a_line_of_a_log_or_of_prose_is_no_header(text):
    with pytest.raises(ForeignError):
        read_content(text.encode())
