import csv
import io
import json
import re

import pandas as pd
import pytest

import nvmelab
from nvmelab.cli.output import Format, print_rows
from nvmelab.model import columns
from nvmelab.model.declarations import own_columns
from nvmelab.report.all_points import all_points
from tests.formats.made import job, report, write

NAMES = "{label_text}-{repeat}"


@pytest.fixture
def folder(tmp_path):
    files = {f"=1+1-{n}": report(job({1000 * n: 9001 * n, 77_000: 100})) for n in (1, 2, 3)}
    files |= {f"<b>|\x1bc-{n}": report(job({1000 * n: 7}, histogram=False)) for n in (1, 2)}
    return write(tmp_path / "in", files | {"cut-1": report(job({1: 1}))[:99]})


def test_json_has_all_columns_and_findings_go_to_standard_error(cli, folder):
    done = cli("table", folder, "--per-run", "--names", NAMES, "--format", "json")
    rows = json.loads(done.stdout)
    assert done.returncode == 0
    assert set(rows[0]) > {*columns.FACTORS, *columns.MEASURES, "source", "label_text"}
    assert [row["iops"] for row in rows if row["status"] == "failed"] == [None]
    assert "cut-1: Left out: the fio JSON is cut short" in done.stderr


def test_text_says_once_what_all_rows_share(cli, folder):
    done = cli("table", folder, "optane-2018")
    assert done.stdout.count("dataset") == 1
    assert done.stdout.count("optane-2018") == len(nvmelab.load("optane-2018").points)
    assert "\x1b" not in done.stdout + done.stderr
    assert cli("table", folder).stdout.count("results") == 1


def test_an_unknown_name_gets_the_nearest(cli):
    done = cli("table", "intel-23")
    assert done.returncode == 2
    assert "Did you mean 'intel-23.01'?" in done.stderr


@pytest.mark.parametrize("frame", ["points", "runs"])
def test_csv_loads_back_to_the_same_values(folder, tmp_path, capsys, frame):
    before = getattr(nvmelab.load(folder, names=NAMES), frame)
    print_rows(before, Format.CSV)
    text = capsys.readouterr().out
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(text)) for cell in row)
    after = getattr(nvmelab.load(write(tmp_path, {"in.csv": text}) / "in.csv"), frame)
    same = [name for name in before.columns if name != "source"]
    pd.testing.assert_frame_equal(after[same], before[same], check_exact=True)


@pytest.mark.parametrize("dataset", ["intel-23.01", "vm-sample"])
def test_each_way_of_saving_points_loads_back(tmp_path, capsys, dataset):
    data = nvmelab.load(dataset)
    print_rows(before := data.points, Format.CSV)
    reported = all_points(nvmelab.with_doubts(data))[1]
    for saved in (capsys.readouterr().out, reported, before.to_csv()):
        after = nvmelab.load(write(tmp_path, {"x.csv": saved})).points
        assert own_columns(after) == own_columns(before)
        rest = [
            frame.drop(columns=["dataset", "origin", "declarations"]) for frame in (after, before)
        ]
        pd.testing.assert_frame_equal(*rest, check_like=True, rtol=1e-9 if saved is reported else 0)


@pytest.mark.parametrize("name", [columns.DECLARATIONS, columns.RUN_VALUES])
def test_a_saved_table_with_a_changed_bookkeeping_cell_says_so(tmp_path, name):
    write(tmp_path, {"x.csv": nvmelab.load("optane-2018").points.assign(**{name: "?"}).to_csv()})
    with pytest.raises(nvmelab.InputError, match=f"{name} was changed"):
        nvmelab.load(tmp_path)


@pytest.mark.parametrize("form", ["text", "md", "latex"])
def test_no_table_for_reading_shows_the_bookkeeping(cli, folder, form):
    for command in (["table"], ["size", "--at-least", "iops=1"]):
        done = cli(*command, folder, "--names", NAMES, "--format", form)
        assert "iops" in done.stdout.lower()
        assert not re.search("declarations|run.*values|pooled", done.stdout, re.IGNORECASE)


def test_markdown_keeps_text_as_text(capsys):
    print_rows(pd.DataFrame({"my_label": ["<b>|*x*"], "iops": [1234567.8]}), Format.MD)
    header, rule, row = capsys.readouterr().out.splitlines()
    assert header.startswith("| my_label ")
    assert rule.endswith("-: |")
    assert row == r"| \<b\>\|\*x\* | 1234568 |"
