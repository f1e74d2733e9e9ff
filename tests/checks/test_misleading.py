"""Results that are read as they were written, and are not what they seem."""

import random

import numpy as np
import pytest

import nvmelab as nl
from nvmelab.stats.shapes import Cliff, Dips, shape_of
from tests.formats.made import START_S, job, report

BUFFERED = {"filename": "/mnt/f", "ioengine": "psync", "iodepth": "1"}
DIRECT = BUFFERED | {"direct": "1"}
IOS, RUNTIME_S = 100_000, 10


def disk(reads=0, writes=0, name="sda", **more):
    return {"name": name, "read_ios": reads, "write_ios": writes} | more


def fio_job(options, *, ios=IOS, lat_us=100, runtime_s=RUNTIME_S, **fields):
    bins = {lat_us * 1000: ios}
    sides = ({}, bins) if "write" in options.get("rw", "") else (bins, {})
    return job(*sides, options=options, runtime_s=runtime_s, **fields)


def run(options, *disks, end_s=START_S, **fields):
    return report(fio_job(options, **fields), disk_util=disks, end_s=end_s)


def loaded(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return nl.load(folder)


def warnings_of(data):
    findings = nl.check(data).query("severity != 'note' and check != 'spread'")
    return {row.check: f"{row.message} {row.advice}" for row in findings.itertuples()}


def sections(*tables, **fields):
    """Jobs of one group, each with its name."""
    jobs = (fio_job(DIRECT | table, jobname=name, **fields) for name, table in tables)
    return report(*jobs)


FAST = {"ios": 1_000_000, "lat_us": 10}
IN_ORDER, WRITES = {"rw": "read"}, {"rw": "randwrite"}
SECTORS = {"write_sectors": 0, "read_sectors": 8 * IOS}
NOT_THE_DEVICE = {
    "page cache": (run(BUFFERED, disk(500)), "100,000 reads, and the disk counted 500"),
    "idle disk": (run(BUFFERED, disk()), "Set direct=1"),
    "buffered writes": (run(BUFFERED | WRITES, disk(9, 3)), "writes, and the disk counted 3"),
    "unwritten": (run(DIRECT, disk(500)), "never written"),
    "in order": (
        run(BUFFERED | IN_ORDER, disk(900, **SECTORS | {"read_sectors": 8192})),
        "4 of 391",
    ),
    "tmpfs": (run(DIRECT | {"filename": "/dev/shm/f"}), "/dev/shm, which is memory"),
    "no statistics": (run(BUFFERED, **FAST, ctx=40), "40 context switches"),
    "a mistyped device": (run(DIRECT | {"filename": "/dev/sdb-part"}, **FAST, ctx=40), "lsblk"),
    "warm and in order": (run(BUFFERED | IN_ORDER, ios=10**7, lat_us=1, ctx=40), "took 1 µs"),
    "too fast": (run(BUFFERED, ios=10**7, lat_us=1), "took 1 µs"),
}
QUIET = {
    "all counted": run(DIRECT, disk(IOS)),
    "merged": run(DIRECT | IN_ORDER, disk(3000, read_merges=IOS - 3000)),
    "readahead": run(BUFFERED | IN_ORDER, disk(400, **SECTORS)),
    "readahead without sectors": run(BUFFERED | IN_ORDER, disk(400)),
    "members count": run(BUFFERED, disk(name="md0", aggr_read_ios=1), *[disk(IOS // 2)] * 2),
    "multipath": run(BUFFERED, disk(name="nvme0n1"), ctx=IOS),
    "raw device": run(DIRECT | {"filename": "/dev/sda"}, disk(5)),
    "rbd beside an idle disk": run(BUFFERED | {"ioengine": "rbd"}, disk(5)),
    "second device of a file system": run(DIRECT | WRITES, disk(9, 300)),
    "flushed at the end": run(BUFFERED | WRITES | {"end_fsync": "1"}, disk(9, 3)),
    "too short to be counted": run(DIRECT, disk(), ios=2000, runtime_s=0.2, ctx=2000),
    "counted in part": run(DIRECT, disk(1500), ios=8000, runtime_s=0.6, lat_us=70, ctx=8000),
    "fast drive": run(DIRECT, **FAST, ctx=10**6),
    "switches are not counted": run(BUFFERED, **FAST, ctx=0),
    "persistent memory": run(BUFFERED, disk(name="pmem0"), ios=10**7, lat_us=1),
    "a device without statistics": run(DIRECT | {"filename": "/dev/sda"}, **FAST, ctx=10**6),
    "a polled device": run(DIRECT | {"filename": "/dev/nvme0n1"}, disk(), **FAST, ctx=40),
    "a null device": run(DIRECT | {"filename": "/dev/nullb0"}, **FAST, ctx=40),
    "cold and in order": run(BUFFERED | IN_ORDER, ios=65536, lat_us=1, runtime_s=0.086, ctx=860),
    **{
        f"ended by {name}": run(DIRECT | {"runtime": "600", name: "1000"})
        for name in ("latency_target", "io_size", "number_ios")
    },
    "ended by another job": sections(
        ("load", {"runtime": "600", "time_based": ""}), ("probe", {"runtime": "10"})
    ),
    "ended by a hidden job": run(DIRECT | {"runtime": "600", "time_based": "", "exitall": ""}),
    "verify fills the buffers": run(DIRECT | WRITES | {"zero_buffers": "", "verify": "crc32c"}),
    "most of its runtime": run(DIRECT | {"runtime": "15"}),
    "runtime as a cap": run(DIRECT | {"runtime": "1h"}, ios=10**6, runtime_s=100),
    "steady early": run(DIRECT | {"runtime": "600", "steadystate": "iops:2%"}),
    "jobs apart": run(DIRECT | IN_ORDER | {"numjobs": "4", "offset_increment": "25%"}),
    "random jobs": run(DIRECT | {"numjobs": "4"}),
    "zeros that are never written": run(DIRECT | {"zero_buffers": "1"}),
    "likely data": run(DIRECT | WRITES | {"buffer_compress_percentage": "50"}),
    "reader and writer": sections(("reader", {}), ("writer", WRITES)),
    "paced neighbour": sections(("rand-read", {}), ("rand-write", WRITES | {"thinktime": "1"})),
}
OTHER_FAULTS = [
    ("depth-ignored", run(DIRECT | {"iodepth": "32"}), "psync has no queue"),
    ("ended-early", run(DIRECT | {"runtime": "10m"}, ios=900, runtime_s=0.09), "90 ms of runtime"),
    ("same-offsets", run(DIRECT | IN_ORDER | {"numjobs": "4"}), "4 sequential jobs read"),
    ("same-offsets", sections(("a", IN_ORDER), ("b", IN_ORDER)), "2 sequential jobs read"),
    ("compressible", run(DIRECT | WRITES | {"zero_buffers": ""}), "wrote zeros"),
    ("compressible", run(DIRECT | WRITES, jobname="zero-buffers"), "Its name says"),
    ("compressible", run(DIRECT | WRITES | {"buffer_pattern": "0xff"}), "buffer_pattern"),
    ("compressible", run(DIRECT | WRITES | {"verify_pattern": "0x00"}), "verify_pattern"),
    ("ran-together", sections(("seq-read", IN_ORDER), ("rand-write", WRITES)), "stonewall"),
    ("ran-together", run(DIRECT | {"bs": "64k"}, job_runtime=20_000), "make the mean 4 KiB"),
]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [*(("not-the-device", *case) for case in NOT_THE_DEVICE.values()), *OTHER_FAULTS],
    ids=[*NOT_THE_DEVICE, *(case[0] for case in OTHER_FAULTS)],
)
def test_one_fault_gives_one_finding(tmp_path, name, text, words):
    found = warnings_of(loaded(tmp_path, {"a.json": text}))
    assert list(found) == [name] and words in found[name]


@pytest.mark.parametrize("text", QUIET.values(), ids=QUIET)
def test_a_near_miss_trips_nothing(tmp_path, text):
    assert warnings_of(loaded(tmp_path, {"a.json": text})) == {}


def text_output(jobs, *, engine="libaio", depth=1, reads=10**6, lat_us=100):
    """`jobs` has each one's block size in KiB. They all make 10,000 IOPS for 10 s."""
    lines = [
        f"{name}: (g=0): rw=randread, bs={kib}K-{kib}K, ioengine={engine}, iodepth={depth}"
        for name, kib in jobs.items()
    ]
    for pid, (name, kib) in enumerate(jobs.items(), 1):
        lines += [
            f"{name}: (groupid=0, jobs=1): err= 0: pid={pid}: Thu Dec 31 06:29:39 2026",
            f"  read: IOPS=10000, BW={10000 * kib}KiB/s (1kB/s)(1KiB/10000msec)",
            f"     lat (usec): min=1, max=200, avg={lat_us}.00, stdev=1.00",
        ]
    foot = ["Disk stats (read/write):", f"  sda: ios={reads}/0, merge=0/0, util=9.00%"]
    return "\n".join([*lines, *foot, ""])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("not-the-device", text_output({"a": 4}, reads=70)),
        ("depth-ignored", text_output({"a": 4}, engine="psync", depth=32)),
        ("ran-together", text_output({"small": 4, "big": 64})),
        ("untimed-wait", text_output({"a": 4}, depth=4, lat_us=4)),
        ("ended-early", "$ fio --name=a --direct=1 --runtime=300\n" + text_output({"a": 4})),
    ],
    ids=lambda value: value[:14],
)
def test_text_shows_them_too(tmp_path, name, text):
    assert list(warnings_of(loaded(tmp_path, {"a.txt": text}))) == [name]


@pytest.mark.parametrize(("lat_us", "met"), [(4, False), (90, True)])
def test_size_approves_no_latency_that_leaves_out_most_of_the_time(tmp_path, lat_us, met):
    points = nl.with_doubts(loaded(tmp_path, {"a.txt": text_output({"a": 4}, lat_us=lat_us)}))
    assert nl.size(points, at_most={"lat_mean_us": 100})["met"].tolist() == [met]
    assert nl.size(points, at_least={"iops": 9000})["met"].all()


def test_a_sum_of_tests_that_ran_together_is_no_peak(tmp_path):
    data = loaded(tmp_path, {"a.txt": text_output({"small": 4, "big": 64})})
    (sentence,) = nl.findings(data)["sentence"]
    assert sentence.startswith("Beside big")


def test_a_cached_point_is_in_the_table_and_leads_no_finding(tmp_path):
    files = {"ash.json": run(DIRECT, disk(IOS)), "elm.json": run(DIRECT, disk(9), **FAST)}
    data = loaded(tmp_path, files)
    cells = nl.scorecard(data).query("result == 'iops'")
    assert list(cells["value"]) == [10_000, 100_000] and cells["ratio"].isna().all()
    said = " ".join(nl.findings(data)["sentence"])
    assert "10k IOPS" in said and "100k" not in said


def test_a_study_of_memory_says_so_and_keeps_its_ratios(tmp_path):
    files = {"ash.json": run(BUFFERED, disk(9)), "elm.json": run(BUFFERED, disk(9), **FAST)}
    first, *others = nl.findings(loaded(tmp_path, files))["sentence"]
    assert first.startswith("Few of the I/Os reached a drive")
    assert "elm gives 10 times" in " ".join(others) and "most measured" not in " ".join(others)


def test_an_ignored_depth_is_no_axis_and_no_limit(tmp_path):
    files = {
        f"{drive}-qd{depth}.json": run(DIRECT | {"iodepth": str(depth)}, ios=ios + depth, lat_us=90)
        for drive, ios in (("ash", IOS), ("elm", IOS // 2))
        for depth in (1, 8, 32)
    }
    data = loaded(tmp_path, files)
    assert set(data.points["iodepth"]) == {1, 8, 32}
    assert nl.along(nl.with_doubts(data), ["queue_depth", "iodepth"]).empty
    assert "queue depth" not in set(nl.limits(data)["limit"])
    cells = nl.scorecard(data).query("result == 'iops'")
    assert list(cells["value"]) == [10_003.2, 5003.2] and cells["doubted"].all()
    assert not nl.findings(data)["sentence"].str.contains("depth (?:8|32)|peak").any()


def log(values, direction=1):
    return "".join(f"{n}000, {value}, {direction}, 0, 0\n" for n, value in enumerate(values, 1))


CLIFF = [2400] * 40 + [450] * 80


@pytest.mark.parametrize(
    ("files", "levels", "written"),
    [
        ({"job_iops.1.log": log(CLIFF)}, "2,400 IOPS to 450 IOPS", "96,000 blocks"),
        ({"job_bw.1.log": log(1024 * n for n in CLIFF)}, "2,400 MiB/s to 450 MiB/s", "93.8 GiB"),
        (
            {
                "job_bw.1.log": log(4 * n for n in CLIFF),
                "a.json": run(DIRECT | WRITES, ios=sum(CLIFF), runtime_s=120),
            },
            *("2,400 IOPS to 450 IOPS", "375 MiB"),
        ),
    ],
)
def test_a_cliff_gives_its_levels_and_what_had_been_written(tmp_path, files, levels, written):
    data = loaded(tmp_path, files)
    course = f"fell by 81% after 40 s, from {levels}, once {written} had been written"
    found = warnings_of(data)
    assert list(found) == ["cliff"] and course in found["cliff"]
    (sentence,) = nl.findings(data)["sentence"]
    assert course in sentence


def test_a_cliff_in_one_run_leaves_the_comparison_on_page_one(tmp_path):
    files = {"ash/job_iops.1.log": log(CLIFF), "elm/job_iops.1.log": log([2200] * 120)}
    cliff, ratio, *_ = nl.findings(loaded(tmp_path, files))["sentence"]
    assert "fell by 81%" in cliff and "elm gives 2.00 times" in ratio


def test_a_job_that_ends_before_the_other_is_no_cliff(tmp_path):
    jobs = [
        fio_job(DIRECT | {"filename": f"/dev/{n}"}, ios=1000 * n, runtime_s=n) for n in (20, 60)
    ]
    logs = {f"job_iops.{n}.log": log([1000] * n, 0) for n in (20, 60)}
    assert list(warnings_of(loaded(tmp_path, logs | {"a.json": report(*jobs)}))) == ["jobs-overlap"]


STAGGERED = {f"job_iops.{n}.log": log([500] * s, 0) for n, s in enumerate((100, 40, 40, 40), 1)}
GROUP = {"ios": 110_000, "runtime_s": 100, "job_runtime": 220_000}


@pytest.mark.parametrize("more", [{}, {"a.json": run(DIRECT, **GROUP)}], ids=["lone", "group"])
def test_logs_show_the_jobs_that_ended_early(tmp_path, more):
    data = loaded(tmp_path, STAGGERED | more)
    found = warnings_of(data)
    assert (
        list(found) == ["jobs-overlap"] and "4 jobs ended after 40 of 100" in found["jobs-overlap"]
    )
    assert data.points["iops"].tolist() == [1100] and data.timeline["iops"].tolist() == [2000] * 40
    assert data.points["jobs"].dropna().tolist() == [4] * len(more)


def test_a_log_that_an_earlier_run_left_is_no_job(tmp_path):
    logs = {"job_iops.1.log": log([500] * 100, 0), "job_iops.2.log": log([500] * 30, 0)}
    data = loaded(tmp_path, logs | {"a.json": run(DIRECT, ios=50_000, runtime_s=100)})
    assert data.points["jobs"].tolist() == [1] and warnings_of(data) == {}


@pytest.mark.parametrize(
    ("rates", "name", "words"),
    [
        (
            [5000] * 30 + [1500] * 170 + [400] * 400,
            "cliff",
            "fell by 70% after 30 s, from 5,000 IOPS to 1,500 IOPS, once 150,000 blocks had been "
            "written, and then averaged 400 IOPS from 200 s",
        ),
        ([3000] * 60 + [500] * 340 + [1700] * 200, "cliff", "averaged 1,700 IOPS from 400 s"),
        ([1000] * 100 + [0] * 60 + [1000] * 100, "dips", "dipped once from 1,000 IOPS to 0 IOPS"),
    ],
    ids=["two steps", "recovers in part", "one stall"],
)
def test_each_level_of_a_run_is_told(tmp_path, rates, name, words):
    found = warnings_of(loaded(tmp_path, {"job_iops.1.log": log(rates)}))
    assert list(found) == [name] and words in found[name]


@pytest.mark.parametrize(
    ("levels", "steps"),
    [
        ([1] * 30 + [0.3] * 170 + [0.08] * 400, [30, 200]),
        ([1] * 200 + [0.6] * 200 + [0.1] * 200, [200, 400]),
        ([1] * 30 + [0.4] * 100 + [0.1] * 300 + [0.4] * 100, [30, 130, 430]),
        ([1] * 40 + [0.1] * 12 + [1] * 100 + [0.2] * 200, [152]),
        ([0.1] * 20 + [1] * 100 + [0.2] * 200, [120]),
    ],
)
def test_noise_moves_no_step(levels, steps):
    rng = random.Random(1)
    for _ in range(20):
        cliff = shape_of(np.array([n * rng.gauss(1, 0.05) for n in levels]))
        assert [cliff.second, *(second for second, _ in cliff.later)] == steps


@pytest.mark.parametrize("kind", ["iops", "bw"])
def test_dips_give_their_share_and_their_depth(tmp_path, kind):
    files = {f"hot_{kind}.1.log": log(([3000] * 20 + [600] * 10) * 8)}
    found = warnings_of(loaded(tmp_path, files))
    assert list(found) == ["dips"] and "33% of the time at 20% of the rate" in found["dips"]


@pytest.mark.parametrize(
    ("levels", "kind"),
    [
        ([1] * 120, None),
        ([1 - n / 150 for n in range(120)], None),
        ([1] * 60 + [0.1] * 8 + [1] * 52, None),
        ([0.2] * 40 + [1] * 80, None),
        ([1] * 10 + [0.3] * 110, Cliff),
        ([1] * 40 + ([0.2] * 9 + [1]) * 8, Cliff),
        ([1] * 80 + [0] * 30 + [1] * 10, Dips),
        (([1] * 34 + [0.2] * 6) * 3, Dips),
        (([1] * 8 + [0.3] * 22) * 4, Dips),
    ],
)
def test_noise_makes_and_hides_no_cliff_and_no_dips(levels, kind):
    rng = random.Random(1)
    shapes = (shape_of(np.array([n * rng.gauss(1, 0.1) for n in levels])) for _ in range(50))
    assert {type(each) if isinstance(each, Cliff | Dips) else None for each in shapes} == {kind}


def sides(folder, base, new, *, new_reads=IOS):
    """Three runs a side, all about as fast."""
    for side, options, reads in (("base", base, IOS), ("new", new, new_reads)):
        runs = {
            f"{side}/run{n}.json": run(options, disk(reads), ios=IOS + n, end_s=START_S + 20 * n)
            for n in (1, 2, 3)
        }
        loaded(folder, runs)
    return folder / "base", folder / "new"


@pytest.mark.parametrize(
    ("changes", "named", "gate"),
    [
        ({"direct": "0"}, ["fio direct", "1", "0"], "undecided"),
        (
            {"random_distribution": "zipf:1.2"},
            ["fio random_distribution", "not set", "zipf:1.2"],
            "undecided",
        ),
        *(
            ({name: value}, [f"fio {name}", "not set", value], "undecided")
            for name, value in (("latency_target", "1ms"), ("offset", "50%"), ("zonemode", "zbd"))
        ),
        ({"offset": "0%", "zonemode": "none", "file_service_type": "roundrobin"}, [], "pass"),
        ({"filename": "/mnt/other"}, ["fio filename", "/mnt/f", "/mnt/other"], "pass"),
        (
            {"name": "b", "randseed": "7", "write_bw_log": "b", "size": "1024m", "sync": "0"},
            [],
            "pass",
        ),
    ],
)
def test_compare_names_the_options_that_differ(tmp_path, changes, named, gate):
    options = DIRECT | {"size": "1G"}
    both = sides(tmp_path, options, options | changes)
    result = nl.comparison(*both, fail_over_pct=5, metrics="iops")
    assert (list(result.differences.to_numpy().flat), result.gate) == (named, gate)
    assert result.rows["verdict"].isna().all() == (gate == "undecided")
    if named:
        meant = nl.comparison(*both, fail_over_pct=5, metrics="iops", ignore=list(changes))
        assert meant.gate == "pass"


def test_the_gate_does_not_pass_a_side_that_missed_the_drive(tmp_path):
    both = sides(tmp_path, DIRECT, DIRECT, new_reads=9)
    result = nl.comparison(*both, fail_over_pct=5, metrics="iops")
    assert result.gate == "undecided" and "few of the new side's I/Os" in result.needs[0]
