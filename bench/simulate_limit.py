"""A seeded simulation of the search for the most IOPS within a limit, on the planner's schedule.

`.venv/bin/python bench/simulate_limit.py` prints the table of docs/load.md.
"""

import random
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from nvmelab.datasets.limit import Limited, Offered
from nvmelab.model.step import Outcome, Results
from nvmelab.planning.history import History
from nvmelab.planning.lab import Lab
from nvmelab.planning.plan_file import plan_of_table
from nvmelab.planning.points import plan_points
from nvmelab.planning.rig_file import read_rig
from nvmelab.planning.schedule import Schedule

LIMIT = {"p99_us": 500.0}
NOISE, WITHIN = 0.02, 0.03
_FULL_QUEUE_US = 50_000

Curve = Callable[[float], float]  # Latency, by the load's share of what the system can serve.


def queueing(knee: float) -> Curve:
    """A single queue, whose latency meets the limit at this share."""
    return lambda share: LIMIT["p99_us"] * (1 - knee) / (1 - share)


def cliff(knee: float) -> Curve:
    return lambda share: 100 if share <= knee else 5000


class Searches(NamedTuple):
    within: float  # The share of answers within 3% of the truth.
    covered: float  # The share whose interval holds it.
    probes: float
    most_probes: int
    runs: float


def searches(
    shape: Callable[[float], Curve], knee: float, trials: int, capacity_noise: float = 0
) -> Searches:
    """Each run's latency, and the IOPS of a run at full speed, have 2% noise.

    With `capacity_noise`, what the system can serve changes from run to run under a rate too.
    """
    table = {"experiment": [{"name": "e", "queue_depth": 64, "limit": LIMIT}]}
    lab, rng, curve = Lab(read_rig("local")), random.Random(8), shape(knee)
    points, _ = plan_points(plan_of_table(table, Path("plan.toml")), lab, shrink=False)
    within, covered, probes, runs = [], [], [], []
    for seed in range(trials):
        peak = 10 ** rng.uniform(4, 7)

        def run(rate: int | None, peak: float = peak) -> Results:
            capacity = peak * rng.gauss(1, capacity_noise if rate else NOISE)
            if not rate or rate >= capacity:
                return {"iops": capacity, "p99_us": _FULL_QUEUE_US}
            return {"iops": rate, "p99_us": curve(rate / capacity) * rng.gauss(1, NOISE)}

        found = _search(Schedule(points, lab, History(seed=seed)), run)
        answer, truth = found.answer({}), knee * peak
        within.append(abs(answer.get("iops_at_limit", 0) / truth - 1) <= WITHIN)
        ends = (answer.get(f"iops_at_limit_{end}", 0) for end in ("low", "high"))
        covered.append(next(ends) <= truth <= next(ends))
        probes.append(len(found.offered))
        runs.append(sum(len(each.runs) for each in found.offered))
    return Searches(fmean(within), fmean(covered), fmean(probes), max(probes), fmean(runs))


def _search(schedule: Schedule, run: Callable[[int | None], Results]) -> Limited:
    steps, history = schedule.steps(), schedule.history
    with suppress(StopIteration):
        step = next(steps)
        while True:
            if step.kind == "measure" and step.run:
                point = next(each for each in schedule.points if each.id == step.run.point)
                results = run(point.settings.offered_iops)
                history.add_run(step.run, results["iops"], results)
            history.add_step(step, Outcome())
            step = steps.send(Outcome())
    base, *made = schedule.points
    offered = [Offered(p.settings.offered_iops or 0, history.runs(p.id), True) for p in made]
    return Limited(LIMIT, history.runs(base.id), offered, base.settings.repeats)


def main() -> None:
    print("| Latency meets the limit | Within 3% | Interval covers | Probes | Most | Runs |")
    print("|---|--:|--:|--:|--:|--:|")
    cases = [(queueing, knee, 0.0) for knee in (0.3, 0.5, 0.7, 0.9)]
    cases += [(cliff, 0.8, 0.0), (queueing, 0.7, NOISE), (queueing, 0.9, NOISE)]
    for shape, knee, capacity_noise in cases:
        found = searches(shape, knee, 1000, capacity_noise)
        name = f"At {knee:.0%} of the peak" + ", on a cliff" * (shape is cliff)
        name += ", with 2% noise in capacity too" * bool(capacity_noise)
        print(
            f"| {name} | {found.within:.1%} | {found.covered:.1%} | {found.probes:.1f} "
            f"| {found.most_probes} | {found.runs:.1f} |"
        )


if __name__ == "__main__":
    main()
