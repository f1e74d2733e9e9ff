"""A seeded simulation of the search for the most IOPS within a limit, on the planner's schedule.

`.venv/bin/python bench/simulate_limit.py` prints the table of docs/load.md.
"""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from nvmelab.datasets.campaign.limit_search import Limited, limited_of
from nvmelab.model.step import Outcome, Results
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.plan_file import plan_of_table
from nvmelab.planning.spec.points import Planned, plan_points
from nvmelab.planning.spec.rig_file import read_rig
from nvmelab.planning.steps.history import History
from nvmelab.planning.steps.schedule import Schedule

LIMIT = {"p99_us": 500.0}
NOISE, WITHIN, FAR_LOW = 0.02, 0.03, 0.1
_FULL_QUEUE_US = 50_000

Curve = Callable[[float], float]  # Latency, by the load's share of what the system can serve.
Measure = Callable[[int | None], Results]  # One run at an offered rate, or at full speed.


def queueing(knee: float) -> Curve:
    """A single queue, whose latency meets the limit at this share."""
    return lambda share: LIMIT["p99_us"] * (1 - knee) / (1 - share)


def cliff(knee: float) -> Curve:
    return lambda share: 100 if share <= knee else 5000


def idling(awake: float) -> Callable[[float], Curve]:
    """A single queue whose CPUs sleep below the share `awake`. Waking them breaks the limit."""

    def shape(knee: float) -> Curve:
        queue = queueing(knee)
        return lambda share: queue(share) + LIMIT["p99_us"] * (share < awake) * (2 - share / awake)

    return shape


class Scenario(NamedTuple):
    """Each run's latency, and the IOPS of a run at full speed, have 2% noise."""

    shape: Callable[[float], Curve]
    knee: float  # The truth: the highest share of the peak at which latency is within the limit.
    capacity_noise: float = 0  # What the system can serve changes between runs under a rate too.
    stalls: float = 0  # The share of runs with 2 to 20 times the latency, and up to 5% fewer IOPS.


SCENARIOS = {
    "At 30% of the peak": Scenario(queueing, 0.3),
    "At 50%": Scenario(queueing, 0.5),
    "At 70%": Scenario(queueing, 0.7),
    "At 90%": Scenario(queueing, 0.9),
    "At 80%, on a cliff": Scenario(cliff, 0.8),
    "At 70%, with 2% noise in capacity too": Scenario(queueing, 0.7, capacity_noise=NOISE),
    "At 90%, with 2% noise in capacity too": Scenario(queueing, 0.9, capacity_noise=NOISE),
    "At 30%, with stalls": Scenario(queueing, 0.3, stalls=0.1),
    "At 50%, with stalls": Scenario(queueing, 0.5, stalls=0.1),
    "At 70%, with stalls": Scenario(queueing, 0.7, stalls=0.1),
    "At 90%, with stalls": Scenario(queueing, 0.9, stalls=0.1),
    "At 80%, on a cliff, with stalls": Scenario(cliff, 0.8, stalls=0.1),
    "At 50%, idling below 25%": Scenario(idling(0.25), 0.5),
    "At 90%, idling below 65%": Scenario(idling(0.65), 0.9),
    "At 75%, idling below 65%": Scenario(idling(0.65), 0.75),
    "At 90%, idling below 65%, with stalls": Scenario(idling(0.65), 0.9, stalls=0.1),
}


class Searches(NamedTuple):
    within: float  # The share of answers within 3% of the truth.
    far_low: float  # The share that are over 10% low, or "none".
    missed: float  # The share whose bounds miss the truth, or that have none.
    probes: float
    most_probes: int
    runs: float  # Besides those at full speed.


def searches(scenario: Scenario, trials: int) -> Searches:
    rng = random.Random(8)
    shares, missed, probes, runs = [], [], [], []
    for seed in range(trials):
        peak = 10 ** rng.uniform(4, 7)
        found = search(_system(scenario, peak, rng), seed)
        answer, truth = found.answer({}), scenario.knee * peak
        shares.append((answer.get("iops_at_limit") or 0) / truth)
        low, high = (answer.get(f"iops_at_limit_{end}") or 0 for end in ("low", "high"))
        missed.append(not low <= truth <= high)
        probes.append(len(found.offered))
        runs.append(sum(len(each.runs) for each in found.offered))
    return Searches(
        within=fmean(abs(share - 1) <= WITHIN for share in shares),
        far_low=fmean(share < 1 - FAR_LOW for share in shares),
        missed=fmean(missed),
        probes=fmean(probes),
        most_probes=max(probes),
        runs=fmean(runs),
    )


def _system(scenario: Scenario, peak: float, rng: random.Random) -> Measure:
    curve = scenario.shape(scenario.knee)

    def measure(rate: int | None) -> Results:
        capacity = peak * rng.gauss(1, scenario.capacity_noise if rate else NOISE)
        if not rate or rate >= capacity:
            iops, latency_us = capacity, float(_FULL_QUEUE_US)
        else:
            iops, latency_us = rate, curve(rate / capacity) * rng.gauss(1, NOISE)
        if scenario.stalls and rng.random() < scenario.stalls:
            iops *= rng.uniform(0.95, 1)
            latency_us *= 2 * 10 ** rng.random()
        return {"iops": iops, "p99_us": latency_us}

    return measure


@cache
def _plan() -> tuple[Sequence[Planned], Lab]:
    table = {"experiment": [{"name": "e", "queue_depth": 64, "limit": LIMIT}]}
    lab = Lab(read_rig("local"))
    points, _ = plan_points(plan_of_table(table, Path("plan.toml")), lab, shrink=False)
    return points, lab


def search(measure: Measure, seed: int = 0) -> Limited:
    """Answers the planner's steps, then reads its points and runs as the table's loader does."""
    history = History(seed=seed)
    schedule = Schedule(*_plan(), history)
    steps = schedule.steps()
    with suppress(StopIteration):
        step = next(steps)
        while True:
            if step.kind == "measure" and step.run:
                point = next(each for each in schedule.points if each.id == step.run.point)
                results = measure(point.settings.offered_iops)
                history.add_run(step.run, results["iops"], results)
            history.add_step(step, Outcome())
            step = steps.send(Outcome())
    base, *made = ((each.point, history.runs(each.id)) for each in schedule.points)
    return limited_of(*base, made)


def main() -> None:
    print(
        "| Latency meets the limit | Within 3% | Over 10% low, or none | Bounds miss "
        "| Probes | Runs |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name, scenario in SCENARIOS.items():
        found = searches(scenario, 1000)
        print(
            f"| {name} | {found.within:.1%} | {found.far_low:.1%} | {found.missed:.1%} "
            f"| {found.probes:.1f} | {found.runs:.1f} |"
        )


if __name__ == "__main__":
    main()
