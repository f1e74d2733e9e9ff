"""Knows the output of benchmarks that we do not read, so that it is refused by name."""

import re

from nvmelab.model.errors import InputError

# Each is something that the tool prints, and never its name alone. The first that matches counts.
_SIGNATURES = {
    "yabs": r"fio Disk Speed Tests \(|^Block Size \| \w+ +\(IOPS\) \||\"speed_rw\":",
    "elbencho": r"FIRST DONE +LAST DONE|ISO date\W+label\W+path type|MixType\W+Done%\W+DoneBytes",
    "DiskSpd": r"thread \| +bytes +\| +I/Os +\||^Command Line: .*(?i:diskspd)|<TestTimeSeconds>",
    "KDiskMark": r"KDiskMark \([\d.]+\): https",
    "CrystalDiskMark": r"Crystal Dew World ?: ?<?http|\(Q= *\d+, ?T= *\d+\) ?: +[\d.]+ MB/s",
    "Iometer": r"Target Type\W+Target Name\W+Access Specification Name",
    "vdbench": r"Vdbench distribution: |interval +i/o +MB/sec +bytes",
    "IOR": r"MPI Coordinated Test of Parallel I/O|access\W+bw\(MiB/s\)\W.*xfer\(KiB\)",
    "mdtest": r"mdtest-\S+ was launched with \d",
    "iozone": r"Iozone: Performance Test of File I/O|The top row is records sizes",
    "bonnie++": r"--Sequential Output--|format_version,bonnie_version",
    "sysbench": r"Running the test with following options:|Extra file open flags: ",
    "ioping": r"\) ioping statistics ---",
    "rados bench": r"sec Cur ops +started +finished",
    "rbd bench": r"SEC\s+OPS +OPS/SEC +BYTES/SEC",
    "warp": r"^ ?\* (?:Average|Throughput): .*\d obj/s",
    "db_bench": r"^\w+ *: +[\d.]+ micros/op",
    "filebench": r"\d: IO Summary: +\d+ ops",
    "dbench": r"\d clients +\d+ procs +max_latency=",
    "pgbench": r"^number of transactions actually processed: \d",
    "hdparm": r"Timing (?:buffered|cached|O_DIRECT)[a-z ]* reads: +\d",
    "dd": r"^\d+\+\d+ records out$|^\d+ bytes \(.*\) copied, \d",
}
_ENDS_CHARS = 100_000


class ForeignError(InputError):
    """The file is in no format that we read."""


def refuse_other_tools(text: str) -> None:
    """Raises ForeignError if the start or the end of the text is the output of such a tool."""
    if len(text) > 2 * _ENDS_CHARS:
        text = f"{text[:_ENDS_CHARS]}\n{text[-_ENDS_CHARS:]}"
    for tool, signature in _SIGNATURES.items():
        if re.search(signature, text, re.MULTILINE):
            raise ForeignError(f"output of {tool}, which nvmelab does not read")
