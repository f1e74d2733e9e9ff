"""The results so far, as far as the next step depends on them."""

from collections import defaultdict
from dataclasses import dataclass, field

from nvmelab.model.plan import Settings
from nvmelab.model.step import Outcome, Slot, Step
from nvmelab.stats.steady import Decision
from nvmelab.stats.stopping import MAX_REPEATS, MIN_REPEATS, repeat_decision


@dataclass
class History:
    # Each point's good runs: the repeat and its IOPS, which only precision_pct needs.
    results: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    attempts: dict[tuple[str, int], int] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)  # Of the devices, by key.

    def add_run(self, slot: Slot, iops: float | None) -> None:
        """A run has ended, and well if it has a result."""
        key = (slot.point, slot.repeat)
        self.attempts[key] = max(slot.attempt, self.attempts.get(key, 0))
        if iops is not None:
            self.results[slot.point][slot.repeat] = iops

    def add_step(self, step: Step, outcome: Outcome | None) -> None:
        well = outcome is not None and outcome.ok
        self.states |= step.leaves if well else dict.fromkeys(step.leaves, "")

    def next_slot(self, point: str, repeat: int) -> Slot:
        return Slot(point, repeat, self.attempts.get((point, repeat), 0) + 1)

    def enough(self, point: str, settings: Settings) -> Decision:
        """Whether the point needs no more runs."""
        values = list(self.results[point].values())
        if settings.precision_pct is None:
            done = len(values) >= settings.repeats
            return Decision(done, done, f"{len(values)} of {settings.repeats} repeats")
        return repeat_decision(values, settings.precision_pct, MIN_REPEATS, most_repeats(settings))


def least_repeats(settings: Settings) -> int:
    return settings.repeats if settings.precision_pct is None else MIN_REPEATS


def most_repeats(settings: Settings) -> int:
    return (
        settings.repeats if settings.precision_pct is None else settings.max_repeats or MAX_REPEATS
    )
