"""The words that people put into the names of results, in lower case and without separators."""

import re
from typing import Any


def _each(meanings: dict[Any, str]) -> dict[str, Any]:
    return {word: meaning for meaning, words in meanings.items() for word in words.split()}


STACK = "stack"  # "spdk" or "kernel", which may be the target's or the initiator's.

# Words that are the value of a column.
VALUES: dict[str, tuple[str, Any]] = _each(
    {
        ("transport", "tcp"): "tcp nvmetcp",
        ("transport", "rdma"): "rdma roce rocev iwarp infiniband nvmerdma",
        ("transport", "pcie"): "pcie local",
        (STACK, "spdk"): "spdk",
        (STACK, "kernel"): "kernel",
        ("target", "spdk"): "spdktarget spdktgt targetspdk tgtspdk",
        ("target", "kernel"): "kerneltarget kerneltgt targetkernel tgtkernel nvmet",
        ("initiator", "spdk"): "spdkinitiator spdkinit initiatorspdk initspdk",
        ("initiator", "kernel"): "kernelinitiator kernelinit initiatorkernel initkernel",
        ("engine", "io_uring"): "iouring uring iou",
        ("engine", "io_uring_cmd"): "iouringcmd",
        ("engine", "libaio"): "libaio aio",
        ("engine", "spdk_bdev"): "spdkbdev",
        **{("engine", name): name for name in ("psync", "pvsync", "posixaio", "mmap", "xnvme")},
        ("scheduler", "mq-deadline"): "mqdeadline",
        **{("scheduler", name): name for name in ("bfq", "kyber", "cfq", "noop", "deadline")},
        ("scheduler", "none"): "none",
        ("pattern", "randread"): "randread randomread readrand randreads randomreads randrd rr",
        ("pattern", "randwrite"): "randwrite randomwrite writerand randwrites randomwrites randwr",
        ("pattern", "randrw"): "randrw randomrw randreadwrite randmix",
        ("pattern", "read"): "read reads seqread sequentialread readseq seqrd sr",
        ("pattern", "write"): "write writes seqwrite sequentialwrite writeseq seqwr sw",
        ("pattern", "rw"): "readwrite seqrw",
        ("pattern", "trim"): "trim",
        ("pattern", "randtrim"): "randtrim",
        **{
            ("jobs", count): f"{word}job {word}jobs {word}thread {word}threads"
            for word, count in (("single", 1), ("one", 1), ("two", 2), ("four", 4), ("eight", 8))
        },
    }
)
# Words that say a part of a pattern, with the patterns that they fit.
PATTERN_PARTS: dict[str, re.Pattern[str]] = _each(
    {
        re.compile("rand.*"): "rand random rnd",
        re.compile("(?!rand).*"): "seq sequential",
        re.compile(".*read"): "read reads",
        re.compile(".*write"): "write writes",
        re.compile(".*rw"): "mix mixed readwrite",
        re.compile(".*rw|randwrite"): "rw",
    }
)

# Words that say which column a number belongs to.
KEYS: dict[str, str] = _each(
    {
        "iodepth": "qd iodepth depth iod queuedepth qdepth",
        "jobs": "jobs numjobs njobs jbs nj threads thread proc procs",
        "block_kib": "bs blocksize iosize blk",
        "read_pct": "rwmixread rwmix readpct",
        "devices": "devices devs drives disks ssds",
        "connections": "connections conns conn",
        "initiators": "initiators clients",
        "target_cores": "targetcores tgtcores reactors",
        "initiator_cores": "initiatorcores initcores",
    }
)
# These say so only where the files have the same numbers.
LOOSE_KEYS: dict[str, str] = _each(
    {
        "iodepth": "q d io",
        "jobs": "j t job th cores core cpus cpu",
        "block_kib": "b size block",
        "read_pct": "read r mix m",
        "devices": "dev disk drive ssd",
    }
)
REPEAT_KEYS = frozenset(
    {"run", "rep", "repeat", "repetition", "trial", "try", "iter", "iteration", "attempt"}
)
INITIATOR_KEYS = frozenset({"initiator", "init", "client"})
HOST_KEYS = frozenset({"host", "node", "vm", "worker", "pod"})
# These only count, and do not say what.
COUNTING_KEYS = frozenset(
    {"round", "pass", "loop", "cycle", "index", "idx", "sample", "no", "take", "r", "i"}
)
# These may count the rounds towards a steady state.
ROUND_KEYS = frozenset({"round", "pass", "loop", "cycle", "iter", "iteration"})
RELATION_KEYS = REPEAT_KEYS | INITIATOR_KEYS | HOST_KEYS | COUNTING_KEYS
LOAD_NAMES = frozenset({"cores", "cpu_cores", "cpus", "threads", "procs", "qd", "depth", "rate"})
NVME = re.compile(r"nvm(?:e|f|e[-_]?of)", re.IGNORECASE)
KEY_STARTS = frozenset({"num", "nr", "max", "min"})

SIZE_UNITS = frozenset({"b", "k", "kb", "kib", "m", "mb", "mib"})
TIME_UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "sec": 10**9, "min": 60 * 10**9}
UNITS = SIZE_UNITS | {"g", "gb", "gib", "tb", "pct", *TIME_UNITS}

EXTENSIONS = _each({True: "json txt log out csv tsv md xlsx gz terse output dat text stdout"})
# Words that say only that this is a result.
FOLDER_FILLERS = frozenset(EXTENSIONS).union(
    _each(
        {
            True: """fio perf bdevperf result results res outputs logs data raw test tests bench
            benchmark benchmarks example config report summary exp experiment experiments run
            runs"""
        }
    )
)
FILLERS = FOLDER_FILLERS | {"iops", "bw", "lat", "clat", "slat"}
HEADING_FILLERS = FILLERS | {"throughput", "bandwidth", "latency", "running", "testing", "starting"}
# fio's options that change no result.
IDLE_OPTIONS = re.compile(r"name|description|output.*|write_\w+_log|randseed")

# A factor's name, from the word beside its values, or else from most of those values.
NOUNS: dict[str, str] = _each(
    {
        "scheduler": "sche sched scheduler iosched",
        "filesystem": "fs filesystem",
        "drive": "dev device disk drive ssd",
        "server": "server",
        "machine": "host node machine",
        "mode": "mode",
        "firmware": "fw firmware",
        "cores": "core cpu",
        "version": "v ver version",
    }
)
KINDS = {
    name: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.IGNORECASE)
    for name, words in {
        "protocol": "tcp|rdma|roce|local|pcie|iscsi|iser|nfs|fc|nvmeof|nvmf|remote|loop",
        "scheduler": "bfq|kyber|deadline|cfq|noop",
        "filesystem": "ext|xfs|btrfs|zfs|f2fs|ntfs|tmpfs|bcachefs",
        "polling": "poll|polling|polled|hybrid|interrupt|irq|sqpoll|hipri|nopoll",
        "drive": "nvme|sd[a-z]|ssd|hdd|ramdisk|null|nullb|zns|optane|samsung|intel|micron|kioxia"
        "|wd|seagate|hynix|toshiba|crucial|kingston|solidigm|pm(?=\\d{3})|p(?=\\d{4})",
        "commit": "^(?-i:[0-9a-f]{7,12}|[0-9a-f]{40})$",
    }.items()
}
