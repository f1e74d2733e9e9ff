"""What the planner asks of the runner, and what comes back."""

from typing import Literal

import msgspec

STEPS_FILE = "steps.jsonl"
SET_UP_DEADLINE_S = 900
EXTRA_REPEAT = 0  # The number of a point's extra run, which only a monitor needs.
HOST_STATE = "<STATE>"  # In a path for SPDK, the host puts the folder of its own state here.

Command = tuple[str, ...]  # A function of the runners, and its arguments.
Results = dict[str, float]  # Of one load, by the names of the table's columns.
Kind = Literal[
    "survey", "check", "up", "down", "reset", "trial", "prepare", "warm-up", "measure", "close"
]


class Call(msgspec.Struct, frozen=True):
    """Commands for one shell on one host. The first that fails ends it."""

    host: str
    commands: tuple[Command, ...]
    deadline_s: int = SET_UP_DEADLINE_S
    is_load: bool = False  # It leaves a load generator's output, which gives the step's results.


class Slot(msgspec.Struct, frozen=True):
    """A run's place in its campaign."""

    point: str
    repeat: int
    attempt: int

    @property
    def is_extra(self) -> bool:
        """Whether the run counts in no result."""
        return self.repeat == EXTRA_REPEAT

    @property
    def in_words(self) -> str:
        return "extra run" if self.is_extra else f"repeat {self.repeat}"


class Step(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag="step"):
    """Phases follow one another until one fails; the calls of a phase run at once."""

    kind: Kind
    reason: str
    phases: tuple[tuple[Call, ...], ...]
    always: tuple[Call, ...] = ()  # A last phase, which runs whatever happened.
    load_s: float = 0  # How long it loads the devices, as far as that is known beforehand.
    run: Slot | None = None  # The run that it serves, and that fails with it.
    # The state that it leaves devices in. Empty is unknown, as each is if the step fails.
    leaves: dict[str, str] = {}
    number: int = 0


class Outcome(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag="outcome"):
    errors: tuple[str, ...] = ()
    interrupted: bool = False
    iops: float | None = None
    results: Results = {}  # IOPS, latencies and whatever else the step's loads gave.
    # By host, then by "kind/name/key". The log keeps only those of a closing step.
    facts: dict[str, dict[str, str]] = {}
    number: int = 0
    seconds: float = 0

    @property
    def ok(self) -> bool:
        return not self.errors and not self.interrupted
