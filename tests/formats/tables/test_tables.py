"""Tables as people keep them."""

import io

import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import nvmelab
from nvmelab.cli.main import app
from nvmelab.formats.detect import read_content
from nvmelab.formats.foreign import ForeignError
from nvmelab.formats.tables.workloads import read_workload
from nvmelab.model.errors import InputError
from tests.formats.made import job, report, write


def rows(text):
    return list(read_content(text.encode() if isinstance(text, str) else text).rows.values())


@pytest.mark.parametrize(
    ("title", "cell", "name", "value"),
    [
        ("Avg. Latency (usec)", "52.1", "lat_mean_us", 52.1),
        ("Latency [ms]", "0.84", "lat_mean_us", 840),
        ("lat_mean_ns", "1500", "lat_mean_us", 1.5),
        ("Latency", "1.5 ms", "lat_mean_us", 1500),
        ("Read latency (µs)", "80", "read_lat_mean_us", 80),
        ("p99.9 (usec)", "21.7", "p99_9_us", 21.7),
        ("99.99th percentile (ms)", "2", "p99_99_us", 2000),
        ("p95 latency (us)", "70", "p95_us", 70),
        ("Throughput (IOPS k)", "610.4", "iops", 610_400),
        ("MIOPS", "1.5", "iops", 1_500_000),
        ("IOPS", "1.2M", "iops", 1_200_000),
        ("Throughput (MB/s)", "1048.576", "bw_mibps", 1000),
        ("BW (GiB/s)", "2", "bw_mibps", 2048),
        ("Bandwidth (Gb/s)", "8.388608", "bw_mibps", 1000),
        ("MiB/s", "7", "bw_mibps", 7),
        ("fsync p99 (ms)", "2.1", "flush_p99_us", 2100),
        ("p99.9 fdatasync latency (us)", "900", "flush_p99_9_us", 900),
        ("Avg flush time", "2 ms", "flush_mean_us", 2000),
        ("fsync_mean_us", "120", "flush_mean_us", 120),
        ("Longest latency (ms)", "3", "max_us", 3000),
        ("Power (W)", "250", "watts", 250),
    ],
)
def test_a_results_title(title, cell, name, value):
    table = read_content(f"jobs,{title}\n1,{cell}\n".encode())
    row = table.rows[2]
    assert row[name] == pytest.approx(value)
    assert row[f"{name}_low"] < value < row[f"{name}_high"]
    assert title == "IOPS" or f"as {name}" in table.findings[0].message


@pytest.mark.parametrize(
    ("title", "cell", "name", "value"),
    [
        ("QD", "32", "queue_depth", 32),
        ("Block Size", "4096", "block_kib", 4),
        ("Block Size", "4096.0", "block_kib", 4),
        ("Run", "2.0", "repeat", 2),
        ("Block Size", "128", "block_kib", 128),
        ("bs", "1M", "block_kib", 1024),
        ("Block size (bytes)", "512", "block_kib", 0.5),
        ("Read %", "70", "read_pct", 70),
        ("# of Initiator CPU Cores", "2 cores", "initiator_cores", 2),
        ("Connections per subsystem", "4", "connections", 4),
        ("Run", "#2", "repeat", 2),
        ("Run", "baseline", "run", "baseline"),
        ("Workload", "OLTP", "workload", "OLTP"),
        ("limit", "on", "limit", "on"),
        ("value", "3", "value", 3),
        ("serial", "007", "serial", "007"),
    ],
)
def test_a_factors_title(title, cell, name, value):
    assert rows(f"{title},iops\n{cell},100\n")[0][name] == value


@pytest.mark.parametrize(
    ("words", "pattern", "read_pct", "block_kib"),
    [
        ("4KiB 70/30% Random Read/Write", "randrw", 70, 4),
        ("128KiB Sequential 70% Read 30% Write", "rw", 70, 128),
        ("Random 30% write", "randrw", 70, None),
        ("4KiB 100% Random Write", "randwrite", 0, 4),
        ("seq_read", "read", None, None),
        ("Random read, cached", None, None, None),
    ],
)
def test_workloads_in_words(words, pattern, read_pct, block_kib):
    found = read_workload(words)
    assert [*map(found.get, ("pattern", "read_pct", "block_kib"))] == [pattern, read_pct, block_kib]


def test_cores_with_a_fraction_are_busy_cores():
    assert rows("IOPS,# CPU Cores\n100,26.5\n")[0]["busy_cores"] == 26.5
    assert rows("IOPS,# of Cores\n100,2 cores\n")[0]["cores"] == 2


def test_columns_for_reads_and_for_writes_are_results_and_are_not_added():
    (row,) = rows("bs,Read IOPS,Write IOPS,Read (MB/s)\n4k,100,200,0.41\n")
    assert [*map(row.get, ("iops", "iops_read", "iops_write", "read_mb_s"))] == [
        None,
        100,
        200,
        0.41,
    ]
    assert row["read_mb_s_interval"] == "rounding"


def test_a_latency_without_a_unit_is_not_guessed():
    table = read_content(b"jobs,iops,Latency\n1,100,52\n")
    assert "lat_mean_us" not in table.rows[2]
    assert [each.name for each in table.declared] == ["latency"]
    assert table.findings[0].severity == "warning"


def test_a_numeric_column_that_is_taken_as_a_factor_is_named():
    (finding,) = read_content(b"jobs,iops,temperature\n1,100,41\n1,190,45\n").findings
    assert (finding.severity, 'results = ["temperature"]' in finding.advice) == ("warning", True)


def test_a_script_that_lists_results_is_no_table():
    with pytest.raises(ForeignError):
        rows("keys = [\n'read:iops', 'iops', 'bw',\n'usr_cpu', 'x', 'y', 'z']\n")


def test_a_declared_result_that_no_table_has_is_named(tmp_path):
    data = nvmelab.load(write(tmp_path, {"dataset.toml": 'results = "gc"', "t": "iops\n5\n"}))
    assert (data.findings["check"].tolist(), data.columns) == (["unused-result"], ())


def test_a_row_that_was_commented_out_stays_out():
    assert [row["jobs"] for row in rows("jobs,iops\n1,100\n#2,190\n# too hot\n")] == [1]


def test_captions_give_each_table_its_factors(tmp_path):
    text = "".join(
        f"*Table {number}: {stack} RDMA Target, 8KiB Random Reads, QD=16*\n\n"
        f"| Connections | IOPS (k) |\n|---|---|\n| <b>1</b> | {kiops} |\n\n"
        for number, stack, kiops in ((1, "Linux Kernel", 50.5), (2, "SPDK", 60.5))
    )
    points = nvmelab.load(write(tmp_path, {"paste.md": text})).points
    names = ["label", "target", "transport", "pattern", "block_kib", "queue_depth", "iops"]
    assert points[names].to_numpy().tolist() == [
        ["Table 1", "kernel", "rdma", "randread", 8, 16, 50_500],
        ["Table 2", "spdk", "rdma", "randread", 8, 16, 60_500],
    ]


def test_a_table_with_a_row_for_each_result():
    found = rows(
        "| Metric | old | new |\n|-|-|-|\n| IOPS | 60 K | 90 K |\n| lat | 15 usec | 9 us |\n"
    )
    assert [(row["case"], row["iops"], row["lat_mean_us"]) for row in found] == [
        ("old", 60_000, 15),
        ("new", 90_000, 9),
    ]


def test_a_workbook_with_sheets_merged_cells_and_percentages():
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("tuned")):
        for row in (["Drive", "QD", "Read %", "IOPS"], *(["a", 1, 0.7, 10], [None, 2, 0.7, 20])):
            sheet.append(row)
        for row in (["b", 1, 0.7, 30], [None, 2, 0.7, 40]):
            sheet.append(row)
        for cell in sheet["C"]:
            cell.number_format = "0%"
    book.save(saved := io.BytesIO())
    found = [(r["sheet"], r["drive"], r["read_pct"], r["iops"]) for r in rows(saved.getvalue())]
    assert found[4:] == [("tuned", d, 70, n) for d, n in zip("aabb", (10, 20, 30, 40), strict=True)]
    with pytest.raises(InputError, match="cut short or damaged"):
        rows(saved.getvalue()[:-30])


def test_a_readme_beside_the_results_is_not_counted_again(tmp_path):
    files = {
        "a.json": report(job({1000: 5000})),
        "README.md": "| QD | IOPS |\n|-|-|\n| 8 | 500 |\n",
    }
    data = nvmelab.load(write(tmp_path, files))
    assert data.points["point"].tolist() == ["a.json"]
    assert data.findings["check"].tolist() == ["duplicate-file"]


OWN = {
    "dataset.toml": '[results.gc_ms]\nlabel = "GC time"\nunit = "ms"\nbetter = "Lower"\n',
    "t.csv": "jobs,run,iops,GC time (ms),p95_us\n1,1,90,4,50\n1,2,110,6,70\n2,1,200,9,80\n",
}


def test_own_results_are_pooled_like_ours(tmp_path):
    data = nvmelab.load(write(tmp_path, OWN))
    point = data.points.iloc[0]
    assert point[["repeats", "gc_ms", "gc_ms_interval"]].tolist() == [2, 5, "ci95"]
    assert point["gc_ms_high"] == pytest.approx(5 + 12.706, rel=1e-4)
    assert pd.isna(point["p95_us"])
    assert point[["p95_us_low", "p95_us_high", "p95_us_interval"]].tolist() == [
        49.5,
        70.5,
        "bounds",
    ]
    declared = next(each for each in data.columns if each.name == "gc_ms")
    assert (declared.role, declared.unit, declared.better) == ("result", "ms", "lower")


@pytest.mark.parametrize("per_run", [[], ["--per-run"]])
def test_our_own_csv_loads_back_whole(tmp_path, per_run):
    files = OWN.copy()
    files["dataset.toml"] = (
        'factors = { note = "none", serial = "007", qd = "total", offset = -2.5, mark = "#=1" }\n'
        + OWN["dataset.toml"]
    )
    files["mix.json"] = report(job({1000: 700}, {9000: 300}, options={"rw": "randrw"}))
    folder = write(tmp_path / "in", files)
    done = CliRunner().invoke(app, ["table", str(folder), "--format", "csv", *per_run])
    (tmp_path / "in.csv").write_text(done.stdout)
    before, after = (nvmelab.load(path).points for path in (folder, tmp_path / "in.csv"))
    assert after["serial"].tolist() == ["007"] * 3
    pd.testing.assert_frame_equal(after, before, check_like=True)


@pytest.mark.parametrize(
    ("title", "cell", "factors"),
    [
        ("Transport", "NVMe/TCP", {"transport": "tcp"}),
        ("Transport", "RoCEv2", {"transport": "rdma"}),
        ("Transport", "iSCSI", {"transport_name": "iSCSI"}),
        ("Target", "Linux Kernel", {"target": "kernel"}),
        ("Target", "/dev/nvme0n1", {"target_name": "/dev/nvme0n1"}),
        ("QD", "QD32", {"queue_depth": 32}),
        ("Test", "4K Random Read", {"pattern": "randread", "block_kib": 4}),
        ("Operation", "Read", {"operation": "Read"}),
    ],
)
def test_factors_in_peoples_words(title, cell, factors):
    (row,) = rows(f"{title},IOPS\n{cell},1000\n")
    assert factors.items() <= row.items()


@pytest.mark.parametrize("title", ["No.", "File"])
def test_a_column_that_only_marks_rows_does_not_tear_a_curve(title):
    assert rows(f"{title},QD,IOPS\n1,1,10\n2,4,40\n") == rows("QD,IOPS\n1,10\n4,40\n")
    first, _ = rows(f"{title},QD,IOPS\n1,4,10\n2,4,40\n")
    assert first[title.lower().rstrip(".")] == 1


def test_the_average_of_the_runs_is_no_run():
    runs = "QD,Run,IOPS\n4,Run 1,10\n4,Run 2,12\n"
    assert rows(f"{runs}4,Average,11\n") == rows(runs)


@pytest.mark.parametrize(
    ("last", "is_total"),
    [
        ("Total (3 drives),3500", True),
        ("Average of all,1200", True),
        ("All drives,3.6k", True),
        ("Fleet average,1200", True),
        (",3600", True),
        ("All drives,2900", False),
        ("Total Phase,900", False),
        ("RAID 0,3600", False),
    ],
)
def test_a_total_is_no_drive(last, is_total):
    found = rows(f"Drive,IOPS\nA,1000\nB,1200\nC,1400\n{last}\n")
    assert len(found) == (3 if is_total else 4)


def test_a_subtotal_is_no_drive_either():
    text = "Host,Drive,IOPS\nh,A,10\nh,B,20\nh,Total,30\ni,A,5\ni,B,7\ni,Avg,6\n"
    assert [row["drive"] for row in rows(text)] == ["A", "B", "A", "B"]
    assert len(rows("QD,CPUs used,IOPS\n1,all,10\n1,all,20\n1,all,30\n")) == 3


def test_a_run_may_be_named_like_a_statistic():
    assert len(rows("QD,Run,IOPS\n1,base,10\n1,tuned,11\n1,max power,12\n")) == 3
    assert len(rows("QD,Run,IOPS\n1,1,10\n1,2,12\n1,Mean of 2,11\n")) == 2


def test_what_is_struck_out_does_not_count():
    found = rows(
        "|Drive|QD|IOPS|lat_us|\n|-|-|-|-|\n|a|1|~~9~~ 10|<del>7</del>|\n|a|2|~~20~~|~~8~~|\n"
        "|~~b~~|1|30|9|\n|c|1|40|6|\n"
    )
    assert [(row["drive"], row["iops"], row.get("lat_mean_us")) for row in found] == [
        ("a", 10, None),
        ("c", 40, 6),
    ]


def test_a_table_with_the_flushes_latency_is_of_a_flushed_workload(tmp_path):
    table = "Disk,IOPS,fsync p99 (ms),Max latency (ms)\na,900,2.1,5\nb,5000,,7\n"
    points = nvmelab.load(write(tmp_path, {"t.csv": table})).points
    assert points["flush"].eq("flushes").tolist() == [True, False]
    assert not nvmelab.findings(points)["sentence"].str.contains("do not say").any()
    assert points["max_latency_ms"].tolist() == [5, 7]
    write(tmp_path, {"dataset.toml": '[factors]\nflush = "fsync"\n'})
    assert nvmelab.load(tmp_path).points["flush"].tolist() == ["fsync"] * 2


def test_a_margin_gives_bounds():
    (row,) = rows("QD,Latency\n4,0.5 ± 0.02 ms\n")
    parts = [row[f"lat_mean_us{part}"] for part in ("", "_low", "_high", "_interval")]
    assert parts == [500, 480, 520, "bounds"]


def test_each_directions_iops_stay_results_beside_latency():
    table = read_content(b"QD,Read IOPS,Write IOPS,Read Latency (us)\n4,700,300,90\n")
    assert [each.name for each in table.declared] == ["iops_read", "iops_write"]
