"""A large folder is read once, for as long as nothing in it changes."""

import pytest
from typer.testing import CliRunner

import nvmelab
from nvmelab.cli.main import app
from nvmelab.datasets import cache, loading
from tests.formats.made import job, report, write


@pytest.fixture
def readings(tmp_path, monkeypatch):
    """Caches a folder of any size and age, and lists each real reading."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "LEAST_FILES", 0)
    monkeypatch.setattr(cache, "SETTLED_S", -60)
    calls, read = [], loading._read
    monkeypatch.setattr(loading, "_read", lambda *given: calls.append(given) or read(*given))
    files = {f"{name}.json": report(job({1000: ios})) for name, ios in (("a", 10), ("b", 90))}
    write(tmp_path / "data", files | {"notes.txt": "Hello"})
    return calls


def test_a_folder_is_read_again_only_for_other_files_or_options(readings, tmp_path):
    data = tmp_path / "data"
    assert nvmelab.load(data).points.equals(nvmelab.load(data).points)
    assert len(readings) == 1
    assert "disk" in nvmelab.load(data, names="{disk}.json").points
    write(tmp_path, {"about.toml": 'ignore = ["a.*"]'})
    assert len(nvmelab.load(data, describe=tmp_path / "about.toml").points) == 1
    write(data, {"more/c.json": report(job({1000: 500}))})
    assert nvmelab.load(data).points["iops"].tolist() == [1, 9, 50]


def test_table_prints_the_same_from_the_cache_and_follows_its_inputs(readings, tmp_path):
    def table(*options):
        arguments = ["table", str(tmp_path / "data"), "--format", "csv", "--columns", "iops"]
        done = CliRunner().invoke(app, [*arguments, *options])
        return done.stdout, done.stderr

    rows, notes = table()
    assert (rows, "notes.txt: Left out" in notes) == ("iops\n1\n9\n", True)
    assert table() == (rows, notes)
    assert table("--where", "case=b")[0] == "iops\n9\n"
    assert len(readings) == 1
    for hidden, rest in (("a", "9"), ("b", "1")):
        write(tmp_path, {"about.toml": f'ignore = ["{hidden}.*"]'})
        assert table("--describe", str(tmp_path / "about.toml"))[0] == f"iops\n{rest}\n"
