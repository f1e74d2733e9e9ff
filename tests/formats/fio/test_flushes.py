"""Flushes and the longest latency, as fio reports them."""

import json
import subprocess

import pytest

import nvmelab as nl
from tests.formats import made


def flushing_job(flushes, histogram=True, **options):
    """A thousand writes of 10 µs. `flushes` is counts by nanoseconds."""
    options = {"rw": "write", "ioengine": "sync", "iodepth": "1", "fdatasync": "1"} | options
    job = made.job({}, {10_000: 1000}, options=options, histogram=histogram)
    job["write"]["lat_ns"]["max"] = 10_000
    latency = made.direction(flushes, histogram=histogram)["lat_ns"]
    job["sync"] = {"lat_ns": latency | {"N": sum(flushes.values()), "max": max(flushes)}}
    return job


def real_reports(tmp_path, options):
    """The JSON and the text of one run."""
    command = ["fio", "--name=w", "--filename=scratch", "--size=512k", "--rw=write"]
    command += ["--output-format=json+,normal", *options.split()]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    before, rest = output.stdout.split("{", 1)
    document, after = rest.rsplit("}", 1)
    return made.pooled(f"{{{document}}}")[0], made.pooled(before + after)[0]


@pytest.mark.parametrize(
    ("options", "flush"),
    [
        ("--fsync=1", "fsync"),
        ("--fdatasync=1 --bs=2300", "fdatasync"),
        ("--fsync=16", "fsync every 16"),
        ("--fdatasync=10 --numjobs=2 --group_reporting", "fdatasync every 10"),
        ("--fdatasync=1 --rw=randrw", "fdatasync"),
        ("--fsync=1 --ioengine=libaio --iodepth=4", "fsync"),
        ("--sync_file_range=write:4", "sync_file_range every 4"),
        ("--fsync=1000", None),
        ("--fsync=1 --rw=read", None),
        ("--end_fsync=1 --fsync_on_close=1", None),
        ("--sync=1", None),
    ],
)
def test_json_and_text_agree_on_how_a_run_flushed(tmp_path, options, flush):
    from_json, from_text = real_reports(tmp_path, options)
    assert from_json.get("flush") == from_text.get("flush") == flush
    assert ("flush_p99_us" in from_json) == bool(flush)
    for name in ("flush_mean_us", "flush_p99_us", "max_us") if flush else ("max_us",):
        assert from_text[name] == pytest.approx(from_json[name], rel=0.02, abs=1)


def test_flushes_are_pooled_over_jobs_and_repeats_from_their_histograms(tmp_path):
    fast, slow = flushing_job({1_000_000: 1000}), flushing_job({1_000_000: 970, 9_000_000: 30})
    files = {"run1.json": made.report(fast, slow), "run2.json": made.report(fast, fast)}
    dataset = nl.load(made.write(tmp_path, files))
    assert list(dataset.runs["flush_p99_us"]) == [9000, 1000]
    point = dataset.points.iloc[0]
    assert (point["flush_p99_us"], point["flush_p99_9_us"]) == (1000, 9000)
    assert (point["flush_mean_us"], point["max_us"], point["p99_us"]) == (1060, 9000, 10)


def test_an_old_fio_shows_that_it_flushed_but_not_for_how_long():
    job = flushing_job({1: 1})
    del job["sync"]
    (row,) = made.pooled(made.report(job))
    assert (row["flush"], row["flush_mean_us"], row["max_us"]) == ("fdatasync", None, None)


@pytest.mark.parametrize("flush_ns", [52, 1_400_000_000_000])
def test_a_latency_that_fio_cannot_have_measured_is_unknown(flush_ns):
    job = flushing_job({flush_ns: 1000}, ioengine="libaio")
    job["write"]["slat_ns"] = {"mean": 5000}
    (row,) = made.pooled(made.report(job))
    assert (row["flush"], row["flush_mean_us"], row.get("flush_p99_us")) == (
        "fdatasync",
        None,
        None,
    )


def test_a_flush_at_the_end_makes_no_flush_workload():
    (row,) = made.pooled(made.report(flushing_job({9_000_000: 1}, fdatasync="0", end_fsync="1")))
    assert "flush" not in row
    assert row["max_us"] == 10


def test_runs_that_flush_differently_are_different_workloads(tmp_path):
    plain = made.job({}, {10_000: 1000}, options={"rw": "write", "ioengine": "sync", "bs": "2300"})
    jobs = {
        "plain": plain,
        "each": flushing_job({1_000_000: 1000}, bs="2300"),
        "batched": flushing_job({1_000_000: 31}, bs="2300", fdatasync="32"),
    }
    for name, job in jobs.items():
        job["write"]["bw_bytes"] = 230_000
        made.write(tmp_path, {f"{name}.json": json.dumps({"jobs": [job]})})
    card = nl.scorecard(nl.load(tmp_path, names="none").points)
    assert set(card["workload"]) == {
        "2,300 B sequential write",
        "2,300 B sequential write, fdatasync",
        "2,300 B sequential write, fdatasync every 32",
    }
    assert card["ratio"].isna().all()


@pytest.mark.parametrize(
    ("name", "max_us"),
    [
        ("fio-2.1.txt", 12_000),
        ("perf-tcp.txt", 48_545.49),
        ("bdevperf.json", 16_830.22),
        ("bdevperf-shutdown.txt", 16_830.22),
        ("fio-3.41-status.terse", 87),
    ],
)
def test_each_tool_gives_its_longest_latency(name, max_us):
    assert made.pooled(made.sample(name))[0]["max_us"] == pytest.approx(max_us)
