"""Seeded simulations of the intervals, the stopping rules and the gate, on the production code.

`.venv/bin/python bench/simulate.py` prints the tables of docs/method.md.
"""

import math
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice, product
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from nvmelab.analysis.changes import Change
from nvmelab.analysis.verdicts import NO_CHANGE, judge
from nvmelab.datasets.pooling import PooledRun, pool_runs
from nvmelab.model.columns import column
from nvmelab.model.step import Outcome
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.plan_file import read_plan
from nvmelab.planning.spec.points import plan_points
from nvmelab.planning.spec.rig_file import read_rig
from nvmelab.planning.steps.history import History
from nvmelab.planning.steps.schedule import Schedule
from nvmelab.stats.ratios import Sample
from nvmelab.stats.shuffling import shuffled
from nvmelab.stats.steady import ROUND_S
from nvmelab.stats.stopping import STOPPING_CONFIDENCE, repeat_decision

Noise = Callable[[random.Random], Iterator[float]]  # Of mean 0 and deviation 1.
# Two campaigns, or one whose sides share a target, or one whose sides each need their own.
Design = Literal["separate", "one target", "two targets"]

_OUTCOMES = ("pass", "fail", "undecided", "verdict")
FAMILY = 30
PRECISION_PCT = 2
FIXED_PLAN = """
ramp_s = 60
runtime_s = 300
repeats = 3

[[experiment]]
name = "simulated"
queue_depth = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
"""


def normal(rng: random.Random) -> Iterator[float]:
    while True:
        yield rng.gauss()


def skewed(rng: random.Random) -> Iterator[float]:
    """Mostly a little fast and sometimes very slow: an exponential, whose skewness is 2."""
    while True:
        yield 1 - rng.expovariate(1)


def autocorrelated(rng: random.Random, correlation: float = 0.5) -> Iterator[float]:
    """Each value has this correlation with the one before."""
    value = rng.gauss()
    while True:
        yield value
        value = correlation * value + math.sqrt(1 - correlation**2) * rng.gauss()


def wandering(rng: random.Random) -> Iterator[float]:
    """Runs a whole round of a family apart still have a correlation of 0.5."""
    return autocorrelated(rng, 0.5 ** (1 / (2 * FAMILY)))


def drift(rng: random.Random) -> Iterator[float]:
    """Normal noise on a slope. At 2% it loses 10% over eight rounds of a family."""
    return (rng.gauss() - 5 * run / (8 * 2 * FAMILY) for run in count())


def _repeats(
    rng: random.Random, noise: Noise, noise_pct: float, level: float = 1
) -> Iterator[float]:
    return (level * (1 + noise_pct / 100 * each) for each in noise(rng))


def _covers(values: list[float], confidence: float = 0.95) -> bool:
    point = pool_runs([PooledRun({"iops": value}) for value in values], confidence)
    return bool(point["iops_low"] <= 1 <= point["iops_high"])


def mean_coverage(noise: Noise, trials: int) -> float:
    rng = random.Random(1)
    return fmean(_covers(list(islice(_repeats(rng, noise, 2), 3))) for _ in range(trials))


def ratio_coverage(noise: Noise, trials: int) -> float:
    """Three repeats a side, of which one side is twice as noisy as the other."""
    rng, covered = random.Random(2), 0
    for _ in range(trials):
        new, base = _repeats(rng, noise, 4, level=0.8), _repeats(rng, noise, 2)
        sides = Sample.of(list(islice(base, 3))), Sample.of(list(islice(new, 3)))
        [judged] = judge([Change(column("iops"), sides[1].mean / sides[0].mean, *sides)], None)
        _, low, high = judged.own
        covered += low <= 0.8 <= high
    return covered / trials


def stopped_coverage(noise: Noise, noise_pct: float, trials: int) -> float:
    rng, covered = random.Random(3), 0
    for _ in range(trials):
        repeats, values = _repeats(rng, noise, noise_pct), list[float]()
        while not repeat_decision(values, PRECISION_PCT).stop:
            values.append(next(repeats))
        covered += _covers(values, STOPPING_CONFIDENCE)
    return covered / trials


def gate_rates(
    noise: Noise, trials: int, *, repeats: int = 8, loss_pct: float = 0, losers: int = 1
) -> dict[str, float]:
    """How often --fail-over 5 ends in each way, and how often there is any `verdict` but `~`.

    Each of 30 points has IOPS and p99 under 2% noise, and `losers` of them lose IOPS.
    """
    rng, counts = random.Random(4), Counter[str]()
    levels = [("iops", 1 - loss_pct / 100 if point < losers else 1) for point in range(FAMILY)]
    levels += [("p99_us", 1)] * FAMILY
    for _ in range(trials):
        changes = []
        for metric, level in levels:
            base, new = (
                Sample.of(list(islice(_repeats(rng, noise, 2, each), repeats)))
                for each in (1, level)
            )
            changes.append(Change(column(metric), new.mean / base.mean, base, new))
        counts.update(_outcomes(changes))
    return {name: counts[name] / trials for name in _OUTCOMES}


def _outcomes(changes: Sequence[Change]) -> Iterator[str]:
    judged = judge(changes, fail_over_pct=5)
    gates = {each.gate for each in judged}
    yield "fail" if "fail" in gates else "undecided" if "undecided" in gates else "pass"
    if any(each.verdict != NO_CHANGE for each in judged):
        yield "verdict"


def design_rates(
    noise: Noise,
    design: Design,
    trials: int,
    *,
    repeats: int = 8,
    loss_pct: float = 0,
    family: int = FAMILY,
) -> dict[str, float]:
    """As `gate_rates`, but the noise is the rig's: it passes from each run to the one after it."""
    rng, counts = random.Random(6), Counter[str]()
    for _ in range(trials):
        order, changes = _order(design, family, repeats, rng.getrandbits(32)), []
        for result in map(column, ("iops", "p99_us")):
            runs = defaultdict(list)
            for point, value in zip(order, _repeats(rng, noise, 2), strict=False):
                loses = (point, result.name) == ("new 0", "iops")
                runs[point].append(value * (1 - loss_pct / 100) if loses else value)
            for base, new in ((runs[f"base {n}"], runs[f"new {n}"]) for n in range(family)):
                ratio = fmean(new) / fmean(base)
                changes.append(
                    Change(
                        result,
                        ratio,
                        Sample.of(base),
                        Sample.of(new),
                        paired=design != "separate",
                    )
                )
        counts.update(_outcomes(changes))
    return {name: counts[name] / trials for name in _OUTCOMES}


def _order(design: Design, family: int, repeats: int, seed: int) -> list[str]:
    sides = {side: [f"{side} {number}" for number in range(family)] for side in ("base", "new")}
    if design == "separate":
        return sides["base"] * repeats + sides["new"] * repeats
    layers = {
        point: [side] * (design == "two targets")
        for side, points in sides.items()
        for point in points
    }
    return [point for repeat in range(repeats) for point in shuffled(layers, seed, repeat + 1)]


class Campaigns(NamedTuple):
    seconds_per_point: float
    steady: float  # The share of warm-ups that were called steady.
    converged: float  # The share of points.
    covered: float


def warming(age_s: float) -> float:
    """From half speed to full in 20 s."""
    return min(1, 0.5 + age_s / 40)


def uneven_warming() -> Callable[[float], float]:
    """As `warming`, but each run takes its own time, from 10 to 60 s."""
    rng, length_s = random.Random(7), 20.0

    def level(age_s: float) -> float:
        nonlocal length_s
        length_s = rng.uniform(10, 60) if age_s < ROUND_S else length_s
        return warming(age_s * 20 / length_s)

    return level


def drifting(age_s: float) -> float:
    return 1 - 0.1 * age_s / 60


def campaigns(
    noise: Noise,
    level: Callable[[float], float],
    trials: int,
    precision_pct: float | None = PRECISION_PCT,
) -> Campaigns:
    """The planner's own schedule on a system with 1% noise in each round and in each run.

    `level` gives its speed by the time since the run's first load began.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plan.toml")
        path.write_text(FIXED_PLAN)
        plan = read_plan(str(path), [f"precision_pct={precision_pct}"] if precision_pct else [])
    lab, rng = Lab(read_rig("local")), random.Random(5)
    points, _ = plan_points(plan, lab, shrink=False)
    load_s, steady, converged, covered = 0.0, [], [], []
    for seed in range(trials):
        schedule = Schedule(points, lab, History(seed=seed))
        for seconds, settled in _execute(schedule, lambda: _repeats(rng, noise, 1), level):
            load_s += seconds
            steady.append(settled)
        for point in points:
            converged.append(schedule.history.enough(point.id, point.settings).converged)
            values = list(schedule.history.results[point.id].values())
            covered.append(_covers(values, STOPPING_CONFIDENCE))
    return Campaigns(load_s / len(covered), fmean(steady), fmean(converged), fmean(covered))


def _execute(
    schedule: Schedule, stream: Callable[[], Iterator[float]], level: Callable[[float], float]
) -> Iterator[tuple[float, bool]]:
    """Answers each step as the runner would. Gives each run's load time, and if it was steady."""
    streams, age_s = defaultdict[tuple[str, str], Iterator[float]](stream), 0.0
    steps = schedule.steps()
    with suppress(StopIteration):
        step = next(steps)
        while True:
            iops = None
            if step.run and step.load_s:
                iops = level(age_s + step.load_s / 2) * next(streams[step.run.point, step.kind])
                age_s += step.load_s
            if step.run and step.kind == "measure":
                schedule.history.add_run(step.run, iops)
                yield age_s, bool(schedule.warm_up and schedule.warm_up.converged)
                age_s = 0
            step = steps.send(Outcome(iops=iops))


def _column(noise: Noise) -> dict[str, str]:
    unchanged, warm = gate_rates(noise, 2000), campaigns(noise, warming, 200)
    uneven = campaigns(noise, uneven_warming(), 100)
    fixed_s = campaigns(noise, warming, 1, precision_pct=None).seconds_per_point
    shares = {
        "A mean's interval covers the truth, 3 repeats": mean_coverage(noise, 20_000),
        "A ratio's interval covers the truth, 3 repeats a side": ratio_coverage(noise, 20_000),
        "Coverage after stopping at 2%, at the worst of 0.5% to 6% noise": min(
            stopped_coverage(noise, noise_pct, 10_000) for noise_pct in (0.5, 1, 2, 2.5, 3, 4, 6)
        ),
        "Unchanged family: any verdict of better or worse": unchanged["verdict"],
        "Unchanged family: the gate fails": unchanged["fail"],
        "Unchanged family: the gate passes": unchanged["pass"],
        "Every point loses exactly 5%: the gate fails": gate_rates(
            noise, 2000, loss_pct=5, losers=FAMILY
        )["fail"],
        **{
            f"One point loses 10%: the gate fails, {repeats} repeats": gate_rates(
                noise, 1000, repeats=repeats, loss_pct=10
            )["fail"]
            for repeats in (8, 5, 3)
        },
        f"20 s warm-up: load time, of the fixed {fixed_s:,.0f} s a point": warm.seconds_per_point
        / fixed_s,
        "20 s warm-up: points that reach 2%": warm.converged,
        "20 s warm-up: intervals that cover the truth": warm.covered,
        "Warm-ups of 10 to 60 s: load time": uneven.seconds_per_point / fixed_s,
        "Warm-ups of 10 to 60 s: intervals that cover the truth": uneven.covered,
        "A drift of 10% a minute is called steady": campaigns(noise, drifting, 50).steady,
    }
    return {name: f"{share:.1%}" for name, share in shares.items()}


def _paired_column(noise: Noise) -> dict[str, str]:
    designs: tuple[Design, ...] = ("separate", "one target", "two targets")
    unchanged = {design: design_rates(noise, design, 2000) for design in designs}
    shares = {
        **{f"Any false verdict: {name}": rates["verdict"] for name, rates in unchanged.items()},
        "Any false verdict: two targets, 3 rounds": design_rates(
            noise, "two targets", 1000, repeats=3
        )["verdict"],
        "A false verdict on a single pair": design_rates(noise, "one target", 4000, family=1)[
            "verdict"
        ],
        "Unchanged, two targets: the gate passes": unchanged["two targets"]["pass"],
        **{
            f"A 10% loss fails the gate: {design}, {repeats} rounds": design_rates(
                noise, design, 500, repeats=repeats, loss_pct=10
            )["fail"]
            for design, repeats in [(designs[1], 8), *product(designs[2:], (8, 5, 3))]
        },
    }
    return {name: f"{share:.1%}" for name, share in shares.items()}


def main() -> None:
    _print({each.__name__: _column(each) for each in (normal, skewed, autocorrelated)})
    print()
    noises = (normal, skewed, autocorrelated, wandering, drift)
    _print({each.__name__: _paired_column(each) for each in noises})


def _print(columns: dict[str, dict[str, str]]) -> None:
    print(f"| Noise | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in columns["normal"]:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


if __name__ == "__main__":
    main()
