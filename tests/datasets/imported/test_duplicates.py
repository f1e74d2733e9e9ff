"""Nothing that a folder holds twice counts twice."""

import gzip

import pytest

import nvmelab
from tests.datasets.imported.test_joining import in_turn, json_run, text_run
from tests.formats.made import job, report, write


def left_out(data):
    return data.findings.query("check == 'duplicate-file'")["where"].tolist()


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("run{}.json", None),
        ("client{}.json", None),
        ("run{}.json", "run{repeat}.json"),
        ("client{}.json", "client{host}.json"),
        ("{}/a.json", "none"),
    ],
)
def test_identical_files_count_once(tmp_path, name, names):
    files = dict.fromkeys(map(name.format, (1, 2, 3)), json_run(1000, 0))
    data = nvmelab.load(write(tmp_path, files), names=names)
    assert data.points[["repeats", "iops"]].to_numpy().tolist() == [[1, 1000]]
    assert left_out(data) == [name.format(2), name.format(3)]


def test_a_copy_is_known_however_it_was_saved(tmp_path):
    runs = in_turn((990, 1000, 1010), text_run)
    files = {f"raw/run{n}.txt": run for n, run in enumerate(runs)}
    files |= {"last.txt": runs[2].replace("\n", "\r\n"), "a.gz": gzip.compress(runs[0].encode())}
    files["README.md"] = f"We ran it thrice.\n```\n{''.join(runs)}```\n"
    data = nvmelab.load(write(tmp_path, files))
    assert data.points[["point", "repeats"]].to_numpy().tolist() == [["raw/run*.txt", 3]]
    assert sorted(left_out(data)) == ["README.md", "a.gz", "last.txt"]


def test_a_file_that_holds_its_run_twice_is_still_a_repeat(tmp_path):
    first, second = in_turn((990, 1010))
    files = {"run1": f"{first}$ cat run1\n{first}", "run2": second}
    points = nvmelab.load(write(tmp_path, files)).points
    assert points[["repeats", "iops"]].to_numpy().tolist() == [[2, 1000]]


def test_clients_that_were_held_to_one_rate_are_no_copies(tmp_path):
    files = {f"client{n}": report(job({10_000 + n: 10_000})) for n in (1, 2)}
    assert nvmelab.load(write(tmp_path, files)).points["iops"].tolist() == [2000]


@pytest.mark.parametrize(("at", "dropped"), [(20, ["console.log"]), (40, [])])
def test_one_run_in_two_formats_counts_once_whatever_its_names(tmp_path, at, dropped):
    ran = report(job({8_000_000: 10_000}, jobname="t"), end_s=1_700_000_020)
    data = nvmelab.load(write(tmp_path, {"out.json": ran, "console.log": text_run(1000, at)}))
    assert left_out(data) == dropped
    assert len(data.runs) == 2 - len(dropped)


@pytest.mark.parametrize(
    ("table", "is_summary"),
    [
        ("qd,iops\n1,1000\n4,3990\n", True),
        ("qd,iops\n1,1050\n4,4200\n", True),
        ("qd,Bandwidth (MB/s)\n1,4.10\n4,16.38\n", True),
        ("qd,read_bw_gb\n1,0.004096\n4,0.016384\n", True),
        ("qd,iops\n1,1500\n4,5200\n", False),
    ],
    ids=["runs", "means", "bandwidth", "a title of its own", "other results"],
)
def test_a_table_is_left_out_if_it_sums_up_the_runs_beside_it(tmp_path, table, is_summary):
    files = {
        f"qd{depth}_run{n}.json": json_run(iops * depth, 100 * depth + 20 * n, iodepth=str(depth))
        for depth in (1, 4)
        for n, iops in enumerate((1000, 1100), start=1)
    }
    data = nvmelab.load(write(tmp_path, files | {"summary.csv": table}))
    assert left_out(data) == (["summary.csv"] if is_summary else [])
    assert len(data.points) == (2 if is_summary else 4)
