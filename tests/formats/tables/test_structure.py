"""Titles, headings, headers of several rows, and wide tables."""

import random
from contextlib import suppress

import pytest

import nvmelab
from nvmelab.formats.detect import read_content
from nvmelab.model.errors import InputError
from nvmelab.model.factors import factors_of
from tests.formats.made import write


def read(text, *names):
    rows = read_content(text.encode()).rows.values()
    return [tuple(map(row.get, names)) for row in rows]


TWO_SYSTEMS = [
    ",Kernel,,SPDK,\nQD,IOPS,Latency (us),IOPS,Latency (us)\n1,12,80,50,20\n32,100,320,90,355\n",
    "QD,Kernel,,SPDK,\n,IOPS,Latency (us),IOPS,Latency (us)\n1,12,80,50,20\n32,100,320,90,355\n",
    "IOPS,,,Latency (us),\nKernel,SPDK,QD,Kernel,SPDK\n12,50,1,80,20\n100,90,32,320,355\n",
    ",IOPS,,,Latency (us),\nQD,Kernel,SPDK,Speedup,Kernel,SPDK\n1,12,50,4.2x,80,20\n"
    "32,100,90,0.9x,320,355\n",
    "QD,Kernel IOPS,IOPS (SPDK),Kernel latency (us),Latency SPDK (us)\n1,12,50,80,20\n"
    "32,100,90,320,355\n",
    "Kernel,,,,SPDK\nQD,IOPS,lat_us,,QD,IOPS,lat_us\n1,12,80,,1,50,20\n32,100,320,,32,90,355\n",
    "IOPS\nQD,Kernel,SPDK\n1,12,50\n32,100,90\n\n"
    "Latency (us)\nQD,Kernel,SPDK\n1,80,20\n32,320,355\n",
    "QD,Metric,Unit,Kernel,SPDK,Change\n1,IOPS,,12,50,+317%\n,Latency,us,80,20,-75%\n"
    "32,IOPS,,100,90,-10%\n,Latency,us,320,355,+11%\n",
    "| | Kernel | | SPDK | |\n|-|-|-|-|-|\n| QD | IOPS | lat (us) | IOPS | lat (us) |\n"
    "| 1 | 12 | 80 | 50 | 20 |\n| 32 | 100 | 320 | 90 | 355 |\n",
]


@pytest.mark.parametrize("text", TWO_SYSTEMS)
def test_the_ways_to_set_two_systems_side_by_side(text):
    assert read(text, "case", "queue_depth", "iops", "lat_mean_us") == [
        ("Kernel", 1, 12, 80),
        ("Kernel", 32, 100, 320),
        ("SPDK", 1, 50, 20),
        ("SPDK", 32, 90, 355),
    ]


REPEATS = [
    "drive,iops_run1,iops_run2,iops_avg\na,100,102,101\nb,200,204,202\n",
    "IOPS\nDrive,run1,run2,mean\na,100,102,101\nb,200,204,202\n",
    "Drive,IOPS,\n,Run 1,Run 2\na,100,102\nb,200,204\n",
    "Drive,Metric,run1,run2\na,IOPS,100,102\nb,IOPS,200,204\n",
    "Run 1\nDrive,IOPS\na,100\nb,200\nRun 2\nDrive,IOPS\na,102\nb,204\n",
    "Drive,IOPS\na,100\n,102\nb,200\n,204\n",
    "Drive,Run,IOPS,temp\na,1,100,41\na,2,102,43\nb,1,200,50\nb,2,204,52\n",
]


@pytest.mark.parametrize("text", REPEATS)
def test_the_ways_to_write_repeats(text):
    assert sorted(read(text, "drive", "repeat", "iops")) == [
        ("a", 1, 100),
        ("a", 2, 102),
        ("b", 1, 200),
        ("b", 2, 204),
    ]


def test_blocks_with_their_titles_in_the_corner_are_points_with_repeats(tmp_path):
    text = (
        'direct READ,avg iops,bw\n,"310,450",1272MB/s\n,"310,550",1272MB/s\n'
        'fabric READ,avg iops,bw\n,"120,880",495MB/s\n,"120,920",495MB/s\n'
        'fabric WRITE,avg iops,bw\n,"61,230",251MB/s\n,"61,270",251MB/s\n'
    )
    points = nvmelab.load(write(tmp_path, {"t.csv": text})).points
    assert sorted(points[["heading", "operation", "repeats", "iops"]].to_numpy().tolist()) == [
        ["direct", "read", 2, 310_500],
        ["fabric", "read", 2, 120_900],
        ["fabric", "write", 2, 61_250],
    ]


@pytest.mark.parametrize("label", ["", "{}", "run {}"])
def test_a_corner_title_above_a_column_of_repeats(label):
    text = "".join(
        f"{title},IOPS\n" + "".join(f"{label.format(n)},{100 + n}\n" for n in range(1, runs + 1))
        for title, runs in (("local", 2), ("remote", 3))
    )
    found = read(text, "heading", "repeat")
    assert found == [("local", 1), ("local", 2), ("remote", 1), ("remote", 2), ("remote", 3)]


def test_a_name_that_is_written_once_holds_for_the_rows_below():
    assert read("Drive,QD,IOPS\na,1,10\n,2,20\n", "drive") == [("a",), ("a",)]
    assert read("Tuned,QD,IOPS\non,1,10\n,1,8\n", "tuned") == [("on",), (None,)]
    assert read("Tuned,QD,IOPS\non,1,10\non,2,20\n,4,8\n", "tuned")[-1] == (None,)


def test_a_title_may_begin_with_a_number_and_need_no_second_header():
    text = "980 Pro\nQD,IOPS\n1,10\nwarmed up here\n2,20\n\n990 EVO\n1,30\n"
    assert read(text, "heading", "iops") == [("980 Pro", 10), ("980 Pro", 20), ("990 EVO", 30)]


def test_nested_headings_are_read_together():
    table = "|QD|IOPS|\n|-|-|\n|1|10|\n"
    text = f"# Sequential\n## Read, 1 job\n{table}# Random\n## Write (numjobs=4)\n{table}"
    assert read(text, "pattern", "jobs", "heading") == [("read", 1, None), ("randwrite", 4, None)]


def test_a_repeat_may_look_like_a_block_size():
    found = read("Drive,IOPS\na,612k\n,610k\n,611k\n", "repeat", "iops")
    assert found == [(1, 612_000), (2, 610_000), (3, 611_000)]


def test_a_word_that_ends_every_row_does_not_part_repeats():
    assert read("local,IOPS,state\n,100,good\n,101,good\n", "repeat") == [(1,), (2,)]


def test_rows_that_are_far_apart_are_not_taken_for_repeats():
    assert read("Kernel,IOPS\n,100\n,200\n,400\n", "repeat") == [(None,)] * 3


@pytest.mark.parametrize(
    "text",
    [
        "Alpha 4K random read\nQD,IOPS\n1,10\n\nBeta: 4K random read\nQD,IOPS\n1,20\n",
        "4K random read\nQD,IOPS\nAlpha\n1,10\nBeta\n1,20\n",
        "# Our drives\n"
        + "".join(
            f"## {drive}\n### 4K random read\nIt ran overnight.\n\n|QD|IOPS|\n|-|-|\n|1|{iops}|\n\n"
            for drive, iops in (("Alpha", 10), ("Beta", 20))
        ),
    ],
)
def test_headings_name_the_tables_and_state_their_workload(text):
    assert read(text, "heading", "pattern", "block_kib", "iops") == [
        ("Alpha", "randread", 4, 10),
        ("Beta", "randread", 4, 20),
    ]


@pytest.mark.parametrize(
    "heading", ["Random read and write", "64 MB cache", "Read", "Local vs TCP"]
)
def test_a_heading_states_nothing_that_is_in_doubt(heading):
    text = f"{heading}\nQD,IOPS\n1,10\nOther\nQD,IOPS\n1,20\n"
    assert read(text, "heading", "pattern", "block_kib", "transport")[0] == (heading, *[None] * 3)


def test_a_word_for_the_flush_may_name_a_case():
    text = "QD,fsync latency (us),async latency (us)\n1,900,20\n"
    assert read(text, "case", "lat_mean_us") == [("fsync", 900), ("async", 20)]


def test_columns_may_be_workloads_loads_or_statistics():
    text = "Drive,4K Random Read,128K Seq Read\n,IOPS,MiB/s\na,1000,3000\n"
    assert read(text, "pattern", "block_kib", "iops", "bw_mibps") == [
        ("randread", 4, 1000, None),
        ("read", 128, None, 3000),
    ]
    for text in (
        "IOPS,QD1,QD32\na,10,90\n",
        "QD,1,32\nIOPS,10,90\n",
        "IOPS\nbs \\ QD,1,32\n4k,10,90\n",
    ):
        assert read(text, "queue_depth", "iops") == [(1, 10), (32, 90)]
    text = "QD,IOPS,Latency (ms),\n,,avg,p99\n1,100,2,5\n"
    assert read(text, "iops", "lat_mean_us", "p99_us") == [(100, 2000, 5000)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("QD,IOPS,,BS,MB/s\n1,100,,4k,20\n", "side by side"),
        (",MB/s,,,,IOPS,\n,a,b,,QD 8,a,b\nread,1,2,,write,3,4\n", "side by side"),
        (",,Kernel,,SPDK\nQD,IOPS,lat_us,IOPS,lat_us\n1,2,3,4,5\n", "iops twice"),
    ],
)
def test_columns_that_cannot_be_placed_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("QD,IOPS,Hit rate,Fill (MiB)\n8,90,97.1%,10.4 (1.3)\n32,88,80%,41.6 (5)\n", 2),
        ("ratio,IOPS,temp\n0.5,90,41\n0.7,88,43\n", 1),
        ("No.,ratio,IOPS\n1,0.5,90\n2,0.7,88\n", 0),
        ("Run,ratio,IOPS\n1,5,90\n2,5,91\n3,7,60\n4,7,61\n", 0),
        ("QD,threads,cache,serial,mtu,IOPS\n1,1,16M,007,1500,9\n2,4,32M,008,9000,8\n", 0),
        ("QD,IOPS,stripes\n1,90,4\n2,88,4\n", 0),
    ],
)
def test_the_last_numbers_that_no_row_needs_are_results(text, results):
    titles = text.partition("\n")[0].split(",")
    declared = read_content(text.encode()).declared
    assert [each.label for each in declared] == titles[len(titles) - results :]


@pytest.mark.parametrize(
    ("rows", "is_result"), [("4,50,40\n", True), ("4,50,40\n4,60,42\n", False)]
)
def test_a_column_has_one_role_in_all_the_tables_of_a_folder(tmp_path, rows, is_result):
    files = {"a.csv": "QD,IOPS,fill\n1,10,41\n2,20,45\n", "b.csv": f"QD,IOPS,fill\n{rows}"}
    points = nvmelab.load(write(tmp_path, files)).points
    assert points["fill"].notna().all()
    assert ("fill_interval" in points) == is_result
    assert ("fill" in factors_of(points)) != is_result


def test_a_column_that_is_given_a_kind_stays_a_factor(tmp_path):
    table = "QD,stripe,IOPS\n1,2,10\n2,4,20\n"
    files = {"dataset.toml": '[kinds]\nstripe = "load"\n', "t.csv": table}
    assert "stripe" in factors_of(nvmelab.load(write(tmp_path, files)).points)


def test_the_names_of_files_and_of_columns_both_stay(tmp_path):
    files = {
        f"{name}.csv": f"IOPS,old,new\nQD1,{n},{n + 1}\n" for name, n in (("oak", 1), ("elm", 5))
    }
    points = nvmelab.load(write(tmp_path, files)).points
    names = points[factors_of(points)].astype(str).agg(set, axis=1)
    assert [
        iops for iops, each in zip(points["iops"], names, strict=True) if {"elm", "new"} <= each
    ] == [6]


def test_text_that_looks_the_same_is_one_value():
    drives = ["Café A-1", "Cafe\u0301\u00a0A\u20111", "Café  A\u20131\u200b", "Café \uff21-1"]
    text = "Drive,IOPS\n" + "".join(f"{drive},10\n" for drive in drives)
    assert read(text, "drive") == [("Café A-1",)] * 4


def test_no_rearranged_table_crashes_the_reader():
    chance = random.Random(1)
    grids = [[line.split(",") for line in text.split("\n")] for text in TWO_SYSTEMS + REPEATS]
    cells = [cell for grid in grids for row in grid for cell in row] + ["〃", "#REF!", "4k", "bw"]
    read_whole = 0
    for _ in range(300):
        grid = [row.copy() for row in chance.choice(grids)]
        for _ in range(chance.randint(1, 4)):
            row = chance.choice(grid)
            at = chance.randint(0, len(row))
            row[at : at + chance.randint(0, 2)] = chance.choices(cells, k=chance.randint(0, 2))
        with suppress(InputError):
            read_whole += bool(read("\n".join(map(",".join, grid)) + "\n"))
    assert read_whole > 50
