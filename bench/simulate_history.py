"""Seeded simulations of `history`, on the production code.

`.venv/bin/python -m bench.simulate_history` prints the table of docs/history.md.
"""

import math
import random
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

import nvmelab as nl
from bench.simulate import Noise, autocorrelated, normal

NIGHTS, NOISE = 40, 0.02
_DAYS = list(pd.date_range("2026-01-01", periods=NIGHTS).strftime("%Y-%m-%d"))

Shape = Callable[[int], float]  # The true level on each night.


def with_outliers(rng: random.Random) -> Iterator[float]:
    """One night in twenty is slow, by 4 to 20 deviations."""
    for value in normal(rng):
        yield value - rng.uniform(4, 20) * (rng.random() < 0.05)


def steps_in(rng: random.Random, noise: Noise, shape: Shape, points: int = 1) -> pd.DataFrame:
    """Only the first point has the `shape`, and the others stay level."""
    rows = []
    for depth in range(1, points + 1):
        for night, (day, error) in enumerate(zip(_DAYS, noise(rng), strict=False)):
            level = shape(night) if depth == 1 else 1
            rows.append((day, depth, 1e5 * level * math.exp(NOISE * error)))
    return nl.history(pd.DataFrame(rows, columns=["date", "queue_depth", "iops"]))


def false_alarms(noise: Noise, trials: int, points: int = 1) -> float:
    rng = random.Random(1)
    return sum(len(steps_in(rng, noise, lambda _: 1, points)) > 0 for _ in range(trials)) / trials


def steps_found(noise: Noise, trials: int, points: int = 1, size: float = 0.05) -> float:
    """As a step, within two nights of its own, which is in the middle half of the nights."""
    rng, found = random.Random(2), 0
    for _ in range(trials):
        first = rng.randint(NIGHTS // 4, 3 * NIGHTS // 4)
        steps = steps_in(rng, noise, partial(_stepped, first, size), points)
        right = steps[(steps["kind"] == "step") & (steps["queue_depth"] == 1)]
        found += any(abs(_DAYS.index(day) - first) <= 2 for day in right["after"])
    return found / trials


def trends_found(trials: int, size: float = 0.1) -> float:
    rng = random.Random(3)
    slides = (steps_in(rng, normal, lambda night: 1 - size * night / NIGHTS) for _ in range(trials))
    return sum(list(steps["kind"]) == ["trend"] for steps in slides) / trials


def _stepped(first: int, size: float, night: int) -> float:
    return 1 - size if night >= first else 1


def main() -> None:
    print("| Noise | Points | A 5% step is found | False alarms |\n|---|---|---|---|")
    for name, noise, points, trials in (
        ("Independent", normal, 1, 2000),
        ("With outliers", with_outliers, 1, 2000),
        ("Autocorrelation of 0.5", autocorrelated, 1, 2000),
        ("Independent", normal, 30, 500),
        ("With outliers", with_outliers, 30, 500),
        ("Autocorrelation of 0.5", autocorrelated, 30, 500),
    ):
        rates = steps_found(noise, trials, points), false_alarms(noise, trials, points)
        print(f"| {name} | {points} | {rates[0]:.0%} | {rates[1]:.1%} |", flush=True)
    print(f"\nA slide of 10% is called a trend: {trends_found(1000):.0%}")


if __name__ == "__main__":
    main()
