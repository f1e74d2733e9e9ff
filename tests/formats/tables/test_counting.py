"""Bandwidth is IOPS × block size, which settles what the writing leaves open."""

import pytest

from nvmelab.formats.detect import read_content
from nvmelab.model.errors import InputError


def first_row(text):
    return next(iter(read_content(text.encode()).rows.values()))


@pytest.mark.parametrize(
    ("text", "block_kib", "iops", "bw_mibps"),
    [
        ("Block Size,IOPS,MB/s\n512,2000,1048\n1024,1100,1153\n", 512, 2000, 999.45),
        ("Block Size,IOPS,MiB/s\n512,2048,1.0\n", 0.5, 2048, 1),
        ("bs,IOPS,MiB/s\n4,250,1000\n", 4096, 250, 1000),
        ('IOPS,bw\n"310,450",1272MB/s\n', None, 310_450, 1213.07),
        ("bs,IOPS,MB/s\n4k,310.450,1272\n", 4, 310_450, 1213.07),
        ("bs,IOPS,MB/s\n4M,310.450,1302\n", 4096, 310.45, 1241.68),
        ("bs;IOPS;MB/s\n4k;310.450;1272\n", 4, 310_450, 1213.07),
        ('bs,IOPS,MB/s\n4k,300,"1,229"\n', 4, 300, 1.172),
        ("bs,IOPS,MB/s\n4k,100000,390.6\n", 4, 100_000, 390.6),
        ("bs,IOPS,BW\n4k,100000,390.6 MB/s\n", 4, 100_000, 390.6),
        ("bs,IOPS,MB/s\n4k,1000,4\n", 4, 1000, 3.8147),  # Too few digits to overrule the title.
        ("bs,iops,bw\n4096,100000,400000\n", 4, 100_000, 390.625),
        ("Workload,iops,bw_mbps\n4K random read,100000,409.6\n", 4, 100_000, 390.625),
        ("bs,iops,bw_mbps\n4k,100000,3277\n", 4, 100_000, 390.65),
        ("iops,bw_kib,bw_mib\n100000,400000,390.6\n", None, 100_000, 390.625),
        ("iops,bw\n100000,400000\n", None, 100_000, None),
        ("iops,bw_mbps\n100000,409.6\n", None, 100_000, None),
    ],
)
def test_what_was_counted_decides(text, block_kib, iops, bw_mibps):
    found = [*map(first_row(text).get, ("block_kib", "iops", "bw_mibps"))]
    assert found == pytest.approx([block_kib, iops, bw_mibps], rel=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bs,IOPS\n512,100\n1024,50\n", "'bs' of 512 may be bytes or KiB"),
        ('bs,kIOPS,GB/s\n4k,"310,450","1,272"\n', "may be 310450 or 310.450"),
        ('QD,Latency (ms)\n1,"1,250"\n', "may be 1250 or 1.250"),
        ("QD;Latency (us)\n1;1,250\n", "may be 1250 or 1.250"),
        ("QD;IOPS\n1;146.186\n2;850\n", "may be 146.186 or 146186"),
    ],
)
def test_what_nothing_settles_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        first_row(text)


@pytest.mark.parametrize(
    ("text", "name", "value", "reason"),
    [
        ("bs;IOPS;MB/s\n4M;310,450;1302\n", "iops", 310.45, "IOPS × block size"),
        ("QD;IOPS;Latency (us)\n32;100.000;320\n", "iops", 100_000, "IOPS × latency"),
        ("QD;IOPS;Latency (ms)\n1;125,000;8\n", "iops", 125, "IOPS × latency"),
        ("iodepth;jobs;IOPS;lat_ms\n8;4;25600;1,250\n", "lat_mean_us", 1250, "IOPS × latency"),
        ('Drive,IOPS\na,"100,000"\n', "iops", 100_000, "three decimals"),
        ("|Drive|IOPS|p99 (ms)|\n|-|-|-|\n|a|100,000|1.250|\n", "p99_us", 1250, "three decimals"),
        ('Drive,MiB/s\na,"6,900"\n', "bw_mibps", 6900, "rare in this unit"),
        ("|Drive|lat (us)|\n|-|-|\n|a|6,900|\n", "lat_mean_us", 6900, "rare in this unit"),
        ("Drive;IOPS\na;612.500\nb;850\n", "iops", 612_500, "no decimals"),
        ("Drive,IOPS\na,100.000\n", "iops", 100, "decimal point"),
    ],
)
def test_a_mark_before_three_digits_is_settled_and_the_reason_given(text, name, value, reason):
    assert first_row(text)[name] == value
    assert any(reason in each.message for each in read_content(text.encode()).findings)


def test_the_units_in_the_names_that_scripts_give():
    row = first_row("lat_ns,clat_ns.mean,clat_p99_ms,bw_bytes\n5000,4000,2,1048576\n")
    assert [*map(row.get, ("lat_mean_us", "clat_mean_us", "p99_us", "bw_mibps"))] == [5, 4, 2000, 1]
