"""Seeded simulations of what the verdicts see with few repeats, and of their false alarms.

`.venv/bin/python -m bench.simulate_verdicts` prints the tables of docs/method.md.
"""

import random
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import NamedTuple

from nvmelab.analysis.changes import Change
from nvmelab.analysis.verdicts import BETTER, NO_CHANGE, WORSE, Judgement, judge
from nvmelab.model.columns import column
from nvmelab.stats.ratios import Sample

# A point's noise in percent, on the base side and on the new one, by the point's number.
NoisePct = Callable[[random.Random, int], tuple[float, float]]


def everywhere(base_pct: float, new_pct: float | None = None) -> NoisePct:
    return lambda rng, point: (base_pct, new_pct or base_pct)


def three_noisy(noise_pct: float) -> NoisePct:
    """The others, and so the first point, have 2%."""
    return lambda rng, point: (noise_pct, noise_pct) if point in (1, 2, 3) else (2, 2)


def mixed(rng: random.Random, point: int) -> tuple[float, float]:
    """From 0.3% to 20%, evenly on a log scale."""
    noise_pct = 0.3 * (20 / 0.3) ** rng.random()
    return noise_pct, noise_pct


class Family(NamedTuple):
    noise_pct: NoisePct = everywhere(2)
    points: int = 30
    results: tuple[str, ...] = ("iops",)
    repeats: tuple[int, int] = (3, 3)  # Of the base and of the new side.
    changed: int = 0  # This many of the first points have `ratio` times the IOPS on the new side.
    ratio: float = 1
    paired: bool = False
    drift_pct: float = 0  # What both sides lose from each round to the next.

    def draw(self, rng: random.Random) -> list[Change]:
        changes = []
        for result in map(column, self.results):
            for point in range(self.points):
                level = self.ratio if result.name == "iops" and point < self.changed else 1
                sides = zip((1, level), self.noise_pct(rng, point), self.repeats, strict=True)
                base, new = (self._runs(rng, *side) for side in sides)
                changes.append(Change(result, new.mean / base.mean, base, new, paired=self.paired))
        return changes

    def _runs(self, rng: random.Random, level: float, noise_pct: float, count: int) -> Sample:
        levels = (level * (1 - self.drift_pct / 100) ** repeat for repeat in range(count))
        return Sample.of([each * rng.gauss(1, noise_pct / 100) for each in levels])

    def judged(self, trials: int, fail_over_pct: float | None = None) -> Iterator[list[Judgement]]:
        rng = random.Random(1)
        return (judge(self.draw(rng), fail_over_pct) for _ in range(trials))


WITH_P99 = ("iops", "p99_us")
ONE_LOSS = Family(changed=1, ratio=0.9)
ALL_DOUBLE = Family(everywhere(15), changed=30, ratio=2)
CHANGED = {
    "One point loses 10%, under 2% noise": ONE_LOSS,
    "The same, beside three points with 20% noise": ONE_LOSS._replace(noise_pct=three_noisy(20)),
    "The same loss in paired rounds": ONE_LOSS._replace(paired=True),
    "The same loss in paired rounds that each lose 5%": ONE_LOSS._replace(paired=True, drift_pct=5),
    "Every point doubles, under 15% noise": ALL_DOUBLE,
}
UNCHANGED = {
    "2% noise": Family(),
    "Points have from 0.3% to 20% noise": Family(mixed),
    "Three points have 6% noise, and the rest 2%": Family(three_noisy(6)),
    "Three points have 20% noise, and the rest 2%": Family(three_noisy(20)),
    "One side has 15% noise, and the other 2%": Family(everywhere(15, 2)),
    "10 repeats with 2% noise against 3 with 15%": Family(everywhere(2, 15), repeats=(10, 3)),
    "2 repeats a side, 0.3% to 20% noise": Family(mixed, repeats=(2, 2)),
    "1 point, 15% noise against 2%": Family(everywhere(15, 2), points=1),
    "3 points, 15% noise against 2%": Family(everywhere(15, 2), points=3),
    "5 points, 0.3% to 20% noise": Family(mixed, points=5),
    "Paired rounds that each lose 5%": Family(paired=True, drift_pct=5),
    "Paired rounds, 0.3% to 20% noise": Family(mixed, paired=True),
    "Paired rounds, three points with 10% noise": Family(three_noisy(10), paired=True),
}
# Three runs of a noisy side often agree by chance, and then look just like a real change.
BEYOND_THE_PROMISE = {
    "Three points have 15% noise on one side only, and all else 2%": Family(
        lambda rng, point: (2, 15) if point < 3 else (2, 2)
    ),
}


def seen(family: Family, trials: int) -> float:
    """The share of the changed points that get the right verdict."""
    right = WORSE if family.ratio < 1 else BETTER
    return fmean(
        each.verdict == right
        for judgements in family.judged(trials)
        for each in judgements[: family.changed]
    )


def false_alarms(family: Family, trials: int) -> float:
    """The share of unchanged families that get any verdict."""
    return fmean(
        any(each.verdict != NO_CHANGE for each in judgements)
        for judgements in family.judged(trials)
    )


def gate_is_right(family: Family, trials: int) -> float:
    """How often --fail-over 5 fails a family with a loss, or passes one without."""
    gates = ({each.gate for each in judgements} for judgements in family.judged(trials, 5))
    return fmean("fail" in each if family.changed else each == {"pass"} for each in gates)


def fewest_repeats(rate: Callable[[Family, int], float], family: Family, trials: int) -> int:
    """With which the answer is right nine times in ten."""
    count = 2
    while rate(family._replace(repeats=(count, count)), trials) < 0.9:
        count += 1
    return count


GOALS = {
    "A verdict on one point that loses 10%, under 2% noise": (seen, ONE_LOSS),
    "A verdict on each point when all double, under 15% noise": (seen, ALL_DOUBLE),
    "The gate fails when one point loses 10%, under 2% noise": (gate_is_right, ONE_LOSS),
    "The gate passes an unchanged family, under 1% noise": (gate_is_right, Family(everywhere(1))),
    "The gate passes an unchanged family, under 2% noise": (gate_is_right, Family()),
}


def main() -> None:
    for heading, rate, families, trials in (
        ("Change that is seen", seen, CHANGED, 2000),
        ("Unchanged family with any verdict", false_alarms, UNCHANGED | BEYOND_THE_PROMISE, 4000),
    ):
        print(f"| {heading} | IOPS | IOPS and p99 |\n|---|--:|--:|")
        for name, family in families.items():
            alone, both = (rate(each, trials) for each in (family, _with_p99(family)))
            print(f"| {name} | {alone:.1%} | {both:.1%} |", flush=True)
        print()
    print("| Right nine times in ten | Repeats a side |\n|---|--:|")
    for name, (rate, family) in GOALS.items():
        print(f"| {name} | {fewest_repeats(rate, _with_p99(family), 1000)} |", flush=True)


def _with_p99(family: Family) -> Family:
    return family._replace(results=WITH_P99)


if __name__ == "__main__":
    main()
