"""A campaign's steps and time, in words. No host is asked and nothing is written."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from nvmelab.execution.plan_notes import follow_up_notes
from nvmelab.execution.point_names import point_names
from nvmelab.execution.preview.durations import EXAMPLE_SEED
from nvmelab.execution.preview.erasing import describe_erasing
from nvmelab.execution.run import folder as campaign_folder
from nvmelab.execution.run import resuming, secret_filter
from nvmelab.execution.run.outcomes import loaders
from nvmelab.model.campaign import CAMPAIGN_FILE
from nvmelab.model.campaign_reading import read_campaign
from nvmelab.model.step import Command, Step
from nvmelab.model.words import duration
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.points import Planned
from nvmelab.planning.steps import survey
from nvmelab.planning.steps.estimate import Estimates
from nvmelab.planning.steps.forecast import forecast, forecast_trials, needs_trials
from nvmelab.planning.steps.history import History
from nvmelab.planning.steps.made_points import with_expected, with_stored


def describe_campaign(
    points: Sequence[Planned], lab: Lab, folder: Path, seed: int | None = None
) -> Iterator[str]:
    notes = follow_up_notes([each.point for each in points])
    points, history = _so_far(points, lab, folder, seed)
    points = with_expected(points, lab, history)
    ahead = forecast(points, lab, history)
    estimates = Estimates(points, lab)
    steps = [
        survey.survey_step(points, lab),
        *survey.external_check_steps(points, lab),
        *(forecast_trials(points, lab, history) if needs_trials(ahead, estimates) else ()),
        *ahead,
        survey.close_step(points, lab),
    ]
    names = point_names([each.point for each in points])
    shown: dict[object, int] = {}
    secrets = secret_filter.secrets_of(points)
    for number, step in enumerate(steps, 1):
        subject = (
            f" {names[step.run.point]}" if step.run and step.kind in ("measure", "warm-up") else ""
        )
        length = f" [{duration(step.load_s)}]" if step.load_s else ""
        yield f"{number}. {step.kind}{subject}: {step.reason}{length}"
        if (first := shown.setdefault((step.phases, step.always), number)) != number:
            yield f"    the commands of step {first}"
        else:
            yield from _calls(secret_filter.entry_without(step, secrets))
    yield ""
    yield from _totals(ahead, points, folder)
    yield from notes
    if seed is None and not (folder / CAMPAIGN_FILE).exists():
        yield f"The order shown is that of --seed {EXAMPLE_SEED}. Without it a run draws its own."
    yield from describe_erasing(ahead, estimates)


def _so_far(
    points: Sequence[Planned], lab: Lab, folder: Path, seed: int | None
) -> tuple[Sequence[Planned], History]:
    if not (folder / CAMPAIGN_FILE).exists():
        return points, History(seed=EXAMPLE_SEED if seed is None else seed)
    stored = read_campaign(folder)
    resuming.refuse_changes(folder, stored, [each.point for each in points], lab)
    history = resuming.read_history(folder, stored.points)
    history.seed = resuming.seed_of(folder, stored, seed)
    resuming.recall_states(history, campaign_folder.read_log(folder), lab)
    return with_stored(points, stored.points, lab), history


def _calls(step: Step) -> Iterator[str]:
    for call in (call for phase in (*step.phases, step.always) for call in phase):
        for command in call.commands:
            if command[0] not in ("scope", "facts_to", "fact"):
                yield from _command(call.host, command)


def _command(host: str, command: Command) -> Iterator[str]:
    """A file's text goes under the command that takes it."""
    yield f"    {host}$ {shlex.join('<below>' if chr(10) in word else word for word in command)}"
    for word in command:
        if "\n" in word:
            yield from (f"        {line}" for line in word.splitlines() if line)


def _totals(steps: Sequence[Step], points: Sequence[Planned], folder: Path) -> Iterator[str]:
    experiment_of = {each.id: each.point.experiment for each in points}
    width = max(map(len, experiment_of.values()))
    for name in dict.fromkeys(experiment_of.values()):
        experiment_steps = [
            step for step in steps if step.run and experiment_of[step.run.point] == name
        ]
        yield f"{name:{max(width, 5)}}  {_size(experiment_steps)}"
    yield f"{'Total':{max(width, 5)}}  {_size(steps)}, to {folder}"
    fills = sum(
        step.kind == "prepare" and not step.load_s and bool(loaders(step)) for step in steps
    )
    if fills:
        yield f"Not counted: the time between runs, and filling the devices ({fills}×)."
    if any(each.settings.precision_pct for each in points):
        yield "Under precision_pct this is the least: a point repeats until its interval is narrow."


def _size(steps: Sequence[Step]) -> str:
    runs = [step.run for step in steps if step.kind == "measure" and step.run]
    load_s = sum(step.load_s for step in steps)
    return f"{len({run.point for run in runs}):4} points  {len(runs):5} runs  {duration(load_s)}"
