import pytest

import nvmelab
from nvmelab.checks.limits import limits
from tests.analysis import made
from tests.checks.made import cpu, dataset, point

IDLE = [cpu("initiator"), cpu("target", busy=8, peak=100)]  # The target polls.
UNKNOWN = "not known"


@pytest.mark.parametrize(
    ("columns", "cpus", "limit"),
    [
        ({"link_gbps": 3.7}, IDLE, "link"),
        ({"link_gbps": 3}, IDLE, UNKNOWN),  # More than it can carry, so its speed is wrong.
        ({"reactor_busy_pct": 97}, IDLE, "target CPU"),
        ({"reactor_busy_pct": 40}, IDLE, UNKNOWN),
        ({"target": "kernel"}, IDLE, "target CPU"),
        ({}, [cpu(peak=98)], "initiator CPU"),
        ({}, [cpu(busy=1.95, peak=55)], "initiator CPU"),
        ({}, [cpu(busy=5, peak=70)], UNKNOWN),  # Two jobs cannot be what keeps five cores busy.
        ({"initiator": "spdk"}, [cpu(peak=100)], UNKNOWN),
        ({"fio_hipri": 1}, [cpu(peak=100)], UNKNOWN),
        ({"initiator": "spdk", "fill": 0.8}, [cpu(peak=100)], "initiator CPU"),
        ({"fill": 0.1}, IDLE, UNKNOWN),  # As under a rate limit.
        ({"queue_depth": 1}, IDLE, "queue depth"),
        ({"queue_depth": 1, "block_kib": 1024, "link_gbps": None}, IDLE, UNKNOWN),
        ({"queue_depth": 1, "pattern": "read"}, IDLE, UNKNOWN),
        ({"queue_depth": 128, "reactor_busy_pct": 40}, IDLE, "drives"),
        ({"queue_depth": 128, "reactor_busy_pct": 40}, [], UNKNOWN),
        ({"queue_depth": 128, "reactor_busy_pct": 40, "backing": "null"}, IDLE, UNKNOWN),
        ({"queue_depth": 128, "transport": "pcie", "target": None}, [cpu("both")], "drives"),
    ],
)
def test_the_limit_of_one_point(columns, cpus, limit):
    assert list(limits(dataset(point(**columns), cpu=cpus))["limit"]) == [limit]


@pytest.mark.parametrize(
    ("options", "fill", "limit"),
    [
        ({"rate_iops": 500}, 0.3, "rate limit"),
        ({"rate_iops": 10**7}, 1, "initiator CPU"),
        ({"hipri": True}, 1, UNKNOWN),
        ({"hipri": 0}, 1, "initiator CPU"),
    ],
)
def test_fio_options_that_every_point_shares_count(options, fill, limit):
    data = dataset(point(fill=fill), cpu=[cpu(peak=99)], settings={"fio_options": options})
    assert list(limits(data)["limit"]) == [limit]


def test_a_sweep_of_depth_is_limited_by_depth_and_then_by_the_drives():
    sweep = {2: 20_000, 8: 75_000, 16: 100_000, 32: 101_000}
    points = [point(iops, queue_depth=depth, reactor_busy_pct=20) for depth, iops in sweep.items()]
    found = limits(dataset(*points, cpu=IDLE))
    assert list(found["limit"]) == ["queue depth", "queue depth", "drives", "drives"]
    assert found["evidence"][0] == "the next step of queue_depth gives 275% more IOPS"


@pytest.mark.parametrize("factor", ["queue_depth", "jobs", "connections"])
def test_no_limit_is_named_at_the_end_of_a_curve_that_still_rises(factor):
    deep = {"queue_depth": 128, "reactor_busy_pct": 20}
    sweep = [point(iops, **deep | {factor: n}) for n, iops in ((64, 50_000), (128, 100_000))]
    data = dataset(*sweep, cpu=IDLE)
    assert tuple(limits(data).iloc[-1][["limit", "evidence"]]) == (
        UNKNOWN,
        f"still rising: the highest {factor} gives 100% more IOPS",
    )
    assert "limit-drives" not in set(nvmelab.check(data)["check"])


def test_jobs_that_bring_depth_in_small_steps_are_still_rising():
    local = {"transport": "pcie", "target": None, "devices": 1, "iodepth": 16}
    sweep = [point(1000 * n, (0,), jobs=n, queue_depth=16 * n, **local) for n in (16, 30, 31)]
    last = limits(dataset(*sweep, cpu=[cpu("both")])).iloc[-1]
    assert last["limit"] == UNKNOWN and last["evidence"].startswith("still rising")


def test_a_point_is_not_still_rising_if_a_lighter_load_gave_as_much():
    local = {"transport": "pcie", "target": None, "devices": 1}
    grid = {(2, 32): 306e3, (2, 64): 276e3, (4, 32): 304e3, (4, 64): 276e3}
    points = [
        point(iops, (0,), jobs=jobs, iodepth=depth, queue_depth=jobs * depth, **local)
        for (jobs, depth), iops in grid.items()
    ]
    assert not limits(dataset(*points))["evidence"].str.contains("still rising").any()


def test_a_point_in_a_dip_is_not_short_of_depth():
    sweep = [point(iops, queue_depth=n) for n, iops in {4: 45e3, 8: 33e3, 16: 44e3}.items()]
    assert set(limits(dataset(*sweep))["limit"]) == {UNKNOWN}


def test_depth_is_no_limit_where_more_of_it_gave_nothing():
    data = dataset(point(10_000, queue_depth=1), point(10_100, queue_depth=2))
    assert "queue depth" not in set(limits(data)["limit"])


@pytest.mark.parametrize(("iops", "limit"), [(96_000, "drives"), (93_000, UNKNOWN)])
def test_the_drives_limit_only_a_point_that_is_near_their_peak(iops, limit):
    deep = {"queue_depth": 128, "reactor_busy_pct": 20}
    data = dataset(point(100_000, **deep), point(iops, engine="libaio", **deep), cpu=IDLE)
    assert list(limits(data)["limit"]) == ["drives", limit]


def test_a_gain_within_the_spread_is_no_evidence():
    noisy = (-0.2, 0, 0.2)
    data = dataset(point(1e5, noisy, target_cores=1), point(1.4e5, noisy, target_cores=2))
    assert set(limits(data)["limit"]) == {UNKNOWN}


def test_jobs_that_are_swept_beside_depth_make_separate_sweeps():
    grid = {(1, 4): 10_000, (1, 8): 10_100, (2, 4): 10_000, (2, 8): 19_000}
    points = [point(iops, jobs=jobs, queue_depth=depth) for (jobs, depth), iops in grid.items()]
    assert list(limits(dataset(*points))["limit"]) == [UNKNOWN, UNKNOWN, "queue depth", UNKNOWN]


def test_depth_that_comes_with_more_jobs_is_no_evidence():
    data = dataset(point(1e5, jobs=2, queue_depth=32), point(2e5, jobs=4, queue_depth=64))
    assert set(limits(data)["limit"]) == {UNKNOWN}


def test_the_queue_is_no_fuller_for_repeats_that_differ():
    assert limits(dataset(point(wobble=(-0.5, 0, 0.5))))["queue_fill"][0] == pytest.approx(1)


def test_intels_plateau_is_the_link():
    found = limits(nvmelab.load("intel-23.01")).set_index("where")
    assert found.loc["Table 6: target_cores=1", "limit"] == "target CPU"
    assert found.loc["Table 13: initiator_cores=1", "limit"] == "initiator CPU"
    for where in ("Table 6: target_cores=10", "Table 13: initiator_cores=8"):
        assert tuple(found.loc[where, ["limit", "evidence"]]) == (
            "link",
            "payload is 89% of the line rate",
        )
    assert found.loc["Table 8: target_cores=10", "limit"] == UNKNOWN  # Two thirds of it each way.


def test_drives_that_gave_more_to_perf_did_not_limit_fio():
    found = limits(nvmelab.load("hitachi-2018")).set_index("where")["limit"]
    assert found["Table 10: tool=perf initiator=spdk initiator_cores=8"] == "drives"
    assert found["Table 10: tool=fio initiator=spdk initiator_cores=8"] == UNKNOWN


@pytest.mark.parametrize(("value", "held"), [("off", False), ("default", False), ("500", True)])
def test_an_option_that_is_off_holds_nothing_back(value, held):
    point = {"queue_depth": 32, "devices": 1, "iops": 500, "lat_mean_us": 100, "rate_iops": value}
    assert (limits(made.dataset([point]))["limit"] == "rate limit").all() == held
