import shutil

import pytest

from nvmelab.datasets.published import (
    load_published,
    printed_rows,
    published_folder,
    published_names,
)
from nvmelab.model.errors import InputError
from tests.analysis.made import published


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(published_folder("optane-2018"), tmp_path / "copy")


def test_reports_are_found_by_name_and_by_nothing_else():
    assert published_names() == ["hitachi-2018", "intel-23.01", "optane-2018"]
    assert published_folder("Intel-23.01").name == "intel-23.01"
    assert published_folder("..") is None


@pytest.mark.parametrize(
    ("name", "experiments"),
    [
        (
            "intel-23.01",
            {
                "target-scaling": 24,
                "target-scaling-sequential": 12,
                "initiator-scaling": 24,
                "latency": 9,
                "connections": 30,
            },
        ),
        ("hitachi-2018", {"layouts": 24, "local": 35, "fabric": 40, "latency": 12}),
        ("optane-2018", {"latency": 2}),
    ],
)
def test_each_printed_row_is_one_point_and_no_run_is_made_up(name, experiments):
    data = published(name)
    assert data.points["experiment"].value_counts().to_dict() == experiments
    assert data.points["point"].is_unique
    assert data.runs.empty
    assert data.findings.empty
    assert "model-transcribed" in data.caveats[0]


def test_printed_digits_become_intervals():
    row = published("intel-23.01").points.iloc[0]
    assert (row.iops_low, row.iops, row.iops_high) == (1_598_950, 1_599_000, 1_599_050)
    assert (row.bw_mibps_low, row.bw_mibps_high) == (6246.095, 6246.105)
    assert (row.iops_interval, row.label, row.repeats) == ("rounding", "Table 6", 3)


def test_intels_bandwidth_confirms_the_transcribed_iops():
    rows = published("intel-23.01").points.dropna(subset="bw_mibps")
    assert (rows.bw_mibps * 1024 / rows.block_kib - rows.iops).abs().max() < 61


def test_iops_per_core_divides_by_the_busy_cores():
    row = published("intel-23.01").points.query("label == 'Table 25' and connections == 12").iloc[0]
    assert row.iops_per_core == 10_561_600 / 9.0
    assert (row.iops_per_core_low, row.iops_per_core_high) == (10_561_550 / 9.05, 10_561_650 / 8.95)


def test_a_table_printed_twice_is_a_second_label():
    labels = published("intel-23.01").points.query("experiment == 'latency'")["label"]
    assert set(labels) == {"Table 17; Table 20", "Table 18; Table 22", "Table 19; Table 21"}


def test_local_rows_have_no_target_and_no_link():
    local = published("hitachi-2018").points.query("transport == 'pcie'")
    assert len(local) == 41
    assert local[["target", "link_gbps", "layout"]].isna().all(axis=None)


def test_percentiles_go_to_their_own_row_alone():
    data = published("optane-2018")
    spdk, kernel = data.points.itertuples()
    assert (spdk.p99_us, spdk.p99_99_us, spdk.percentile_of) == (7.392, 35.072, "clat")
    assert kernel.p99_us != kernel.p99_us
    assert len(printed_rows(data, "percentiles")) == 17


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("table-01.csv", "150e3", "150x", "Line 2: .*150x"),
        ("percentiles.csv", "5.984", "NaN", "line 2: 'NaN' is not a number"),
        ("percentiles.csv", "5.984", "5,984", "line 2: .*is not a number"),
        ("table-01.csv", "6.35", "6,35", "line 2 has more cells"),
        ("table-01.csv", ",", " ", "no line names a column of results"),
        ("report.toml", "table-01.csv", "gone.csv", "gone.csv: No such file"),
        ("report.toml", "credit", "credits", "Did you mean 'credit'"),
    ],
)
def test_a_damaged_report_is_refused_with_the_cause(copy, file, old, new, message):
    (copy / file).write_text((copy / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_published(copy)


def test_a_table_saved_by_a_spreadsheet_reads_the_same(copy):
    before = load_published(copy).points
    header, *rows = (copy / "table-01.csv").read_text().splitlines()
    rows = [row.replace(",", ";").replace(".", ",") for row in rows]
    lines = ["Optane", header.upper().replace(",", ";"), *rows, ";" * header.count(",")]
    (copy / "table-01.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert load_published(copy).points.equals(before)
