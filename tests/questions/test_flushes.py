"""Where writes are flushed, every answer on latency is of the flush."""

import pandas as pd
import pytest

import nvmelab
from tests.analysis.made import dataset, grid, points, repeated, run_notebooks

WRITES = {"pattern": "write", "read_pct": 0, "queue_depth": 1, "devices": 1, "jobs": 1}
WRITES |= {"iops": 407, "lat_mean_us": 12, "p50_us": 8, "p99_us": 52}
WAL = WRITES | {"flush": "fdatasync", "flush_mean_us": 2440}
WAL |= {"flush_p50_us": 1434, "flush_p99_us": 9634}


def sentences(rows):
    return list(nvmelab.findings(points(rows))["sentence"])


def test_the_flush_leads_page_one():
    assert sentences([WAL])[0] == (
        "For 4 KiB sequential writes with fdatasync, the flush takes 2.44 ms on average, with a "
        "p99 of 9.63 ms."
    )
    cells = nvmelab.scorecard(points([WAL]))
    assert list(cells["result"]) == ["flush_mean_us", "flush_p99_us", "iops"]
    assert list(nvmelab.scorecard(points([WAL]), result="p99_us")["value"]) == [9634]


def test_systems_are_compared_by_their_flushes():
    rows = [WAL | {"fs": "ext4"}, WAL | {"fs": "xfs", "flush_mean_us": 1220, "lat_mean_us": 24}]
    assert "xfs gives 0.50 times the mean flush latency" in sentences(rows)[0]


def test_the_writes_latency_does_not_pass_for_a_flush_that_was_not_timed():
    untimed = [WRITES | {"flush": "fsync"}]
    assert list(nvmelab.scorecard(points(untimed))["result"]) == ["iops"]
    assert "do not say how long a flush takes" in sentences(untimed)[0]
    sized = nvmelab.size(points(untimed), at_most={"p99_us": 100})
    assert sized[["met", "missing"]].to_numpy().tolist() == [[False, "flush_p99_us"]]


def test_size_holds_each_workload_to_its_own_latency():
    mix = WAL | {"pattern": "rw", "read_pct": 50, "p99_us": 20_000}
    frame = pd.concat([points([WRITES]), points([WAL, mix]).assign(point=["wal", "mix"])])
    for bound, met in ((100, {"p0"}), (10_000, {"p0", "wal"}), (20_000, {"p0", "wal", "mix"})):
        assert set(nvmelab.size(frame, at_most={"p99_us": bound}).query("met")["point"]) == met


def side(flush_p99_us, p99_us):
    results = {"iops": 407, "flush_p99_us": flush_p99_us, "p99_us": p99_us}
    row = dict(WAL)
    for name, value in results.items():
        row |= repeated(name, [0.999 * value, value, 1.001 * value])
    return dataset([row])


@pytest.mark.parametrize("metrics", [(), ["p99_us"]])
def test_the_gate_judges_the_flush(metrics):
    for new, gate in ((side(20_000, 52), "fail"), (side(9634, 104), "pass")):
        outcome = nvmelab.comparison(side(9634, 52), new, metrics=metrics, fail_over_pct=10)
        assert outcome.gate == gate
        assert set(outcome.rows["metric"]) - {"iops"} == {"flush_p99_us"}


def test_a_run_that_flushes_is_compared_with_one_that_does_not_only_if_asked():
    assert nvmelab.comparison(dataset([WRITES]), dataset([WAL])).rows.empty
    asked = nvmelab.comparison(dataset([WRITES, WAL]), factor=("flush", "none", "fdatasync"))
    assert list(asked.rows["metric"]) == ["iops"]


def steady(row, *results):
    for name in ("iops", *results):
        row = row | repeated(name, [0.999 * row[name], 1.001 * row[name], row[name]])
    return dataset([row])


@pytest.mark.parametrize("mix", [{}, {"pattern": "rw", "read_pct": 50}])
@pytest.mark.parametrize("flushed", [WAL, WRITES | {"flush": "fsync"}])
def test_the_gate_cannot_decide_where_only_one_side_flushes(flushed, mix):
    both = steady(WRITES | mix, "p99_us"), steady(flushed | mix, "p99_us")
    for sides in (both, both[::-1]):
        outcome = nvmelab.comparison(*sides, ignore="flush", fail_over_pct=10)
        assert outcome.gate == "undecided" and "only one side flushes" in outcome.needs[-1]
    chosen = nvmelab.comparison(*both, ignore="flush", fail_over_pct=10, metrics="p99_us")
    assert chosen.gate == "pass" and "p99_us does not count its flushes" in chosen.summary


@pytest.mark.parametrize(
    ("row", "name"),
    [(WRITES | {"flush": "fsync"}, "flush_p99_us"), (WRITES | {"p99_us": None}, "p99_us")],
)
def test_the_gate_names_a_latency_that_neither_side_has(row, name):
    outcome = nvmelab.comparison(steady(row), steady(row), fail_over_pct=10)
    assert outcome.gate == "pass" and f", {name} was not judged" in outcome.summary
    whole = nvmelab.comparison(side(9634, 52), side(9634, 52), fail_over_pct=10)
    assert "not judged" not in whole.summary


def test_no_match_with_an_unknown_flush_names_the_cause_and_the_remedy():
    sides = dataset([WAL]), dataset([WAL | {"flush": "flushes"}])
    (need,) = nvmelab.comparison(*sides).needs
    assert "do not show which call" in need and "--ignore flush" in need


def bounded(low, high, repeats=3):
    ends = {"p99_us_low": low, "p99_us_high": high, "p99_us_interval": "bounds"}
    return dataset([WRITES | ends | {"p99_us": None, "repeats": repeats}])


@pytest.mark.parametrize(
    ("new", "gate"),
    [
        ((600, 606), "fail"),
        ((100, 101), "pass"),
        ((90, 600), "undecided"),
        ((115, 160), "undecided"),  # Beyond the limit, but three runs may spread that far.
        ((600, 606, 1), "undecided"),
    ],
)
def test_repeats_with_only_bounds_decide_where_the_bounds_leave_no_doubt(new, gate):
    sides = bounded(100, 101), bounded(*new)
    assert nvmelab.comparison(*sides, metrics="p99_us", fail_over_pct=10).gate == gate


def test_time_spent_flushing_is_no_empty_queue():
    deep = WAL | {"queue_depth": 8, "iops": 8e6 / 2452}
    data = dataset([deep])
    assert "queue-not-full" not in set(nvmelab.check(data)["check"])
    assert list(nvmelab.limits(data)["queue_fill"]) == pytest.approx([1])


@pytest.mark.parametrize("notebook", ["04-", "08-"])
def test_notebooks_show_the_flush_and_name_it(monkeypatch, tmp_path, notebook):
    stacks = grid(transport="tcp", initiator="kernel", target=["kernel", "spdk"])
    rows = [WAL | stack | {"queue_depth": depth} for stack in stacks for depth in (1, 4)]
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows), only=notebook)
    drawn = {y for item in items if item["kind"] == "figure" for y in item["y"].split(";")}
    assert "flush_mean_us" in drawn
    assert not drawn & {"lat_mean_us", "p99_us"}
    titles = [item["text"] for item in items if "atency" in item["text"]]
    assert all("flush" in title or title.startswith("Latency") for title in titles)
