"""Progress on standard error: a bar on a terminal, and a line for each run anywhere."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn
from rich.text import Text

from nvmelab.model.step import Step
from nvmelab.model.words import duration
from nvmelab.planning.steps.estimate import BETWEEN_RUNS_S


class _TimeLeft(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(f"{duration(max(0, task.fields['ends_s'] - time.monotonic()))} left")


class Display:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bar = Progress(
            BarColumn(bar_width=24),
            TextColumn("{task.completed:.0f}/{task.total:.0f} runs"),
            _TimeLeft(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            refresh_per_second=1,  # On the local rig, drawing shows in the measurement.
            transient=True,
        )
        self._task = self._bar.add_task("", total=0, ends_s=0)
        self._runs = self._total_runs = 0
        self._load_left_s = self._overhead_s = 0.0

    @contextlib.contextmanager
    def bar(self) -> Iterator[None]:
        with self._bar if self._console.is_terminal else contextlib.nullcontext():
            yield

    def say(self, text: str) -> None:
        # A terminal that has gone away must not stop the campaign.
        with contextlib.suppress(OSError):
            self._console.file.flush()
            self._console.print(text)

    def expect(self, steps: Sequence[Step], seconds: float) -> None:
        """The steps that are still to come, and their time without what passes between runs."""
        self._total_runs = self._runs + sum(step.kind == "measure" for step in steps)
        self._load_left_s = seconds

    def begin(self, step: Step, subject: str) -> None:
        self._bar.update(
            self._task,
            description=f"{step.kind} {subject}",
            completed=self._runs,
            total=self._total_runs,
            ends_s=time.monotonic() + self.left_s(),
        )

    def end(self, step: Step, seconds: float, expected_s: float) -> None:
        if not step.run:  # A trial, with its set-up, is in no forecast.
            return
        self._load_left_s -= expected_s
        # One-off steps and drive preparation say nothing about the overhead of later runs.
        if step.kind != "prepare" and expected_s == step.load_s:
            self._overhead_s += max(0, seconds - step.load_s)

    def end_run(self, text: str) -> None:
        self._runs += 1
        self._total_runs = max(self._runs, self._total_runs)
        self.say(f"[{self._runs}/{self._total_runs}, {duration(self.left_s())} left] {text}")

    def between_runs_s(self) -> float:
        if not self._runs:
            return max(self._overhead_s, BETWEEN_RUNS_S)
        return self._overhead_s / self._runs

    def left_s(self) -> float:
        return max(0, self._load_left_s) + (self._total_runs - self._runs) * self.between_runs_s()
