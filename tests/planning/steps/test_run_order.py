from collections import Counter

import pytest

from nvmelab.model.step import Slot
from nvmelab.planning.steps.estimate import Estimates
from nvmelab.planning.steps.forecast import forecast
from nvmelab.planning.steps.history import History
from nvmelab.planning.steps.run_order import turns
from tests.planning.labs import commands, lab_of, one_experiment, points_of

LAB = lab_of()


def runs_of(steps):
    return [step.run for step in steps if step.kind == "measure"]


@pytest.fixture
def depths(tmp_path):
    return points_of(one_experiment(tmp_path, "queue_depth = [1, 2, 4, 8, 16, 32]"), LAB)


def test_each_round_has_every_point_once_in_an_order_of_its_own(depths):
    runs = runs_of(forecast(depths, LAB, History(seed=1)))
    rounds = [tuple(run.point for run in runs[start : start + 6]) for start in (0, 6, 12)]
    assert [run.repeat for run in runs] == [1] * 6 + [2] * 6 + [3] * 6
    assert len(set(rounds)) == 3 and all(set(r) == {each.id for each in depths} for r in rounds)
    assert runs != runs_of(forecast(depths, LAB, History(seed=2)))


@pytest.mark.parametrize(("seed", "repeats"), [(None, 3), (1, 1)])
def test_a_released_campaign_and_a_single_round_keep_the_plans_order(tmp_path, seed, repeats):
    plan = one_experiment(tmp_path, f"queue_depth = [1, 2, 4, 8]\nrepeats = {repeats}")
    found = turns(points := points_of(plan, LAB), LAB, History(seed=seed))
    assert [(turn.point, turn.round) for turn in found] == [(one, "") for one in points] * repeats


def test_a_resumed_campaign_goes_on_in_order_and_only_a_late_retry_loses_its_round(depths):
    history = History(seed=1)
    whole = turns(depths, LAB, history)
    for place, turn in enumerate(whole[:9]):  # The third run failed, and the ninth was cut off.
        history.add_run(Slot(turn.point.id, turn.repeat, 1), None if place in (2, 8) else 1)
    left = [
        turn
        for turn in turns(depths, LAB, history)
        if not history.has_run(turn.point.id, turn.repeat)
    ]
    assert left == [whole[2]._replace(round=""), *whole[8:]]
    assert Counter(Counter(turn.round for turn in whole).values()) == {6: 3}


@pytest.mark.parametrize("plan", ["intel-target-scaling", "intel-latency", "drive"])
def test_shuffling_costs_no_restart_and_no_preparation(plan):
    points = points_of(plan, LAB, fit=True)

    def cost(seed):
        steps = forecast(points, LAB, History(seed=seed))
        seconds = sum(each.seconds for each in map(Estimates(points, LAB).cost, steps))
        states = [by_id[run.point].settings.drive_state for run in runs_of(steps)]
        return sum(("scope", "target") in commands(step) for step in steps), round(seconds), states

    by_id = {each.id: each for each in points}
    starts, *rest = cost(None)
    for shuffled_starts, *shuffled_rest in map(cost, (1, 2)):
        assert shuffled_starts <= starts and shuffled_rest == rest


def test_drives_are_filled_all_at_once_whichever_point_comes_first(tmp_path):
    keys = 'transport = "pcie"\ndrive_state = "filled"\ndevices = [4, 2, 1]'
    points = points_of(one_experiment(tmp_path, keys), LAB)
    for seed in range(6):
        steps = forecast(points, LAB, History(seed=seed))
        assert [len(step.leaves) for step in steps if step.kind == "prepare"] == [4]
