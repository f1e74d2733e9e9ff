"""The search for the most IOPS within a limit, where runs stall or light loads are slow."""

import itertools

import pytest

from bench.simulate_limit import LIMIT, Scenario, idling, queueing, search, searches
from nvmelab.datasets.campaign.limit_search import Limited, Offered

PEAK = 100_000


def system(curve, stalls=()):
    """Without noise. The runs under a rate whose numbers are in `stalls` are ten times as slow."""
    numbers = itertools.count()

    def measure(rate):
        if not rate or rate >= PEAK:
            return {"iops": PEAK, "p99_us": 50_000}
        return {"iops": rate, "p99_us": curve(rate / PEAK) * (10 if next(numbers) in stalls else 1)}

    return measure


def stored(ratios, **options):
    """A search that has these runs at each rate, as multiples of the limit."""
    offered = [
        Offered(rate, [{"iops": rate, "p99_us": ratio * LIMIT["p99_us"]} for ratio in runs], True)
        for rate, runs in ratios.items()
    ]
    return Limited(LIMIT, [{"iops": PEAK, "p99_us": 50_000}], offered, 3, **options)


@pytest.mark.parametrize("shape", [queueing, idling(0.65)])
def test_no_single_stall_moves_the_answer(shape):
    runs = sum(len(each.runs) for each in search(system(shape(0.85))).offered)
    for stall in range(runs):
        answer = search(system(shape(0.85), [stall])).answer({})
        assert answer["iops_at_limit"] == pytest.approx(85_000, rel=0.03)
        assert answer["iops_at_limit_low"] <= 85_000 <= answer["iops_at_limit_high"]


def test_with_a_stall_in_a_tenth_of_the_runs_few_answers_are_wrong():
    found = searches(Scenario(queueing, 0.7, stalls=0.1), 60)
    assert found.far_low <= 0.05 and found.missed <= 0.05


@pytest.mark.parametrize(("awake", "knee"), [(0.25, 0.5), (0.65, 0.75), (0.82, 0.95)])
def test_the_limit_is_found_where_light_loads_break_it(awake, knee):
    answer = search(system(idling(awake)(knee))).answer({})
    assert answer["iops_at_limit"] == pytest.approx(knee * PEAK, rel=0.03)


def test_none_is_said_only_after_loads_above_and_below_the_first():
    found = search(system(lambda share: 900 + 100 * share))
    assert found.answer({}) == {"limit_verdict": "none"}
    rates = [each.rate for each in found.offered]
    assert min(rates) == 0.01 * PEAK and max(rates) >= 0.8 * PEAK


def test_a_load_that_stalls_in_every_other_run_does_not_keep_the_limit():
    found = stored({68_000: [0.9] * 3, 69_000: [9, 0.97, 9, 0.97, 0.97, 9]})
    assert found.answer({})["iops_at_limit"] == 68_000


def test_an_answer_says_which_runs_it_sets_aside():
    found = stored({69_000: [0.97, 9, 0.97, 0.97], 70_000: [1.2, 1.2]})
    assert found.answer({})["iops_at_limit"] == 69_000
    assert "1 of 4 runs stalled" in found.stalls_set_aside()
    assert not stored({69_000: [0.97] * 3, 70_000: [1.2, 1.2]}).stalls_set_aside()


def test_one_run_is_no_upper_bound():
    found = stored({69_000: [0.97, 0.96, 0.97], 70_000: [9], 80_000: [1.5]})
    assert found.answer({})["iops_at_limit_high"] == 80_000


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ({60_000: [0.2], 69_000: [0.2] * 3, 70_000: [9], 78_000: [9]}, "found"),
        ({60_000: [3], 15_000: [2.2], 4000: [2.1], 1000: [2] * 3}, "none"),
    ],
)
def test_a_stored_search_that_ran_each_broken_load_once_stays_finished(ratios, verdict):
    assert stored(ratios).next_trial() is None
    assert stored(ratios).answer({})["limit_verdict"] == verdict


@pytest.mark.parametrize(
    ("ratios", "rate"),
    [
        ({60_000: [9], 15_000: [0.3]}, 60_000),
        ({60_000: [1.2] * 3, 15_000: [1.8], 4000: [2], 1000: [2]}, 37_500),
    ],
)
def test_a_stored_search_that_rests_on_a_stall_or_on_light_loads_goes_on(ratios, rate):
    assert stored(ratios).answer({}) == {"limit_verdict": "unfinished"}
    assert stored(ratios).next_trial().rate == rate
