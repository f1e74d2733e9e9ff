"""SPDK beside the kernel, a fabric beside a local drive, and a run that settles."""

import numpy as np
import pandas as pd
import pytest

import nvmelab as nl
from nvmelab.questions.cpu_cost import CpuCost
from nvmelab.questions.latency import FabricLatency, SpdkLatency
from nvmelab.questions.sentences import conditions
from nvmelab.questions.settling import Settling
from tests.analysis.made import grid, points, repeated
from tests.questions.asked import answers, said

PUBLISHED = {
    "intel-23.01": [
        "For 10.8M IOPS of 4 KiB random reads (kernel initiator, depth 192, 14 devices, "
        "2 initiator hosts, 4 connections), the SPDK target (8 target cores) keeps 9 cores busy "
        "and the kernel target 26.5.",
        "Against the kernel, SPDK at both ends cuts mean latency for 4 KiB random reads (depth 1, "
        "1 target core, null device) from 12.3 µs to 4.77 µs, but its p99.999 is 1.7 times as "
        "long.",
    ],
    "hitachi-2018": [
        "For 2.14M IOPS of 4 KiB random reads (perf, local drives, filled drives, depth 128), the "
        "SPDK driver needs 1 initiator core where the kernel driver needs 8, of the counts tried.",
        "On 1 target core and 1 initiator core, SPDK at both ends gives 6.5 times the kernel's "
        "IOPS for 4 KiB random reads (perf, RDMA, filled drives, one subsystem, depth 128); on any "
        "cores, the most is 2.15M with SPDK and 1.04M with the kernel.",
        "Against the kernel, SPDK at both ends cuts mean latency for 4 KiB random reads (perf, "
        "RDMA, filled drives, one subsystem) from 98.2 µs to 83 µs.",
        "To a local drive's mean latency for 4 KiB random reads (perf, filled drives, "
        "one subsystem), RDMA adds 0.69 µs with SPDK at both ends and 16.2 µs with the kernel.",
    ],
    "optane-2018": [
        "Against the kernel driver, the SPDK driver cuts mean latency for 4 KiB random reads from "
        "14.3 µs to 6.35 µs."
    ],
}


@pytest.mark.parametrize("report", PUBLISHED)
def test_the_published_findings_have_their_conditions(report):
    assert said(nl.load(report)) == PUBLISHED[report]


def test_intels_conditions_are_on_its_latencies_and_its_random_writes_alone():
    for point in nl.load("intel-23.01").points.to_dict("records"):
        expected = "drives not preconditioned" if point["pattern"] == "randwrite" else ""
        assert conditions(point) == (
            "null device" if point["experiment"] == "latency" else expected
        )


def test_the_case_is_the_usual_one_with_all_that_it_holds_and_not_the_most_extreme():
    rows = grid(
        block_kib=[64, 4], drive=["oak", "elm"], initiator=["kernel", "spdk"], queue_depth=1
    )
    latencies = [900, 100, 800, 100, 80, 90, 80, 10]
    frame = points(row | {"lat_mean_us": us} for row, us in zip(rows, latencies, strict=True))
    (finding,) = answers(frame, SpdkLatency)
    assert finding.sentence == (
        "Against the kernel driver, the SPDK driver raises mean latency for 4 KiB random reads "
        "(oak) from 80 µs to 90 µs."
    )
    assert finding.points == ["p4", "p5"]


def test_latencies_of_queued_ios_are_no_answer_though_no_depth_is_stated():
    rows = [{"initiator": "kernel", "lat_mean_us": 320}, {"initiator": "spdk", "lat_mean_us": 80}]
    assert said(points(row | {"iops": 32e6 / row["lat_mean_us"]} for row in rows)) == []


def test_a_queue_that_only_littles_law_shows_does_not_displace_other_latencies():
    rows = [{"tool": "fio", "queue_depth": 128}, {"tool": "perf"}]
    frame = points(row | {"iops": 320_000, "lat_mean_us": 400} for row in rows)
    assert len(nl.lightest(frame)) == 2


def test_every_fabric_is_named_and_a_cost_that_may_be_zero_is_not_claimed():
    runs = {"pcie": [79, 80, 81], "rdma": [70, 85, 100], "tcp": [109, 110, 111]}
    rows = [
        {"transport": name, "initiator": "kernel", "queue_depth": 1} | repeated("lat_mean_us", us)
        for name, us in runs.items()
    ]
    (finding,) = answers(points(rows), FabricLatency)
    assert finding.sentence.endswith(" µs (no difference was shown); TCP adds 30 µs.")
    assert "RDMA adds -3" in finding.sentence and finding.points == ["p0", "p1", "p2"]


@pytest.mark.parametrize(("spdk_iops", "answered"), [(101_000, True), (300_000, False)])
def test_busy_cores_are_compared_only_at_like_throughput(spdk_iops, answered):
    rows = [
        {"initiator": "kernel", "iops": 100_000, "busy_cores": 1},
        {"initiator": "spdk", "iops": spdk_iops, "busy_cores": 2},
    ]
    expected = (
        "For 100k IOPS of 4 KiB random reads, the kernel driver keeps 1 core busy and the SPDK "
        "driver 2."
    )
    assert said(points(rows), CpuCost) == ([expected] if answered else [])


@pytest.mark.parametrize(
    ("iops", "ending"),
    [
        ([500e3] * 120 + [90e3] * 480, "500k IOPS and settle at 90k IOPS, after about 2 minutes."),
        (
            np.linspace(100e3, 50e3, 600),
            "98.8k IOPS and average 55k IOPS over the run's last fifth.",
        ),
    ],
)
def test_a_run_settles_only_if_it_stops_falling(iops, ending):
    frame = points([{"pattern": "randwrite", "read_pct": 0, "iops": 300e3}]).assign(doubt="caveat")
    seconds = pd.DataFrame({"second": range(1, 601), "iops": iops, "point": "p0", "run": "a"})
    assert said(frame, Settling, seconds=seconds) == [f"4 KiB random writes start at {ending}"]
