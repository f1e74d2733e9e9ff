"""What makes a large campaign quick to open must not change what it gives."""

import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nvmelab
from nvmelab.datasets import cache
from nvmelab.datasets.campaign import loading
from nvmelab.datasets.campaign.cpu_columns import quick_usage
from nvmelab.datasets.cpu import in_window, usage
from nvmelab.formats.sysstat.json_capture import read_sysstat_json
from nvmelab.model.campaign import run_folders
from nvmelab.model.campaign_reading import read_run
from nvmelab.model.errors import InputError
from tests.datasets.campaign import test_campaign as made
from tests.project.checkout import FORMAT_1, FORMAT_1_EXTENDED

CAPTURES = [
    ((folder / name / "sar.json").read_bytes(), host.window_s)
    for folder in (*run_folders(FORMAT_1), *run_folders(FORMAT_1_EXTENDED))
    for name, host in read_run(folder).hosts.items()
]
ALWAYS = (0, 1e10)


def general_usage(data, window):
    capture = read_sysstat_json(data.decode())
    return usage(in_window(capture, *window))


def test_the_quick_reader_agrees_with_the_general_one_on_every_real_capture():
    assert len(CAPTURES) > 40
    for data, window in (*CAPTURES, (CAPTURES[0][0], ALWAYS)):
        right = general_usage(data, window)
        assert quick_usage(data, window) == (right and pytest.approx(right))


@given(st.integers(0, len(CAPTURES[0][0])), st.sampled_from([1, 5, 170, 10**6]))
def test_the_quick_reader_never_gives_another_number_for_a_damaged_capture(start, length):
    whole = CAPTURES[0][0]
    data = whole[:start] + whole[start + length :]
    if quick := quick_usage(data, ALWAYS):
        try:
            right = general_usage(data, ALWAYS)
        except InputError:
            right = None
        assert pytest.approx(quick, abs=0.01) in (right, general_usage(whole, ALWAYS))


def test_a_cpu_that_was_off_line_is_left_to_the_general_reader():
    data = CAPTURES[0][0]
    line = next(line for line in data.splitlines() if b'"cpu": "0"' in line)
    off = line[: line.rindex(b":")] + b": 0.00},"
    assert quick_usage(data, ALWAYS) and not quick_usage(data.replace(line, off), ALWAYS)


@pytest.fixture
def readings(tmp_path, monkeypatch):
    """Caches a campaign of any size and age in tmp_path/cache, and lists each real reading."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "LEAST_BYTES", 0)
    monkeypatch.setattr(cache, "SETTLED_S", -60)
    calls, load = [], loading.read_campaigns
    monkeypatch.setattr(
        loading, "read_campaigns", lambda *given: calls.append(given) or load(*given)
    )
    made.add_run(made.campaign(tmp_path / "data"), 1)
    return calls


def test_the_cache_lies_outside_the_data_and_gives_the_same(readings, tmp_path):
    files = sorted((tmp_path / "data").rglob("*"))
    first, again = nvmelab.load(tmp_path / "data"), nvmelab.load(tmp_path / "data")
    assert len(readings) == 1 and sorted((tmp_path / "data").rglob("*")) == files
    for name in ("points", "runs", "histograms", "cpu", "timeline", "counters", "findings"):
        assert getattr(again, name).equals(getattr(first, name))
    assert again.campaigns == first.campaigns


def test_the_cache_is_never_stale(readings, tmp_path, monkeypatch):
    data = tmp_path / "data"
    assert list(nvmelab.load(data).points.watts) == [200]
    power = data / "runs/p/1-1/t/power.tsv"
    before = power.stat()
    while power.stat().st_ctime_ns == before.st_ctime_ns:  # Of the same size and time, in place.
        power.write_text(power.read_text().replace("\t200\t", "\t300\t"))
        os.utime(power, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(nvmelab.load(data).points.watts) == [300]
    made.add_run(data, 2)
    assert list(nvmelab.load(data).points.repeats) == [2]
    shutil.rmtree(data / "runs/p/2-1")
    assert list(nvmelab.load(data).points.repeats) == [1]
    (data / "dataset.toml").write_text('title = "Monday"')
    assert nvmelab.load(data).title == "Monday"
    count = len(readings)
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path / "another nvmelab")
    nvmelab.load(data)
    assert len(readings) == count + 1


def test_files_that_may_still_be_changing_are_not_cached(readings, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SETTLED_S", 3600)
    nvmelab.load(tmp_path / "data")
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("fate", ["deleted", "cut", "shared", "blocked"])
def test_a_lost_or_doubtful_cache_costs_only_time(readings, tmp_path, fate):
    first = nvmelab.load(tmp_path / "data")
    (entry,) = cache.cache_folder().iterdir()
    if fate == "cut":
        entry.write_bytes(entry.read_bytes()[:-10])
    elif fate == "shared":
        entry.chmod(0o666)
    else:
        shutil.rmtree(tmp_path / "cache")
        if fate == "blocked":
            (tmp_path / "cache").touch()
    assert nvmelab.load(tmp_path / "data").points.equals(first.points) and len(readings) == 2
