"""A stored run whose sar.json is beyond the limit on a file's size."""

import json
import shutil

import pytest

import nvmelab
from nvmelab.datasets.campaign import cpu_pieces
from nvmelab.formats import files
from tests.datasets.campaign.test_campaign import AHEAD_S, add_run, campaign
from tests.formats.made import sadf, write


@pytest.fixture
def folder(tmp_path):
    capture = json.loads(sadf([(7 * second) % 100 for second in range(20)], AHEAD_S - 5, cpus=64))
    for number, sample in enumerate(capture["sysstat"]["hosts"][0]["statistics"]):
        sample["cpu-load"][1 + number % 3] |= {"usr": 100, "idle": 0}
    write(add_run(campaign(tmp_path / "long"), 1), {"t/sar.json": json.dumps(capture, indent=1)})
    return tmp_path / "long"


def lower_the_limits(monkeypatch, piece_bytes):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50_000)
    monkeypatch.setattr(cpu_pieces, "LARGE_BYTES", 50_000)
    monkeypatch.setattr(cpu_pieces, "PIECE_BYTES", piece_bytes)


@pytest.mark.parametrize("piece_bytes", [8_000, 23_000])
@pytest.mark.parametrize("packed", [False, True])
def test_it_gives_the_same_in_pieces(folder, monkeypatch, piece_bytes, packed):
    whole = nvmelab.load(folder)
    lower_the_limits(monkeypatch, piece_bytes)
    source = shutil.make_archive(str(folder), "gztar", folder) if packed else folder
    data = nvmelab.load(source)
    assert data.findings.empty and len(data.cpu) == 3
    numbers = whole.cpu.select_dtypes("number").columns
    assert data.cpu[numbers].to_numpy(float) == pytest.approx(
        whole.cpu[numbers].to_numpy(float), nan_ok=True
    )


@pytest.mark.parametrize("damage", ["no samples", "a hole"])
def test_a_damaged_one_is_left_out_by_name(folder, monkeypatch, damage):
    path = folder / "runs/p/1-1/t/sar.json"
    data = path.read_bytes()
    path.write_bytes(
        b"x" * 60_000 if damage == "no samples" else data[:40_000] + bytes(9) + data[40_000:]
    )
    lower_the_limits(monkeypatch, 23_000)
    loaded = nvmelab.load(folder)
    assert list(loaded.findings["where"]) == ["runs/p/1-1/t/sar.json"]
    assert loaded.points.busy_cores.isna().all() and loaded.points.iops.all()
