import gzip
import re

import pytest

from nvmelab.formats.detect import read_content
from nvmelab.model.errors import InputError
from tests.formats.made import SAMPLES, pooled, sample


def load(text):
    return read_content(text.encode()).loads[-1]


def test_old_perf_total_is_recomputed():
    (row,) = pooled(sample("perf-17.txt"))
    assert (row["iops"], row["lat_mean_us"]) == (400_000, 150)
    names = ("block_kib", "devices", "initiator_cores", "transport")
    assert [row[name] for name in names] == [4, 1, 2, "pcie"]


def test_perf_histograms_give_perfs_own_percentiles():
    flows = load(sample("perf-tcp.txt")).flows
    assert len(flows) == 2
    for flow in flows:
        counts = flow.tail.bins.counts.cumsum()
        assert flow.tail.bins.lat_us[counts >= 0.99 * counts[-1]][0] == flow.tail.printed_us[99]
    (row,) = pooled(sample("perf-tcp.txt"))
    assert row["lat_mean_us"] == pytest.approx(1795.44, abs=0.01)
    low, high = sorted(flow.tail.printed_us[99] for flow in flows)
    assert low <= row["p99_us"] <= high
    assert (row["transport"], row["devices"]) == ("tcp", 2)


def test_cut_histograms_are_not_used():
    reading = read_content(sample("perf-tcp.txt")[:-400].encode())
    assert [flow.tail.bins for flow in reading.loads[0].flows] == [None, None]
    assert [finding.check for finding in reading.findings] == ["damaged-file"]


def test_perf_in_a_log_with_its_command():
    text = "+ spdk_nvme_perf -q 32 -o 4096 -w randrw -M 70 -t 5\n" + sample("perf-17.txt")
    found = load(re.sub("(?m)^", "00:01:02.345 ", text))
    assert (found.in_flight, found.factors["pattern"], found.factors["read_pct"]) == (
        64,
        "randrw",
        70,
    )


def test_perf_failures():
    assert (
        load("Read completed with error (sct=0, sc=8)\n" + sample("perf-17.txt")).status == "failed"
    )
    assert load(sample("perf-17.txt").partition("Total")[0]).status == "failed"
    with pytest.raises(InputError, match="No valid NVMe controllers"):
        load("No valid NVMe controllers found\nInitializing NVMe Controllers\n")


@pytest.mark.parametrize("name", ["bdevperf-shutdown.txt", "bdevperf.json"])
def test_bdevperf_text_and_json_agree(name):
    (row,) = pooled(sample(name))
    assert row["iops"] == pytest.approx(1_234_636, abs=1)
    assert row["lat_mean_us"] == pytest.approx(6.275, abs=0.001)
    assert [row[key] for key in ("pattern", "iodepth", "devices")] == ["randread", 4, 2]


def test_bdevperf_histograms():
    text = gzip.decompress((SAMPLES / "bdevperf-histograms.txt.gz").read_bytes()).decode()
    (row,) = pooled(text)
    assert (row["p99_us"], row["p99_9_us"], row["read_pct"]) == (3.795, 35.175, 70)


def test_old_bdevperf_has_rates_alone():
    (row,) = pooled(
        "Running I/O for 5 seconds...\n Logical core: 0\n A : 1024.00 IO/s 4.00 MB/s\n"
        " Logical core: 1\n B : 2048.00 IO/s 8.00 MB/s\n Total : 3072.00 IO/s 12.00 MB/s\n"
    )
    assert (row["iops"], row["initiator_cores"], row["lat_mean_us"]) == (3072, 2, None)


def test_bdevperf_table_without_run_times():
    (row,) = pooled(
        " Device Information : IOPS MiB/s Fail/s TO/s Average min max\n"
        "A : 1024.00 4.00 0.00 0.00 7.50 1.00 9.00\n Total : 1024.00 4.00 0.00 0.00 7.50 1.00 "
        "9.00\n"
    )
    assert (row["iops"], row["lat_mean_us"], row["runtime_s"]) == (1024, 7.5, None)


def test_failed_bdevperf_io_fails_the_run():
    assert (
        load(sample("bdevperf.json").replace('"io_failed": 0', '"io_failed": 3')).status == "failed"
    )


SHUTDOWN = "Received shutdown signal, test time was about 0.3 seconds\n"
# As SPDK 20.07 to 22.09 print it.
RATES = (
    "Running I/O for 5 seconds...\n\r Thread name: A\n\t Core Mask: 0x1\n"
    "\t A     :    1024.00 IOPS       4.00 MiB/s\n"
    "\r ==========\n\r Total :    1024.00 IOPS       4.00 MiB/s\n"
)
TABLE = sample("bdevperf-shutdown.txt")


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (RATES, "ok"),
        (RATES.replace("MiB/s\n", "MiB/s\n\t   :  3.00 Fail/s  0.00 TO/s\n"), "failed"),
        (RATES.replace("...\n", f"...\n{SHUTDOWN}"), "interrupted"),
        (TABLE, "ok"),
        (TABLE.replace("for 1 seconds", "for 30 seconds"), "interrupted"),
        (TABLE.replace("617321.08", "6173[a message]\n21.08"), "failed"),
        (sample("bdevperf.json").replace("finished", "terminated"), "interrupted"),
        ("[ DPDK EAL parameters: bdevperf -l 0 ]\nSubsystem initialization failed\n", "failed"),
    ],
    ids=range(8),
)
def test_bdevperf_status(text, status):
    assert load(text).status == status


def test_perf_with_a_damaged_row_is_not_read_too_low():
    found = load(sample("perf-17.txt").replace("from core", "from [a message]\ncore", 1))
    assert found.status == "failed"
    assert "do not add up" in found.reason
