"""fio's logs: whose they are, their unit, and their size."""

import tracemalloc

import pytest

import nvmelab
from nvmelab.formats.fio import log as fio_log
from tests.formats.made import job, report, write


def log(value, end=""):
    return "".join(f"{second}000, {value}, 0, 0{end}\n" for second in range(1, 11))


@pytest.mark.parametrize(
    ("iops", "logged", "end", "lat_us"),
    [
        (1930, 517, "", 517),
        (1930, 517_000, "", 517),
        (61_000, 517, "", 517),
        (100, 51_700, "", None),
        (100, 51_700, ", 0", 51.7),
    ],
)
def test_littles_law_gives_the_unit_or_there_is_no_latency(tmp_path, iops, logged, end, lat_us):
    write(tmp_path, {"a_iops.1.log": log(iops, end), "a_lat.1.log": log(logged, end)})
    points = nvmelab.load(tmp_path).points
    assert points["lat_mean_us"].fillna(0).tolist() == [lat_us or 0]
    assert points["iops"].tolist() == [iops]


@pytest.mark.parametrize("prefix", ["logs/a", "out/logs/a", "a", "out/a/a-first"])
def test_logs_find_their_report_a_folder_away(tmp_path, prefix):
    files = {"out/a.json": report(job({1000: 5000})), f"{prefix}_lat.1.log": log(1000)}
    data = nvmelab.load(write(tmp_path, files | {f"{prefix}_iops.1.log": log(500)}))
    assert data.runs["source"].tolist() == ["out/a.json"]
    assert data.timeline["iops"].tolist() == [500] * 10


def test_logs_of_another_rate_are_another_run(tmp_path):
    write(tmp_path, {"old/a.json": report(job({1000: 5000})), "new/a_iops.1.log": log(900)})
    assert nvmelab.load(tmp_path).points["iops"].tolist() == [500, 900]


def peak_mib(folder):
    nvmelab.load(write(folder / "warm", {"a_iops.log": log(1)}))
    tracemalloc.start()
    try:
        data = nvmelab.load(folder / "in")
        return data, tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_a_tiny_log_that_spans_months_takes_no_memory(tmp_path):
    write(tmp_path / "in", {"a_iops.log": "1000, 5, 0, 0\n9999999000, 5, 0, 0\n" * 40})
    data, peak = peak_mib(tmp_path)
    assert (len(data.points), len(data.timeline)) == (1, 0)
    assert peak < 5


def test_a_log_of_single_ios_takes_a_few_times_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(fio_log, "_CHUNK_BYTES", 1 << 16)
    text = "".join(f"{n // 100}, {9000 + n % 7}, 0, 4096, 0\n" for n in range(200_000))
    write(tmp_path / "in", {"a_lat.1.log": text})
    data, peak = peak_mib(tmp_path)
    assert data.points[["total_ios", "p50_us"]].to_numpy().tolist() == [[200_000, 9.003]]
    assert peak < 3 * len(text) / 2**20
