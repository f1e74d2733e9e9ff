from collections import Counter

import pytest

from nvmelab.model.step import Outcome
from nvmelab.planning.steps.estimate import Estimates
from nvmelab.planning.steps.forecast import forecast, forecast_trials, needs_trials
from nvmelab.planning.steps.history import History
from nvmelab.planning.steps.schedule import HostsStuckError, Schedule
from tests.planning.labs import commands, lab_of, one_experiment, points_of, steps_of

LAB = lab_of()


def follow(plan, answer, *assignments):
    """The steps taken when `answer` gives each one's outcome."""
    history = History()
    steps = Schedule(points_of(plan, LAB, *assignments), LAB, history).steps()
    taken = [next(steps)]
    while True:
        outcome = answer(step := taken[-1])
        history.add_step(step, outcome)
        if step.run and (step.kind == "measure" or not outcome.ok):
            history.add_run(step.run, outcome.iops)
        try:
            taken.append(steps.send(outcome))
        except StopIteration:
            return taken, history


def test_repeats_interleave_within_a_drive_state_only():
    points = {each.id: each for each in points_of("intel-initiator-scaling", LAB)}
    runs = [step.run for step in steps_of("intel-initiator-scaling", LAB) if step.kind == "measure"]
    order = [(points[run.point].settings.drive_state, run.repeat) for run in runs]
    expected = [("steady", 16), ("purged", 8)]
    assert order == [
        (state, repeat) for state, count in expected for repeat in (1, 2, 3) for _ in range(count)
    ]


def test_drives_are_purged_before_each_run_that_writes_and_made_steady_once():
    steps = [step for step in steps_of("intel-initiator-scaling", LAB) if step.kind == "prepare"]
    states = Counter(next(iter(step.leaves.values())) for step in steps)
    assert (states["steady"], states["purged"]) == (1, 24)


def test_a_target_restarts_only_for_its_own_factors():
    steps = steps_of("intel-latency", LAB, "repeats=1")
    assert sum(len(commands(step, "spdk_target_up")) for step in steps) == 1
    assert sum(len(commands(step, "kernel_target_up")) for step in steps) == 1


def test_a_resumed_campaign_does_only_what_is_left():
    points = points_of("hitachi-local", LAB)
    steps = steps_of("hitachi-local", LAB)
    cut = max(number for number, step in enumerate(steps) if step.kind == "measure") - 1
    history = History()
    for step in steps[:cut]:
        history.add_step(step, Outcome())
        if step.kind == "measure":
            history.add_run(step.run, 1)
    left = forecast(points, LAB, history)
    assert [step.kind for step in left] == ["up", "measure", "measure"]


def test_the_whole_intel_study_takes_about_30_hours_and_tries_its_stacks_first():
    steps = steps_of("intel-all", LAB)
    assert sum(step.load_s for step in steps if step.kind == "measure") == 306 * 360
    for plan, lab in (("intel-latency", LAB), ("quick", lab_of("local"))):
        estimates = Estimates(points_of(plan, lab), lab)
        assert needs_trials(steps_of(plan, lab), estimates) == (plan != "quick")
    trials = [
        step
        for step in forecast_trials(points_of("intel-all", LAB), LAB, History())
        if step.kind == "trial"
    ]
    assert len(trials) == 7
    assert all("--readonly" in run for step in trials for run in commands(step, "fio_run"))


def test_a_failing_stack_is_given_up_and_the_rest_goes_on():
    def answer(step):
        return Outcome(errors=("no",)) if commands(step, "spdk_target_up") else Outcome(iops=1)

    _, history = follow("intel-latency", answer)
    assert Counter(len(each) for each in history.results.values()) == {3: 6, 0: 6}
    assert len(history.attempts) == 6 * 3 + 6 * 2


def test_hosts_that_cannot_be_reset_end_the_campaign():
    with pytest.raises(HostsStuckError, match="gone"):
        follow("intel-latency", lambda step: Outcome(errors=("gone",)))


@pytest.mark.parametrize(("decay", "rounds", "state"), [(1, 5, "steady"), (0.8, 25, "unsettled")])
def test_steady_drives_get_rounds_until_snias_rule_holds(tmp_path, decay, rounds, state):
    iops = iter(1e6 * decay**number for number in range(99))
    plan = one_experiment(tmp_path, 'transport = "pcie"\ndrive_state = "steady"')
    taken, history = follow(plan, lambda step: Outcome(iops=next(iops)))
    assert sum(step.kind == "prepare" and step.load_s == 60 for step in taken) == rounds
    assert set(history.states.values()) == {state}


@pytest.mark.parametrize(("spread", "repeats"), [(0.001, 3), (0.2, 10)])
def test_precision_repeats_a_point_until_its_interval_is_narrow(tmp_path, spread, repeats):
    def answer(step):
        return Outcome(iops=1000 * (1 + spread * (step.run.repeat % 2) * (step.kind == "measure")))

    taken, _ = follow(one_experiment(tmp_path, 'transport = "pcie"'), answer, "precision_pct=2")
    kinds = Counter(step.kind for step in taken)
    assert (kinds["measure"], kinds["warm-up"]) == (repeats, 8 + 2 * (repeats - 1))


@pytest.mark.parametrize(
    ("cases", "timed"),
    [
        ("{ precondition_s = 1 }, { precondition_s = 900, queue_depth = 2 }", [1, 900]),
        ('{ pattern = "randwrite" }, { pattern = "randread" }', [5]),
        ('{ pattern = "write" }, { pattern = "randwrite" }', [5, 5]),
    ],
)
def test_another_recipe_or_sequential_writes_end_the_steady_state(tmp_path, cases, timed):
    keys = 'transport = "pcie"\ndrive_state = "steady"\nprecondition_s = 5\nrepeats = 1'
    steps = steps_of(one_experiment(tmp_path, f"{keys}\ncase = [{cases}]"), LAB)
    assert [step.load_s for step in steps if step.kind == "prepare" and step.load_s] == timed
