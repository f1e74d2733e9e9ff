"""Folders of fio results with planted effects, in the untidy shapes that real studies have."""

import random
from itertools import product

from tests.formats.made import START_S, job, report

DRIVES = ["ash", "elm", "fir", "oak", "yew"]
FIRMWARE = dict(zip(DRIVES, ["amber", "coral", "ivory", "khaki", "olive"], strict=True))
FILE_SYSTEMS = ["btrfs", "ext4", "xfs"]
# By the name in a file's name: fio's `rw`, the block size in KiB, and the IOPS at depth 1.
WORKLOADS = {
    "randread": ("randread", 4, 9000),
    "randwrite": ("randwrite", 4, 5000),
    "oltp": ("randrw", 8, 4000),
    "backup": ("read", 128, 900),
    "ingest": ("write", 1024, 110),
}
DEPTHS = [1, 4, 16, 64]
RUNTIME_S = 10


def study(seed):
    """The files by their paths, and the gain in speed that each drive and file system brings."""
    rng = random.Random(seed)
    drives = rng.sample(DRIVES, rng.randint(2, 5))
    file_systems = rng.sample(FILE_SYSTEMS, rng.randint(1, 3))
    workloads = rng.sample(sorted(WORKLOADS), rng.randint(1, 4))
    gains = {name: rng.uniform(0.4, 2.5) for name in (*drives, *file_systems)}
    knees = {name: rng.choice(DEPTHS[1:]) for name in workloads}
    is_confounded, gaps = rng.random() < 0.4, rng.choice([0, 0.1, 0.3])
    files = {}
    for drive, file_system, name in product(drives, file_systems, workloads):
        if rng.random() < gaps / 2:
            continue
        folder = "/".join([drive, *[FIRMWARE[drive]] * is_confounded, file_system])
        for depth in (depth for depth in DEPTHS if rng.random() >= gaps):
            speed = gains[drive] * gains[file_system] * min(depth, knees[name])
            held = name
            if name == "randread" and depth == 16 and rng.random() < 0.15:
                held, depth = "randwrite", 32
                speed = gains[drive] * gains[file_system] * min(depth, knees.get(held, 4))
            run = _run(held, depth, speed * rng.uniform(0.998, 1.002), START_S + 20 * len(files))
            files[f"{folder}/{name}-qd{depth}.json"] = run
    return files, gains


def _run(workload, depth, speed, end_s):
    pattern, block_kib, iops = WORKLOADS[workload]
    iops *= speed
    read_share = {"randread": 1, "read": 1, "randrw": 0.7}.get(pattern, 0)
    reads, writes = (
        {round(1e9 * depth / iops): round(RUNTIME_S * iops * share)} if share else {}
        for share in (read_share, 1 - read_share)
    )
    options = {"rw": pattern, "bs": f"{block_kib}k", "iodepth": str(depth), "rwmixread": "70"}
    ran = job(reads, writes, options=options, runtime_s=RUNTIME_S)
    for direction in ("read", "write"):
        ran[direction]["bw_bytes"] = ran[direction]["iops"] * block_kib * 1024
    return report(ran, end_s=end_s)
