import pytest

from nvmelab.formats.detect import read_content
from nvmelab.formats.foreign import ForeignError
from nvmelab.model.errors import InputError

PLAIN = "pattern,queue_depth,iops,lat_mean_us\nrandread,32,1599000,12.29\n"


def rows(data):
    return list(read_content(data.encode() if isinstance(data, str) else data).rows.values())


def test_printed_digits_give_the_interval():
    (row,) = rows("kiops,lat_mean_us\n1599.0,12.30\n")
    assert (row["iops"], row["iops_low"], row["iops_high"]) == (1_599_000, 1_598_950, 1_599_050)
    assert (row["lat_mean_us_low"], row["lat_mean_us_interval"]) == (12.295, "rounding")


@pytest.mark.parametrize(
    "saved",
    [
        "pattern;queue_depth;iops;lat_mean_us\r\nrandread;32;1.599.000;12,29\r\n",
        '\ufeffPattern,Queue Depth,IOPS,Lat mean (µs)\nRandom Read, 32, "1,599,000", 12.29',
        "sep=;\nIOPS\n\n;;;\npattern;queue_depth;iops;lat_mean_us;\n\nrandread;32;1 599 "
        "000;12,29;\n",
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace("\nr", "\n,,IOPS,µs\nr") + "Total,,1599000,\nMeasured in May\n",
        PLAIN.replace("us\n", "us,notes\n").replace("29", "29,warm day"),
    ],
)
def test_the_ways_that_people_save_it(saved):
    assert rows(saved) == rows(PLAIN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jobs;iops\n1;1.234\n", "may be 1.234 or 1234"),
        ('jobs,kiops\n1,"1,234"\n', "may be 1234 or 1.234"),
        ("jobs;iops\n1;1,5\n2;2.5\n", "mixes a decimal point"),
        ("jobs,iops\n1,12,5\n", "more cells than the header"),
        ("jobs,iops,IOPS\n1,1000,1\n", "iops twice"),
        ("jobs,iops\n1,fast\n", "line 2: iops is 'fast'"),
        ("jobs,iops\n1,-5\n", "line 2: iops is '-5'"),
        ("jobs,lat_mean_us\ncount,ms\n1,5\n", "line 2"),
        ("drive,lat_mean_us\n,ms\na,5\n", "line 2 looks like a header"),
        ("Drive,IOPS\na,5\nDrive,Price\na,200\n", "line 3 looks like a header"),
        ("Drive,IOPS\na,5\n\nModel,Price\na,200\n", "line 4 looks like a header"),
        ("bs,IOPS (read/write)\n4k,100k/50k\n", "holds '100k/50k'"),
        ("jobs,iops\n1,n/a\n", "no row has a result"),
        ("transport,iops\nrmda,5\n", "Did you mean 'rdma'"),
        ("jobs,iops,iops_low,iops_high\n1,5,6,7\n", "does not lie between"),
        ("jobs,iops,lat_mean_us\n1,5,6\n2,7", "cut short"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        rows(text)


def test_unknown_is_empty_and_a_misspelt_column_is_noticed():
    table = read_content(b"backing,iops,lat_maen_us\nnull,n/a,slow\nfile,5,slow\n")
    assert table.rows[2] == {"backing": "null", "lat_maen_us": "slow"}
    assert "lat_mean_us" in table.findings[0].advice


@pytest.mark.parametrize("cell", [">20000", "~300", "250*", "failed", "5/7"])
@pytest.mark.parametrize(
    ("title", "good", "name"),
    [("IOPS", "12", "iops"), ("Latency", "12 us", "lat_mean_us"), ("Read IOPS", "12", "iops_read")],
)
def test_a_result_that_is_no_number_is_unknown(cell, title, good, name):
    table = read_content(f"QD,{title}\n1,{cell}\n2,{good}\n".encode())
    assert [row.get(name) for row in table.rows.values()] == [None, 12]
    (warning,) = (each for each in table.findings if each.severity == "warning")
    assert warning.message.startswith("Line 2:")
    assert cell in warning.message


def test_runs_that_failed_may_stand_anywhere():
    found = rows("Drive,IOPS\na,failed\nb,timeout\nc,10\n\nd,failed\n")
    assert [row.get("iops") for row in found] == [None, None, 10, None]


def test_a_table_or_a_column_with_no_result_is_named():
    table = read_content(b"QD,IOPS,Latency (r/w)\n1,10,5/7\n\nQD,IOPS (r/w)\n1,5/7\n")
    assert list(table.rows) == [2]
    warnings = " ".join(each.message for each in table.findings if each.severity == "warning")
    assert "'Latency (r/w)' holds no plain numbers" in warnings
    assert "A table is left out: 'IOPS (r/w)' holds '5/7'" in warnings


@pytest.mark.parametrize("text", ["Logs: `<bw|iops|lat>.log`\nmore\n", "| jobs | iops |\n|-|-|\n"])
def test_prose_is_not_a_table(text):
    with pytest.raises(ForeignError):
        rows(text)


def test_a_share_of_reads_that_may_be_a_fraction_is_refused():
    with pytest.raises(InputError, match=r"line 2: read_pct is 0\.7; write 70% or 0\.7%"):
        read_content(b"read_pct,iops\n0.7,100\n")
    assert read_content(b"read_pct,iops\n0.7%,100\n").rows[2]["read_pct"] == 0.7
