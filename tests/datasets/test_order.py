"""Rows sort by number, and a point's `run_values` by the clock."""

import json
import shutil

import pytest

import nvmelab
from nvmelab.model.ordering import natural_order
from nvmelab.model.repeats import repeats_in
from tests.formats.made import START_S, job, report, write
from tests.project.checkout import FORMAT_1


def result(iops, turn=0, **options):
    return report(job({100_000: 10 * iops}, options=options), end_s=START_S + 20 * turn)


def iops_as_run(point):
    return repeats_in(point["run_values"]).runs["iops"]


@pytest.mark.parametrize(
    "names",
    [
        "run2 run10 runs",
        "512 4k 128KiB 1m 2G",
        "p0.25 p0.5 p1",
        "5.0.2 5.0.10 5.4 5.15",
        "2min 10min",
    ],
)
def test_names_sort_by_their_numbers(names):
    keys = list(map(natural_order, names.split()))
    assert keys == sorted(keys)


@pytest.mark.parametrize("name", ["qd{depth}_run{run}.json", "qd{depth}/run{run}/out.json"])
@pytest.mark.parametrize("names", ["auto", "none"])
def test_files_and_folders_sort_by_number(tmp_path, name, names):
    files = {
        name.format(depth=depth, run=run): result(100 + run, 20 * depth + run, iodepth=str(depth))
        for depth in (2, 16, 128)
        for run in (1, 2, 10)
    }
    data = nvmelab.load(write(tmp_path, files), names=names)
    assert data.points["queue_depth"].unique().tolist() == [2, 16, 128]
    assert data.runs["source"].tolist() == list(files)


def test_a_repeat_that_was_made_up_for_later_comes_last_in_run_values(tmp_path):
    files = {"run1.json": result(101, 1), "run2.json": result(102, 9), "run3.json": result(103, 3)}
    data = nvmelab.load(write(tmp_path, files))
    assert data.runs["iops"].tolist() == [101, 102, 103]
    assert iops_as_run(data.points.iloc[0]) == [101, 103, 102]


def test_campaigns_sort_by_number_and_their_run_values_by_the_clock(tmp_path):
    point = "smoke-2663b2a6"
    for night, iops, day in ((1, 101, 3), (2, 102, 1), (10, 110, 2)):
        folder = tmp_path / f"night{night}"
        run = shutil.copytree(FORMAT_1 / "runs" / point, folder / "runs" / point) / "1-1"
        shutil.copy(FORMAT_1 / "campaign.json", folder)
        record = json.loads((run / "run.json").read_text())
        for host in record["hosts"].values():
            host["clock_offset_s"] = -86_400 * day
        write(run, {"run.json": json.dumps(record), "initiator1/fio.json": result(iops)})
    data = nvmelab.load(tmp_path)
    assert data.runs["iops"].tolist() == [101, 102, 110]
    assert iops_as_run(data.points.set_index("point").loc[point]) == [102, 110, 101]
